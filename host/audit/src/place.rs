//! Finds a field of an object in the owner that it was copied from.

use serde_json::Value;
use usher_contract::{WorkloadKind, pointer};
use usher_kubernetes::workloads::{WorkloadTypes, built_in_kind};

/// Where the owner's pod template has this field of the child's.
pub(crate) fn in_template(
    path: &str,
    child: &Value,
    owner: &Value,
    types: &WorkloadTypes,
) -> Option<String> {
    let kinds = (types.of(child)?, types.of(owner)?);
    let roots = (kinds.0.template_path(), kinds.1.template_path());
    translate(path, child, owner, roots)
}

/// Every place in the owner that the field could have come from, likeliest first.
pub(crate) fn sources(
    path: &str,
    child: &Value,
    owner: &Value,
    types: &WorkloadTypes,
) -> Vec<String> {
    let of_job = (built_in_kind(owner) == Some(WorkloadKind::CronJob))
        .then(|| translate(path, child, owner, ("", "/spec/jobTemplate")));
    let places = [
        in_template(path, child, owner, types),
        of_job.flatten(),
        translate(path, child, owner, ("", "")),
    ];
    places.into_iter().flatten().collect()
}

/// A list's item is known by its name, since injected ones shift the indexes.
/// One that the owner lacks has no place there.
fn translate(path: &str, child: &Value, owner: &Value, roots: (&str, &str)) -> Option<String> {
    let below = (path.strip_prefix(roots.0)).filter(|_| pointer::is_within(path, roots.0))?;
    let (mut own, mut other) = (child.pointer(roots.0)?, owner.pointer(roots.1)?);
    let mut place = roots.1.to_owned();
    for segment in pointer::segments(below) {
        let Some(index) = pointer::index(&segment).filter(|_| own.is_array()) else {
            (own, other) = (&own[segment.as_ref()], &other[segment.as_ref()]);
            pointer::push(&mut place, &segment);
            continue;
        };
        own = &own[index];
        let items = other.as_array()?;
        let is_namesake = |item: &Value| item["name"] == own["name"];
        // Names can repeat or be absent, so the same index is tried first.
        let index = match items.get(index) {
            Some(item) if is_namesake(item) || item["name"].is_null() => index,
            _ => items.iter().position(is_namesake)?,
        };
        other = &items[index];
        pointer::push(&mut place, &index.to_string());
    }
    Some(place)
}
