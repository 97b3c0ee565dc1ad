//! Comparisons that need no API server.

use serde_json::{Value, json};
use usher_testkit::{Output, Scratch};

use super::drifted;
use crate::support::usher;

fn drift(manifest: &Value, dumped: &Value, format: &str) -> Output {
    let files = Scratch::new();
    let dump = files.write("dump.json", dumped.to_string());
    let command = usher().command().args(["drift", "-", "-o", format]);
    let command = command.arg("--state").arg(dump);
    command.stdin(manifest.to_string()).run()
}

fn fields(manifest: &Value, dumped: &Value) -> Vec<String> {
    drifted(&drift(manifest, dumped, "json").json()["clusters"][0])
}

fn object(api_version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec})
}

#[test]
fn order_counts_only_for_init_containers() {
    let pod = |names: [&str; 2]| {
        let list = names.map(|name| json!({"name": name, "image": "app"}));
        object(
            "v1",
            "Pod",
            json!({"initContainers": list, "containers": list}),
        )
    };
    let found = fields(&pod(["x", "y"]), &pod(["y", "x"]));
    assert_eq!(found, ["Pod/a spec.initContainers reordered"]);
}

#[test]
fn allocated_values_count_when_the_manifest_writes_them() {
    let service = |spec| object("v1", "Service", spec);
    let manifest = service(json!({"ports": [{"port": 1, "nodePort": 30001}, {"port": 2}]}));
    let ports = json!([{"port": 2, "nodePort": 30002}, {"port": 1, "nodePort": 30003}]);
    let mut stored = service(json!({"clusterIP": "10.96.0.9", "ports": ports}));
    stored["metadata"]["labels"] = json!({"app.kubernetes.io/managed-by": "Helm"});
    stored["metadata"]["annotations"] = json!({"meta.helm.sh/release-name": "shop"});
    let expected = ["Service/a spec.ports[port=1/TCP].nodePort changed"];
    assert_eq!(fields(&manifest, &stored), expected);
}

#[test]
fn a_custom_resource_may_have_defaults() {
    let zone = |spec| object("x.example/v1", "Zone", spec);
    let stored = zone(json!({"size": 2, "tier": "default"}));
    let found = fields(&zone(json!({"size": 1})), &stored);
    assert_eq!(found, ["Zone/a spec.size changed"]);
}

#[test]
fn a_secrets_values_are_never_printed() {
    let secret = |field: &str, value: &str| {
        let metadata = json!({"name": "a", "annotations": {"copy": value}});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, field: {"key": value}})
    };
    let stored = secret("data", "c3dvcmRmaXNo");
    for (field, code) in [("stringData", 1), ("data", 2)] {
        for format in ["table", "json"] {
            let output = drift(&secret(field, "hunter2!"), &stored, format).expect_code(code);
            let printed = output.stdout + &output.stderr;
            assert!(printed.contains("data.key"), "{printed}");
            for value in ["hunter2", "aHVudGVyM", "swordfish", "c3dvcmRmaXNo"] {
                assert!(!printed.contains(value), "{printed}");
            }
        }
    }
}

#[test]
fn the_table_shows_both_values_as_text() {
    let map = |value: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"k\u{1b}": value}});
    let table = drift(&map("1"), &map("2"), "table").expect_code(1).stdout;
    let detail = "  data[k\\u{1b}]\n    manifest: \"1\"\n    cluster:  \"2\"\n";
    assert!(table.contains(detail), "{table}");
}

#[test]
fn a_manifest_with_no_name_is_an_error() {
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"generateName": "a-"}});
    let output = drift(&job, &job, "json").expect_code(2);
    assert_eq!(output.failure("no metadata.name").json()["partial"], true);
}

#[test]
fn a_zero_that_the_server_drops_is_no_drift() {
    let stored = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "a"}, "value": 1});
    let mut manifest = stored.clone();
    manifest["globalDefault"] = false.into();
    assert_eq!(fields(&manifest, &stored), [""; 0]);
}

#[test]
fn a_field_that_was_applied_to_a_custom_resource_and_is_now_gone_is_drift() {
    let manifest = json!({"apiVersion": "example.com/v1", "kind": "Backup", "metadata": {"name": "a", "namespace": "default"}, "spec": {"at": 3}});
    let last_applied = json!({"spec": {"at": 3, "paused": true}}).to_string();
    let managed = |manager, field: &str| json!({"manager": manager, "operation": "Apply", "fieldsV1": {"f:spec": {field: {}}}});
    for metadata in [
        json!({"annotations": {"kubectl.kubernetes.io/last-applied-configuration": last_applied}}),
        json!({"managedFields": [managed("kubectl", "f:paused"), managed("backup-operator", "f:keep")]}),
    ] {
        let mut stored = manifest.clone();
        json_patch::merge(
            &mut stored,
            &json!({"metadata": metadata, "spec": {"paused": true, "keep": 7}}),
        );
        assert_eq!(fields(&manifest, &stored), ["Backup/a spec.paused added"]);
    }
}
