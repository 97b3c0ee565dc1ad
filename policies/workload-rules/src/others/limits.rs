//! LimitRanges.

use std::collections::BTreeSet;

use usher_sdk::prelude::*;
use usher_sdk::quantity::Quantity;

use super::quota::QUOTA_RESOURCE;
use crate::pod::resources::{HUGE_PAGES, RESOURCE_NAME, is_extended};
use crate::pod::rule::Rule;
use crate::syntax::QUALIFIED_NAME;

/// From the least to the greatest.
const AMOUNTS: [&str; 4] = ["min", "defaultRequest", "default", "max"];
const RATIO: &str = "maxLimitRequestRatio";

pub fn check(request: &Request, rule: &mut Rule) {
    let items = request.object().at("spec/limits");
    rule.unique(items, "type");
    for item in items.items() {
        let kind = item.get("type");
        match kind.text().contains('/') {
            true => rule.form(kind, &QUALIFIED_NAME),
            false => rule.required_choice(kind, &["Container", "Pod", "PersistentVolumeClaim"]),
        }
        if kind.text() == "Pod" {
            rule.forbid(item.get("default"), "only containers get defaults");
            rule.forbid(item.get("defaultRequest"), "only containers get defaults");
        }
        if kind.text() == "PersistentVolumeClaim"
            && !item.at("min/storage").exists()
            && !item.at("max/storage").exists()
        {
            rule.deny(item, "give a min or a max for storage");
        }
        let syntax = if matches!(kind.text(), "Container" | "Pod") {
            &RESOURCE_NAME
        } else {
            &QUOTA_RESOURCE
        };
        let mut seen = BTreeSet::new();
        let entries = AMOUNTS
            .into_iter()
            .rev()
            .chain([RATIO])
            .flat_map(|key| item.get(key).entries());
        for (name, place) in entries.filter(|it| seen.insert(it.0)) {
            match (syntax.accepts)(name) {
                true => check_amounts(item, name, rule),
                false => rule.deny(place, &syntax.complaint("resource", name)),
            }
        }
    }
}

fn check_amounts(item: Node, resource: &str, rule: &mut Rule) {
    let place = |key| item.get(key).get(resource);
    let amount = |key| Quantity::from_node(place(key).present()?).ok();
    let given = Vec::from_iter(AMOUNTS.into_iter().filter(|key| amount(*key).is_some()));
    if let Some(pair) = given
        .windows(2)
        .find(|pair| amount(pair[0]) > amount(pair[1]))
    {
        rule.deny(
            place(pair[0]),
            &format!("lower it to at most the {} of {resource}", pair[1]),
        );
    }
    let number = |key| amount(key).map(|it| it.nanos() as f64 / 1e9);
    let widest = number("max").zip(number("min")).map(|(max, min)| max / min);
    if number(RATIO).is_some_and(|ratio| ratio < 1.0 || widest.is_some_and(|it| ratio > it)) {
        rule.deny(place(RATIO), "use a ratio from 1 to that of max to min");
    }
    let is_exact = is_extended(resource) || resource.starts_with(HUGE_PAGES);
    if is_exact
        && amount("default")
            .zip(amount("defaultRequest"))
            .is_some_and(|(limit, request)| limit != request)
    {
        rule.deny(
            place("defaultRequest"),
            "make it equal to default: this resource cannot be overcommitted",
        );
    }
}
