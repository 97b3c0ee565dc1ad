//! Writes YAML that kubectl reads back as the same value.

use serde_json::Value;

use crate::scalar;

/// Parsers look no further than 1,024 characters for a key's colon.
const MAX_SIMPLE_KEY: usize = 1000;

/// One document in block style, keys in their order, ending in a line break.
pub fn to_yaml(value: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, value, 0);
    out
}

/// Writes from the current column, which the caller has brought to `indent`.
fn write_value(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (key, value) in map {
                pad(out, indent);
                write_member(out, key, value, indent);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for item in items {
                pad(out, indent);
                out.push_str("- ");
                write_value(out, item, indent + 2);
            }
        }
        Value::String(text) if indent > 0 && fits_literal(text) => write_literal(out, text, indent),
        Value::String(text) => out.extend([&inline(text), "\n"]),
        other => out.extend([&other.to_string(), "\n"]),
    }
}

fn write_member(out: &mut String, key: &str, value: &Value, indent: usize) {
    let key = inline(key);
    if key.len() > MAX_SIMPLE_KEY {
        out.extend(["? ", &key, "\n"]);
        pad(out, indent);
    } else {
        out.push_str(&key);
    }
    let (separator, indent) = match value {
        Value::Object(map) if !map.is_empty() => (":\n", indent + 2),
        Value::Array(items) if !items.is_empty() => (":\n", indent),
        _ => (": ", indent + 2),
    };
    out.push_str(separator);
    write_value(out, value, indent);
}

/// Indents a fresh line. After `- ` the column is already right.
fn pad(out: &mut String, indent: usize) {
    if out.ends_with('\n') {
        out.extend(std::iter::repeat_n(' ', indent));
    }
}

fn fits_literal(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.ends_with("\n\n")
        && !text.lines().any(|line| line.ends_with([' ', '\t']))
        && text
            .chars()
            .all(|c| matches!(c, '\n' | '\t') || !needs_escape(c))
}

fn write_literal(out: &mut String, text: &str, indent: usize) {
    out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
    for line in text.lines() {
        if !line.is_empty() {
            pad(out, indent);
        }
        out.extend([line, "\n"]);
    }
}

pub(crate) fn inline(text: &str) -> String {
    if fits_plain(text) {
        return text.to_owned();
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            c if needs_escape(c) => quoted.push_str(&format!("\\u{:04X}", u32::from(c))),
            c => quoted.push(c),
        }
    }
    quoted + "\""
}

fn fits_plain(text: &str) -> bool {
    let is_flag = text.starts_with('-')
        && text
            .trim_start_matches('-')
            .starts_with(char::is_alphabetic)
        && !text.starts_with("---");
    (is_flag || text.starts_with(|c: char| c.is_alphanumeric() || "/_$(".contains(c)))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(needs_escape)
        && matches!(scalar::resolve(text), Ok(None))
        && !looks_like_date_or_time(text)
}

/// kubectl reads these as strings, but other YAML 1.1 tools do not.
fn looks_like_date_or_time(text: &str) -> bool {
    text.contains([':', '-'])
        && text
            .chars()
            .all(|c| c.is_ascii_digit() || ":-+._TZ ".contains(c))
}

/// Controls, what YAML 1.1 takes for a line break, and what reorders a terminal's text.
fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn writes_block_style_and_quotes_what_would_change() {
        let value =
            json!({"a": [{"on": "0644", "b": ["--flag", "1:30", []]}], "c": {"d": "one\n\ntwo\n"}});
        let expected = "a:\n- \"on\": \"0644\"\n  b:\n  - --flag\n  - \"1:30\"\n  - []\nc:\n  d: |\n    one\n\n    two\n";
        assert_eq!(to_yaml(&value), expected);
    }

    fn text() -> impl Strategy<Value = String> {
        let pieces = vec![
            "a", "y", "no", "0", "1", "e", "x", "_", ".", "-", "---", ":", " ", "#", "\n", "\r",
            "\t", "\"", "'", "\\", "<<", "~", "null", ".inf", "*", "&", "!", "|", "{", "[", ",",
            "?", "%", "\u{85}", "\u{2028}", "\u{feff}", "\0", "é", "\u{a0}",
        ];
        prop_oneof![
            50 => prop::collection::vec(prop::sample::select(pieces), 0..5).prop_map(|pieces| pieces.concat()),
            1 => Just("k".repeat(1100)),
        ]
    }

    fn value() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            5 => text().prop_map(Value::from),
            1 => any::<i64>().prop_map(Value::from),
            1 => prop::sample::select(vec![json!(null), json!(true), json!(1e300), json!(1.5e-9)]),
        ];
        leaf.prop_recursive(3, 20, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_is_written_reads_back(key in text(), value in value()) {
            let document = json!({key: value});
            prop_assert_eq!(crate::parse(&to_yaml(&document)).unwrap(), [document]);
        }
    }
}
