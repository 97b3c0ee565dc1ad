//! OpenAPI does not say which empty fields Go leaves out, so this asks the
//! server: it sends empty objects and looks at what reaches a webhook.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use usher_testkit::Recorder;

use super::table::Table;

/// Deeper than any field of the kinds that are probed.
const DEPTH: usize = 14;

/// Fields, each as its struct and name.
type Fields = BTreeSet<(String, String)>;

#[derive(Default)]
struct Seen {
    zero_kept: Fields,
    zero_lost: Fields,
    null: Fields,
}

/// Adds the marks `~` and `?` to the fields of these kinds.
pub fn mark(table: &mut Table, kinds: &[&str], recorder: &Recorder) {
    let mut seen = Seen::default();
    for kind in kinds {
        let name = &table.kinds[*kind];
        let skeletons = (1..DEPTH).map(|depth| build(table, name, depth, false));
        let mut probes: Vec<_> = skeletons
            .chain([build(table, name, DEPTH, true)])
            .flatten()
            .collect();
        probes.dedup();
        for probe in probes {
            let recording = recorder.dry_run(&super::of_kind(kind, probe.clone()));
            let received =
                (recording.mutate).unwrap_or_else(|| panic!("{kind}: {:?}", recording.answer));
            compare(table, name, &probe, &received, &mut seen);
        }
    }
    let dropped = seen
        .zero_lost
        .difference(&seen.zero_kept)
        .map(|field| (field, '~'));
    for ((name, field), mark) in dropped.chain(seen.null.iter().map(|field| (field, '?'))) {
        let shape = table
            .structs
            .get_mut(name)
            .and_then(|fields| fields.get_mut(field));
        let shape = shape.expect("a field of the table");
        *shape = format!("{}{mark}", shape.trim_end_matches('!'));
    }
}

/// Every struct down to a depth, and perhaps every scalar as its zero.
fn build(table: &Table, shape: &str, depth: usize, zeros: bool) -> Option<Value> {
    let shape = shape.trim_end_matches('!');
    if let Some(item) = shape.strip_prefix("[]") {
        return Some(json!([build(table, item, depth, zeros)?]));
    }
    let Some(fields) = table.structs.get(shape) else {
        return match shape {
            "string" => Some(json!("")),
            "boolean" => Some(json!(false)),
            "int32" | "int64" => Some(json!(0)),
            _ => None,
        }
        .filter(|_| zeros);
    };
    let depth = depth.checked_sub(1)?;
    let members = (fields.iter().filter(|(name, _)| *name != "managedFields"))
        .filter_map(|(name, shape)| Some((name.clone(), build(table, shape, depth, zeros)?)));
    Some(members.collect::<Map<_, _>>().into())
}

fn compare(table: &Table, shape: &str, sent: &Value, received: &Value, seen: &mut Seen) {
    let name = shape.trim_end_matches('!');
    if let Some(item) = name.strip_prefix("[]") {
        return compare(table, item, &sent[0], &received[0], seen);
    }
    let Some(fields) = table
        .structs
        .get(name)
        .filter(|_| sent.is_object() && received.is_object())
    else {
        return;
    };
    for (field, shape) in fields {
        let set = match (&sent[field], received.get(field)) {
            (Value::Null, Some(Value::Null)) => &mut seen.null,
            (Value::Null | Value::Array(_) | Value::Object(_), _) => {
                compare(table, shape, &sent[field], &received[field], seen);
                continue;
            }
            (zero, Some(same)) if zero == same => &mut seen.zero_kept,
            _ => &mut seen.zero_lost,
        };
        set.insert((name.to_owned(), field.clone()));
    }
}
