//! What the parts of a reference may hold. A prefix says nothing about where
//! `team/../other` leads, so such a reference is never matched.

use super::Image;

pub fn is_valid(image: &Image) -> bool {
    is_registry(image.registry)
        && is_path(&image.repository)
        && image.tag.is_none_or(is_tag)
        && image.digest.is_none_or(is_digest)
}

pub fn is_registry(registry: &str) -> bool {
    let host = match registry.rsplit_once(':') {
        Some((host, port)) if made_of(port, |b| b.is_ascii_digit()) => host,
        _ => registry,
    };
    match host
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
    {
        Some(address) => made_of(address, |b| b.is_ascii_hexdigit() || b == b':'),
        None => !host.starts_with('.') && made_of(host, is_word),
    }
}

pub fn is_path(path: &str) -> bool {
    path.split('/').all(|segment| {
        segment.starts_with(|c: char| c.is_ascii_alphanumeric())
            && made_of(segment, |b| is_word(b) && !b.is_ascii_uppercase())
    })
}

fn is_tag(tag: &str) -> bool {
    made_of(tag, is_word)
}

fn is_digest(digest: &str) -> bool {
    let (length, hex) = match digest.split_once(':') {
        Some(("sha256", hex)) => (64, hex),
        Some(("sha384", hex)) => (96, hex),
        Some(("sha512", hex)) => (128, hex),
        _ => return false,
    };
    hex.len() == length && made_of(hex, |b| b.is_ascii_hexdigit())
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-')
}

fn made_of(text: &str, is_allowed: impl Fn(u8) -> bool) -> bool {
    !text.is_empty() && text.bytes().all(is_allowed)
}
