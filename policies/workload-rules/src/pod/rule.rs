//! The few kinds of requirement that most fields of a pod spec come down to.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use usher_sdk::prelude::*;
use usher_sdk::quantity::Quantity;

use crate::syntax::{Syntax, quoted};

pub const MAX_INT32: i64 = i32::MAX as i64;

/// Reports faults under one rule's id.
///
/// Unless a method says otherwise, it lets an absent or empty value pass: the
/// API server either has a default for it or does without.
pub struct Rule<'r> {
    pub id: &'static str,
    pub reply: &'r mut Reply,
}

impl Rule<'_> {
    pub fn deny(&mut self, place: Node, message: &str) {
        self.reply.deny(self.id, place, message);
    }

    /// Denies an absent or empty value, and says whether there is one.
    pub fn require(&mut self, node: Node) -> bool {
        if node.is_empty() {
            self.deny(node, &format!("set {}: it is required", field_name(node)));
        }
        !node.is_empty()
    }

    pub fn require_all(&mut self, parent: Node, keys: &[&str]) {
        for key in keys {
            self.require(parent.get(key));
        }
    }

    /// Denies any value but null.
    pub fn forbid(&mut self, node: Node, why: &str) {
        if node.exists() {
            self.deny(node, &format!("remove {}: {why}", field_name(node)));
        }
    }

    pub fn choice(&mut self, node: Node, choices: &[&str]) {
        if !node.is_empty() {
            self.required_choice(node, choices);
        }
    }

    /// For the fields in which the API server tells `""` from absent.
    pub fn choice_if_present(&mut self, node: Node, choices: &[&str]) {
        if node.exists() {
            self.required_choice(node, choices);
        }
    }

    pub fn required_choice(&mut self, node: Node, choices: &[&str]) {
        if !choices.contains(&node.text()) {
            let message = format!("set {} to {}", field_name(node), alternatives(choices));
            self.deny(node, &message);
        }
    }

    pub fn form(&mut self, node: Node, syntax: &Syntax) {
        if !node.is_empty() {
            self.form_if_present(node, syntax);
        }
    }

    /// For list items, and the fields in which the API server tells `""` from absent.
    pub fn form_if_present(&mut self, node: Node, syntax: &Syntax) {
        if let Some(text) = node.as_str().filter(|text| !(syntax.accepts)(text)) {
            self.deny(node, &syntax.complaint("value here", text));
        }
    }

    pub fn required_form(&mut self, node: Node, syntax: &Syntax) {
        if self.require(node) {
            self.form(node, syntax);
        }
    }

    pub fn range(&mut self, node: Node, range: RangeInclusive<i64>) {
        if node.as_i64().is_some() {
            self.required_range(node, range);
        }
    }

    /// An absent number counts as 0.
    pub fn required_range(&mut self, node: Node, range: RangeInclusive<i64>) {
        if !range.contains(&node.as_i64().unwrap_or(0)) {
            let message = match range.into_inner() {
                (least, i64::MAX) => format!("use a number of {least} or more"),
                (least, most) => format!("use a number from {least} to {most}"),
            };
            self.deny(node, &message);
        }
    }

    /// Reads a quantity, and denies one that is malformed or negative.
    pub fn quantity(&mut self, node: Node) -> Option<Quantity> {
        match Quantity::from_node(node.present()?) {
            Ok(amount) if amount >= Quantity::ZERO => return Some(amount),
            Ok(_) => self.deny(node, "use a quantity of 0 or more"),
            Err(error) => self.deny(node, &format!("this is not a quantity: {error}")),
        }
        None
    }

    /// Denies each item of a list that repeats an earlier one's `key`.
    pub fn unique(&mut self, list: Node, key: &str) {
        let mut taken = BTreeSet::new();
        for node in list.items().map(|item| item.get(key)) {
            if !node.text().is_empty() && !taken.insert(node.text()) {
                let text = quoted(node.text());
                self.deny(
                    node,
                    &format!("{text} is listed twice: change or remove one"),
                );
            }
        }
    }

    pub fn at_most_one(&mut self, parent: Node, keys: &[&str]) {
        let mut set = (parent.entries()).filter(|(key, node)| node.exists() && keys.contains(key));
        if let Some((first, _)) = set.next() {
            for (key, node) in set {
                self.deny(node, &format!("keep only one of {first} and {key}"));
            }
        }
    }

    /// A member that is neither one of `keys` nor one of `others` may be a newer
    /// Kubernetes' alternative, so it counts as the one.
    pub fn exactly_one(&mut self, parent: Node, keys: &[&str], others: &[&str]) {
        self.at_most_one(parent, keys);
        if !(parent.entries()).any(|(key, node)| node.exists() && !others.contains(&key)) {
            self.deny(parent, &format!("add one of {}", alternatives(keys)));
        }
    }
}

fn field_name(node: Node) -> String {
    let path = node.path();
    match path.rsplit('/').next() {
        Some(name) if name.starts_with(char::is_alphabetic) => name.to_owned(),
        _ => "this item".to_owned(),
    }
}

fn alternatives(choices: &[&str]) -> String {
    match choices {
        [most @ .., last] if !most.is_empty() => format!("{} or {last}", most.join(", ")),
        _ => choices.concat(),
    }
}
