//! `image-digests` and `image-signatures`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use usher_testkit::{
    Client, ControlPlane, Cosign, Endpoint, Registry, Scratch, eventually, guest, review,
};

use super::mock::{Mock, bare, ok};
use crate::e2e::fixtures::{send, with_selector};
use crate::imported::{items, stream, text};
use crate::support::usher;

const INDEX: &str = "application/vnd.oci.image.index.v1+json";

/// A registry with images under `shop/`, and the key that signs them.
pub struct Shop {
    pub registry: Registry,
    pub cosign: Cosign,
}

impl Shop {
    pub fn open() -> Option<Self> {
        Some(Self {
            registry: Registry::plain()?,
            cosign: Cosign::generate()?,
        })
    }

    fn image(&self, name: &str) -> String {
        format!("{}/shop/{name}", self.registry.host())
    }

    /// Pushes something with a digest of its own, and gives the reference by that.
    pub fn push(&self, name: &str) -> String {
        self.push_as(name, name)
    }

    fn push_as(&self, name: &str, contents: &str) -> String {
        let files = Scratch::new();
        let section = [
            &[0, contents.len() as u8 + 1, contents.len() as u8],
            contents.as_bytes(),
        ]
        .concat();
        let file = files.write("a.wasm", [guest("rogue-validator"), &section].concat());
        let push = usher()
            .command()
            .env("DOCKER_CONFIG", self.registry.docker_config())
            .arg("push")
            .arg(file)
            .arg(self.image(name));
        let push = if self
            .registry
            .ca_file()
            .metadata()
            .is_ok_and(|it| it.len() > 0)
        {
            push.env("USHER_REGISTRY_CA", self.registry.ca_file())
        } else {
            push
        };
        push.run().success().stdout.trim().replace("oci://", "")
    }

    /// An image for two platforms.
    fn push_index(&self, tag: &str) -> String {
        let manifests = ["amd64", "arm64"].map(|architecture| {
            let digest = digest_of(&self.push(&format!("app:{architecture}")));
            let size = self.registry.blob_file(&digest).metadata().expect("a manifest").len();
            json!({"mediaType": "application/vnd.oci.image.manifest.v1+json", "digest": digest, "size": size, "platform": {"os": "linux", "architecture": architecture}})
        });
        let index =
            json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": manifests}).to_string();
        let client = Client::new(Endpoint::plain(
            self.registry.host().parse().expect("an address"),
        ));
        assert_eq!(
            client
                .send(
                    "PUT",
                    &format!("/v2/shop/app/manifests/{tag}"),
                    INDEX,
                    index.into_bytes()
                )
                .status,
            201
        );
        format!(
            "{}@{}",
            self.image("app"),
            self.registry.tagged("shop/app", tag)
        )
    }

    fn policies(&self) -> String {
        let stranger = Cosign::generate().expect("cosign").public_key();
        policies(
            &[&self.registry.host()],
            &[stranger, self.cosign.public_key()],
        )
    }
}

fn digest_of(reference: &str) -> String {
    reference.split_once('@').expect("a digest").1.to_owned()
}

/// With no keys, only `image-digests`.
fn policies(hosts: &[&str], keys: &[String]) -> String {
    let images = Vec::from_iter(hosts.iter().map(|it| format!("{it}/shop/")));
    let policy = |name: &str, settings| {
        json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": name}, "spec": {
            "module": format!("builtin:{name}"), "lookups": {"registries": hosts}, "limits": {"timeout": "9s"}, "settings": settings,
        }})
    };
    let all = [
        policy("image-digests", json!({"images": images})),
        policy(
            "image-signatures",
            json!({"images": images, "publicKeys": keys}),
        ),
    ];
    stream(&all[..=usize::from(!keys.is_empty())])
}

fn pod(image: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}, "spec": {"containers": [{"name": "a", "image": image}]}})
}

fn check(policies: &str, objects: &[Value]) -> Value {
    let files = Scratch::new();
    let check = usher()
        .command()
        .env("DOCKER_CONFIG", files.path())
        .args(["check", "-ojson", "--config"])
        .arg(files.write("set.yaml", policies));
    check.stdin(stream(objects)).run().json()["results"].take()
}

#[test]
fn a_tag_is_pinned_and_only_a_trusted_signature_lets_it_in() {
    let (Some(shop), Some(other)) = (Shop::open(), Cosign::generate()) else {
        return;
    };
    let [bundle, classic, foreign] =
        ["app:bundle", "app:classic", "app:foreign"].map(|it| shop.push(it));
    let index = shop.push_index("multi");
    shop.push("app:bare");
    shop.cosign.sign(&shop.registry, &bundle);
    shop.cosign.sign(&shop.registry, &index);
    shop.cosign.sign_classic(&shop.registry, &classic);
    other.sign(&shop.registry, &foreign);
    let rows = [
        ("bundle", Ok(bundle)),
        ("classic", Ok(classic)),
        ("multi", Ok(index)),
        ("foreign", Err("was not signed with this public key")),
        ("bare", Err("has no cosign signature")),
        ("none", Err("the tag none was not found")),
    ];
    let pods = Vec::from_iter(
        rows.iter()
            .map(|(tag, _)| pod(&shop.image(&format!("app:{tag}")))),
    );
    for ((tag, expected), result) in rows.iter().zip(items(&check(&shop.policies(), &pods))) {
        assert_eq!(result["allowed"], expected.is_ok(), "{result}");
        match expected {
            Ok(pinned) => assert_eq!(
                result["object"]["spec"]["containers"][0]["image"],
                shop.image(&format!("app:{tag}@{}", digest_of(pinned)))
            ),
            Err(reason) => assert!(
                text(&result["findings"][0]["message"]).contains(reason),
                "{result}"
            ),
        }
    }
}

#[test]
fn a_signature_on_a_later_page_of_referrers_counts() {
    let Some(shop) = Shop::open() else { return };
    let digest = digest_of(&shop.push("app:1"));
    shop.cosign
        .sign(&shop.registry, &format!("{}@{digest}", shop.image("app")));
    let (blob, referrers) = (
        shop.registry.blob_files(),
        shop.registry.tagged("shop/app", &digest.replace(':', "-")),
    );
    let paged = Mock::start(move |path, _| match path.rsplit('/').next().unwrap() {
        last if last.ends_with("?page=2") => ok(std::fs::read(blob(&referrers)).unwrap()),
        last if path.contains("/referrers/") => (
            format!("200 OK\r\nlink: <./{last}?page=2>; rel=\"next\""),
            br#"{"manifests": []}"#.to_vec(),
        ),
        last if last.starts_with("sha256:") => ok(std::fs::read(blob(last)).unwrap()),
        _ => bare("404 No"),
    });
    let results = check(
        &policies(&[&paged.host], &[shop.cosign.public_key()]),
        &[pod(&format!("{}/shop/app@{digest}", paged.host))],
    );
    assert_eq!(results[0]["findings"], json!([]));
}

#[test]
fn a_registry_that_is_not_granted_is_never_contacted() {
    let registry = Mock::start(|_, _| ok("{}"));
    let set = policies(&[&registry.host], &[])
        .replace(&format!("[\"{}\"]", registry.host), "[\"r.example\"]");
    let results = check(&set, &[pod(&format!("{}/shop/app:1", registry.host))]);
    assert!(
        text(&results[0]["findings"][0]["message"]).contains("the Policy does not grant"),
        "{results}"
    );
    assert_eq!(registry.heads(), "");
}

#[test]
fn each_login_that_the_kubelet_would_try_is_tried_for_any_number_of_images() {
    const GOOD: &str = "Z29vZDpnb29k";
    let registry = Mock::start(|_, head| match head {
        _ if head.contains(GOOD) => bare(&format!(
            "200 OK\r\ndocker-content-digest: sha256:{}",
            "ab".repeat(32)
        )),
        _ if head.contains("Basic ") => bare("404 Hidden"),
        _ => bare("401 No\r\nwww-authenticate: Basic realm=\"a\""),
    });
    let secret = |name: &str, entry: Value| {
        let logins = json!({"auths": {&registry.host: entry}}).to_string();
        json!({"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/dockerconfigjson", "metadata": {"name": name, "namespace": "shop"}, "stringData": {".dockerconfigjson": logins}})
    };
    let image = format!("{}/shop/app:1", registry.host);
    let mut web = pod(&image);
    web["spec"]["initContainers"] = (0..300)
        .map(|at| json!({"name": format!("i{at}"), "image": image}))
        .collect();
    web["spec"]["imagePullSecrets"] = json!([{"name": "other"}, {"name": "own"}]);
    let files = Scratch::new();
    files.write("config.json", r#"{"credsStore": "absent", "auths": null}"#);
    let set = files.write("set.yaml", policies(&[&registry.host], &[]));
    let check = |objects: &[Value]| {
        let check = usher()
            .command()
            .env("DOCKER_CONFIG", files.path())
            .args(["check", "--config"])
            .arg(&set);
        check
            .arg("--state")
            .arg(files.write("state.yaml", stream(objects)))
            .stdin(web.to_string())
            .run()
    };
    let secrets = [
        secret("other", json!({"auth": "YTph"})),
        secret("own", json!({"Auth": GOOD, "registrytoken": "x"})),
    ];
    assert!(
        check(&secrets)
            .success()
            .stdout
            .contains("app:1@sha256:abab")
    );
    let denied = check(&[pod("a")]).expect_code(1).stdout;
    assert!(
        denied.contains("docker-credential-absent") && denied.contains("no pull Secret \"other\""),
        "{denied}"
    );
}

#[test]
fn digests_are_asked_for_after_pull_secrets_are_chosen() {
    let priority = |module: &str| {
        let document = json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": "a"}, "spec": {"module": module}});
        usher_loader::PolicyDocument::from_value(&document)
            .unwrap()
            .spec
            .priority
    };
    assert!(
        [
            "builtin:image-mirrors",
            "builtin:pull-secrets",
            "builtin:image-digests"
        ]
        .map(priority)
        .is_sorted_by(|a, b| a < b)
    );
}

#[test]
fn one_image_is_asked_about_once_and_a_stuck_registry_holds_up_no_other() {
    let is_open = Arc::new(AtomicBool::new(false));
    let found = || {
        bare(&format!(
            "200 OK\r\ndocker-content-digest: sha256:{}",
            "ab".repeat(32)
        ))
    };
    let gate = Arc::clone(&is_open);
    let slow = Mock::start(move |_, _| {
        eventually("the gate", || gate.load(SeqCst));
        found()
    });
    let quick = Mock::start(move |_, _| found());
    let server = usher()
        .serve()
        .config(&policies(&[&slow.host, &quick.host], &[]))
        .start();
    let ask = |host: &str| server.mutate(&review::create(&pod(&format!("{host}/shop/app:1"))));
    thread::scope(|scope| {
        // These are more than the instances that one policy may hold.
        let waiting = Vec::from_iter((0..40).map(|_| scope.spawn(|| ask(&slow.host))));
        eventually("a question", || !slow.heads().is_empty());
        thread::sleep(Duration::from_millis(300));
        ask(&quick.host).expect_allowed();
        for answer in waiting {
            answer.join().unwrap().expect_denied(&slow.host);
        }
    });
    is_open.store(true, SeqCst);
    eventually("the late answer", || ask(&slow.host).allowed);
    assert_eq!(slow.heads().matches("/manifests/").count(), 1);
}

#[test]
fn in_a_cluster_each_tenant_has_its_own_login_and_a_moved_tag_rolls_nothing() {
    let (Some(plane), Some(registry), Some(cosign)) = (
        ControlPlane::shared(),
        Registry::secured(),
        Cosign::generate(),
    ) else {
        return;
    };
    let shop = Shop { registry, cosign };
    let sign = |reference: String| {
        shop.cosign.sign(&shop.registry, &reference);
        shop.image(&format!("app:1@{}", digest_of(&reference)))
    };
    let first = sign(shop.push("app:1"));
    let (owner, stranger, empty) = (
        plane.namespace("owner"),
        plane.namespace("stranger"),
        Scratch::new(),
    );
    let login = std::fs::read_to_string(shop.registry.docker_config().join("config.json")).unwrap();
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/dockerconfigjson", "metadata": {"name": "pull"}, "stringData": {".dockerconfigjson": login}});
    owner.create(&secret);
    let server = usher()
        .serve()
        .config(&shop.policies())
        .kubeconfig(plane.kubeconfig());
    let server = server
        .env("USHER_REGISTRY_CA", shop.registry.ca_file())
        .env("DOCKER_CONFIG", empty.path())
        .start();
    let rules = json!([{"apiGroups": ["", "apps"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["deployments", "pods", "pods/ephemeralcontainers"]}]);
    let _webhooks =
        [&owner, &stranger].map(|it| it.webhook(&server).rules(rules.clone()).register());

    let spec = json!({"imagePullSecrets": [{"name": "pull"}], "containers": [{"name": "a", "image": shop.image("app:1")}]});
    let mut web = with_selector("Deployment", "web");
    web["spec"]["template"]["spec"] = spec.clone();
    let image = |it: &Value| it["spec"]["template"]["spec"]["containers"][0]["image"].clone();
    send(&owner, "apply", std::slice::from_ref(&web)).success();
    assert_eq!(image(&owner.get(&web)), first);
    send(&stranger, "apply", std::slice::from_ref(&web))
        .failure("neither the workload's pull secrets nor Usher's");

    let offline = usher()
        .command()
        .env("USHER_REGISTRY_CA", shop.registry.ca_file())
        .env("DOCKER_CONFIG", empty.path());
    let offline = offline
        .args(["check", "-ojson", "--config"])
        .arg(empty.write("set.yaml", shop.policies()));
    assert_eq!(
        image(
            &offline
                .stdin(stream([&web, &secret]))
                .run()
                .success()
                .json()["results"][0]["object"]
        ),
        first
    );

    let second = sign(shop.push_as("app:1", "rebuilt"));
    let mut later = web.clone();
    later["metadata"]["name"] = "later".into();
    eventually("the moved tag", || {
        image(&owner.dry_run(&later).success()) == second
    });
    for command in ["apply", "replace", "apply --server-side --force-conflicts"] {
        send(&owner, command, std::slice::from_ref(&web)).success();
        assert_eq!(image(&owner.get(&web)), first, "{command}");
    }

    let pod = owner.create(
        &json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare"}, "spec": spec}),
    );
    shop.push("app:tool");
    let debug = |tag| {
        owner
            .kubectl()
            .args([
                "debug",
                "bare",
                "--profile=restricted",
                "--image",
                &shop.image(tag),
            ])
            .run()
    };
    debug("app:tool").failure("is not signed by a trusted key");
    debug("app:1").success();
    assert_eq!(
        owner.get(&pod)["spec"]["ephemeralContainers"][0]["image"],
        second
    );
    assert!(!server.log().contains(Registry::PASSWORD));
}
