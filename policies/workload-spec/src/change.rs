//! Whether two values mean the same to Kubernetes.

use usher_sdk::prelude::*;
use usher_sdk::quantity::Quantity;

/// Keys at or below which a number or a string is a quantity.
const QUANTITIES: [&str; 5] = ["limits", "requests", "overhead", "sizeLimit", "divisor"];

/// The first place in `new` that differs from `old`. The `free` paths, where
/// `*` stands for any index, may differ.
///
/// Absent counts as zero or empty, as it does for most fields of Kubernetes' types.
pub fn first_change<'a>(new: Node<'a>, old: Node, free: &[&str]) -> Option<Node<'a>> {
    compare(new, old, free, &mut String::new())
}

fn compare<'a>(new: Node<'a>, old: Node, free: &[&str], path: &mut String) -> Option<Node<'a>> {
    if free.contains(&path.as_str()) {
        return None;
    }
    let is_labels = path.ends_with("/labels") || path.ends_with("/matchLabels");
    let is_quantity = path
        .rsplit('/')
        .take(3)
        .any(|key| QUANTITIES.contains(&key));
    let mut below = |step: &str, new: Node<'a>, old: Node| {
        let length = path.len();
        path.extend(["/", step]);
        let change = compare(new, old, free, path);
        path.truncate(length);
        change
    };
    if new.is_array() || old.is_array() {
        if new.items().count() != old.items().count() {
            return Some(new);
        }
        (new.items().zip(old.items())).find_map(|(new, old)| below("*", new, old))
    } else if new.is_object() || old.is_object() {
        // A label with an empty value is still a label.
        if is_labels && new.entries().count() != old.entries().count() {
            return Some(new);
        }
        let removed = old.entries().filter(|(key, _)| !new.get(key).exists());
        let mut keys = new
            .entries()
            .map(|(key, _)| key)
            .chain(removed.map(|(key, _)| key));
        keys.find_map(|key| below(key, new.get(key), old.get(key)))
    } else {
        let [ours, theirs] = [Quantity::from_node(new).ok(), Quantity::from_node(old).ok()];
        let is_same = new.to_value() == old.to_value()
            || (is_zero(new) && is_zero(old))
            || (is_quantity && ours.is_some() && ours == theirs);
        (!is_same).then_some(new)
    }
}

fn is_zero(node: Node) -> bool {
    node.is_empty() || node.as_bool() == Some(false) || node.as_i64() == Some(0)
}
