//! The values that have no parts: which are accepted, and how they are written back.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use jiff::Timestamp;
use serde_json::Value;

use super::quantity::Quantity;

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Scalar {
    String,
    Boolean,
    Int32,
    Int64,
    Number,
    Bytes,
    IntOrString,
    Quantity,
    Time,
    MicroTime,
}

impl Scalar {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "string" => Self::String,
            "boolean" => Self::Boolean,
            "int32" => Self::Int32,
            "int64" => Self::Int64,
            "number" => Self::Number,
            "byte" => Self::Bytes,
            "intorstring" => Self::IntOrString,
            "quantity" => Self::Quantity,
            "time" => Self::Time,
            "microtime" => Self::MicroTime,
            _ => return None,
        })
    }

    pub fn accepts(self, value: &Value) -> bool {
        match self {
            Self::String => value.is_string(),
            Self::Boolean => value.is_boolean(),
            Self::Int32 => integer(value).is_some_and(|number| i32::try_from(number).is_ok()),
            Self::Int64 => integer(value).is_some(),
            Self::Number => value.is_number(),
            Self::Bytes => match value {
                Value::String(text) => is_base64(text),
                Value::Array(bytes) => bytes
                    .iter()
                    .all(|byte| byte.is_null() || matches!(byte.as_u64(), Some(..256))),
                _ => false,
            },
            Self::IntOrString => value.is_string() || Self::Int32.accepts(value),
            Self::Quantity => Quantity::of(value).is_some(),
            Self::Time | Self::MicroTime => value.as_str().and_then(time).is_some(),
        }
    }

    pub fn expected(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Boolean => "true or false",
            Self::Int32 => "a whole number from -2147483648 to 2147483647",
            Self::Int64 => "a whole number that fits in 64 bits",
            Self::Number => "a number",
            Self::Bytes => "base64 text",
            Self::IntOrString => "a string or a whole number that fits in 32 bits",
            Self::Quantity => "a quantity such as 2, 500m or 128Mi",
            Self::Time => "a time such as 2025-01-31T12:00:00Z",
            Self::MicroTime => "a time such as 2025-01-31T12:00:00.000000Z",
        }
    }

    /// What Go holds for a value that is null.
    pub fn zero(self) -> Value {
        match self {
            Self::String => "".into(),
            Self::Boolean => false.into(),
            Self::Int32 | Self::Int64 | Self::Number | Self::IntOrString => 0.into(),
            Self::Quantity => "0".into(),
            Self::Bytes | Self::Time | Self::MicroTime => Value::Null,
        }
    }

    /// The server's spelling of a value, if it may have another.
    pub fn respell(self, value: &Value) -> Option<Value> {
        match self {
            Self::Int32 | Self::Int64 | Self::IntOrString => integer(value).map(Value::from),
            Self::Bytes => Some(value.as_str()?.replace(['\r', '\n'], "").into()),
            Self::Quantity => Quantity::of(value)?.canonical().map(Value::from),
            Self::Time => Some(format!("{:.0}", time(value.as_str()?)?).into()),
            Self::String | Self::Boolean | Self::Number | Self::MicroTime => None,
        }
    }
}

/// kubectl sends `2.0` as `2`.
fn integer(value: &Value) -> Option<i64> {
    let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() < i64::MAX as f64;
    (value.as_i64()).or_else(|| value.as_f64().filter(is_whole).map(|number| number as i64))
}

/// Go wants the padding, and overlooks line breaks and spare bits.
fn is_base64(text: &str) -> bool {
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, config);
    engine.decode(text.replace(['\r', '\n'], "")).is_ok()
}

/// RFC 3339, which is stricter than the parser.
fn time(text: &str) -> Option<Timestamp> {
    let shape = text.replace(|c: char| c.is_ascii_digit(), "0");
    let rest = shape.strip_prefix("0000-00-00T00:00:00")?;
    let zone = (rest.strip_prefix(['.', ','])).map_or(rest, |rest| rest.trim_start_matches('0'));
    matches!(zone, "Z" | "+00:00" | "-00:00").then(|| text.parse().ok())?
}
