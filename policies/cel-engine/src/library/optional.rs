//! Optional values. `or`, `orValue`, `optMap` and `optFlatMap` are lazy, and so not here.

use super::Library;
use crate::Outcome;
use crate::Value::{self, *};

pub(super) const LIBRARY: Library = overloads! {
    fn "optional.of" (value) => Value::some(value.clone()),
    fn "optional.ofNonZeroValue" (value) => Value::optional((!is_zero(value)).then(|| value.clone())),
    fn "optional.none" () => Optional(None),
    . "hasValue" (Optional(value)) => value.is_some(),
    . "value" (Optional(value)) => value.as_deref().ok_or("`value` of an empty optional")?,
    . "first" (List(items)) => Value::optional(items.first().cloned()),
    . "last" (List(items)) => Value::optional(items.last().cloned()),
    fn "optional.unwrap" (List(items)) => unwrap(items)?,
    . "unwrapOpt" (List(items)) => unwrap(items)?,
};

fn is_zero(value: &Value) -> bool {
    match value {
        Null | Bool(false) | Int(0) | Uint(0) | Duration(0) | Double(0.0) => true,
        Str(text) => text.is_empty(),
        Bytes(bytes) => bytes.is_empty(),
        List(items) => items.is_empty(),
        Map(map) => map.iter().len() == 0,
        Timestamp(time) => time.is_earliest(),
        _ => false,
    }
}

fn unwrap(items: &[Value]) -> Outcome {
    let inner = |item: &Value| match item {
        Optional(value) => value.as_deref().cloned().map(Ok),
        other => Some(Err(format!(
            "only optional values can be unwrapped, not {}",
            other.type_name()
        )
        .into())),
    };
    items.iter().filter_map(inner).collect()
}
