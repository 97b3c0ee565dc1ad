//! What the LimitRanger admission plugin gives a new Pod, before any webhook.

use serde_json::Value;

use crate::defaults::{self, Fields};

/// Fills in a LimitRange's default requests and limits.
pub fn apply(limit_range: &Value, pod: &mut Value) {
    let mut range = limit_range.clone();
    crate::schema::normalise(&mut range);
    defaults::apply(&mut range);
    let items = range["spec"]["limits"].as_array().into_iter().flatten();
    for item in items.filter(|it| it["type"] == "Container") {
        for resources in [
            "spec/containers/*/resources",
            "spec/initContainers/*/resources",
        ] {
            pod.each(resources, &mut |resources| {
                resources.fill_members("limits", &item["default"]);
                resources.fill_members("requests", &item["defaultRequest"]);
            });
        }
    }
}
