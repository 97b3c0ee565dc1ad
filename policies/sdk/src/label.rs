//! The syntax of labels, and values that are made from a name.

use crate::Request;

const MAX_LEN: usize = 63;
const HASH_LEN: usize = 10;
/// What is left of a value that is cut to make room for `-` and a hash.
const CUT_LEN: usize = MAX_LEN - HASH_LEN - 1;

/// Whether it is a DNS subdomain, as most names and a key's prefix must be.
pub fn is_subdomain(text: &str) -> bool {
    text.len() <= 253
        && !text.bytes().any(|byte| byte.is_ascii_uppercase())
        && text.split('.').all(|part| is_word(part, b"-"))
}

/// Whether it is a DNS label, as the name of a namespace or container must be.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= MAX_LEN && !text.contains('.') && is_subdomain(text)
}

/// Letters and digits, with these marks between them.
fn is_word(text: &str, marks: &[u8]) -> bool {
    let end = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(end)
        && text.ends_with(end)
        && (text.bytes()).all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}

const RULE: &str = "up to 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";

fn is_name(text: &str) -> bool {
    text.len() <= MAX_LEN && is_word(text, b"-_.")
}

/// Whether it is a label key, which Kubernetes also calls a qualified name.
pub fn is_key(text: &str) -> bool {
    match text.split_once('/') {
        Some((prefix, name)) => is_subdomain(prefix) && is_name(name),
        None => is_name(text),
    }
}

/// Whether it is a label value.
pub fn is_value(text: &str) -> bool {
    text.is_empty() || is_name(text)
}

/// Says what is wrong with a label key, if anything is.
pub fn check_key(key: &str) -> Result<(), String> {
    if is_key(key) {
        return Ok(());
    }
    Err(format!(
        "{key:?} is not a label key: after an optional prefix such as `example.com/`, use {RULE}"
    ))
}

/// Says what is wrong with a label value, if anything is.
pub fn check_value(value: &str) -> Result<(), String> {
    if is_value(value) {
        return Ok(());
    }
    Err(format!("{value:?} is not a label value: use {RULE}"))
}

/// Stored selectors hold this hash, so it must never change.
fn hash(text: &str) -> String {
    let fnv = text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    format!("{:010x}", (fnv ^ (fnv >> 40)) & 0xff_ffff_ffff)
}

fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(CUT_LEN)]
}

/// The text if it fits in a label value, or else its start and a hash of the
/// whole.
pub fn shorten(text: &str) -> String {
    if text.len() <= MAX_LEN {
        return text.to_owned();
    }
    [cut(text), "-", &hash(text)].concat()
}

fn generate_name<'r>(request: &'r Request) -> &'r str {
    request.object().at("metadata/generateName").text()
}

/// A label value of the prefix and the object's name. Under `generateName` a
/// suffix from the request's uid stands in for the server's, which comes later.
/// An object with neither has no value.
pub fn from_name(request: &Request, prefix: &str) -> Option<String> {
    let text = match (request.name(), generate_name(request)) {
        ("", "") => return None,
        ("", stem) => [prefix, stem, &hash(request.uid())].concat(),
        (name, _) => [prefix, name].concat(),
    };
    Some(shorten(&text))
}

/// Whether [`from_name`] could have given this value for this object, in this
/// request or an earlier one.
pub fn is_from_name(request: &Request, prefix: &str, value: &str) -> bool {
    let stem = generate_name(request);
    let hashed = (value.rsplit(|c: char| !c.is_ascii_hexdigit()).next())
        .is_some_and(|tail| tail.len() >= HASH_LEN);
    from_name(request, prefix).as_deref() == Some(value)
        || (!stem.is_empty() && hashed && value.starts_with(cut(&[prefix, stem].concat())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_values_follow_the_api_server() {
        for key in ["a", "A_b.c-1", "example.com/Team", "1"] {
            assert_eq!(check_key(key), Ok(()));
        }
        for key in [
            "",
            "-a",
            "a b",
            "/a",
            "a/",
            "Example.com/a",
            "a..b/c",
            "a/b/c",
            &"a".repeat(64),
        ] {
            assert!(check_key(key).is_err(), "{key}");
        }
        assert_eq!(check_value(""), Ok(()));
        assert!(check_value("a/b").is_err());
    }

    #[test]
    fn a_value_that_fits_is_kept() {
        assert_eq!(shorten(&"a".repeat(63)), "a".repeat(63));
    }

    #[test]
    fn long_values_that_differ_past_the_cut_stay_apart() {
        let [a, b] = ["a", "b"].map(|end| shorten(&("x".repeat(63) + end)));
        assert_eq!((a.len(), b.len()), (63, 63));
        assert_ne!(a, b);
    }

    #[test]
    fn the_hash_is_fnv_1a_folded_to_40_bits() {
        // FNV-1a of "a" is af63dc4c8601ec8c.
        assert_eq!(hash("a"), "4c86ae8f50");
    }

    #[test]
    fn the_cut_falls_between_characters() {
        assert!(shorten(&format!("a{}", "é".repeat(40))).len() <= 63);
    }
}
