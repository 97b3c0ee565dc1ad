use serde_json::json;

use super::*;

fn defaulted(text: &str) -> Value {
    let mut object = usher_manifest::parse(text).unwrap().remove(0);
    apply(&mut object);
    object
}

#[test]
fn a_replication_controller_takes_its_template_labels() {
    let object = defaulted(
        "{apiVersion: v1, kind: ReplicationController, spec: {selector: {}, template: {metadata: {labels: {a: b}}}}}",
    );
    assert_eq!(object["spec"]["selector"], json!({"a": "b"}));
    assert_eq!(object["metadata"]["labels"], json!({"a": "b"}));
}

#[test]
fn only_a_pod_requests_its_limits_and_publishes_its_ports() {
    let spec = "{hostNetwork: true, containers: [{resources: {limits: {cpu: 1m}}, ports: [{containerPort: 80}]}]}";
    let pod = defaulted(&format!("{{apiVersion: v1, kind: Pod, spec: {spec}}}"));
    let job = defaulted(&format!(
        "{{apiVersion: batch/v1, kind: Job, spec: {{template: {{spec: {spec}}}}}}}"
    ));
    for (path, expected) in [
        ("/spec/containers/0/resources/requests/cpu", json!("1m")),
        ("/spec/containers/0/ports/0/hostPort", json!(80)),
    ] {
        assert_eq!(pod.pointer(path), Some(&expected));
        assert_eq!(job["spec"]["template"].pointer(path), None);
    }
    assert_eq!(job["spec"]["template"]["spec"]["restartPolicy"], "Always");
}

#[test]
fn other_kinds_and_removed_versions_are_left_alone() {
    for text in [
        "{apiVersion: apps/v1beta1, kind: Deployment}",
        "{apiVersion: example.com/v1, kind: Job}",
        "[1]",
    ] {
        assert_eq!(defaulted(text), usher_manifest::parse(text).unwrap()[0]);
    }
}

fn paths(value: &Value, path: String, into: &mut Vec<String>) {
    for (key, child) in value.as_object().into_iter().flatten() {
        paths(child, format!("{path}/{key}"), into);
    }
    for (index, child) in value.as_array().into_iter().flatten().enumerate() {
        paths(child, format!("{path}/{index}"), into);
    }
    into.push(path);
}

#[test]
fn a_wrong_type_anywhere_is_kept() {
    let pod = "{hostNetwork: true, serviceAccountName: s, volumes: [{configMap: {}}], containers: [{resources: {limits: {cpu: 1m}}, ports: [{containerPort: 80}], startupProbe: {httpGet: {}}}]}";
    for kind in WorkloadKind::ALL {
        let version = format!("{}/v1", kind.group());
        let mut full = defaulted(&format!(
            "{{apiVersion: {}, kind: {}, spec: {{template: {{}}}}}}",
            version.trim_start_matches('/'),
            kind.name()
        ));
        full.pointer_mut(kind.template_path()).unwrap()["spec"] = defaulted(pod);
        apply(&mut full);
        let mut all = Vec::new();
        paths(&full, String::new(), &mut all);
        for path in all.iter().filter(|path| !path.ends_with("/serviceAccount")) {
            for wrong in [json!(7), json!("text"), json!([1]), json!(true)] {
                let mut object = full.clone();
                *object.pointer_mut(path).unwrap() = wrong.clone();
                apply(&mut object);
                assert_eq!(object.pointer(path), Some(&wrong), "{kind:?} {path}");
            }
        }
    }
}
