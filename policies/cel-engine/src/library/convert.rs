//! Conversions between types.

use super::{Library, no_overload, time};
use crate::Outcome;
use crate::Value::{self, *};

const RANGE: &str = "the number is out of range";
const TWO_TO_THE_63: f64 = (1_u64 << 63) as f64;

pub(super) const LIBRARY: Library = overloads! {
    fn "dyn" (value) => value,
    fn "type" (value) => Type(value.type_name().into()),
    fn "string" (value) => to_text(value)?,
    fn "int" (Int(number) | Duration(number)) => *number,
    fn "int" (Uint(number)) => i64::try_from(*number).or(Err(RANGE))?,
    fn "int" (Double(number)) => (number.abs() < TWO_TO_THE_63).then_some(*number as i64).ok_or(RANGE)?,
    fn "int" (Str(text)) => text.parse::<i64>().map_err(|_| is_not(text, "an int"))?,
    fn "int" (Timestamp(time)) => time.seconds(),
    fn "uint" (Uint(number)) => *number,
    fn "uint" (Int(number)) => u64::try_from(*number).or(Err(RANGE))?,
    fn "uint" (Double(number)) => (0.0..2.0 * TWO_TO_THE_63).contains(number).then_some(*number as u64).ok_or(RANGE)?,
    fn "uint" (Str(text)) => text.parse::<u64>().ok().filter(|_| !text.starts_with('+')).ok_or_else(|| is_not(text, "a uint"))?,
    fn "double" (Double(number)) => *number,
    fn "double" (Int(number)) => *number as f64,
    fn "double" (Uint(number)) => *number as f64,
    fn "double" (Str(text)) => parse_double(text).ok_or_else(|| is_not(text, "a double"))?,
    fn "bool" (Bool(flag)) => *flag,
    fn "bool" (Str(text)) => parse_bool(text).ok_or_else(|| is_not(text, "a bool"))?,
    fn "bytes" (bytes @ Bytes(_)) => bytes,
    fn "bytes" (Str(text)) => Bytes(text.as_bytes().into()),
};

pub(super) fn is_not(text: &str, what: &str) -> String {
    format!("{text:?} is not {what}")
}

fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Digits that are too many for a double are an error, and not infinity.
fn parse_double(text: &str) -> Option<f64> {
    let is_digit = |c: char| c.is_ascii_digit();
    let is_between_digits =
        |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    let is_grouped = text.match_indices('_').all(is_between_digits);
    let number: f64 = text.replace('_', "").parse().ok().filter(|_| is_grouped)?;
    let is_spelled = !text.contains(is_digit);
    (number.is_finite() || (is_spelled && (number.is_infinite() || text.len() == 3)))
        .then_some(number)
}

/// `string(value)`.
pub(crate) fn to_text(value: &Value) -> Outcome<String> {
    Ok(match value {
        Str(text) => text.to_string(),
        Bool(flag) => flag.to_string(),
        Int(number) => number.to_string(),
        Uint(number) => number.to_string(),
        Double(number) => double_text(*number),
        Bytes(bytes) => str::from_utf8(bytes)
            .or(Err("the bytes are not UTF-8"))?
            .to_owned(),
        Duration(nanos) => format!("{}s", time::in_seconds(*nanos)),
        Timestamp(time) => time.to_text(),
        Ip(address) => address.to_string(),
        Cidr(network) => network.to_string(),
        other => return Err(no_overload("string", std::slice::from_ref(other))),
    })
}

/// As Go's `%g` has it, with an exponent from a million up.
fn double_text(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific
        .split_once('e')
        .and_then(|(digits, it)| Some((digits, it.parse::<i32>().ok()?)))
    {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => {
            format!("{digits}e{exponent:+03}")
        }
        Some(_) => number.to_string(),
        None => not_finite(number).to_owned(),
    }
}

pub(super) fn not_finite(number: f64) -> &'static str {
    match number {
        f64::INFINITY => "+Inf",
        f64::NEG_INFINITY => "-Inf",
        _ => "NaN",
    }
}
