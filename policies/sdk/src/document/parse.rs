//! Reads the host's JSON into slots.
//!
//! In WebAssembly each call checks the stack and the deadline, and serde's
//! visitors make several for every token. This makes about one. Escapes and
//! fractions are rare, and are left to serde_json.

use std::fmt;

use super::{Document, Slot, Span, Token};

/// The offset at which a text stops being JSON.
#[derive(Debug, PartialEq)]
pub(crate) struct NotJson(usize);

impl fmt::Display for NotJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unexpected text at byte {}", self.0)
    }
}

/// The values, and the strings that had escapes.
pub(super) fn parse(text: &str) -> Result<(Vec<Slot>, String), NotJson> {
    let mut parser = Parser {
        text,
        at: 0,
        slots: Vec::with_capacity((text.len() / 12).min(4096) + 1),
        unescaped: String::new(),
    };
    parser.value(Span::default(), Document::ROOT)?;
    match parser.peek() {
        None => Ok((parser.slots, parser.unescaped)),
        Some(_) => Err(NotJson(parser.at)),
    }
}

struct Parser<'t> {
    text: &'t str,
    at: usize,
    slots: Vec<Slot>,
    unescaped: String,
}

impl Parser<'_> {
    /// The next byte that is not white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        let byte = *self.text.as_bytes().get(self.at)?;
        if byte > b' ' {
            return Some(byte);
        }
        self.peek_past_space()
    }

    #[cold]
    fn peek_past_space(&mut self) -> Option<u8> {
        let rest = self.text.as_bytes()[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest.first().copied()
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Result<(), NotJson> {
        self.eat(byte).then_some(()).ok_or(NotJson(self.at))
    }

    fn value(&mut self, key: Span, parent: u32) -> Result<(), NotJson> {
        let token = match self.peek() {
            Some(b'"') => Token::String(self.string()?),
            Some(b'{') => Token::Object,
            Some(b'[') => Token::Array,
            _ => self.word()?,
        };
        let id = self.slots.len() as u32;
        self.slots.push(Slot {
            token,
            key,
            parent,
            end: id + 1,
        });
        let close = match token {
            Token::Object => b'}',
            Token::Array => b']',
            _ => return Ok(()),
        };
        self.at += 1;
        let mut count = 0;
        while !self.eat(close) {
            if count > 0 {
                self.expect(b',')?;
            }
            let mut key = Span {
                start: count,
                len: 0,
            };
            if close == b'}' {
                key = self.string()?;
                self.expect(b':')?;
            }
            self.value(key, id)?;
            count += 1;
        }
        self.slots[id as usize].end = self.slots.len() as u32;
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Span, NotJson> {
        self.expect(b'"')?;
        let (bytes, start) = (self.text.as_bytes(), self.at);
        let end = quote_or_backslash(bytes, start);
        if bytes.get(end) != Some(&b'"') {
            return self.escaped_string(end);
        }
        self.at = end + 1;
        Ok(span(start, end - start))
    }

    /// The string that has begun, whose first backslash is at `end`.
    #[cold]
    fn escaped_string(&mut self, mut end: usize) -> Result<Span, NotJson> {
        let bytes = self.text.as_bytes();
        while bytes.get(end) == Some(&b'\\') {
            end = quote_or_backslash(bytes, end + 2);
        }
        let literal = self.text.get(self.at - 1..end + 1);
        let string: Option<String> = literal.and_then(|text| serde_json::from_str(text).ok());
        let string = string.ok_or(NotJson(self.at))?;
        let start = bytes.len() + self.unescaped.len();
        self.unescaped.push_str(&string);
        self.at = end + 1;
        Ok(span(start, string.len()))
    }

    /// A number, a boolean or null.
    fn word(&mut self) -> Result<Token, NotJson> {
        let (start, rest) = (self.at, &self.text.as_bytes()[self.at..]);
        let is_end = |byte: &u8| matches!(byte, b',' | b'}' | b']' | ..=b' ');
        self.at += rest.iter().position(is_end).unwrap_or(rest.len());
        Ok(match &rest[..self.at - start] {
            b"null" => Token::Null,
            b"true" => Token::Bool(true),
            b"false" => Token::Bool(false),
            _ => number(&self.text[start..self.at]).ok_or(NotJson(start))?,
        })
    }
}

fn span(start: usize, len: usize) -> Span {
    Span {
        start: start as u32,
        len: len as u32,
    }
}

fn number(text: &str) -> Option<Token> {
    (text.parse().ok().map(Token::Int))
        .or_else(|| text.parse().ok().map(Token::Large))
        .or_else(|| serde_json::from_str(text).ok().map(Token::Float))
}

/// The first at or after `at`, or else the end. It tests eight bytes at a time.
#[inline(always)]
fn quote_or_backslash(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        // The lowest bit that this sets is in the first byte that is `wanted`.
        let find = |wanted: u8| {
            let others = u64::from_le_bytes(*chunk) ^ (ONES * u64::from(wanted));
            others.wrapping_sub(ONES) & !others & (ONES << 7)
        };
        match find(b'"') | find(b'\\') {
            0 => at += 8,
            found => return at + found.trailing_zeros() as usize / 8,
        }
    }
    let is_wanted = |at: &usize| matches!(bytes[*at], b'"' | b'\\');
    (at..bytes.len()).find(is_wanted).unwrap_or(bytes.len())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::node::{Node, WHOLE};

    fn read(text: &str) -> Result<Value, NotJson> {
        let document = Document::parse(text.to_owned())?;
        Ok(Node::root(&document, Document::ROOT, &WHOLE).to_value())
    }

    #[test]
    fn each_kind_of_character_survives_at_each_offset() {
        for special in ["\"", "\\", "\\\"", "\\\\", "\n", "\u{1}", "!#[]", "é", "😀"] {
            for (before, after) in (0..18).flat_map(|n| [(n, 0), (n, 1), (n, 9)]) {
                let text = ["a".repeat(before), special.into(), "b".repeat(after)].concat();
                for value in [json!(text), json!({&text: [&text, 1], "z": &text})] {
                    assert_eq!(read(&value.to_string()).unwrap(), value);
                }
            }
        }
    }

    #[test]
    fn space_and_numbers_are_read_as_serde_reads_them() {
        let text = " { \"a\" :\t[ 0 , -9223372036854775808,18446744073709551615 ,\r\n
            18446744073709551616, 1.0, -2.5e-3, true , null, { } , [ ] ], \"\\ud83d\\ude00\": false } ";
        assert_eq!(read(text).ok(), serde_json::from_str::<Value>(text).ok());
        assert!(read(text).is_ok());
    }

    #[test]
    fn broken_text_is_refused() {
        let whole = r#"{"a\"é":[1,true,"b\\"],"c":{}}"#;
        let prefixes = whole.char_indices().map(|(end, _)| &whole[..end]);
        let others = [
            "[1,]", "[,1]", "[1 2]", "{1:2}", r#"{"a"}"#, "[}", "nul", "é", "1 1", r#""\é""#,
        ];
        for text in prefixes.chain(others) {
            assert!(read(text).is_err(), "{text}");
        }
        assert_eq!(read("[1,x]"), Err(NotJson(3)));
    }
}
