//! Quantities such as `500m`: which are valid, and how the server spells them.

use serde_json::Value;
use usher_contract::quantity::{self, BINARY_SUFFIXES, DECIMAL_SUFFIXES, NANOS_PER_UNIT as NANOS};

#[derive(Clone, Copy, Eq, PartialEq)]
enum Notation {
    Decimal,
    Exponent,
    Binary,
}

/// A valid quantity.
#[derive(Clone)]
pub(crate) struct Quantity {
    /// None if it is too large to work with.
    nanos: Option<i128>,
    notation: Notation,
    /// The text, if the server would take it for canonical and keep it.
    kept: Option<String>,
}

impl Quantity {
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => Self::parse(text.trim_matches(' ')),
            Value::Number(number) if number.is_f64() => Self::parse(&number.as_f64()?.to_string()),
            Value::Number(number) => Self::parse(&number.to_string()),
            _ => None,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let parsed = quantity::parse(text)?;
        let whole = Some(parsed.whole.trim_start_matches('0')).filter(|whole| !whole.is_empty());
        let digits = [whole.unwrap_or("0"), parsed.fraction].concat();
        let (notation, is_kept) = if parsed.twos > 0 {
            let is_short =
                parsed.fraction.is_empty() && digits.len() + 3 * parsed.twos as usize / 10 <= 14;
            (
                Notation::Binary,
                is_short
                    && digits
                        .parse()
                        .is_ok_and(|number: u64| !number.is_multiple_of(8)),
            )
        } else {
            let power = parsed.tens - parsed.fraction.len() as i64;
            let is_short = digits.len() <= 18 && power >= -9;
            let notation = match DECIMAL_SUFFIXES.contains(&parsed.suffix) {
                true => Notation::Decimal,
                false => Notation::Exponent,
            };
            (
                notation,
                is_short && power % 3 == 0 && !digits.ends_with("000") && whole.is_some(),
            )
        };
        Some(Self {
            nanos: Some(parsed.nanos).filter(|nanos| nanos.abs() != i128::MAX),
            notation,
            kept: is_kept.then(|| text.to_owned()),
        })
    }

    /// Rounded away from zero to thousandths, as in a list of resources.
    pub fn in_millis(self) -> Self {
        match self.nanos {
            Some(nanos) if nanos % 1_000_000 != 0 => Self {
                nanos: (nanos / 1_000_000 + nanos.signum()).checked_mul(1_000_000),
                kept: None,
                ..self
            },
            _ => self,
        }
    }

    /// The sum, in the notation of the first term that is not zero.
    pub fn plus(&self, other: &Self) -> Self {
        let first = if self.nanos == Some(0) { other } else { self };
        Self {
            nanos: self
                .nanos
                .zip(other.nanos)
                .and_then(|(a, b)| a.checked_add(b)),
            notation: first.notation,
            kept: None,
        }
    }

    pub fn larger(&self, other: &Self) -> Self {
        if other.nanos > self.nanos {
            other
        } else {
            self
        }
        .clone()
    }

    pub fn canonical(self) -> Option<String> {
        if self.kept.is_some() {
            return self.kept;
        }
        let nanos = self.nanos?;
        if nanos == 0 {
            return Some("0".to_owned());
        }
        if self.notation == Notation::Binary && nanos.abs() >= 1024 * NANOS && nanos % NANOS == 0 {
            let (number, power) = without_factors(nanos / NANOS, 1024);
            let suffix = power
                .checked_sub(1)
                .map_or(Some(&""), |at| BINARY_SUFFIXES.get(at))?;
            return Some(format!("{number}{suffix}"));
        }
        let (number, power) = without_factors(nanos, 1000);
        Some(if self.notation == Notation::Exponent && power != 3 {
            format!("{number}e{}", 3 * power as i64 - 9)
        } else {
            format!("{number}{}", DECIMAL_SUFFIXES.get(power)?)
        })
    }
}

fn without_factors(mut number: i128, base: i128) -> (i128, usize) {
    let mut power = 0;
    while number % base == 0 {
        number /= base;
        power += 1;
    }
    (number, power)
}
