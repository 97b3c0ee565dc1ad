//! The Reports that a server's periodic audit writes.

use serde_json::{Value, json};
use usher_testkit::{ControlPlane, Namespace, Port, Release, Server, eventually};

use super::{lines, policy, privileged};
use crate::support::usher;

/// The published fields that Usher writes. Any other would be pruned, and the
/// Report would then be rewritten by every audit.
pub fn report_crd() -> Value {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let object = |properties| json!({"type": "object", "properties": properties});
    let array = |items| json!({"type": "array", "items": items});
    let reference =
        json!({"apiVersion": text, "kind": text, "namespace": text, "name": text, "uid": text});
    let result = json!({
        "source": text, "policy": text, "rule": text, "message": text,
        "result": {"type": "string", "enum": ["pass", "fail", "warn", "error", "skip"]},
        "resources": array(object(reference)),
        "properties": {"type": "object", "additionalProperties": text},
    });
    let summary =
        json!({"pass": number, "fail": number, "warn": number, "error": number, "skip": number});
    let report =
        json!({"source": text, "summary": object(summary), "results": array(object(result))});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "reports.openreports.io"},
        "spec": {
            "group": "openreports.io", "scope": "Namespaced",
            "names": {"kind": "Report", "plural": "reports"},
            "versions": [{
                "name": "v1alpha1", "served": true, "storage": true,
                "schema": {"openAPIV3Schema": object(report)},
            }],
        },
    })
}

fn allow(plane: &ControlPlane, workloads: &str) {
    let rule = |group: &str, resources: &str| json!({"apiGroups": [group], "resources": [resources], "verbs": ["*"]});
    let mut rules = ["", "batch", "coordination.k8s.io", "openreports.io"]
        .map(|g| rule(g, "*"))
        .to_vec();
    rules.push(rule("apps", workloads));
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
        "metadata": {"name": "auditor"}, "rules": rules,
    });
    let path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/auditor";
    plane.api().put(path, &role).success();
}

fn audits(server: &Server) -> usize {
    server.log().matches("audited the cluster").count()
}

fn await_a_whole_audit(server: &Server) {
    let before = audits(server);
    eventually("another audit", || audits(server) >= before + 2);
}

#[test]
fn the_leader_keeps_a_bounded_report_until_it_is_stale() {
    // An audit reads every namespace, so it needs a cluster to itself.
    let builder = ControlPlane::private().user("token-of-the-auditor", "auditor", &[]);
    let Some(plane) = builder.start() else { return };
    allow(&plane, "*");
    let binding = "create clusterrolebinding auditor --clusterrole auditor --user auditor";
    plane.kubectl().args(binding.split(' ')).run().success();
    let namespace = plane.namespace("reports");
    let mut web = privileged("web", 1);
    let app = web["spec"]["template"]["spec"]["containers"][0].take();
    let container = |n| json!({"name": format!("c{n}"), "image": "app:1", "securityContext": app["securityContext"]});
    web["spec"]["template"]["spec"]["containers"] = (0..1010).map(container).collect();
    namespace.create(&web);

    let kubeconfig = plane.kubeconfig_with_token("token-of-the-auditor");
    let replica = || {
        let server = usher().serve().config(&policy("pod-security", ""));
        let server = server.kubeconfig(&kubeconfig).arg("--audit-interval=1s");
        server.start()
    };
    let leader = replica();
    eventually("a warning", || leader.log().contains("is not installed"));
    let follower = replica();

    plane.create(&report_crd());
    let name = namespace.name();
    let path = format!("/apis/openreports.io/v1alpha1/namespaces/{name}/reports/usher");
    eventually("a Report", || plane.api().is_ok(&path));
    let get = || plane.api().get(&path).success();
    let report = get();
    let results = lines(
        &report["results"],
        &["/resources/0/name", "/rule", "/result"],
    );
    assert_eq!(results, ["web privileged fail"; 1000]);
    assert_eq!(report["summary"]["fail"], 1010);
    let omitted = &report["metadata"]["annotations"]["usher.dev/omitted-results"];
    assert_eq!(omitted, "10");

    // The API server hides a write that changes nothing, but counts it.
    await_a_whole_audit(&leader);
    let metrics = plane.api().get("/metrics").body;
    let is_write = |line: &str| line.contains(r#"resource="reports""#) && line.contains("PUT");
    assert_eq!(metrics.lines().find(|line| is_write(line)), None);

    allow(&plane, "replicasets");
    let is_partial = || get()["metadata"]["annotations"]["usher.dev/partial"].is_string();
    eventually("the Report to say that it is partial", is_partial);
    assert_eq!(get()["results"], report["results"]);

    plane.api().delete(&namespace.path(&web)).success();
    allow(&plane, "*");
    eventually("the Report to go", || plane.api().get(&path).status == 404);
    assert_eq!(audits(&follower), 0);

    drop((leader, follower));
    the_chart_grants_what_an_audit_needs(&plane, &namespace, &path);
}

fn the_chart_grants_what_an_audit_needs(plane: &ControlPlane, namespace: &Namespace, path: &str) {
    let (web, port) = (privileged("web", 1), Port::reserve());
    namespace.create(&web);
    let values = ["audit.enabled=true", "audit.interval=1s"];
    let Some(release) = Release::install(plane, port.address(), &values) else {
        return;
    };
    let _replica = release.start(plane, &usher(), port.address());
    eventually("the chart's Report", || plane.api().is_ok(path));
    let report = plane.api().get(path).success();
    assert_eq!(report["summary"]["warn"], 1, "{report}");
    plane.api().delete(&namespace.path(&web)).success();
    // Only an audit that could list every kind removes it.
    eventually("it to go", || plane.api().get(path).status == 404);
}
