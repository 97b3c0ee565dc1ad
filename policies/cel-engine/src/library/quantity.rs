//! Resource quantities, such as `250m` and `1Gi`.

use std::rc::Rc;

use usher_sdk::quantity;

use super::convert::to_text;
use super::{Library, no_overload};
use crate::Outcome;
use crate::Value::{self, Double, Int, Str};

pub(super) const NOT_AN_INTEGER: &str = "the quantity is not a 64-bit integer";
const NANO: i32 = -9;

pub(super) const LIBRARY: Library = {
    use Value::Quantity as Amount;
    overloads! {
        fn "quantity" (Str(text)) => parse(text)?,
        fn "isQuantity" (Str(text)) => parse(text).is_ok(),
        fn "sign" (Amount(amount)) => amount.nanos.cmp(&0),
        . "sign" (Amount(amount)) => amount.nanos.cmp(&0),
        . "isInteger" (Amount(amount)) => amount.integer().is_some(),
        . "asInteger" (Amount(amount)) => amount.integer().ok_or(NOT_AN_INTEGER)?,
        . "asApproximateFloat" (Amount(amount)) => amount.approximately(),
        . "isLessThan" (Amount(one), Amount(other)) => one.nanos < other.nanos,
        . "isGreaterThan" (Amount(one), Amount(other)) => one.nanos > other.nanos,
        . "compareTo" (Amount(one), Amount(other)) => one.nanos.cmp(&other.nanos),
        . "add" (Amount(one), Amount(other)) => one.plus(other, 1),
        . "sub" (Amount(one), Amount(other)) => one.plus(other, -1),
        . "add" (Amount(one), Int(other)) => one.plus(&Quantity::of(*other), 1),
        . "sub" (Amount(one), Int(other)) => one.plus(&Quantity::of(*other), -1),
    }
};

/// An amount, and how Kubernetes would hold it: `isInteger` goes by that, and so is false for `2000m`.
pub struct Quantity {
    pub(crate) nanos: i128,
    /// The power of ten that it counts in, unless it is held as a big decimal.
    scale: Option<i32>,
}

impl From<Quantity> for Value {
    fn from(amount: Quantity) -> Self {
        Self::Quantity(Rc::new(amount))
    }
}

fn parse(text: &str) -> Outcome<Quantity> {
    // The SDK reads it as a field, from which spaces are trimmed.
    let amount = match text.trim() == text {
        true => text.parse::<quantity::Quantity>(),
        false => Err(quantity::InvalidQuantity),
    };
    let nanos = amount
        .map_err(|error| format!("{text:?} is not a quantity: {error}"))?
        .nanos();
    Ok(Quantity {
        nanos,
        scale: scale_of(text),
    })
}

/// A manifest or a custom resource may say `cpu: 1`.
pub(super) fn of_number(number: &Value) -> Outcome<Quantity> {
    match number {
        Int(_) => parse(&to_text(number)?),
        Double(number) => parse(&number.to_string()),
        other => Err(no_overload("quantity", std::slice::from_ref(other))),
    }
}

/// The API server counts in the unit of the last digit, if there are few enough digits.
fn scale_of(text: &str) -> Option<i32> {
    let text = text.trim_start_matches(['+', '-']);
    let suffix = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let digits = &text[..text.len() - suffix.len()];
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let (whole, fraction) = (
        whole.trim_start_matches('0').len().max(1) as i32,
        fraction.len() as i32,
    );
    if let Some(at) = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
        .iter()
        .position(|it| *it == suffix)
    {
        return (fraction == 0 && whole + 3 * (at as i32 + 1) <= 14).then_some(0);
    }
    let exponent = match ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]
        .iter()
        .position(|it| *it == suffix)
    {
        Some(at) => NANO + 3 * at as i32,
        None => suffix.get(1..)?.parse().ok()?,
    };
    exponent
        .checked_sub(fraction)
        .filter(|scale| *scale >= NANO && whole + fraction <= 18)
}

impl Quantity {
    fn of(units: i64) -> Self {
        let nanos = i128::from(units) * 1_000_000_000;
        Self {
            nanos,
            scale: Some(0),
        }
    }

    /// How many it is of this power of ten, if that is a whole number of 64 bits.
    fn count(&self, scale: i32) -> Option<i64> {
        let unit = 10_i128.checked_pow(scale.checked_sub(NANO)?.try_into().ok()?)?;
        (self.nanos / unit)
            .try_into()
            .ok()
            .filter(|_| self.nanos % unit == 0)
    }

    pub(super) fn whole_number(&self) -> Option<i64> {
        self.count(0)
    }

    fn integer(&self) -> Option<i64> {
        self.whole_number()
            .filter(|_| self.scale.is_some_and(|scale| scale >= 0))
    }

    fn approximately(&self) -> f64 {
        let counted = self
            .scale
            .and_then(|scale| Some((self.count(scale)? as f64, scale)));
        let (count, scale) = counted.unwrap_or((self.nanos as f64, NANO));
        let power = 10_f64.powi(scale.abs());
        count * if scale < 0 { 1.0 / power } else { power }
    }

    fn plus(&self, other: &Self, sign: i128) -> Self {
        let nanos = self.nanos.saturating_add(other.nanos.saturating_mul(sign));
        let scale =
            self.scale
                .zip(other.scale)
                .map(|(own, others)| match (self.nanos, other.nanos) {
                    (_, 0) => own,
                    (0, _) => others,
                    _ => own.min(others),
                });
        let sum = Self { nanos, scale };
        let fits = |scale: &i32| {
            [self, other, &sum]
                .iter()
                .all(|it| it.count(*scale).is_some())
        };
        Self {
            nanos,
            scale: scale.filter(fits),
        }
    }
}
