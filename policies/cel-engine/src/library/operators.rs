//! Arithmetic, comparison, `in` and `size`.

use std::cmp::Ordering;

use super::{Library, no_overload};
use crate::Outcome;
use crate::Value::{self, *};

const OVERFLOW: &str = "integer overflow";

pub(super) const LIBRARY: Library = overloads! {
    fn "!_" (Bool(flag)) => !flag,
    fn "_==_" (one, other) => equals(one, other)?,
    fn "_!=_" (one, other) => one != other,
    fn "_<_" (one, other) => compare("<", one, other)?.is_lt(),
    fn "_<=_" (one, other) => compare("<=", one, other)?.is_le(),
    fn "_>_" (one, other) => compare(">", one, other)?.is_gt(),
    fn "_>=_" (one, other) => compare(">=", one, other)?.is_ge(),
    fn "@in" (sought, List(items)) => items.contains(sought),
    fn "@in" (sought, Map(map)) => map.get(sought).is_some(),
    fn "size" (value) => size(value)?,
    . "size" (value) => size(value)?,

    fn "_+_" (Str(one), Str(other)) => [&**one, other].concat(),
    fn "_+_" (Int(one), Int(other)) => one.checked_add(*other).ok_or(OVERFLOW)?,
    fn "_+_" (List(one), List(other)) => [&**one, other].concat(),
    fn "_+_" (Uint(one), Uint(other)) => one.checked_add(*other).ok_or(OVERFLOW)?,
    fn "_+_" (Double(one), Double(other)) => one + other,
    fn "_+_" (Bytes(one), Bytes(other)) => Bytes([&**one, other].concat().into()),
    fn "_-_" (Int(one), Int(other)) => one.checked_sub(*other).ok_or(OVERFLOW)?,
    fn "_-_" (Uint(one), Uint(other)) => one.checked_sub(*other).ok_or(OVERFLOW)?,
    fn "_-_" (Double(one), Double(other)) => one - other,
    fn "_*_" (Int(one), Int(other)) => one.checked_mul(*other).ok_or(OVERFLOW)?,
    fn "_*_" (Uint(one), Uint(other)) => one.checked_mul(*other).ok_or(OVERFLOW)?,
    fn "_*_" (Double(one), Double(other)) => one * other,
    fn "_/_" (Int(one), Int(other)) => one.checked_div(*other).ok_or(not_divisible(*other == 0))?,
    fn "_/_" (Uint(one), Uint(other)) => one.checked_div(*other).ok_or(not_divisible(true))?,
    fn "_/_" (Double(one), Double(other)) => one / other,
    fn "_%_" (Int(one), Int(other)) => one.checked_rem(*other).ok_or(not_divisible(*other == 0))?,
    fn "_%_" (Uint(one), Uint(other)) => one.checked_rem(*other).ok_or(not_divisible(true))?,
    fn "-_" (Int(number)) => number.checked_neg().ok_or(OVERFLOW)?,
    fn "-_" (Double(number)) => -number,
};

fn not_divisible(is_by_zero: bool) -> &'static str {
    if is_by_zero {
        "division by zero"
    } else {
        OVERFLOW
    }
}

/// Kubernetes' own types refuse to be compared with any other but null.
fn equals(one: &Value, other: &Value) -> Outcome<bool> {
    let is_particular = matches!(one, Quantity(_) | Url(_) | Ip(_) | Cidr(_) | Semver(_));
    match is_particular && !matches!(other, Null) && one.type_name() != other.type_name() {
        true => Err(no_overload("==", &[one.clone(), other.clone()])),
        false => Ok(one == other),
    }
}

pub(super) fn compare(name: &str, one: &Value, other: &Value) -> Outcome<Ordering> {
    (one.order(other)).ok_or_else(|| no_overload(name, &[one.clone(), other.clone()]))
}

fn size(value: &Value) -> Outcome<usize> {
    match value {
        List(items) => Ok(items.len()),
        Map(map) => Ok(map.iter().len()),
        Str(text) => Ok(text.chars().count()),
        Bytes(bytes) => Ok(bytes.len()),
        other => Err(no_overload("size", std::slice::from_ref(other))),
    }
}
