//! The round trip through the server's Go types.

use serde_json::{Map, Value};

use super::quantity::Quantity;
use super::scalar::Scalar;
use super::table::{Empty, Field, Struct, Type};

/// Drops unknown and empty fields, adds those that Go always writes, and spells
/// quantities as the server does. A value of the wrong type is left as it is.
pub fn normalise(object: &mut Value) {
    if let Some(shape) = Type::of(object) {
        rewrite(object, &shape);
    } else if let Some(metadata) = object.get_mut("metadata") {
        rewrite(metadata, &Type::metadata());
    }
}

fn rewrite(value: &mut Value, shape: &Type) {
    if value.is_null() {
        *value = match shape {
            Type::Scalar(scalar) => scalar.zero(),
            Type::Struct(_) => Map::new().into(),
            _ => return,
        };
    }
    match (shape, value) {
        (Type::Scalar(scalar), value) => replace(scalar.respell(value), value),
        (Type::List(shape), Value::Array(items)) => {
            items.iter_mut().for_each(|item| rewrite(item, shape))
        }
        (Type::Map(shape), Value::Object(members)) => {
            members.values_mut().for_each(|member| entry(member, shape))
        }
        (Type::Struct(known), Value::Object(members)) => fields(members, known),
        _ => {}
    }
}

/// A map of quantities is a list of resources, which are counted in thousandths.
fn entry(value: &mut Value, shape: &Type) {
    rewrite(value, shape);
    if matches!(shape, Type::Scalar(Scalar::Quantity)) {
        let rounded = Quantity::of(value).and_then(|quantity| quantity.in_millis().canonical());
        replace(rounded.map(Value::from), value);
    }
}

fn replace(new: Option<Value>, value: &mut Value) {
    if let Some(new) = new {
        *value = new;
    }
}

fn fields(members: &mut Map<String, Value>, known: &Struct) {
    members.retain(|key, value| {
        let Some(field) = known.field(key).filter(|_| !value.is_null()) else {
            return false;
        };
        rewrite(value, &field.shape);
        !is_left_out(value, field)
    });
    for field in known.fields() {
        if matches!(field.empty, Empty::Zero | Empty::Null) && !members.contains_key(field.name) {
            let mut value = Value::Null;
            if field.empty == Empty::Zero {
                rewrite(&mut value, &field.shape);
            }
            members.insert(field.name.to_owned(), value);
        }
    }
}

fn is_left_out(value: &Value, field: &Field) -> bool {
    match (&field.shape, value, field.empty) {
        (Type::Scalar(scalar), _, Empty::Dropped) => *value == scalar.zero(),
        (Type::List(_), Value::Array(items), Empty::Kept) => items.is_empty(),
        (Type::Map(_), Value::Object(members), Empty::Kept) => members.is_empty(),
        _ => false,
    }
}
