//! What kube-apiserver 1.34 does to an object on its way to each webhook,
//! admission plugins aside.

use serde_json::{Value, json};
use usher_contract::WorkloadKind;

use crate::defaults::{self, Fields};
use crate::{kinds, schema};

/// The metadata that only the server may set.
pub const SYSTEM_FIELDS: [&str; 5] = [
    "uid",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "selfLink",
];

const JOB_UID_LABELS: [&str; 2] = ["batch.kubernetes.io/controller-uid", "controller-uid"];
const JOB_NAME_LABELS: [&str; 2] = ["batch.kubernetes.io/job-name", "job-name"];

/// The longest generated name, which is also the longest label value.
const MAX_NAME: usize = 63;
const RANDOM_SUFFIX: usize = 5;

/// Decodes and defaults an object. The namespace is empty for a cluster-scoped kind.
pub fn decode(object: &mut Value, namespace: &str) {
    schema::normalise(object);
    defaults::apply(object);
    if let Some(metadata) = object.ensure("metadata") {
        match namespace {
            "" => drop(metadata.remove("namespace")),
            _ => metadata["namespace"] = namespace.into(),
        }
    }
}

/// Makes a manifest into what a mutating webhook is sent when it is created.
pub fn receive(object: &mut Value, namespace: &str) {
    decode(object, namespace);
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.retain(|key, _| !SYSTEM_FIELDS.contains(&key.as_str()));
    }
    if defaults::served_kind(object) == Some(WorkloadKind::DaemonSet)
        && let Some(annotations) = object["metadata"].ensure("annotations")
    {
        annotations.fill("deprecated.daemonset.template.generation", "0");
    }
}

/// Gives an update what `kubectl apply` would leave in place of the things that
/// the server generated for the old object.
pub fn inherit(object: &mut Value, old: &Value) {
    for key in SYSTEM_FIELDS
        .into_iter()
        .chain(["generation", "resourceVersion"])
    {
        if let Some(value) = old["metadata"].get(key) {
            object.each("metadata", &mut |metadata| {
                metadata.fill(key, value.clone())
            });
        }
    }
    if let Some(uid) = old["spec"]["selector"]["matchLabels"][JOB_UID_LABELS[0]].as_str() {
        select_job(object, uid);
    }
}

/// Adds what the server generates between the two webhooks of a creation. `uid`
/// stands in for its random numbers.
pub fn generate(object: &mut Value, uid: &str) {
    count_generation(object, None);
    object.each("metadata", &mut |metadata| {
        metadata.fill("uid", uid);
        if let Some(prefix) = metadata["generateName"]
            .as_str()
            .filter(|prefix| is_plain(prefix))
        {
            let kept = prefix.chars().take(MAX_NAME - RANDOM_SUFFIX);
            let name: String = kept.chain(uid.chars().take(RANDOM_SUFFIX)).collect();
            metadata.fill("name", name);
        }
    });
    select_job(object, uid);
}

/// Gives a new object its first generation, and an update the next if it changes more than metadata and status.
pub fn count_generation(object: &mut Value, old: Option<&Value>) {
    let group = object["apiVersion"]
        .as_str()
        .and_then(|it| it.split_once('/'))
        .map_or("", |it| it.0);
    let is_counted = defaults::served_kind(object).is_some()
        || matches!(group, "networking.k8s.io" | "policy")
        || !kinds::is_built_in_group(group);
    let differs_from = |one: &Value, other: &Value| {
        let mut members = one.as_object().into_iter().flatten();
        members.any(|(key, it)| key != "metadata" && key != "status" && other[key] != *it)
    };
    let next = old.map_or(Some(1), |old| {
        let is_changed = differs_from(object, old) || differs_from(old, object);
        Some(
            old["metadata"]["generation"]
                .as_i64()?
                .saturating_add(is_changed.into()),
        )
    });
    if let Some(next) = next.filter(|_| is_counted) {
        object.each("metadata", &mut |metadata| {
            metadata["generation"] = next.into()
        });
    }
}

/// A bad name is not spread to other fields, where it would be reported again.
fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}

fn select_job(object: &mut Value, uid: &str) {
    let name = object["metadata"]["name"]
        .as_str()
        .unwrap_or_default()
        .to_owned();
    let is_generated = object["apiVersion"] == "batch/v1"
        && object["kind"] == "Job"
        && object["spec"]["manualSelector"] == false
        && object["spec"]["selector"].is_null();
    if !is_generated || !is_plain(&name) || name.len() > MAX_NAME {
        return;
    }
    object["spec"]["selector"] = json!({"matchLabels": {JOB_UID_LABELS[0]: uid}});
    object.each("spec/template/metadata", &mut |metadata| {
        if let Some(labels) = metadata.ensure("labels") {
            for (uid_key, name_key) in JOB_UID_LABELS.into_iter().zip(JOB_NAME_LABELS) {
                labels.fill(uid_key, uid);
                labels.fill(name_key, name.as_str());
            }
        }
    });
}
