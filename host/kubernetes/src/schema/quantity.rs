//! Quantities such as `500m`: which are valid, and how the server spells them.

use serde_json::Value;

/// For the powers of 1000 from -3.
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// For the powers of 1024.
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANOS: i128 = 1_000_000_000;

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
        let (whole, rest) = digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), digits);
        let (notation, power) = read_suffix(suffix).filter(|_| !text.is_empty())?;
        let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty());
        let all = format!("{}{fraction}", whole.unwrap_or("0"));
        let mantissa = all.parse::<i128>().ok();
        let places = i64::try_from(fraction.len()).ok()?;
        let (nanos, is_kept) = if notation == Notation::Binary {
            let bytes = mantissa.and_then(|mantissa| mantissa.checked_mul(1 << (10 * power)));
            let nanos = bytes.and_then(|bytes| scale(bytes, 9 - places));
            let is_short = places == 0 && all.len() as i64 + 3 * power <= 14;
            (
                nanos.map(|nanos| nanos.min(i128::from(i64::MAX) * NANOS)),
                is_short && mantissa.is_some_and(|mantissa| mantissa % 8 != 0),
            )
        } else {
            let power = power.saturating_sub(places);
            let is_short = all.len() <= 18 && power >= -9;
            (
                mantissa.and_then(|mantissa| scale(mantissa, power.saturating_add(9))),
                is_short && power % 3 == 0 && !all.ends_with("000") && whole.is_some(),
            )
        };
        let sign = if text.starts_with('-') { -1 } else { 1 };
        Some(Self {
            nanos: nanos.map(|nanos| nanos * sign),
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
            return Some(format!("{number}{}", BINARY.get(power)?));
        }
        let (number, power) = without_factors(nanos, 1000);
        Some(if self.notation == Notation::Exponent && power != 3 {
            format!("{number}e{}", 3 * power as i64 - 9)
        } else {
            format!("{number}{}", DECIMAL.get(power)?)
        })
    }
}

fn digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The power is of 1024 for a binary suffix, and otherwise of 10.
fn read_suffix(suffix: &str) -> Option<(Notation, i64)> {
    let among = |suffixes: &[&str]| {
        (0..)
            .zip(suffixes)
            .find(|(_, known)| **known == suffix)
            .map(|(index, _)| index)
    };
    if let Some(index) = among(&DECIMAL) {
        Some((Notation::Decimal, 3 * index - 9))
    } else if let Some(index) = among(&BINARY) {
        Some((Notation::Binary, index))
    } else {
        Some((
            Notation::Exponent,
            suffix.strip_prefix(['e', 'E'])?.parse().ok()?,
        ))
    }
}

/// A number that is not negative times a power of 10, rounded up.
fn scale(number: i128, power: i64) -> Option<i128> {
    let factor = u32::try_from(power.unsigned_abs())
        .ok()
        .and_then(|power| 10_i128.checked_pow(power));
    match factor {
        _ if power >= 0 => number.checked_mul(factor?),
        Some(factor) => Some(number / factor + i128::from(number % factor != 0)),
        None => Some(number.signum()),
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
