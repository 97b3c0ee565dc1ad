//! `'…%s…'.format([…])`, in the version that Kubernetes uses.

use super::convert::{not_finite, to_text};
use crate::Outcome;
use crate::Value::{self, *};

const DEFAULT_PRECISION: usize = 6;
const MOST_DIGITS: usize = 1000;

/// With `is_lenient`, any number will do where one kind of number is wanted.
pub(super) fn format(template: &str, arguments: &[Value], is_lenient: bool) -> Outcome<String> {
    let (mut text, mut rest, mut arguments) = (String::new(), template, arguments.iter());
    while let Some((before, clause)) = rest.split_once('%') {
        text += before;
        if let Some(after) = clause.strip_prefix('%') {
            text.push('%');
            rest = after;
            continue;
        }
        let (precision, clause) = precision(clause)?;
        let mut characters = clause.chars();
        let verb = characters.next().ok_or("the format ends in `%`")?;
        let argument = arguments
            .next()
            .ok_or("the format has more clauses than arguments")?;
        text += &match (verb, argument) {
            ('d', Double(_)) if is_lenient => to_text(argument)?,
            ('f' | 'e', Int(number)) if is_lenient => {
                apply(verb, precision, &Double(*number as f64))?
            }
            _ => apply(verb, precision, argument)?,
        };
        rest = characters.as_str();
    }
    Ok(text + rest)
}

fn precision(clause: &str) -> Outcome<(usize, &str)> {
    let Some(clause) = clause.strip_prefix('.') else {
        return Ok((DEFAULT_PRECISION, clause));
    };
    let rest = clause.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = clause[..clause.len() - rest.len()].parse().ok();
    Ok((
        digits
            .filter(|it| *it <= MOST_DIGITS)
            .ok_or("the format has a bad precision")?,
        rest,
    ))
}

fn apply(verb: char, precision: usize, argument: &Value) -> Outcome<String> {
    let whole = match *argument {
        Int(number) => Some((if number < 0 { "-" } else { "" }, number.unsigned_abs())),
        Uint(number) => Some(("", number)),
        _ => None,
    };
    let double = match argument {
        Double(number) => Some(*number),
        Str(text) if matches!(&**text, "NaN" | "Infinity" | "-Infinity") => text.parse().ok(),
        _ => None,
    };
    let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
    Ok(match (verb, argument, whole, double) {
        ('s', ..) => plain(argument)?,
        ('X', ..) => apply('x', precision, argument)?.to_uppercase(),
        ('d', _, Some((sign, number)), _) => format!("{sign}{number}"),
        ('b', _, Some((sign, number)), _) => format!("{sign}{number:b}"),
        ('o', _, Some((sign, number)), _) => format!("{sign}{number:o}"),
        ('x', _, Some((sign, number)), _) => format!("{sign}{number:x}"),
        ('b', Bool(flag), ..) => u8::from(*flag).to_string(),
        ('x', Str(text), ..) => hex(text.as_bytes()),
        ('x', Bytes(bytes), ..) => hex(bytes),
        ('f', .., Some(number)) => symbol(number).unwrap_or_else(|| with_commas(number, precision)),
        // The API server takes the precision for a width.
        ('e', .., Some(number)) => format!(
            "{:>precision$}",
            symbol(number).unwrap_or_else(|| scientific(number))
        ),
        _ => return Err(format!("`%{verb}` cannot format {}", argument.type_name()).into()),
    })
}

fn symbol(number: f64) -> Option<String> {
    let symbol = || not_finite(number).replace("Inf", "∞").replace('+', "");
    (!number.is_finite()).then(symbol)
}

/// As American English writes numbers.
fn with_commas(number: f64, precision: usize) -> String {
    let mut text = format!("{:.precision$}", number.abs());
    let mut at = text.find('.').unwrap_or(text.len());
    while at > 3 {
        at -= 3;
        text.insert(at, ',');
    }
    if number < 0.0 {
        text.insert(0, '-');
    }
    text
}

/// Such as `1.052033×10⁰³`.
fn scientific(number: f64) -> String {
    let text = format!("{:.DEFAULT_PRECISION$e}", number + 0.0);
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    let (sign, exponent) = exponent
        .strip_prefix('-')
        .map_or(("", exponent), |it| ("⁻", it));
    let raise = |digit: u8| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth((digit - b'0').into());
    let raised = String::from_iter(format!("{exponent:0>2}").bytes().filter_map(raise));
    format!("{digits}×10{sign}{raised}")
}

/// What `%s` gives.
fn plain(value: &Value) -> Outcome<String> {
    match value {
        Null => Ok("null".to_owned()),
        Type(name) => Ok(name.to_string()),
        List(items) => Ok(format!(
            "[{}]",
            items
                .iter()
                .map(literal)
                .collect::<Outcome<Vec<_>>>()?
                .join(", ")
        )),
        Map(map) => {
            let entries = map
                .iter()
                .map(|(key, value)| Ok((literal(key)?, literal(value)?)));
            let mut entries = entries.collect::<Outcome<Vec<_>>>()?;
            entries.sort();
            let entries = entries.iter().map(|(key, value)| format!("{key}:{value}"));
            Ok(format!("{{{}}}", Vec::from_iter(entries).join(", ")))
        }
        Ip(_) | Cidr(_) => Err(format!("`%s` cannot format {}", value.type_name()).into()),
        _ => to_text(value),
    }
}

/// A value inside a list or a map.
fn literal(value: &Value) -> Outcome<String> {
    let quoted = || Ok::<_, crate::Error>(quote(&to_text(value)?, is_printable));
    Ok(match value {
        Str(_) => quoted()?,
        Bytes(_) => format!("b{}", quoted()?),
        Timestamp(_) => format!("timestamp({})", quoted()?),
        Duration(_) => format!("duration({})", quoted()?),
        Double(number) if number.is_finite() => format!("{number:.DEFAULT_PRECISION$}"),
        Double(number) => format!("{:?}", not_finite(*number)),
        _ => plain(value)?,
    })
}

fn is_printable(c: char) -> bool {
    let is_invisible = matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}');
    c == ' ' || !(c.is_control() || c.is_whitespace() || is_invisible)
}

/// Text in double quotes, with escapes for the usual characters and for those that are not kept.
pub(super) fn quote(text: &str, is_kept: fn(char) -> bool) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".find(c) {
            Some(at) => quoted.extend(['\\', char::from(b"abfnrtv\\\""[at])]),
            None if is_kept(c) => quoted.push(c),
            None if c.is_ascii() => quoted += &format!("\\x{:02x}", u32::from(c)),
            None => quoted += &format!("\\u{:04x}", u32::from(c)),
        }
    }
    quoted + "\""
}
