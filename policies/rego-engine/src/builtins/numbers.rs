//! Arithmetic, units and versions.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, Zero};

use super::collections::retain;
use super::{Outcome, int, numeric};
use crate::Number;
use crate::Value::{self, Bool, Null, Number as Num, Set, Str};
use crate::number::rounded;

builtins! {
    "plus" (Num(a), Num(b)) => add(a, b)?,
    "minus" (a, b) => match (a, b) {
        (Num(a), Num(b)) => Num(compute(a, b, i64::checked_sub, |a, b| a - b)?),
        (Set(a), Set(_)) => retain(a, |it| b.get(it).is_none()),
        _ => return None,
    },
    "mul" (Num(a), Num(b)) => multiply(a, b)?,
    "div" (Num(a), Num(b)) => divide(a, b)?,
    "rem" (Num(a), Num(b)) => Number::of_integer(whole(a)? % whole(b).filter(|it| !it.is_zero())?),
    "abs" (Num(it)) => Number::of_result(&it.float().abs())?,
    "ceil" (Num(it)) => Number::of_result(&roundable(it).ceil())?,
    "floor" (Num(it)) => Number::of_result(&roundable(it).floor())?,
    "round" (Num(it)) => Number::of_result(&it.float().round())?,
    "sum" (all) => numbers(all)?.into_iter().try_fold(Number::Int(0), |a, b| add(&a, b))?,
    "product" (all) => numbers(all)?.into_iter().try_fold(Number::Int(1), |a, b| multiply(&a, b))?,
    "numbers.range" (Num(from), Num(to)) => range(from.whole()?, to.whole()?, 1),
    "numbers.range_step" (Num(from), Num(to), Num(step)) => range(from.whole()?, to.whole()?, usize::try_from(step.whole()?).ok().filter(|it| *it > 0)?),
    "bits.and" (Num(a), Num(b)) => Number::of_integer(whole(a)? & whole(b)?),
    "bits.or" (Num(a), Num(b)) => Number::of_integer(whole(a)? | whole(b)?),
    "bits.xor" (Num(a), Num(b)) => Number::of_integer(whole(a)? ^ whole(b)?),
    "bits.negate" (Num(it)) => Number::of_integer(!whole(it)?),
    "bits.lsh" (Num(it), by) => Number::of_integer(whole(it)? << u32::try_from(int(by)?).ok()?),
    "bits.rsh" (Num(it), by) => Number::of_integer(whole(it)? >> u32::try_from(int(by)?).ok()?),
    "to_number" (it) => match it {
        Null => Ok(Num(Number::Int(0))),
        Bool(flag) => Ok(Num(Number::Int((*flag).into()))),
        Num(_) => Ok(it.clone()),
        Str(text) if text.parse().is_ok_and(f64::is_infinite) => return None,
        Str(text) => numeric(text, Number::parse_go)?,
        _ => return None,
    },
    "format_int" (Num(it), base) => it.float().to_integer().to_str_radix(int(base).filter(|it| [2, 8, 10, 16].contains(it))? as u32),
    "units.parse" (Str(text)) => with_unit(text, quantity)?,
    "units.parse_bytes" (Str(text)) => with_unit(&text.to_lowercase(), bytes)?,
    "semver.is_valid" (it) => it.as_str().and_then(version).is_some(),
    "semver.compare" (Str(a), Str(b)) => version(a)?.cmp_precedence(&version(b)?) as i64,
}

/// Whole numbers are exact while they fit in 64 bits, and that is all that most policies have.
fn compute(
    a: &Number,
    b: &Number,
    exact: fn(i64, i64) -> Option<i64>,
    general: fn(BigRational, BigRational) -> BigRational,
) -> Option<Number> {
    match (a, b) {
        (Number::Int(a), Number::Int(b)) if let Some(result) = exact(*a, *b) => {
            Some(Number::Int(result))
        }
        _ => Number::of_result(&general(a.float(), b.float())),
    }
}

/// OPA's `ceil` and `floor` lose the sign of a number between -1 and 0.
fn roundable(number: &Number) -> BigRational {
    let float = number.float();
    if float.to_integer().is_zero() {
        float.abs()
    } else {
        float
    }
}

/// A product or quotient. A zero keeps its sign, as a float's does.
fn signed(result: Number, a: &Number, b: &Number) -> Option<Number> {
    let is_negative = |it: &Number| it.to_string().starts_with('-');
    match result {
        Number::Int(0) if is_negative(a) != is_negative(b) => Number::parse("-0"),
        _ => Some(result),
    }
}

fn add(a: &Number, b: &Number) -> Option<Number> {
    compute(a, b, i64::checked_add, |a, b| a + b)
}

fn multiply(a: &Number, b: &Number) -> Option<Number> {
    let product = compute(a, b, i64::checked_mul, |a, b| a * b)?;
    match (a, b) {
        (Number::Int(_), Number::Int(_)) => Some(product),
        _ => signed(product, a, b),
    }
}

fn divide(a: &Number, b: &Number) -> Option<Number> {
    let evenly = |a: i64, b| (a.checked_rem(b)? == 0).then(|| a / b);
    (*b != Number::Int(0)).then(|| signed(compute(a, b, evenly, |a, b| a / b)?, a, b))?
}

fn whole(number: &Number) -> Option<BigInt> {
    Some(number.exact())
        .filter(BigRational::is_integer)
        .map(|it| it.to_integer())
}

fn numbers(all: &Value) -> Option<Vec<&Number>> {
    (all.items()?.iter())
        .map(|it| {
            if let Num(number) = it {
                Some(number)
            } else {
                None
            }
        })
        .collect()
}

fn range(from: i64, to: i64, step: usize) -> Value {
    match from <= to {
        true => Value::array((from..=to).step_by(step)),
        false => Value::array((to..=from).rev().step_by(step)),
    }
}

/// OPA also takes leading zeros, as in `22.04.1`, and nothing after a `-` or a `+`.
fn version(text: &str) -> Option<semver::Version> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (text, build) = text.split_once('+').unwrap_or((text, ""));
    let (core, pre) = text.split_once('-').unwrap_or((text, ""));
    let unpadded = |parts: &str| {
        let part = |it: &str| {
            it.parse::<u64>()
                .map_or_else(|_| it.to_owned(), |it| it.to_string())
        };
        Vec::from_iter(parts.split('.').map(part)).join(".")
    };
    Some(semver::Version {
        pre: unpadded(pre).parse().ok()?,
        build: build.parse().ok()?,
        ..unpadded(core).parse().ok()?
    })
}

/// Reads an amount, and scales it by the letters after it.
fn with_unit(text: &str, scale: fn(BigRational, &str) -> Option<Number>) -> Option<Outcome> {
    let text = text.replace('"', "");
    let amount = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    numeric(amount, |it| {
        scale(Number::parse_any(it)?.exact(), &text[it.len()..])
    })
}

/// What a prefix such as `k` or `gi` multiplies by.
fn multiple(unit: &str) -> Option<BigRational> {
    let (prefix, base) = unit
        .strip_suffix('i')
        .filter(|it| !it.is_empty())
        .map_or((unit, 1000), |it| (it, 1024));
    let power = ["", "k", "m", "g", "t", "p", "e"]
        .iter()
        .position(|it| *it == prefix)?;
    Some(BigInt::from(base).pow(power as u32).into())
}

fn quantity(amount: BigRational, unit: &str) -> Option<Number> {
    let exact = match unit {
        "m" => amount * BigRational::from_float(0.001)?,
        _ => amount * multiple(&unit.to_lowercase())?,
    };
    if exact.is_integer() {
        return Some(Number::of_integer(exact.to_integer()));
    }
    let digits = format!(
        "{:0>11}",
        (exact.abs() * BigInt::from(10).pow(10))
            .round()
            .to_integer()
    );
    let (whole, fraction) = digits.split_at(digits.len() - 10);
    Number::parse_any(&format!(
        "{}{whole}.{fraction}",
        if exact.is_negative() { "-" } else { "" }
    ))
}

fn bytes(amount: BigRational, unit: &str) -> Option<Number> {
    let multiple = multiple(
        unit.strip_suffix('b')
            .filter(|it| !it.is_empty())
            .unwrap_or(unit),
    )?;
    Some(Number::of_integer(
        rounded(&(rounded(&amount) * multiple)).to_integer(),
    ))
}
