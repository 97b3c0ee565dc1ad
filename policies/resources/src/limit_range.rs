//! The defaults that a namespace's LimitRanges will give to Pods.

use usher_sdk::Object;
use usher_sdk::quantity::Quantity;

/// The amount that a container gets in its `requests` or `limits`, if that is above zero.
pub fn default(ranges: &[Object], list: &str, resource: &str) -> Option<Quantity> {
    // The API server fills each of these from the next, which a manifest does not show.
    let sources: &[&str] = match list {
        "limits" => &["default", "max"],
        _ => &["defaultRequest", "default", "max", "min"],
    };
    let items = ranges
        .iter()
        .flat_map(|it| it.node().at("spec/limits").items());
    let mut items = items.filter(|it| it.get("type").text() == "Container");
    let amount = items.find_map(|item| {
        sources
            .iter()
            .find_map(|it| item.get(it).get(resource).present())
    })?;
    Quantity::from_node(amount)
        .ok()
        .filter(|it| *it > Quantity::ZERO)
}
