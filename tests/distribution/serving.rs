//! A running server's pulled modules.

use std::fs;

use serde_json::Value;
use usher_testkit::{ControlPlane, Cosign, Registry, Server, eventually_ok, repository, review};

use super::{RAN, User, config, policy};
use crate::support::usher;

#[track_caller]
fn await_denial(server: &Server, reason: &str) {
    eventually_ok(reason, || {
        let message = server
            .validate(&review::recorded("deployment-create"))
            .message;
        message.contains(reason).then_some(()).ok_or(message)
    });
}

#[test]
fn a_new_key_retires_the_last_good_version_and_a_failed_pull_is_retried() {
    let (Some(registry), Some(first), Some(second)) =
        (Registry::plain(), Cosign::generate(), Cosign::generate())
    else {
        return;
    };
    let user = User::new();
    let module = user.push(&registry, "rule:v1");
    let server = usher()
        .serve()
        .env("USHER_CACHE_DIR", user.0.path().join("cache"));
    let server = server
        .config(&config(&module, None))
        .file("cosign.pub", first.public_key())
        .start();
    await_denial(&server, RAN);

    server
        .files()
        .write("config.yaml", config(&module, Some("cosign.pub")));
    await_denial(&server, "it is unsigned");
    first.sign(&registry, &module);
    await_denial(&server, RAN);

    server.files().write("cosign.pub", second.public_key());
    await_denial(&server, "not signed with this public key");
    fs::remove_file(server.files().path().join("cosign.pub")).unwrap();
    await_denial(&server, "cannot read the public key");
}

#[test]
fn a_policy_object_names_a_signed_module_but_no_key_file() {
    let (Some(registry), Some(cosign), Some(plane)) = (
        Registry::plain(),
        Cosign::generate(),
        ControlPlane::private().start(),
    ) else {
        return;
    };
    let user = User::new();
    let module = user.push(&registry, "rule:v1");
    cosign.sign(&registry, &module);
    let apply = |object: Value| {
        eventually_ok("the Policy to be stored", || {
            let apply = plane.kubectl().args(["apply", "-f", "-"]);
            let output = apply.stdin(object.to_string()).run();
            (output.code == 0).then_some(()).ok_or(output.stderr)
        });
    };
    let crd = repository().join("deploy/helm/usher/crds/policies.yaml");
    plane
        .kubectl()
        .args(["apply", "-f"])
        .arg(crd)
        .run()
        .success();
    apply(policy(&module, Some(&cosign.public_key())));
    let server = usher()
        .serve()
        .kubeconfig(plane.kubeconfig())
        .arg("--watch-policies");
    let other = "{apiVersion: usher.dev/v1alpha1, kind: Policy, metadata: {name: other}, spec: {module: 'builtin:port-names'}}";
    let server = server.config(other).start();
    await_denial(&server, RAN);
    apply(policy(&module, cosign.public_key_file().to_str()));
    await_denial(&server, "may not name a file");
}
