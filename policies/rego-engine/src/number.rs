//! Numbers. OPA keeps each as text, and computes with 64 binary digits.

use std::cmp::Ordering;
use std::fmt;
use std::rc::Rc;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Pow, Signed, ToPrimitive, Zero};

const PRECISION: u64 = 64;
/// How long a number may be, as written and as its exponent makes it.
pub(crate) const MOST_DIGITS: usize = 4000;
/// Past this power of two, a number of so many digits is infinite or as good as zero.
const MOST_SHIFT: i64 = 8 * MOST_DIGITS as i64;

#[derive(Clone)]
pub enum Number {
    Int(i64),
    /// Its exact value, and how it is written.
    Other(Rc<(BigRational, String)>),
}

fn power(base: u8, exponent: i64) -> BigRational {
    Pow::pow(BigRational::from(BigInt::from(base)), exponent)
}

/// The nearest number that has [`PRECISION`] binary digits.
pub(crate) fn rounded(exact: &BigRational) -> BigRational {
    let mut shift = PRECISION as i64 - exact.numer().bits() as i64 + exact.denom().bits() as i64;
    if (exact * power(2, shift)).to_integer().bits() > PRECISION {
        shift -= 1;
    }
    BigRational::from(half_to_even(&(exact * power(2, shift)))) * power(2, -shift)
}

fn half_to_even(exact: &BigRational) -> BigInt {
    let away = exact.round().to_integer();
    match *exact.denom() == 2.into() && away.bit(0) {
        true => exact.to_integer(),
        false => away,
    }
}

/// Digits such as `1.8p-1`, whose exponent is a power of two.
fn hexadecimal(text: &str) -> Option<BigRational> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    if mantissa.contains(['+', '-']) {
        return None;
    }
    let exponent =
        exponent.parse::<i64>().ok()?.clamp(-MOST_SHIFT, MOST_SHIFT) - 4 * fraction.len() as i64;
    Some(power(2, exponent) * BigInt::parse_bytes(digits.as_bytes(), 16)?)
}

/// Writes significant digits, of which the first stands for this power of ten, as Go's `%g` does.
pub(crate) fn layout(digits: &str, exponent: i64, has_exponent: bool) -> String {
    let point = |at: usize| match digits.split_at_checked(at) {
        Some((whole, fraction)) if !fraction.is_empty() => format!("{whole}.{fraction}"),
        _ => format!("{digits:0<at$}"),
    };
    match () {
        () if has_exponent => format!("{}e{exponent:+03}", point(1)),
        () if exponent < 0 => format!("0.{}{digits}", "0".repeat((-exponent - 1) as usize)),
        () => point(exponent as usize + 1),
    }
}

impl Number {
    /// Whether a text looks like a number, and goes past [`MOST_DIGITS`].
    pub(crate) fn is_past_limit(text: &str) -> bool {
        if text.len() > MOST_DIGITS {
            return text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
        }
        let text = text.replace('_', "");
        let size = |text: &str| text.parse().map_or(0.0, f64::abs);
        (text.split_once(['e', 'E'])).is_some_and(|(mantissa, exponent)| {
            mantissa.contains(|c| ('1'..='9').contains(&c))
                && size(exponent) >= MOST_DIGITS as f64
                && text.parse::<f64>().is_ok()
        })
    }

    /// A decimal number, which keeps its spelling.
    pub fn parse(text: &str) -> Option<Self> {
        (!Self::is_past_limit(text)).then(|| Self::parse_any(text))?
    }

    /// With no limit, so only for a text that was computed, or is known to be within it.
    pub(crate) fn parse_any(text: &str) -> Option<Self> {
        if let Some(int) = text.parse().ok().filter(|it: &i64| it.to_string() == text) {
            return Some(Self::Int(int));
        }
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let exponent: i64 = exponent.parse().ok()?;
        if text.contains('_') || fraction.starts_with(['+', '-']) {
            return None;
        }
        let digits: BigInt = format!("{whole}{fraction}").parse().ok()?;
        let exponent = if digits.is_zero() { 0 } else { exponent };
        let exact = BigRational::from(digits) * power(10, exponent - fraction.len() as i64);
        Some(Self::Other(Rc::new((exact, text.to_owned()))))
    }

    /// What `to_number` takes, which is any finite float of Go's: `1_000` and `0x1p4` too.
    pub(crate) fn parse_go(text: &str) -> Option<Self> {
        let plain = text.to_ascii_lowercase();
        let unsigned = plain.strip_prefix(['+', '-']).unwrap_or(&plain);
        let is_hex = unsigned.starts_with("0x");
        let is_digit = |c: char| c.is_digit(if is_hex { 16 } else { 10 });
        let is_between_digits = |(at, _)| {
            (unsigned[..at].ends_with(is_digit) || is_hex && at == 2)
                && unsigned[at + 1..].starts_with(is_digit)
        };
        if !unsigned.match_indices('_').all(is_between_digits) {
            return None;
        }
        let digits = unsigned.replace('_', "");
        let size = match digits.strip_prefix("0x") {
            Some(digits) => hexadecimal(digits)?,
            None if digits.starts_with(['+', '-']) => return None,
            None => Self::parse(&digits)?.exact(),
        };
        size.to_f64().filter(|it| it.is_finite())?;
        let exact = if text.starts_with('-') { -size } else { size };
        Some(match exact.to_i64() {
            Some(int) if int.to_string() == text => Self::Int(int),
            _ => Self::Other(Rc::new((exact, text.to_owned()))),
        })
    }

    /// As Go writes one in JSON.
    pub fn of_float(float: f64) -> Option<Self> {
        Self::parse(&match float.abs() {
            0.0 | 1e-6..1e21 => float.to_string(),
            1e21.. => format!("{float:e}").replace('e', "e+"),
            _ => format!("{float:e}"),
        })
    }

    pub(crate) fn of_integer(integer: BigInt) -> Self {
        let text = || integer.to_string();
        (integer.to_i64().map(Self::Int))
            .unwrap_or_else(|| Self::Other(Rc::new((integer.clone().into(), text()))))
    }

    /// The result of a computation: the shortest decimal that rounds as it does.
    pub(crate) fn of_result(exact: &BigRational) -> Option<Self> {
        let size = rounded(&exact.abs());
        if size.is_zero() {
            return Some(Self::Int(0));
        }
        let length = |it: &BigInt| it.to_string().len() as i64;
        let most = length(size.numer()) - length(size.denom()) + 1;
        let (digits, scale) = (most - 24..=most).rev().find_map(|scale| {
            let digits = half_to_even(&(&size * power(10, -scale)));
            (rounded(&(power(10, scale) * &digits)) == size).then(|| (digits.to_string(), scale))
        })?;
        let exponent = scale + digits.len() as i64 - 1;
        let has_exponent = !size.is_integer() && !(-4..6).contains(&exponent);
        let sign = if exact.is_negative() { "-" } else { "" };
        Self::parse_any(&format!(
            "{sign}{}",
            layout(digits.trim_end_matches('0'), exponent, has_exponent)
        ))
    }

    pub(crate) fn exact(&self) -> BigRational {
        match self {
            Self::Int(int) => BigInt::from(*int).into(),
            Self::Other(it) => it.0.clone(),
        }
    }

    /// What OPA computes with.
    pub(crate) fn float(&self) -> BigRational {
        rounded(&self.exact())
    }

    /// Its value, if it is written with no point or exponent.
    pub(crate) fn int(&self) -> Option<i64> {
        match self {
            Self::Int(int) => Some(*int),
            Self::Other(it) => it.1.parse().ok(),
        }
    }

    /// Its value, if that is whole, however it is written.
    pub(crate) fn whole(&self) -> Option<i64> {
        match self {
            Self::Int(int) => Some(*int),
            Self::Other(it) => it.0.is_integer().then(|| it.0.to_i64())?,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(int) => int.fmt(f),
            Self::Other(it) => it.1.fmt(f),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Int(one), Self::Int(other)) => one.cmp(other),
            _ => self.exact().cmp(&other.exact()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}
