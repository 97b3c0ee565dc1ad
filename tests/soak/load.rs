//! Requests whose right answers are known, straight to the Service and through
//! the API server.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use usher_testkit::{Answer, Client, Endpoint, Protocol, collection_path, review};

pub const NAMESPACE: &str = "soak";
pub const REGISTRY: &str = "registry.example.com";

/// The load stops by itself, whatever becomes of the run.
const LONGEST: Duration = Duration::from_secs(30 * 60);
const PAUSE: Duration = Duration::from_millis(10);
/// How long a direct client keeps its connection, so that handshakes go on.
const CONNECTION_LIFE: Duration = Duration::from_millis(500);
const WEBHOOKS: &str =
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/usher";

pub fn deployment(image: &str) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": NAMESPACE},
        "spec": {"template": {"spec": {"containers": [{"name": "app", "image": image}]}}},
    })
}

/// The CAs that the API server is told to trust.
pub fn ca_bundle(api: &Client) -> Option<String> {
    let response = api.try_send("GET", WEBHOOKS, "application/json", "").ok()?;
    let stored: Value = serde_json::from_str(&response.body).ok()?;
    let encoded = stored["webhooks"][0]["clientConfig"]["caBundle"].as_str()?;
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
}

pub fn ask(client: &Client, path: &str, object: &Value) -> Result<Answer, String> {
    let review = review::create(object);
    match client.try_send("POST", path, "application/json", review.to_string()) {
        Ok(response) if response.is_success() => Ok(Answer::new(&review, &response)),
        other => Err(format!("{path}: {other:?}")),
    }
}

/// The pull secret shows that the caches are in use.
fn expect_defaulted(object: &Value) -> Result<(), String> {
    let spec = &object["spec"];
    let secrets = &spec["template"]["spec"]["imagePullSecrets"];
    let right = spec["selector"].is_object() && *secrets == json!([{"name": "registry"}]);
    right
        .then_some(())
        .ok_or_else(|| format!("not defaulted: {object}"))
}

fn expect_refusal(message: &str) -> Result<(), String> {
    let right = message.contains("soak/") && !message.contains("policy-error");
    right
        .then_some(())
        .ok_or_else(|| format!("not refused by the policy: {message}"))
}

fn direct_round(client: &Client) -> Result<(), String> {
    expect_defaulted(&ask(client, "/mutate", &deployment(&format!("{REGISTRY}/app:1")))?.object)?;
    expect_refusal(&ask(client, "/validate", &deployment("other.example/app:1"))?.message)
}

pub fn api_round(api: &Client) -> Result<(), String> {
    let create = |image: &str| {
        let object = deployment(image);
        let path = collection_path(&object, Some(NAMESPACE)) + "?dryRun=All";
        (api.try_send("POST", &path, "application/json", object.to_string()))
            .map_err(|e| e.to_string())
    };
    expect_defaulted(&create(&format!("{REGISTRY}/app:1"))?.json())?;
    expect_refusal(&create("other.example/app:1")?.body)
}

#[derive(Default)]
struct Tally {
    stop: AtomicBool,
    /// Held for each round through the API server, and while that is down.
    api_server: Mutex<()>,
    direct: AtomicUsize,
    through_api: AtomicUsize,
    faults: Mutex<Vec<String>>,
}

impl Tally {
    fn repeat(&self, count: &AtomicUsize, mut round: impl FnMut() -> Result<(), String>) {
        let started = Instant::now();
        while !self.stop.load(SeqCst) && started.elapsed() < LONGEST {
            if let Err(fault) = round() {
                let fault = format!("at {:.1?}: {fault}", started.elapsed());
                self.faults.lock().expect("the faults").push(fault);
            }
            count.fetch_add(2, SeqCst);
            thread::sleep(PAUSE);
        }
    }

    fn direct(&self, service: SocketAddr, api: &Client, protocol: Protocol) {
        let mut bundle = ca_bundle(api).expect("a registered webhook");
        let connect = |bundle: &str| {
            (
                Client::new(Endpoint::tls(service, bundle, protocol)),
                Instant::now(),
            )
        };
        let (mut client, mut opened) = connect(&bundle);
        self.repeat(&self.direct, || {
            if opened.elapsed() > CONNECTION_LIFE {
                bundle = ca_bundle(api).unwrap_or(std::mem::take(&mut bundle));
                (client, opened) = connect(&bundle);
            }
            direct_round(&client)
        });
    }
}

pub struct Load {
    tally: Arc<Tally>,
    threads: Vec<JoinHandle<()>>,
}

impl Load {
    pub fn start(service: SocketAddr, api: impl Fn() -> Client) -> Self {
        let tally = Arc::new(Tally::default());
        let spawn = |protocol: Option<Protocol>| {
            let (tally, api) = (Arc::clone(&tally), api());
            thread::spawn(move || match protocol {
                Some(protocol) => tally.direct(service, &api, protocol),
                None => tally.repeat(&tally.through_api, || {
                    let _up = tally.api_server.lock();
                    api_round(&api)
                }),
            })
        };
        let threads = [Some(Protocol::Http1), Some(Protocol::Http2), None]
            .map(spawn)
            .into();
        Self { tally, threads }
    }

    /// Holds back the requests through the API server. The direct ones go on.
    pub fn without_api_server(&self, outage: impl FnOnce()) {
        let _down = self.tally.api_server.lock();
        outage();
    }

    /// Stops, reports, and says whether every answer was right.
    pub fn finish(self) -> bool {
        self.tally.stop.store(true, SeqCst);
        let crashed = self
            .threads
            .into_iter()
            .filter_map(|thread| thread.join().err())
            .count();
        let faults = self.tally.faults.lock().expect("the faults");
        faults.iter().take(20).for_each(|fault| println!("{fault}"));
        println!(
            "{} direct requests and {} through the API server; {} failed or wrong",
            self.tally.direct.load(SeqCst),
            self.tally.through_api.load(SeqCst),
            faults.len() + crashed,
        );
        faults.is_empty() && crashed == 0
    }
}
