//! The defaults that kube-apiserver 1.34 applies before it calls a mutating
//! webhook. A field of the wrong type is left as it is.

mod fields;
mod other;
mod pod;
mod resources;
mod volume;
mod workload;

use serde_json::Value;
use usher_contract::WorkloadKind;

pub(crate) use fields::Fields;

/// Fills in the server's defaults if the object is a workload or of another common kind.
pub fn apply(object: &mut Value) {
    let Some(kind) = served_kind(object) else {
        return other::apply(object);
    };
    workload::apply(kind, object);
    let Some(template) = object.pointer_mut(kind.template_path()) else {
        return;
    };
    template.ensure("metadata");
    if let Some(spec) = template.ensure("spec") {
        match kind {
            WorkloadKind::Pod => apply_to_pod(spec),
            _ => pod::apply(spec),
        }
    }
}

/// The defaults of a Pod's spec, which are more than a template's.
pub(crate) fn apply_to_pod(spec: &mut Value) {
    pod::apply(spec);
    pod::apply_to_running(spec);
    resources::apply(spec);
}

pub(crate) fn served_kind(object: &Value) -> Option<WorkloadKind> {
    let group = match object["apiVersion"].as_str()? {
        "v1" => "",
        other => other.strip_suffix("/v1")?,
    };
    WorkloadKind::find(group, object["kind"].as_str()?)
}

#[cfg(test)]
mod tests;
