//! Scaling, debugging and resizing, through a real API server.

use serde_json::{Value, json};
use usher_testkit::Response;

use crate::e2e::fixtures::{bare, namespace, with_selector};
use crate::host::with;
use crate::support::usher;

const CONFIG: &str = r#"
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata: {name: replicas}
spec:
  module: builtin:cel
  limits: {timeout: 5s}
  match: {objectSelector: {matchLabels: {capped: "true"}}}
  settings:
    kinds: [Deployment]
    subresources: [scale]
    validations:
    - {name: few, expression: "object.spec.replicas <= 2 || has(object.metadata.labels.large)"}
    - {name: unrelated, expression: "object.spec.template.spec.containers.all(c, c.name != 'app')"}
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata: {name: each}
spec:
  module: builtin:cel
  limits: {timeout: 5s}
  settings:
    validations:
    - {name: tag, expression: "container.image.endsWith(':2')", fieldPath: container.image}
    - {name: probe, expression: has(container.readinessProbe)}
    - {name: cpu, expression: "quantity(container.resources.requests.cpu).isLessThan(quantity('1'))"}
---
apiVersion: usher.dev/v1alpha1
kind: Policy
metadata: {name: listed}
spec:
  module: builtin:cel
  limits: {timeout: 5s}
  settings:
    subresources: [ephemeralcontainers]
    validations:
    - {name: source, expression: "podSpec.containers.all(c, c.image.startsWith('good'))"}
"#;

#[track_caller]
fn assert_refused(response: Response, reason: &str) {
    assert!(
        response.status == 403 && response.body.contains(reason),
        "{response:?}"
    );
}

#[test]
fn one_line_closes_each_way_round_a_rule() {
    let Some(namespace) = namespace("subresources") else {
        return;
    };
    let deployment = |name, labels: Value| {
        let idle = with(
            &with_selector("Deployment", name),
            "/spec/paused",
            json!(true),
        );
        namespace.create(&with(&idle, "/metadata/labels", labels))
    };
    let capped = deployment("capped", json!({"capped": "true"}));
    let large = deployment("large", json!({"capped": "true", "large": "true"}));
    let free = deployment("free", json!({}));
    let cpu = json!({"requests": {"cpu": "100m"}});
    let pod = namespace.create(&with(
        &bare("Pod", "old"),
        "/spec/containers/0/resources",
        cpu,
    ));
    let plane = namespace.plane();
    let server = usher()
        .serve()
        .config(CONFIG)
        .kubeconfig(plane.kubeconfig())
        .start();
    let resources = [
        "deployments/scale",
        "pods/ephemeralcontainers",
        "pods/resize",
    ];
    let rules = json!([{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": resources}]);
    let _webhook = namespace.webhook(&server).rules(rules).register();
    let patch = |object: &Value, subresource: &str, spec: Value| {
        let path = format!("{}/{subresource}?dryRun=All", namespace.path(object));
        plane.api().patch(&path, &json!({"spec": spec}))
    };

    let scale = |object, replicas: u32| patch(object, "scale", json!({"replicas": replicas}));
    assert_refused(scale(&capped, 3), "replicas/few");
    for (object, replicas) in [(&capped, 2), (&capped, 0), (&large, 3), (&free, 3)] {
        scale(object, replicas).success();
    }

    // The Pod's own container breaks three of the rules, which is not the debugger's doing.
    let debug = |image: &str| {
        let containers = json!([{"name": "debug", "image": image}]);
        patch(
            &pod,
            "ephemeralcontainers",
            json!({"ephemeralContainers": containers}),
        )
    };
    debug("good:2").success();
    assert_refused(
        debug("good:1"),
        "each/tag: spec.ephemeralContainers[0].image",
    );
    assert_refused(debug("bad:2"), "listed/source");

    let resize = |cpu: &str| {
        let resized = with(
            &pod,
            "/spec/containers/0/resources/requests/cpu",
            json!(cpu),
        );
        patch(
            &pod,
            "resize",
            json!({"containers": resized["spec"]["containers"]}),
        )
    };
    // A Pod that no kubelet has reported on is taken to be resizable.
    resize("200m").success();
    assert_refused(resize("2"), "each/cpu: spec.containers[0]");
}
