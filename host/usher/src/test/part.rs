//! Parts of objects. Null stands for an absent value, and a list has every item.

use serde_json::Value;
use similar::TextDiff;
use usher_manifest::to_yaml;

/// What the value has in the places that the part names. It equals the part
/// exactly when the value contains the part.
pub fn counterpart(part: &Value, value: &Value) -> Value {
    match (part, value) {
        (Value::Object(members), Value::Object(_) | Value::Null) => (members.iter())
            .map(|(key, member)| (key.clone(), counterpart(member, &value[key])))
            .collect(),
        (Value::Array(parts), Value::Array(items)) if parts.len() == items.len() => {
            (parts.iter().zip(items))
                .map(|(part, item)| counterpart(part, item))
                .collect()
        }
        _ => value.clone(),
    }
}

/// The part of `after` that is not as it was before.
pub fn changed(before: &Value, after: &Value) -> Value {
    match (before, after) {
        (Value::Object(old), Value::Object(new)) => (new.keys().chain(old.keys()))
            .filter(|key| before[key] != after[key])
            .map(|key| (key.clone(), changed(&before[key], &after[key])))
            .collect(),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => (old.iter().zip(new))
            .map(|(old, new)| changed(old, new))
            .collect(),
        _ => after.clone(),
    }
}

/// A headline, and the two values as YAML with `-` and `+` where they differ.
pub fn diff(headline: &str, minus: &Value, plus: &Value) -> String {
    let (minus, plus) = (to_yaml(minus), to_yaml(plus));
    let diff = TextDiff::from_lines(&minus, &plus);
    let mut lines = vec![headline.to_owned()];
    for (index, group) in diff.grouped_ops(8).iter().enumerate() {
        lines.extend((index > 0).then(|| "  ...".to_owned()));
        let changes = group.iter().flat_map(|op| diff.iter_changes(op));
        lines.extend(changes.map(|c| format!("{} {}", c.tag(), c.value().trim_end())));
    }
    lines.join("\n")
}
