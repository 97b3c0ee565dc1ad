//! Encodings and hashes.

use base64::Engine;
use base64::alphabet::{Alphabet, STANDARD, URL_SAFE};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, BASE64_URL_SAFE_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sha2::Digest;

use crate::Value::{self, Array, Object, Set, Str};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

builtins! {
    "base64.encode" (Str(it)) => BASE64_STANDARD.encode(&**it),
    "base64.decode" (Str(it)) => decode(it, &STANDARD, DecodePaddingMode::RequireCanonical)?,
    "base64.is_valid" (it) => it.as_str().and_then(|it| decode(it, &STANDARD, DecodePaddingMode::RequireCanonical)).is_some(),
    "base64url.encode" (Str(it)) => BASE64_URL_SAFE.encode(&**it),
    "base64url.encode_no_pad" (Str(it)) => BASE64_URL_SAFE_NO_PAD.encode(&**it),
    "base64url.decode" (Str(it)) => decode(it, &URL_SAFE, DecodePaddingMode::Indifferent)?,
    "hex.encode" (Str(it)) => hex(it.as_bytes()),
    "hex.decode" (Str(it)) => text(&it.as_bytes().chunks(2).map(byte).collect::<Option<Vec<_>>>()?),
    "urlquery.encode" (Str(it)) => utf8_percent_encode(it, RESERVED).to_string().replace("%20", "+"),
    "urlquery.decode" (Str(it)) => unescape(it)?,
    "json.marshal" (it) => json(it),
    "crypto.md5" (Str(it)) => hex(&md5::Md5::digest(&**it)),
    "crypto.sha1" (Str(it)) => hex(&sha1::Sha1::digest(&**it)),
    "crypto.sha256" (Str(it)) => hex(&sha2::Sha256::digest(&**it)),
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|it| format!("{it:02x}")).collect()
}

fn byte(digits: &[u8]) -> Option<u8> {
    let digit = |at| char::from(*digits.get(at)?).to_digit(16);
    Some((digit(0_usize)? * 16 + digit(1)?) as u8)
}

fn decode(encoded: &str, alphabet: &Alphabet, padding: DecodePaddingMode) -> Option<String> {
    let config = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(padding);
    Some(text(
        &GeneralPurpose::new(alphabet, config)
            .decode(encoded.replace(['\r', '\n'], ""))
            .ok()?,
    ))
}

fn unescape(query: &str) -> Option<String> {
    let is_sound = query
        .split('%')
        .skip(1)
        .all(|it| byte(it.as_bytes()).is_some());
    is_sound.then(|| {
        percent_decode_str(&query.replace('+', " "))
            .decode_utf8_lossy()
            .into_owned()
    })
}

/// As Go writes it: keys in order, and HTML's characters escaped.
pub fn json(value: &Value) -> String {
    let string = |text: &str| {
        let escape = |text: String, c: char| text.replace(c, &format!("\\u{:04x}", c as u32));
        "<>&\u{2028}\u{2029}"
            .chars()
            .fold(serde_json::Value::from(text).to_string(), escape)
    };
    match value {
        Str(text) => string(text),
        Array(items) | Set(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(json)).join(","))
        }
        Object(members) => {
            let named = members
                .iter()
                .map(|(key, it)| (key.as_str().map_or_else(|| json(key), str::to_owned), it));
            let members = std::collections::BTreeMap::from_iter(named).into_iter();
            format!(
                "{{{}}}",
                Vec::from_iter(members.map(|(key, it)| format!("{}:{}", string(&key), json(it))))
                    .join(",")
            )
        }
        scalar => scalar.to_string(),
    }
}
