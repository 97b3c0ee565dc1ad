//! Converts an object between API versions. Of the kinds that Kubernetes serves
//! by default, only HorizontalPodAutoscaler has more than one.

use serde_json::{Value, json};

use crate::defaults::Fields;

/// Annotations in which `autoscaling/v1` keeps the parts of a spec that it has no field for.
const STASHED: [&str; 2] = [
    "autoscaling.alpha.kubernetes.io/metrics",
    "autoscaling.alpha.kubernetes.io/behavior",
];
const CPU_TARGET: &str = "targetCPUUtilizationPercentage";
/// The CPU target of an autoscaler that names no metric.
const DEFAULT_CPU_TARGET: u32 = 80;

/// The object in another version of its group, without `status`. None if only
/// the API server can convert it.
pub fn convert(object: &Value, version: &str) -> Option<Value> {
    let annotations = &object["metadata"]["annotations"];
    if object["kind"] != "HorizontalPodAutoscaler" || !object["spec"].is_object() {
        return None;
    }
    let mut converted = object.clone();
    let spec = &mut converted["spec"];
    match (object["apiVersion"].as_str()?, version) {
        ("autoscaling/v1", "v2") if STASHED.iter().all(|key| annotations[key].is_null()) => {
            let percent = (spec.remove(CPU_TARGET)).filter(|percent| !percent.is_null());
            let percent = percent.unwrap_or(DEFAULT_CPU_TARGET.into());
            let target = json!({"type": "Utilization", "averageUtilization": percent});
            spec["metrics"] =
                json!([{"type": "Resource", "resource": {"name": "cpu", "target": target}}]);
        }
        ("autoscaling/v2", "v1") => {
            spec.remove("behavior");
            let metrics = spec.remove("metrics").unwrap_or_default();
            let percent = (metrics.as_array().into_iter().flatten())
                .filter(|metric| metric["resource"]["name"] == "cpu")
                .find_map(|metric| metric["resource"]["target"].get("averageUtilization"));
            if let Some(percent) = percent {
                spec[CPU_TARGET] = percent.clone();
            }
        }
        _ => return None,
    }
    converted["apiVersion"] = format!("autoscaling/{version}").into();
    converted.remove("status");
    Some(converted)
}
