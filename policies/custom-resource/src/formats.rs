//! The formats of strings. Kubernetes ignores one that it does not know, and so does this.

use std::net::Ipv6Addr;

use usher_cel::Value;
use usher_cel::library::has_format;
use usher_expressions::pattern::prepare;
use usher_sdk::label;

const BYTE: &str = "0*(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])";
const WORD: &str = r"[a-zA-Z0-9\x{80}-\x{10ffff}$+<=>^`|~]";

/// Where Kubernetes' rule is intricate, this one is looser.
pub fn conforms(format: &str, text: &str) -> bool {
    let is = |pattern: &str, text: &str| {
        prepare(&format!("^(?:{pattern})$")).is_ok_and(|it| it.is_match(text))
    };
    let is_v4 = |text: &str| is(&format!(r"({BYTE}\.){{3}}{BYTE}"), text);
    let is_v6 = |text: &str| text.parse::<Ipv6Addr>().is_ok();
    match &*format.replace('-', "") {
        name @ ("byte" | "date" | "datetime" | "uri" | "uuid") => has_format(name, text),
        "uuid3" | "uuid4" | "uuid5" => has_format("uuid", text),
        "ipv4" => is_v4(text) || is_v6(text) && text.contains('.'),
        "ipv6" => is_v6(text),
        "cidr" => text.split_once('/').is_some_and(|(start, length)| {
            length
                .parse::<u8>()
                .is_ok_and(|it| it <= 32 && is_v4(start) || it <= 128 && is_v6(start))
        }),
        "hostname" => {
            let is_part = |it: &str| it.len() <= 63 && is(&format!("{WORD}({WORD}|-)*"), it);
            text.len() <= 255 && text.split('.').all(is_part)
        }
        "email" => is(r".*[^@\s]@[^@\s]+", text),
        "mac" => is(
            "([0-9a-fA-F]{2}[:-]){5,19}[0-9a-fA-F]{2}|([0-9a-fA-F]{4}[.]){2,9}[0-9a-fA-F]{4}",
            text,
        ),
        "duration" => duration(text).is_some(),
        "k8sshortname" => label::is_dns_label(text),
        "k8slongname" => label::is_subdomain(text),
        _ => true,
    }
}

/// A string as CEL sees it under a format.
pub fn convert(format: &str, text: &str) -> Option<Value> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    match format {
        "byte" => Some(Value::Bytes(BASE64_STANDARD.decode(text).ok()?.into())),
        "date" => usher_cel::library::convert_text("timestamp", &format!("{text}T00:00:00Z")),
        "date-time" => usher_cel::library::convert_text("timestamp", text),
        "duration" => duration(text),
        _ => None,
    }
}

/// Go's form, or else the sum of whatever reads like `7d` or `3 weeks`.
fn duration(text: &str) -> Option<Value> {
    const SECOND: i64 = 1_000_000_000;
    // The last name of each may be the start of a longer word.
    const UNITS: [(&[&str], i64); 8] = [
        (&["ns", "nano"], 1),
        (&["us", "µs", "micro"], 1000),
        (&["ms", "milli"], 1_000_000),
        (&["s", "sec"], SECOND),
        (&["m", "min"], 60 * SECOND),
        (&["h", "hr", "hour"], 3600 * SECOND),
        (&["d", "day"], 86_400 * SECOND),
        (&["w", "wk", "week"], 7 * 86_400 * SECOND),
    ];
    usher_cel::library::convert_text("duration", text).or_else(|| {
        let pattern = prepare(r"([0-9]+)\s*([A-Za-zµ]+)").ok()?;
        let amount = |groups: Vec<&str>| {
            let unit = groups.get(2)?.to_lowercase();
            let (_, each) = UNITS.iter().find(|(names, _)| {
                names.contains(&&*unit) || names.last().is_some_and(|it| unit.starts_with(it))
            })?;
            Some(groups[1].parse::<i64>().ok()?.wrapping_mul(*each))
        };
        pattern
            .groups(text, usize::MAX)
            .into_iter()
            .filter_map(amount)
            .reduce(i64::wrapping_add)
            .map(Value::Duration)
    })
}
