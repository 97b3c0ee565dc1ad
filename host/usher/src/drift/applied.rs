//! Which fields of a stored object came from a manifest, as against a default or a controller.

use serde_json::Value;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// Those who apply manifests. Controllers use server-side apply too, for fields of their own.
const APPLIERS: [&str; 5] = [
    "kubectl",
    "argocd-controller",
    "kustomize-controller",
    "helm",
    "helm-controller",
];

pub struct Applied {
    last: Value,
    /// The `fieldsV1` of each applier.
    managed: Vec<Value>,
}

impl Applied {
    pub fn of(live: &Value) -> Self {
        let metadata = &live["metadata"];
        let is_applier = |entry: &&Value| {
            entry["operation"] == "Apply" && APPLIERS.iter().any(|it| entry["manager"] == *it)
        };
        let entries = metadata["managedFields"].as_array().into_iter().flatten();
        Self {
            last: metadata["annotations"][LAST_APPLIED]
                .as_str()
                .and_then(|it| it.parse().ok())
                .unwrap_or_default(),
            managed: entries
                .filter(is_applier)
                .map(|it| it["fieldsV1"].clone())
                .collect(),
        }
    }

    /// A step is a key, an index, or an item's merge key such as `name=web`.
    pub fn has(&self, path: &[&str]) -> bool {
        let in_last = path.iter().try_fold(&self.last, |value, step| match value {
            Value::Array(items) => step.parse().map_or_else(
                |_| items.iter().find(|it| is_item(it, step)),
                |at: usize| items.get(at),
            ),
            _ => value.get(step),
        });
        in_last.is_some_and(|it| !it.is_null())
            || self.managed.iter().any(|it| is_managed(it, path))
    }
}

fn is_item(item: &Value, step: &str) -> bool {
    let is_written = |(key, text): (&str, &str)| {
        item[key] == text
            || item[key].is_number() && text.split('/').next() == Some(&item[key].to_string())
    };
    step.split_once('=').is_some_and(is_written)
}

fn is_managed(fields: &Value, path: &[&str]) -> bool {
    let Some((step, rest)) = path.split_first() else {
        return true;
    };
    fields
        .as_object()
        .into_iter()
        .flatten()
        .any(|(key, below)| {
            let is_it = match key.split_once(':') {
                Some(("f", name)) => name == *step,
                Some(("k", item)) => item.parse().is_ok_and(|it| is_item(&it, step)),
                _ => false,
            };
            is_it && is_managed(below, rest)
        })
}
