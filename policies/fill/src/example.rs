//! Checks the settings against Kubernetes' own types, at load.

use serde_json::Map;
use usher_kubernetes::{defaults, schema};
use usher_sdk::prelude::*;
use usher_sdk::{label, pointer};

use crate::conflicts::{HANDLERS, PROBES, fits, quantity};
use crate::filling::{keys_of, text};
use crate::{Fill, trial};

/// Each setting, and where it is in a Deployment.
const PLACES: [(&str, &str); 4] = [
    ("containers", "/spec/template/spec/containers/0"),
    ("podSpec", "/spec/template/spec"),
    ("podMetadata", "/spec/template/metadata"),
    ("metadata", "/metadata"),
];

const PROBE_DEFAULTS: [&str; 4] = [
    "failureThreshold",
    "periodSeconds",
    "successThreshold",
    "timeoutSeconds",
];

const NO_CONTAINERS: &str = "it adds no containers; put their fields under `containers`";
const OWN: &str = "each container must have its own";
/// The fields that it does not fill, and why.
const REFUSED: [(&str, &str, &str); 8] = [
    ("podSpec", "containers", NO_CONTAINERS),
    ("podSpec", "initContainers", NO_CONTAINERS),
    ("podSpec", "ephemeralContainers", NO_CONTAINERS),
    (
        "podSpec",
        "priority",
        "the API server works it out; give `priorityClassName`",
    ),
    ("containers", "name", OWN),
    ("containers", "ports", OWN),
    ("containers", "volumeDevices", OWN),
    (
        "containers",
        "restartPolicy",
        "it would turn init containers into sidecars",
    ),
];

fn deployment(fill: &Fill) -> Value {
    let (mut spec, mut container) = (fill.pod_spec.clone(), fill.containers.clone());
    container.insert("name".to_owned(), "a".into());
    spec.insert("containers".to_owned(), json!([container]));
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": fill.metadata, "spec": {"template": {"metadata": fill.pod_metadata, "spec": spec}}})
}

/// A JSON Pointer into the settings, for one into that Deployment.
fn setting(path: &str) -> String {
    let place = PLACES
        .iter()
        .find(|(_, root)| pointer::is_within(path, root));
    place.map_or_else(String::new, |(name, root)| {
        format!("/{name}{}", &path[root.len()..])
    })
}

/// Refuses settings that are wrong, drops values that could never be seen to be filled, and says so.
pub fn check(fill: &mut Fill) -> Result<Needs, String> {
    for (name, field, reason) in REFUSED {
        if [&fill.containers, &fill.pod_spec][usize::from(name == "podSpec")].contains_key(field) {
            return Err(format!("{name}.{field}: {reason}"));
        }
    }
    let mut sent = deployment(fill);
    if let Some(fault) = schema::inspect(&sent).first() {
        return Err(format!(
            "{}: {}",
            pointer::to_field(&setting(&fault.path)),
            fault.message
        ));
    }
    check_metadata("metadata", &fill.metadata)?;
    check_metadata("podMetadata", &fill.pod_metadata)?;
    check_resources("containers", &fill.containers)?;
    check_resources("podSpec", &fill.pod_spec)?;
    if fill.containers.contains_key("resources") && fill.pod_spec.contains_key("resources") {
        return Err("podSpec.resources: give it or `containers.resources`, since one has to cover the other".to_owned());
    }
    let mut bare = deployment(&Fill::default());
    defaults::apply(&mut bare);
    schema::normalise(&mut sent);
    let mut review = Review {
        needs: fill.scope.needs(),
        sent,
        bare,
    };
    let parts = [
        &mut fill.containers,
        &mut fill.pod_spec,
        &mut fill.pod_metadata,
        &mut fill.metadata,
    ];
    let mut is_empty = true;
    for (part, (_, root)) in parts.into_iter().zip(PLACES) {
        is_empty &= part.is_empty();
        review.prune(part, root)?;
    }
    if let Some((path, cause)) = trial::fault(fill)? {
        return Err(format!("{}: {cause}", pointer::to_field(&setting(&path))));
    }
    match is_empty {
        true => Err(
            "there is nothing to fill: give `metadata`, `podMetadata`, `podSpec` or `containers`"
                .to_owned(),
        ),
        false => Ok(review.needs),
    }
}

fn check_metadata(name: &str, metadata: &Map<String, Value>) -> Result<(), String> {
    for (field, entries) in metadata {
        if field != "labels" && field != "annotations" {
            return Err(format!(
                "{name}.{field}: only `labels` and `annotations` are filled"
            ));
        }
        for (key, value) in entries.as_object().into_iter().flatten() {
            if !label::is_key(&if field == "labels" {
                key.clone()
            } else {
                key.to_lowercase()
            }) {
                return Err(format!("{name}.{field}: {key:?} is not a label key"));
            }
            if field == "labels" && !label::is_value(text(value)) {
                return Err(format!("{name}.labels: {value} is not a label value"));
            }
        }
    }
    Ok(())
}

fn check_resources(name: &str, part: &Map<String, Value>) -> Result<(), String> {
    let resources = part.get("resources").unwrap_or(&Value::Null);
    for side in ["limits", "requests"] {
        for resource in resources[side].as_object().into_iter().flat_map(Map::keys) {
            usher_sdk::quantity::check_resource_name(resource)
                .map_err(|cause| format!("{name}.resources.{side}: {cause}"))?;
        }
    }
    for (resource, request) in resources["requests"].as_object().into_iter().flatten() {
        let limit = quantity(&resources["limits"][resource]);
        if limit.is_some() && !fits(resource, quantity(request), limit) {
            return Err(format!(
                "{name}.resources.requests.{resource}: it does not fit the limit beside it"
            ));
        }
    }
    Ok(())
}

struct Review {
    needs: Needs,
    /// The example as the API server decodes it.
    sent: Value,
    /// What it makes of a Deployment that has nothing.
    bare: Value,
}

impl Review {
    fn prune(&mut self, members: &mut Map<String, Value>, parent: &str) -> Result<(), String> {
        let mut idle = Vec::new();
        // With no handler it goes only into written probes, which have their defaults by then.
        let tunes_probes = PROBES.iter().any(|it| parent.ends_with(it))
            && !HANDLERS.iter().any(|it| members.contains_key(*it));
        for (key, member) in members.iter_mut() {
            let path = pointer::join(parent, key);
            let reason = match member {
                Value::Object(below) if !below.is_empty() => {
                    self.prune(below, &path)?;
                    idle.extend(below.is_empty().then(|| key.clone()));
                    continue;
                }
                _ if key == "imagePullPolicy"
                    || tunes_probes && PROBE_DEFAULTS.contains(&&**key)
                    || self.bare.pointer(&path).is_some() =>
                {
                    "the API server fills this in before any webhook, so it is never absent"
                }
                _ if self.sent.pointer(&path).is_none() => {
                    "the API server takes this value for an absent one, so it is not filled"
                }
                Value::Array(entries) => {
                    check_entries(key, entries).map_err(|cause| {
                        format!("{}{cause}", pointer::to_field(&setting(&path)))
                    })?;
                    continue;
                }
                _ => continue,
            };
            self.needs = self.needs.clone().caution(setting(&path), reason);
            idle.push(key.clone());
        }
        members.retain(|key, _| !idle.contains(key));
        Ok(())
    }
}

/// An error starts with the entry's index.
fn check_entries(list: &str, entries: &[Value]) -> Result<(), String> {
    let Some(first) = keys_of(list).first() else {
        return Ok(());
    };
    let identity = |entry: &Value| {
        Vec::from_iter(keys_of(list).iter().map(|key| text(&entry[key]).to_owned()))
    };
    for (at, entry) in entries.iter().enumerate() {
        if list != "tolerations" && text(&entry[first]).is_empty() {
            return Err(format!("[{at}]: it needs `{first}`"));
        }
        if entries[..at]
            .iter()
            .any(|other| identity(other) == identity(entry))
        {
            return Err(format!("[{at}]: an earlier entry has the same `{first}`"));
        }
    }
    Ok(())
}
