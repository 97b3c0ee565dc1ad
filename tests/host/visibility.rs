//! A guest gets only what it declared, and never a Secret's values.

use serde_json::{Value, json};

use super::{creating, deployment, mutator, pod, policy, serve, server_with, stream, told, with};

#[test]
fn the_object_is_cut_to_the_declared_paths() {
    let narrow = json!({"kinds": ["*"], "reads": ["template:/spec/containers/*/image"]});
    let server = serve(&[
        policy("narrow", "rogue", narrow, json!({})),
        mutator("all", &[], json!({})),
    ]);
    let object = with(
        &deployment(),
        "/metadata/managedFields",
        json!([{"manager": "kubectl"}]),
    );
    let seen =
        |name: &str| told(&server.mutate(&creating(&object, json!({name: [["tell", "/object"]]}))));
    let template = json!({"spec": {"containers": [{"image": "app:1"}]}});
    assert_eq!(
        seen("narrow"),
        [json!({"metadata": {"name": "web"}, "spec": {"template": template}})]
    );
    assert_eq!(seen("all"), [deployment()]);
}

#[test]
fn a_policy_on_secrets_sees_their_keys_and_cannot_overwrite_their_values() {
    let server = serve(&[mutator("m", &[""], json!({}))]);
    let applied = "kubectl.kubernetes.io/last-applied-configuration";
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "annotations": {applied: "hunter2"}},
        "data": {"a": "aHVudGVyMg=="}, "stringData": {"b": "hunter2"},
    });
    let run = |steps: Value| server.mutate(&creating(&secret, json!({"m": steps})));
    let tell = ["data", "stringData", "metadata/annotations"]
        .map(|path| json!(["tell", format!("/object/{path}")]));
    assert_eq!(
        told(&run(json!(tell))),
        [json!({"a": ""}), json!({"b": ""}), json!({applied: ""})]
    );
    run(json!([["set", "/data", {}]])).expect_denied("which no policy may change");
}

#[test]
fn lookups_keep_to_the_declared_paths_and_the_granted_namespaces() {
    let needs = json!({"kinds": ["*"], "lookups": [
        {"kind": "ConfigMap", "reads": ["/data/open"]},
        {"kind": "Namespace", "reads": ["/metadata/name"]},
    ]});
    let config_map = |namespace| {
        let metadata = json!({"name": "c", "namespace": namespace});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"open": "1", "other": "2"}})
    };
    let namespace =
        |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let server = server_with(&[
        policy("plain", "rogue", needs.clone(), json!({})),
        policy(
            "granted",
            "rogue",
            needs,
            json!({"lookups": {"namespaces": ["shared"]}}),
        ),
    ])
    .state(&stream(&[
        config_map("default"),
        config_map("shared"),
        namespace("default"),
        namespace("shared"),
    ]))
    .start();
    let ask = |name: &str, verb: &str, query: Value| {
        told(&server.mutate(&creating(&pod(), json!({name: [[verb, query]]})))).remove(0)
    };
    let cut = |namespace| json!({"metadata": {"name": "c", "namespace": namespace}, "data": {"open": "1"}});
    let in_shared = json!({"kind": "ConfigMap", "name": "c", "namespace": "shared"});

    assert_eq!(
        ask("plain", "list", json!({"kind": "ConfigMap"})),
        json!([cut("default")])
    );
    assert_eq!(
        ask("plain", "get", json!({"kind": "ConfigMap", "name": "d"})),
        "absent"
    );
    assert_eq!(ask("plain", "get", in_shared.clone()), "forbidden");
    assert_eq!(ask("granted", "get", in_shared), cut("shared"));
    assert_eq!(
        ask(
            "plain",
            "get",
            json!({"kind": "Namespace", "name": "shared"})
        ),
        "forbidden"
    );
    assert_eq!(
        ask("plain", "list", json!({"kind": "Namespace"})),
        json!([{"metadata": {"name": "default"}}])
    );
}
