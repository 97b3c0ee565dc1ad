//! Generated workloads. Values come from small sets, so that they collide.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use usher_contract::{Edit, WorkloadKind};

/// The objects that the workloads' lookups find.
pub fn cluster() -> Vec<Value> {
    let secret = |name: &str, key: &str| {
        let config = json!({"auths": {key: {"auth": "dTpw"}}}).to_string();
        json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"name": name},
            "type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": config},
        })
    };
    vec![
        secret("hub", "https://index.docker.io/v1/"),
        secret("private", "r.example"),
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "app"}, "imagePullSecrets": [{"name": "own"}]}),
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1", "uid": "uid-1"}}),
    ]
}

fn one_of(values: Value) -> BoxedStrategy<Value> {
    select(values.as_array().cloned().unwrap_or_default()).boxed()
}

fn list(item: BoxedStrategy<Value>, sizes: std::ops::Range<usize>) -> BoxedStrategy<Value> {
    vec(item, sizes).prop_map(Value::Array).boxed()
}

/// The base with any of these members, and perhaps a field that is newer than
/// Usher and holds numbers that a float would round.
fn object(base: Value, members: Vec<(&'static str, BoxedStrategy<Value>)>) -> BoxedStrategy<Value> {
    let future =
        json!([u64::MAX, i64::MIN, {"a/b~c": [9_007_199_254_740_993_u64, 0.5, null, "é\n"]}]);
    let members: Vec<_> = (members.into_iter().chain([("future", one_of(future))]))
        .map(|(key, value)| proptest::option::of(value.prop_map(move |value| (key, value))))
        .collect();
    let build = move |members: Vec<Option<(&str, Value)>>| {
        let mut object = base.clone();
        for (key, value) in members.into_iter().flatten() {
            object[key] = value;
        }
        object
    };
    members.prop_map(build).boxed()
}

fn containers(prefix: &'static str) -> BoxedStrategy<Value> {
    let port = object(
        json!({"containerPort": 80}),
        vec![
            ("containerPort", one_of(json!([53, 65535]))),
            ("protocol", one_of(json!(["TCP", "UDP", "SCTP"]))),
            (
                "name",
                one_of(json!([null, "", "http", "tcp80", "tcp80-2"])),
            ),
        ],
    );
    let container = object(
        json!({"image": "public.example/app"}),
        vec![
            ("image", one_of(json!(["nginx", "r.example/app:1"]))),
            ("ports", list(port, 0..4)),
        ],
    );
    let name = move |mut containers: Vec<Value>| {
        for (index, container) in containers.iter_mut().enumerate() {
            container["name"] = json!(format!("{prefix}{index}"));
        }
        Value::Array(containers)
    };
    vec(container, 1..4).prop_map(name).boxed()
}

fn pod_spec() -> BoxedStrategy<Value> {
    let terms = json!([
        {"matchExpressions": [{"key": "zone", "operator": "Exists"}]},
        {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n2"]}]},
    ]);
    let affinity = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}});
    object(
        json!({"containers": [{"name": "only", "image": "nginx"}]}),
        vec![
            ("containers", containers("c")),
            ("initContainers", containers("init")),
            (
                "restartPolicy",
                one_of(json!(["Always", "Never", "OnFailure"])),
            ),
            ("serviceAccountName", one_of(json!(["app", "missing"]))),
            (
                "imagePullSecrets",
                one_of(json!([null, [], [{}], [{"name": "own"}], [{"name": "mine"}]])),
            ),
            ("affinity", one_of(json!([null, {}, affinity]))),
        ],
    )
}

fn metadata() -> BoxedStrategy<Value> {
    let annotations = json!([
        null,
        {"a~b/c": "d"},
        {"usher.dev/node": "n1"},
        {"usher.dev/node": "uid-1", "workload.cattle.io/state": "{}"},
    ]);
    object(
        json!({}),
        vec![
            (
                "labels",
                one_of(json!([null, {}, {"app": "web"}, {"app": "web", "a.example/b": ""}])),
            ),
            ("annotations", one_of(annotations)),
        ],
    )
}

fn spec(kind: WorkloadKind) -> BoxedStrategy<Value> {
    let members = match kind {
        WorkloadKind::Pod | WorkloadKind::CronJob => vec![],
        WorkloadKind::Job => vec![("podFailurePolicy", one_of(json!([{"rules": []}])))],
        WorkloadKind::ReplicationController => {
            vec![("selector", one_of(json!([null, {}, {"app": "web"}])))]
        }
        _ => vec![(
            "selector",
            one_of(json!([null, {}, {"matchLabels": {"app": "web"}}])),
        )],
    };
    object(json!({}), members)
}

/// A manifest of any of the eight kinds.
pub fn any_workload() -> impl Strategy<Value = Value> {
    let name = (
        select(vec!["name", "generateName"]),
        "[a-z][a-z0-9-]{0,80}[a-z]",
    );
    let kind_and_spec =
        select(WorkloadKind::ALL.to_vec()).prop_flat_map(|kind| (Just(kind), spec(kind)));
    let parts = (kind_and_spec, name, metadata(), metadata(), pod_spec());
    parts.prop_map(
        |((kind, spec), (key, name), metadata, pod_metadata, pod_spec)| {
            let group_version = format!("{}/v1", kind.group());
            let mut object = json!({
                "apiVersion": group_version.trim_start_matches('/'),
                "kind": kind.name(), "metadata": metadata, "spec": spec,
            });
            for (part, value) in [("metadata", pod_metadata), ("spec", pod_spec)] {
                let edit = Edit::Set(format!("{}/{part}", kind.template_path()), value);
                edit.apply(&mut object).expect("the parents are objects");
            }
            object["metadata"][key] = json!(name);
            object
        },
    )
}
