//! From bytes to text.

use std::io::Read;

use crate::Problem;
use crate::limits::MAX_BYTES;

/// Reads and decodes a stream, stopping at the size limit.
pub fn load(reader: impl Read) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    decode(bytes)
}

/// Decodes UTF-8, or UTF-16 with a byte order mark. The mark is dropped.
pub fn decode(mut bytes: Vec<u8>) -> Result<String, Problem> {
    if bytes.len() > MAX_BYTES {
        return Err(Problem::TooLarge);
    }
    match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => return utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => return utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, ..] => drop(bytes.drain(..3)),
        _ => {}
    }
    String::from_utf8(bytes).map_err(|_| Problem::Encoding)
}

/// Encodes text as an earlier version of it was, byte order mark included.
pub fn encode_like(text: &str, earlier: &[u8]) -> Vec<u8> {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        let units = [0xFEFF].into_iter().chain(text.encode_utf16());
        units.flat_map(bytes).collect()
    };
    match earlier {
        [0xFF, 0xFE, ..] => utf16(u16::to_le_bytes),
        [0xFE, 0xFF, ..] => utf16(u16::to_be_bytes),
        [0xEF, 0xBB, 0xBF, ..] => ["\u{FEFF}", text].concat().into_bytes(),
        _ => text.into(),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Problem> {
    let (pairs, []) = bytes.as_chunks() else {
        return Err(Problem::Encoding);
    };
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<_, _>>()
        .map_err(|_| Problem::Encoding)
}
