//! The installation, and the things that are done to it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use usher_testkit::{
    Client, ControlPlane, Endpoint, Port, Protocol, Release, Replica, Scratch, Signal, Usher,
    eventually, eventually_ok,
};

use crate::load::{self, Load, NAMESPACE, REGISTRY};
use crate::service::Service;

const POLICY: &str = "/apis/usher.dev/v1alpha1/policies/soak";
/// How long a Service takes to notice that a Pod is going.
const ENDPOINT_LAG: Duration = Duration::from_secs(2);
/// How long a replica takes to give back what compiling used.
const COLLECTION: Duration = Duration::from_secs(3);
const OUTAGE: Duration = Duration::from_secs(10);

pub struct Trial {
    replicas: Vec<(Replica, Port)>,
    service: Service,
    release: Release,
    plane: ControlPlane,
    homes: Scratch,
}

/// Each revision allows one registry of its own, which shows when it applies.
fn images(revision: u32) -> Value {
    let allow = [format!("{REGISTRY}/"), format!("r{revision}.example/")];
    json!({"module": "builtin:images", "settings": {"allow": allow}})
}

impl Trial {
    pub fn start(plane: ControlPlane) -> Option<Self> {
        let service = Service::start();
        let release = Release::install(&plane, service.address, &[])?;
        let auths = json!({"auths": {REGISTRY: {"username": "user", "password": "password"}}});
        plane.create(
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}}),
        );
        let secret = json!({
            "metadata": {"name": "registry"}, "type": "kubernetes.io/dockerconfigjson",
            "stringData": {".dockerconfigjson": auths.to_string()},
        });
        plane
            .api()
            .post(&format!("/api/v1/namespaces/{NAMESPACE}/secrets"), &secret)
            .success();
        let accounts = format!("/api/v1/namespaces/{NAMESPACE}/serviceaccounts");
        plane
            .api()
            .post(&accounts, &json!({"metadata": {"name": "default"}}))
            .success();
        let policy = json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "soak"}, "spec": images(0)});
        plane.create(&policy);

        let mut trial = Self {
            replicas: Vec::new(),
            service,
            release,
            plane,
            homes: Scratch::new(),
        };
        trial.add_replica();
        trial.add_replica();
        eventually_ok("the webhooks to take effect", || {
            load::api_round(trial.plane.api())
        });
        Some(trial)
    }

    pub fn load(&self) -> Load {
        Load::start(self.service.address, || {
            self.plane.api_as("soak", &["system:masters"])
        })
    }

    fn add_replica(&mut self) {
        let port = Port::reserve();
        // Like a Pod, each starts with an empty compile cache of its own.
        let home = self.homes.path().join(port.address().port().to_string());
        let usher = Usher::new(env!("CARGO_BIN_EXE_usher"), home);
        self.replicas.push((
            self.release.start(&self.plane, &usher, port.address()),
            port,
        ));
        self.publish();
    }

    fn publish(&self) {
        self.service.set_endpoints(
            self.replicas
                .iter()
                .map(|(_, port)| port.address())
                .collect(),
        );
    }

    pub fn restart_replicas(&mut self) {
        for _ in 0..self.replicas.len() {
            self.add_replica();
            let (old, _port) = self.replicas.remove(0);
            old.signal(Signal::TERM);
            sleep(ENDPOINT_LAG);
            self.publish();
            assert!(old.wait().success(), "a replica did not exit with 0");
        }
    }

    fn clients(&self, bundle: &str) -> Vec<Client> {
        let client = |(_, port): &(_, Port)| {
            Client::new(Endpoint::tls(port.address(), bundle, Protocol::Http1))
        };
        self.replicas.iter().map(client).collect()
    }

    fn bundle(&self) -> String {
        load::ca_bundle(self.plane.api()).expect("a registered webhook")
    }

    /// Ends when the old CA alone vouches for neither replica.
    pub fn rotate_ca(&self) {
        let old = self.bundle();
        let secret = format!(
            "/api/v1/namespaces/{}/secrets/{}-tls",
            Release::NAMESPACE,
            Release::NAME
        );
        let request = json!({"metadata": {"annotations": {"usher.dev/rotate": "soak"}}});
        self.plane.api().patch(&secret, &request).success();
        eventually("certificates from the new CA", || {
            let refused = |client: &Client| client.try_send("GET", "/", "text/plain", "").is_err();
            self.clients(&old).iter().all(refused)
        });
    }

    /// Changes the Policy, and gives the time until both replicas have acted on it.
    pub fn reload(&self, revision: u32, broken: bool) -> Duration {
        let spec = match broken {
            // Bad settings would be refused as they are applied. This gets only a warning.
            true => json!({"module": format!("configmap://absent/{revision}.wasm")}),
            false => images(revision),
        };
        let (started, clients) = (Instant::now(), self.clients(&self.bundle()));
        self.plane
            .api()
            .patch(POLICY, &json!({"spec": spec}))
            .success();
        let probe = load::deployment(&format!("r{revision}.example/app:1"));
        for ((replica, _), client) in self.replicas.iter().zip(&clients) {
            replica.wait_until(&format!("revision {revision}"), || match broken {
                true => replica
                    .admin()
                    .get("/metrics")
                    .body
                    .contains("usher_policy_stale{policy=\"soak\"} 1"),
                false => load::ask(client, "/validate", &probe).is_ok_and(|answer| answer.allowed),
            });
        }
        started.elapsed()
    }

    pub fn restart_api_server(&mut self) {
        self.plane.stop_api_server();
        sleep(OUTAGE);
        self.plane.restart_api_server();
    }

    /// Each replica's resident memory, in MiB.
    pub fn memory(&self) -> Vec<f64> {
        sleep(COLLECTION);
        let read = |(replica, _): &(Replica, _)| {
            usher_testkit::memory(replica.id()).expect("a running replica")
        };
        self.replicas
            .iter()
            .map(read)
            .map(|memory| memory.resident_mib)
            .collect()
    }
}
