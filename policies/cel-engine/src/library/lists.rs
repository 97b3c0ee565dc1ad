//! Functions of lists, and of lists as sets.

use std::cmp::Ordering;

use super::operators::compare;
use super::{Library, no_overload};
use crate::Outcome;
use crate::Value::{self, *};

pub(super) const LIBRARY: Library = overloads! {
    . "isSorted" (List(items)) => is_sorted(ordered("isSorted", items)?),
    . "sum" (List(items)) => sum(items)?,
    . "min" (List(items)) => extreme("min", items, Ordering::Less)?,
    . "max" (List(items)) => extreme("max", items, Ordering::Greater)?,
    . "indexOf" (List(items), sought) => items.iter().position(|it| it == sought).map_or(-1, |at| at as i64),
    . "lastIndexOf" (List(items), sought) => items.iter().rposition(|it| it == sought).map_or(-1, |at| at as i64),
    . "slice" (List(items), Int(start), Int(end)) => slice(items, *start, *end).ok_or("the slice is not within the list")?,
    . "flatten" (List(items)) => flatten(items, 1),
    . "flatten" (List(items), Int(depth)) => flatten(items, u64::try_from(*depth).or(Err("the depth is negative"))?),
    . "distinct" (List(items)) => distinct(items),
    . "reverse" (List(items)) => Value::from_iter(items.iter().rev()),
    . "sort" (List(items)) => sort_by(items, items)?,
    fn "lists.range" (Int(end)) => Value::from_iter(0..*end),
    fn "sets.contains" (List(all), List(part)) => includes(all, part),
    fn "sets.equivalent" (List(one), List(other)) => includes(one, other) && includes(other, one),
    fn "sets.intersects" (List(one), List(other)) => one.iter().any(|item| other.contains(item)),
};

fn includes(all: &[Value], part: &[Value]) -> bool {
    part.iter().all(|item| all.contains(item))
}

/// The items, if each is of a type that has an order. Two that cannot be compared count as in order.
fn ordered<'a>(name: &str, items: &'a [Value]) -> Outcome<&'a [Value]> {
    match items
        .iter()
        .find(|it| !matches!(it, Double(_)) && it.order(it).is_none())
    {
        Some(other) => Err(no_overload(name, std::slice::from_ref(other))),
        None => Ok(items),
    }
}

fn is_sorted(items: &[Value]) -> bool {
    items.is_sorted_by(|one, next| one.order(next) != Some(Ordering::Greater))
}

fn extreme<'a>(name: &str, items: &'a [Value], wanted: Ordering) -> Outcome<&'a Value> {
    let better = |best, item: &'a Value| {
        if item.order(best) == Some(wanted) {
            item
        } else {
            best
        }
    };
    let best = ordered(name, items)?.iter().reduce(better);
    best.ok_or_else(|| format!("`{name}` of an empty list").into())
}

fn sum(items: &[Value]) -> Outcome {
    let zero = match items.first() {
        Some(Uint(_)) => Uint(0),
        Some(Double(_)) => Double(0.0),
        Some(Duration(_)) => Duration(0),
        _ => Int(0),
    };
    items.iter().try_fold(zero, |total, item| {
        let sum = match (&total, item) {
            (Int(one), Int(other)) => one.checked_add(*other).map(Int),
            (Uint(one), Uint(other)) => one.checked_add(*other).map(Uint),
            (Duration(one), Duration(other)) => one.checked_add(*other).map(Duration),
            (Double(one), Double(other)) => Some(Double(one + other)),
            _ => return Err(no_overload("sum", &[total, item.clone()])),
        };
        Ok(sum.ok_or("integer overflow")?)
    })
}

fn slice(items: &[Value], start: i64, end: i64) -> Option<Vec<Value>> {
    Some(
        items
            .get(start.try_into().ok()?..end.try_into().ok()?)?
            .to_vec(),
    )
}

fn flatten(items: &[Value], depth: u64) -> Vec<Value> {
    let spread = |item: &Value| match item {
        List(inner) if depth > 0 => flatten(inner, depth - 1),
        _ => vec![item.clone()],
    };
    items.iter().flat_map(spread).collect()
}

fn distinct(items: &[Value]) -> Vec<Value> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(item) {
            kept.push(item.clone());
        }
    }
    kept
}

/// The items in the order of their keys, which must all be of one type.
pub(crate) fn sort_by(items: &[Value], keys: &[Value]) -> Outcome {
    for key in keys {
        compare("sort", &keys[0], key)?;
        if key.type_name() != keys[0].type_name() {
            return Err(no_overload("sort", &[keys[0].clone(), key.clone()]));
        }
    }
    let mut pairs = Vec::from_iter(keys.iter().zip(items));
    pairs.sort_by(|(one, _), (other, _)| one.order(other).unwrap_or(Ordering::Equal));
    Ok(pairs.into_iter().map(|(_, item)| item).collect())
}
