//! When a replica goes ready.

use std::thread::sleep;
use std::time::{Duration, Instant};

use usher_testkit::{Cosign, Registry, Scratch, Usher, guest};

use super::*;

/// Longer than a load may take on a machine that is not starved.
const STARVED_FOR: Duration = Duration::from_secs(130);

#[test]
fn a_starved_replica_is_not_ready_until_its_policies_have_loaded() {
    let Some(site) = Site::install() else { return };
    site.apply("ports", &no_node_ports()).success();
    let old = site.start();
    site.await_node_port_denial("no node ports");
    stop(&old);

    let empty_cache = Scratch::new();
    let cold = Usher::new(env!("CARGO_BIN_EXE_usher"), empty_cache.path());
    let new = site.release.spawn(&site.plane, &cold, site.port.address());
    new.wait_until("/healthz", || new.admin().is_ok("/healthz"));
    let started = Instant::now();
    while started.elapsed() < STARVED_FOR {
        new.signal(Signal::STOP);
        sleep(Duration::from_millis(990));
        new.signal(Signal::CONT);
        sleep(Duration::from_millis(5));
    }
    new.wait_until("/readyz", || new.is_ready());
    site.expect_node_port_denial("no node ports");
    assert!(!new.log().contains("policy not loaded"), "{}", new.log());
}

/// A signed module is not stored, so a new replica cannot have it while its registry is down.
#[test]
fn a_new_replica_waits_while_another_has_a_policy_that_it_lacks() {
    let (Some(registry), Some(cosign), Some(site)) =
        (Registry::plain(), Cosign::generate(), Site::install())
    else {
        return;
    };
    let (files, module) = (Scratch::new(), registry.reference("rule:v1"));
    let push = usher()
        .command()
        .arg("push")
        .arg(files.write("p.wasm", guest("rogue-validator")));
    push.arg(&module).run().success();
    cosign.sign(&registry, &module);
    let mut spec = from_module(&module);
    spec["signature"] = json!({"publicKey": cosign.public_key()});
    site.apply("signed", &spec).success();
    let old = site.start();
    site.await_node_port_denial("from the module");

    registry.stop();
    let (port, no_pulled_modules) = (Port::reserve(), Scratch::new());
    let cold = Usher::new(env!("CARGO_BIN_EXE_usher"), no_pulled_modules.path());
    let new = site.release.spawn(&site.plane, &cold, port.address());
    new.wait_until("it to hold back", || {
        new.log()
            .contains("another replica runs what this one cannot")
    });
    let probe = new.admin().get("/readyz");
    assert!(
        probe.status == 503 && probe.body.contains("another replica"),
        "{}",
        probe.body
    );

    // With no other to serve, one bad policy must not keep it out.
    stop(&old);
    new.wait_until("/readyz", || new.is_ready());
    stop(&new);
    let last = site.release.start(&site.plane, &cold, site.port.address());
    // The spec names no kind, but its last good version asked for Services.
    site.expect_node_port_denial("policy signed failed: it is not loaded");
    site.try_deployment().success();
    drop(last);
}
