//! Validating policies, as a user of kubectl meets them.

use serde_json::json;
use usher_testkit::{Namespace, Registration, Server};

use super::fixtures::*;
use crate::support::usher;

fn enforce<'a>(namespace: &Namespace<'a>) -> (Registration<'a>, Server) {
    let policies = [
        ("pod-security", json!({})),
        ("images", json!({"allow": [REGISTRY]})),
        ("references", json!({})),
    ];
    let config = policies.map(|(name, settings)| {
        let spec = json!({"module": format!("builtin:{name}"), "settings": settings, "limits": {"timeout": "5s"}});
        json!({"apiVersion": "usher.dev/v1alpha1", "kind": "Policy", "metadata": {"name": name}, "spec": spec}).to_string()
    });
    let server = usher().serve().config(&config.join("\n---\n"));
    let server = server.kubeconfig(namespace.plane().kubeconfig()).start();
    (namespace.webhook(&server).register(), server)
}

#[test]
fn a_debug_container_is_judged_alone() {
    let Some(namespace) = namespace("debug") else {
        return;
    };
    let mut pod = bare("Pod", "web");
    pod["spec"]["hostPID"] = json!(true);
    namespace.create(&pod);
    let _usher = enforce(&namespace);
    let debug = |image: &str, profile| {
        let arguments = ["debug", "web", "--image", image, "--profile", profile];
        namespace.kubectl().args(arguments).run()
    };
    let trusted = format!("{REGISTRY}/tools:1");

    debug("busybox", "baseline").failure("images/not-allowed: spec.ephemeralContainers[0].image");
    debug(&trusted, "sysadmin").failure("pod-security/privileged: spec.ephemeralContainers[0]");
    debug(&trusted, "baseline").success();
}

#[test]
fn a_denial_lists_every_violation_with_its_fix() {
    let Some(namespace) = namespace("denial") else {
        return;
    };
    let _usher = enforce(&namespace);
    let mut manifest = with_selector("Deployment", "web");
    manifest["spec"]["template"]["spec"]["containers"] = json!([{
        "name": "app", "image": "nginx", "ports": [{"containerPort": 80, "hostPort": 80}],
        "securityContext": {"privileged": true}, "envFrom": [{"secretRef": {"name": "gone"}}],
    }]);

    let refusal = send(&namespace, "create", &[manifest]).failure("4 violations");

    for (rule, field, fix) in [
        (
            "images/not-allowed",
            "image",
            "use an image from registry.example.com",
        ),
        (
            "pod-security/host-ports",
            "ports[0].hostPort",
            "remove hostPort",
        ),
        (
            "pod-security/privileged",
            "securityContext.privileged",
            "set it to false",
        ),
        (
            "references/secret",
            "envFrom[0].secretRef.name",
            "create it first",
        ),
    ] {
        let start = format!("- {rule}: spec.template.spec.containers[0].{field}: ");
        let mut lines = refusal.stderr.lines();
        assert!(
            lines.any(|line| line.starts_with(&start) && line.contains(fix)),
            "{refusal}"
        );
    }
}

#[test]
fn a_bundle_may_name_what_it_has_just_created() {
    let Some(namespace) = namespace("bundle") else {
        return;
    };
    let _usher = enforce(&namespace);
    let pair = |index| {
        let name = format!("web-{index}");
        let mut pod = bare("Pod", &name);
        let source = json!({"configMapKeyRef": {"name": name, "key": "mode"}});
        pod["spec"]["containers"][0]["env"] = json!([{"name": "MODE", "valueFrom": source}]);
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"mode": "fast"}});
        [map, pod]
    };
    let bundle: Vec<_> = (0..5).flat_map(pair).collect();

    send(&namespace, "create", &bundle[1..2]).failure("there is no ConfigMap \"web-0\"");
    let created = send(&namespace, "create", &bundle).success();

    assert!(!created.stderr.contains("references/"), "{created}");
}
