//! `sprintf`, which is Go's. Its complaints about a wrong verb end up in policies' messages, so they are kept.

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

use crate::Value;
use crate::number::layout;
use crate::value::quote;

/// What OPA hands to Go. All but numbers are strings.
enum Argument {
    Int(BigInt),
    Float(f64),
    Text(String),
}

/// What stands between `%` and the verb.
#[derive(Default)]
struct Options<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
}

impl Argument {
    fn of(value: &Value) -> Self {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned);
        match value {
            Value::Number(_)
                if !text.contains('_')
                    && let Ok(int) = text.parse() =>
            {
                Self::Int(int)
            }
            Value::Number(_) if let Ok(float) = text.parse() => Self::Float(float),
            Value::Number(number) if let Some(float) = number.exact().to_f64() => {
                Self::Float(float)
            }
            _ => Self::Text(text),
        }
    }

    fn type_name(&self) -> &'static str {
        match self {
            Self::Int(_) => "int",
            Self::Float(_) => "float64",
            Self::Text(_) => "string",
        }
    }

    fn described(&self, options: &Options) -> String {
        format!("{}={}", self.type_name(), self.format('v', options))
    }

    fn format(&self, verb: char, options: &Options) -> String {
        let Some(text) = self.unpadded(verb, options) else {
            return format!("%!{verb}({})", self.described(options));
        };
        let (has, width) = (|flag| options.flags.contains(flag), options.width);
        let sign = match self {
            Self::Text(_) => "",
            Self::Int(int) if int.is_negative() => "-",
            Self::Float(float) if float.is_sign_negative() => "-",
            _ if has('+') && verb != 'v' => "+",
            _ if has(' ') => " ",
            _ => "",
        };
        match () {
            () if has('-') => format!("{:<width$}", format!("{sign}{text}")),
            () if has('0') => format!("{sign}{text:0>0$}", width.saturating_sub(sign.len())),
            () => format!("{:>width$}", format!("{sign}{text}")),
        }
    }

    /// Without a sign. None if the verb is not for this type.
    fn unpadded(&self, verb: char, options: &Options) -> Option<String> {
        let precision = options.precision;
        Some(match (self, verb) {
            (_, 'T') => self.type_name().to_owned(),
            (_, 'X' | 'E' | 'G') => self
                .unpadded(verb.to_ascii_lowercase(), options)?
                .to_uppercase(),
            (Self::Text(text), 'q' | 'v') if verb == 'q' || options.flags.contains('#') => {
                let mut quoted = String::new();
                quote(text, &mut quoted).ok()?;
                quoted
            }
            (Self::Text(text), 's' | 'v') => {
                text.chars().take(precision.unwrap_or(usize::MAX)).collect()
            }
            (Self::Text(text), 'x') => super::encodings::hex(text.as_bytes()),
            (Self::Int(int), 'c') => char::from_u32(int.try_into().ok()?)?.to_string(),
            (Self::Int(int), 'U') if options.flags.contains('#') => {
                format!("U+{int:04X} '{}'", self.unpadded('c', options)?)
            }
            (Self::Int(int), 'U') => format!("U+{int:04X}"),
            (Self::Int(int), 'b' | 'o' | 'd' | 'v' | 'x') => {
                let (radix, prefix) = match verb {
                    'b' => (2, "0b"),
                    'o' => (8, "0"),
                    'x' => (16, "0x"),
                    _ => (10, ""),
                };
                let prefix = if options.flags.contains('#') {
                    prefix
                } else {
                    ""
                };
                format!(
                    "{prefix}{:0>1$}",
                    int.magnitude().to_str_radix(radix),
                    precision.unwrap_or(0)
                )
            }
            (Self::Float(float), 'f' | 'F') => {
                format!("{:.*}", precision.unwrap_or(6), float.abs())
            }
            (Self::Float(float), 'e') => {
                let (digits, exponent) = significant(*float, Some(precision.unwrap_or(6) + 1))?;
                layout(&digits, exponent, true)
            }
            (Self::Float(float), 'g' | 'v') => {
                let (digits, exponent) = significant(*float, precision.map(|it| it.max(1)))?;
                let most = precision.map_or(6, |it| it.max(1));
                let digits = &digits[..digits.trim_end_matches('0').len().max(1)];
                layout(digits, exponent, !(-4..most as i64).contains(&exponent))
            }
            _ => return None,
        })
    }
}

/// So many digits, or as few as tell it apart, and the power of ten of the first.
fn significant(float: f64, count: Option<usize>) -> Option<(String, i64)> {
    let text = count.map_or_else(
        || format!("{:e}", float.abs()),
        |it| format!("{:.*e}", it - 1, float.abs()),
    );
    let (digits, exponent) = text.split_once('e')?;
    Some((digits.replace('.', ""), exponent.parse().ok()?))
}

fn take<'a>(text: &mut &'a str, any_of: &str) -> &'a str {
    let taken;
    (taken, *text) = text.split_at(text.find(|c| !any_of.contains(c)).unwrap_or(text.len()));
    taken
}

/// A width or precision. A `*` takes the `next` of the values.
fn number(text: &mut &str, values: &[Value], next: &mut usize) -> usize {
    let mut digits = take(text, "*0123456789").to_owned();
    if digits == "*" {
        digits = values.get(*next).map(Value::to_string).unwrap_or_default();
        *next += 1;
    }
    digits.parse::<u16>().unwrap_or(0).min(10_000).into()
}

/// The `[2]` that chooses an argument.
fn choice(text: &mut &str) -> Option<usize> {
    let (number, rest) = text.strip_prefix('[')?.split_once(']')?;
    *text = rest;
    number.parse::<usize>().ok()?.checked_sub(1)
}

pub fn sprintf(mut template: &str, values: &[Value]) -> String {
    let (mut text, mut next, mut is_reordered) = (String::new(), 0, false);
    while let Some((plain, mut rest)) = template.split_once('%') {
        text += plain;
        let (flags, width) = (
            take(&mut rest, "+-# 0"),
            number(&mut rest, values, &mut next),
        );
        let precision =
            (!take(&mut rest, ".").is_empty()).then(|| number(&mut rest, values, &mut next));
        if let Some(chosen) = choice(&mut rest) {
            (next, is_reordered) = (chosen, true);
        }
        let mut after = rest.chars();
        text += &match (after.next(), values.get(next)) {
            (None, _) => "%!(NOVERB)".to_owned(),
            (Some('%'), _) => "%".to_owned(),
            (Some(verb), None) if is_reordered => format!("%!{verb}(BADINDEX)"),
            (Some(verb), None) => format!("%!{verb}(MISSING)"),
            (Some(verb), Some(value)) => {
                next += 1;
                Argument::of(value).format(
                    verb,
                    &Options {
                        flags,
                        width,
                        precision,
                    },
                )
            }
        };
        template = after.as_str();
    }
    text += template;
    if !is_reordered && next < values.len() {
        let extra = values[next..]
            .iter()
            .map(|it| Argument::of(it).described(&Options::default()));
        text += &format!("%!(EXTRA {})", Vec::from_iter(extra).join(", "));
    }
    text
}
