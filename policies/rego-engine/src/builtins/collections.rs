//! Comparisons, types, arrays, sets and objects.

use super::int;
use crate::Value::{self, Array, Bool, Null, Number, Object, Set, Str};

builtins! {
    "equal" (a, b) => a == b,
    "neq" (a, b) => a != b,
    "lt" (a, b) => a < b,
    "lte" (a, b) => a <= b,
    "gt" (a, b) => a > b,
    "gte" (a, b) => a >= b,
    "internal.member_2" (item, all) => if let Set(_) = all { all.get(item).is_some() } else { all.entries().any(|it| it.1 == item) },
    "internal.member_3" (key, item, all) => all.get(key) == Some(item),
    "is_array" (it) => matches!(it, Array(_)),
    "is_boolean" (it) => matches!(it, Bool(_)),
    "is_null" (it) => matches!(it, Null),
    "is_number" (it) => matches!(it, Number(_)),
    "is_object" (it) => matches!(it, Object(_)),
    "is_set" (it) => matches!(it, Set(_)),
    "is_string" (it) => matches!(it, Str(_)),
    "type_name" (it) => it.type_name(),
    "cast_array" (it) => Value::array(it.items()?),
    "cast_set" (it) => Value::set(it.items()?.iter().cloned()),
    "trace" (Str(_)) => true,
    "count" (it) => count(it)?,
    "max" (it) => it.items()?.iter().max()?,
    "min" (it) => it.items()?.iter().min()?,
    "all" (it) => it.items()?.iter().all(|it| *it == Bool(true)),
    "any" (it) => it.items()?.contains(&Bool(true)),
    "sort" (it) => sort(it.items()?),
    "array.concat" (Array(a), Array(b)) => Value::array(a.iter().chain(b.iter())),
    "array.reverse" (Array(items)) => Value::array(items.iter().rev()),
    "array.slice" (Array(items), from, to) => Value::array(items.iter().take(position(to)?).skip(position(from)?)),
    "array.flatten" (Array(items)) => Value::array(items.iter().flat_map(|it| if let Array(inner) = it { inner } else { std::slice::from_ref(it) })),
    "and" (Set(a), b @ Set(_)) => retain(a, |it| b.get(it).is_some()),
    "or" (Set(a), Set(b)) => Value::set(a.iter().chain(b.iter()).cloned()),
    "set_diff" (Set(a), b @ Set(_)) => retain(a, |it| b.get(it).is_none()),
    "union" (Set(all)) => Value::set(sets(all)?.concat()),
    "intersection" (Set(all)) => retain(sets(all)?.first().unwrap_or(&&[][..]), |it| all.iter().all(|set| set.get(it).is_some())),
    "object.get" (object @ Object(_), key, default) => get(object, key).unwrap_or(default),
    "object.keys" (Object(members)) => Value::set(members.iter().map(|it| it.0.clone())),
    "object.filter" (Object(members), keys) => select(members, keys, true)?,
    "object.remove" (Object(members), keys) => select(members, keys, false)?,
    "object.union" (a @ Object(_), b @ Object(_)) => merge(a, b),
    "object.union_n" (Array(all)) => all.iter().try_fold(Object([].into()), |a, b| matches!(b, Object(_)).then(|| merge(&a, b)))?,
    "object.subset" (whole, part) => is_subset(whole, part)?,
    "graph.reachable" (graph @ Object(_), start) => reachable(graph, start.items()?),
    "walk" (it) => {
        let mut all = Vec::new();
        walk(it, &mut Vec::new(), &mut all);
        Value::array(all)
    },
}

fn count(value: &Value) -> Option<usize> {
    match value {
        Str(text) => Some(text.chars().count()),
        Object(members) => Some(members.len()),
        other => Some(other.items()?.len()),
    }
}

fn sort(items: &[Value]) -> Value {
    let mut items = items.to_vec();
    items.sort();
    Array(items.into())
}

fn position(value: &Value) -> Option<usize> {
    Some(int(value)?.max(0).try_into().unwrap_or(usize::MAX))
}

pub fn retain(members: &[Value], keeps: impl Fn(&Value) -> bool) -> Value {
    Set(members.iter().filter(|it| keeps(it)).cloned().collect())
}

fn sets(all: &[Value]) -> Option<Vec<&[Value]>> {
    all.iter()
        .map(|it| it.items().filter(|_| matches!(it, Set(_))))
        .collect()
}

fn get<'a>(object: &'a Value, key: &Value) -> Option<&'a Value> {
    match key {
        Array(path) => path.iter().try_fold(object, Value::get),
        key => object.get(key),
    }
}

/// The members whose keys are, or are not, among these.
fn select(members: &[(Value, Value)], keys: &Value, is_wanted: bool) -> Option<Value> {
    let keys = match keys {
        Array(keys) => Value::set(keys.iter().cloned()),
        Set(_) | Object(_) => keys.clone(),
        _ => return None,
    };
    Some(Object(
        members
            .iter()
            .filter(|it| keys.get(&it.0).is_some() == is_wanted)
            .cloned()
            .collect(),
    ))
}

fn merge(base: &Value, over: &Value) -> Value {
    let (Object(own), Object(members)) = (base, over) else {
        return over.clone();
    };
    let merged = members
        .iter()
        .map(|(key, it)| (key.clone(), merge(base.get(key).unwrap_or(&Null), it)));
    Value::object(own.iter().cloned().chain(merged))
}

fn is_subset(whole: &Value, part: &Value) -> Option<bool> {
    Some(match (whole, part) {
        (Object(_), Object(members)) => members.iter().all(|(key, part)| {
            let is_alike = |own: &Value| {
                own.type_name() == part.type_name() && is_subset(own, part) == Some(true)
            };
            whole
                .get(key)
                .is_some_and(|own| own == part || is_alike(own))
        }),
        (Set(items) | Array(items), Set(members)) => members.iter().all(|it| items.contains(it)),
        (Array(items), Array(run)) => {
            run.is_empty() || items.windows(run.len()).any(|it| *it == **run)
        }
        _ => return None,
    })
}

fn reachable(graph: &Value, start: &[Value]) -> Value {
    let (mut reached, mut waiting) = (std::collections::BTreeSet::new(), Vec::from_iter(start));
    while let Some(node) = waiting.pop() {
        if let Some(edges) = graph.get(node).filter(|_| reached.insert(node)) {
            waiting.extend(edges.items().unwrap_or_default());
        }
    }
    Value::set(reached.into_iter().cloned())
}

/// Adds each `[path, value]`, of a value and of all that is in it.
fn walk(value: &Value, path: &mut Vec<Value>, all: &mut Vec<Value>) {
    all.push(Value::array([Value::array(&*path), value.clone()]));
    for (key, member) in value.entries() {
        path.push(key);
        walk(member, path, all);
        path.pop();
    }
}
