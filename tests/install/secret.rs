//! `--tls-secret`.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::*;

impl Site<'_> {
    fn secret_path(&self) -> String {
        format!("/api/v1/namespaces/{}/secrets/tls", self.name)
    }

    fn entry(&self, key: &str) -> String {
        decoded(&self.plane.api().get(&self.secret_path()).json()["data"][key])
    }

    fn patch_secret(&self, patch: &Value) {
        self.plane.api().patch(&self.secret_path(), patch).success();
    }

    /// Sends requests until `done`. The API server keeps its connections, so new
    /// ones are made too, with the bundle of a server that is two seconds behind.
    fn under_requests(&self, ports: &[&Port], what: &str, mut done: impl FnMut() -> bool) {
        let mut seen = VecDeque::new();
        eventually(what, || {
            let finished = done();
            seen.push_back((Instant::now(), self.ca_bundle()));
            seen.retain(|(at, _)| at.elapsed() < Duration::from_secs(2));
            for port in ports {
                let (_, bundle) = seen.front().expect("the latest bundle");
                assert!(is_trusted(port.address(), bundle), "during {what}");
            }
            assert!(self.denies_pod(), "{}", self.try_pod("default").body);
            finished
        });
    }
}

fn newest(bundle: &str) -> &str {
    &bundle[bundle.rfind("-----BEGIN").expect("a certificate")..]
}

#[test]
fn replicas_share_one_ca_and_rotate_it_without_a_failed_request() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let site = Site::new(plane, "install-rotation").with_urls();
    let ports = [&site.port, &Port::reserve(), &Port::reserve()];
    let replicas = ports.map(|port| site.replica(port, &[images(&["Pod"])], &OWN_SECRET));
    replicas.iter().for_each(Replica::wait_until_registered);
    eventually("a denial", || site.denies_pod());
    let logs = || replicas.each_ref().map(|r| r.process.log()).concat();
    assert_eq!(logs().matches("made a CA").count(), 1);
    let (old, key) = (site.entry("ca.crt"), site.entry("tls.key"));
    assert_eq!((count_certificates(&old), &old), (1, &site.ca_bundle()));
    let expiry = replicas[0].metric("usher_certificate_expiry_timestamp_seconds");
    let days = (expiry.expect("the metric") - jiff::Timestamp::now().as_second()) / 86_400;
    assert!((364..=365).contains(&days), "{days}");

    site.patch_secret(&json!({"metadata": {"annotations": {"usher.dev/rotate": "now"}}}));
    site.under_requests(&ports, "the switch", || {
        ports.iter().all(|port| !is_trusted(port.address(), &old))
    });
    assert_eq!(count_certificates(&site.ca_bundle()), 2);
    assert_eq!(logs().matches("published the next CA").count(), 1);
    assert!(!logs().contains(key.lines().nth(1).expect("a key")));
}

#[test]
fn a_short_lifetime_renews_itself_and_drops_the_old_ca() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let site = Site::new(plane, "install-renewal").with_urls();
    let arguments = [&OWN_SECRET[..], &["--tls-lifetime", "30s"]].concat();
    let replica = site.replica(&site.port, &[images(&["Pod"])], &arguments);
    replica.wait_until_registered();
    let first = site.entry("ca.crt");
    eventually("the first CA to go", || {
        let bundle = site.ca_bundle();
        !bundle.contains(&first) && is_trusted(site.port.address(), &bundle)
    });
    eventually("a denial", || site.denies_pod());
}

#[test]
fn a_damaged_secret_and_a_new_name_heal_without_a_failed_request() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let site = Site::new(plane, "install-healing").with_urls();
    let replica = site.replica(&site.port, &[images(&["Pod"])], &OWN_SECRET);
    replica.wait_until_registered();
    eventually("a denial", || site.denies_pod());
    let rubbish = BASE64_STANDARD.encode("rubbish");
    let whole = || ["ca.crt", "tls.key"].map(|key| site.entry(key).contains("BEGIN")) == [true; 2];
    for data in [
        json!(null),
        json!({"tls.key": rubbish}),
        json!({"ca.crt": rubbish}),
    ] {
        site.patch_secret(&json!({"data": data}));
        site.under_requests(&[&site.port], "the repair", whole);
    }
    plane.api().delete(&site.secret_path()).success();
    site.under_requests(&[&site.port], "a new Secret", whole);

    let next = newest(&site.entry("ca.crt")).to_owned();
    let switched = || is_trusted(site.port.address(), &next);
    site.under_requests(&[&site.port], "new keys", switched);
    let (port, before) = (Port::reserve(), site.entry("tls.crt"));
    let renamed = ["--tls-secret", "tls", "--tls-name", "usher.example"];
    let other = site.replica(&port, &[images(&["Pod"])], &renamed);
    other.wait_until_registered();
    assert_ne!(site.entry("tls.crt"), before);
    assert!(is_trusted(port.address(), &next), "the old name is kept");
}

#[test]
fn flags_that_cannot_work_are_refused() {
    for (arguments, reason) in [
        ("--tls-secret tls", "--tls-name"),
        ("--tls-secret tls --tls-name a/b", "neither a DNS name"),
        ("--tls-secret ../x --tls-name a", "lower-case letters"),
        ("--tls-secret tls --tls-name a --tls-lifetime 1s", "30s to"),
        ("--tls-secret tls --tls-name a --tls-ca f", "cannot be used"),
        ("--tls-secret tls --tls-name a", "needs a cluster"),
    ] {
        (usher().command())
            .args("serve --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0".split(' '))
            .args(arguments.split(' '))
            .env_remove("KUBERNETES_SERVICE_HOST")
            .run()
            .failure(reason);
    }
}

#[test]
fn keys_lost_while_no_replica_runs_are_replaced() {
    let Some(plane) = ControlPlane::shared() else {
        return;
    };
    let site = Site::new(plane, "install-cold").with_urls();
    let start = || site.replica(&site.port, &[images(&["Pod"])], &OWN_SECRET);
    start().wait_until_registered();
    let old = site.ca_bundle();
    site.patch_secret(&json!({"data": null}));
    let _replica = start();
    eventually("a denial", || site.denies_pod());
    assert!(!is_trusted(site.port.address(), &old));
    assert!(site.ca_bundle().contains(&old), "others may still use it");
}
