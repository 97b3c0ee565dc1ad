//! Policies that do not load, beside a real server: the command line agrees with the webhook.

use serde_json::json;
use usher_testkit::{ControlPlane, Namespace, Port, Registry, Release, Scratch};
use usher_testkit::{eventually, eventually_ok, guest};

use super::*;

/// Stores a spec that does not load. Usher refuses those while it runs, so call it while it is down.
fn break_policy(plane: &ControlPlane, mut policy: Value) {
    policy["spec"]["settings"]["misspelt"] = true.into();
    apply(plane, &policy);
}

fn wait_until_ready(plane: &ControlPlane, name: &str, status: &str) {
    eventually_ok(&format!("{name} to have Ready={status}"), || {
        let stored = plane.api().get(&format!("{POLICIES}/{name}")).success();
        let is_current = stored["status"]["observedGeneration"] == stored["metadata"]["generation"];
        let ready = &stored["status"]["conditions"][0];
        (is_current && ready["status"] == status)
            .then_some(())
            .ok_or(stored)
    });
}

/// Asserts that the webhook and `usher check` both deny for this reason, or both allow.
#[track_caller]
fn agree(shop: &Namespace, manifest: &Value, reason: Option<&str>) -> Output {
    eventually_ok(&format!("the webhook to answer {reason:?}"), || {
        let response = shop.dry_run(manifest);
        let is_expected = match reason {
            Some(reason) => !response.is_success() && response.body.contains(reason),
            None => response.is_success(),
        };
        is_expected.then_some(()).ok_or(response.body)
    });
    let output = check(shop.plane().kubeconfig(), shop.name(), manifest);
    let output = output.expect_code(reason.is_some().into());
    let denied = denials(&output.json()["results"][0]["findings"]).concat();
    assert!(denied.contains(reason.unwrap_or_default()), "{output}");
    output
}

#[test]
fn a_broken_policy_runs_in_its_last_good_version_after_a_restart() {
    let (Some(plane), port) = (ControlPlane::private().start(), Port::reserve()) else {
        return;
    };
    let Some(release) = Release::install(&plane, port.address(), &[]) else {
        return;
    };
    let start = || release.start(&plane, &usher(), port.address());
    let shop = plane.namespace("shop");
    let (small, large) = (deployment(shop.name(), 1), deployment(shop.name(), 3));
    let ports = json!({"ports": [{"port": 80}]});
    let service =
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": ports});
    let mut stored = large.clone();
    stored["metadata"]["name"] = "old".into();
    shop.create(&stored);
    eventually("the CRD", || plane.api().is_ok(POLICIES));
    store_module(&plane, Release::NAMESPACE);
    let mut kept = always_denies(
        "kept",
        "configmap://modules/policy.wasm",
        "from a ConfigMap",
    );
    kept["spec"]["match"] = json!({"names": ["doomed"]});
    apply(&plane, &kept);
    apply(&plane, &max_replicas("small", 2));
    let replica = start();
    for name in ["kept", "small"] {
        wait_until_ready(&plane, name, "True");
    }
    agree(&shop, &large, Some("at most 2 replicas"));

    drop(replica);
    break_policy(&plane, max_replicas("small", 9));
    let modules = format!(
        "/api/v1/namespaces/{}/configmaps/modules",
        Release::NAMESPACE
    );
    plane.api().delete(&modules).success();
    let settings = json!({"kinds": ["Service"], "validations": [{"expression": "true"}]});
    break_policy(
        &plane,
        policy(
            "new",
            json!({"module": "builtin:cel", "settings": settings}),
        ),
    );
    break_policy(
        &plane,
        policy("port-names", json!({"module": "builtin:port-names"})),
    );
    // No replica has yet written a status about these.
    let unreported = check(plane.kubeconfig(), shop.name(), &large)
        .expect_code(1)
        .json();
    assert_eq!(
        denials(&unreported["results"][0]["findings"]),
        ["small: at most 2 replicas"]
    );

    let _replica = start();
    for name in ["kept", "small", "new", "port-names"] {
        wait_until_ready(&plane, name, "False");
    }
    let output = agree(&shop, &large, Some("at most 2 replicas"));
    expect_stderr(
        &output,
        "policy small does not load, so its last good version ran",
    );
    expect_stderr(
        &output,
        "policy port-names does not load, so the configured policy of that name ran",
    );
    expect_stderr(&output, "policy new has no version that loads");
    let checked = output.json();
    let versions =
        ["kept", "small", "new", "selector"].map(|name| &listed(&checked, name)["version"]);
    assert_eq!(
        versions,
        ["last-good", "last-good", "never-loaded", "current"]
    );
    assert_eq!(
        agree(&shop, &small, None).json()["results"][0]["changes"],
        checked["results"][0]["changes"]
    );
    assert!(
        checked["results"][0]["patch"]
            .to_string()
            .contains("tcp8080"),
        "{checked}"
    );
    agree(&shop, &service, Some("policy new failed"));
    let mut doomed = small.clone();
    doomed["metadata"]["name"] = "doomed".into();
    agree(&shop, &doomed, Some("from a ConfigMap"));

    let audit = |more: &str| {
        run(
            &plane,
            &format!("audit --cluster-policies -n {}{more}", shop.name()),
        )
    };
    let found = audit(" -ojson").expect_code(1).json();
    assert_eq!(denials(&found["findings"]), ["small: at most 2 replicas"]);
    plane.api().delete(&shop.path(&stored)).success();
    let nothing = audit("").expect_code(2).stdout;
    assert!(
        nothing.contains("could not run new") && !nothing.contains("no findings"),
        "{nothing}"
    );
}

#[test]
fn what_only_the_server_can_read_comes_from_its_stored_copy() {
    let (Some(plane), Some(registry)) = (ControlPlane::private().start(), Registry::plain()) else {
        return;
    };
    let (files, port) = (Scratch::new(), Port::reserve());
    let module = files.write("policy.wasm", guest("rogue-validator"));
    let mounted = [
        format!("policies.mounted.module={}", module.display()),
        "policies.mounted.limits.timeout=9s".to_owned(),
        "policies.mounted.settings.needs.kinds={apps/Deployment}".to_owned(),
        "policies.mounted.settings.always[0]={deny,from a file}".to_owned(),
    ];
    let Some(release) = Release::install(
        &plane,
        port.address(),
        &mounted.each_ref().map(String::as_str),
    ) else {
        return;
    };
    let tag = registry.reference("rules:1");
    let push = || {
        usher()
            .command()
            .arg("push")
            .arg(&module)
            .arg(&tag)
            .run()
            .success()
    };
    push();
    eventually("the CRD", || plane.api().is_ok(POLICIES));
    apply(&plane, &always_denies("pulled", &tag, "from a registry"));
    let replica = release.start(&plane, &usher(), port.address());
    wait_until_ready(&plane, "pulled", "True");
    let shop = plane.namespace("shop");
    let web = deployment(shop.name(), 1);
    agree(&shop, &web, Some("from a file"));
    drop(replica);

    // The tag moves to another module, and the configured set stops being YAML.
    files.write("policy.wasm", guest("panicky"));
    push();
    let config = format!(
        "/api/v1/namespaces/{}/configmaps/{}",
        Release::NAMESPACE,
        Release::NAME
    );
    plane
        .api()
        .patch(&config, &json!({"data": {"policies.yaml": "{"}}))
        .success();
    let output = check(plane.kubeconfig(), shop.name(), &web).expect_code(1);
    expect_stderr(
        &output,
        "the last configured set that the server stored ran",
    );
    let found = denials(&output.json()["results"][0]["findings"]);
    assert_eq!(found, ["mounted: from a file", "pulled: from a registry"]);

    // A demand for a signature retires the stored copy, and what that asked for stays closed.
    let mut signed = always_denies("pulled", &tag, "from a registry");
    signed["spec"]["signature"] = json!({"publicKey": "-----BEGIN PUBLIC KEY-----"});
    apply(&plane, &signed);
    let _replica = release.start(&plane, &usher(), port.address());
    wait_until_ready(&plane, "pulled", "False");
    let checked = agree(&shop, &web, Some("policy pulled failed")).json();
    assert_eq!(listed(&checked, "pulled")["version"], "never-loaded");
}
