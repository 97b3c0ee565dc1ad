//! From text to tokens, and a cursor over them.

use super::Fault;
use crate::{Number, Value};

const SYMBOLS: [&str; 26] = [
    ":=", "==", "!=", "<=", ">=", "=", "<", ">", "+", "-", "*", "/", "%", "&", "|", ".", ",", ";",
    ":", "(", ")", "[", "]", "{", "}", "$",
];
const KEYWORDS: [&str; 11] = [
    "as", "default", "else", "false", "import", "not", "null", "package", "some", "true", "with",
];
/// Keywords of v1, which a module in v0 may import.
pub const FUTURE_KEYWORDS: [&str; 4] = ["contains", "every", "if", "in"];
const MOST_DEPTH: usize = 64;

pub type Parsed<T> = Result<T, Fault>;

pub struct Token<'a> {
    /// It is empty at the end.
    pub text: &'a str,
    /// That of a string or a number.
    pub value: Option<Value>,
    pub line: u32,
    pub starts_line: bool,
    /// Nothing stands between it and the one before.
    pub is_attached: bool,
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphabetic() || c == '_'
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        self.text.starts_with(is_letter)
    }
}

/// The length of the start of a text whose characters all pass, given the one before each.
fn span(text: &str, mut passes: impl FnMut(char, char) -> bool) -> usize {
    let mut before = ' ';
    text.find(|c| !passes(std::mem::replace(&mut before, c), c))
        .unwrap_or(text.len())
}

/// The length and value of the token that a text starts with.
fn token(text: &str, first: char) -> Result<(usize, Option<Value>), String> {
    let unclosed = || "a string is not closed".to_owned();
    match first {
        '"' => {
            let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
            let string = strings
                .next()
                .ok_or_else(unclosed)?
                .map_err(|_| "a string is not closed, or has a wrong escape")?;
            Ok((strings.byte_offset(), Some(string.into())))
        }
        '`' => {
            let (string, _) = text[1..].split_once('`').ok_or_else(unclosed)?;
            Ok((string.len() + 2, Some(string.into())))
        }
        _ if is_letter(first) => Ok((span(text, |_, c| is_letter(c) || c.is_ascii_digit()), None)),
        _ if text
            .strip_prefix('.')
            .unwrap_or(text)
            .starts_with(|c: char| c.is_ascii_digit()) =>
        {
            let length = span(text, |before, c| {
                c.is_ascii_alphanumeric()
                    || c == '.'
                    || matches!((before, c), ('e' | 'E', '+' | '-'))
            });
            let number = Number::parse(&text[..length])
                .ok_or_else(|| format!("`{}` is not a number", &text[..length]))?;
            Ok((length, Some(number.into())))
        }
        _ => match SYMBOLS.iter().find(|it| text.starts_with(**it)) {
            Some(&"$") => Err("template strings are not supported; use `sprintf`".to_owned()),
            Some(symbol) => Ok((symbol.len(), None)),
            None => Err(format!("{first:?} has no meaning here")),
        },
    }
}

pub struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    pub at: usize,
    depth: usize,
    /// Those of [`FUTURE_KEYWORDS`] that are keywords here.
    pub keywords: Vec<&'static str>,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a str) -> Parsed<Self> {
        let (mut rest, mut line, mut tokens) =
            (source.trim_start_matches('\u{feff}'), 1, Vec::new());
        let count_lines = |text: &str| text.matches('\n').count() as u32;
        loop {
            let mut is_comment = false;
            let gap;
            (gap, rest) = rest.split_at(span(rest, |_, c| {
                is_comment = c == '#' || is_comment && c != '\n';
                is_comment || c.is_ascii_whitespace()
            }));
            line += count_lines(gap);
            let found = rest
                .chars()
                .next()
                .map_or(Ok((0, None)), |first| token(rest, first));
            let (length, value) = found.map_err(|cause| (line, cause))?;
            let text;
            (text, rest) = rest.split_at(length);
            tokens.push(Token {
                text,
                value,
                line,
                starts_line: gap.contains('\n'),
                is_attached: gap.is_empty(),
            });
            line += count_lines(text);
            if text.is_empty() {
                return Ok(Self {
                    tokens,
                    at: 0,
                    depth: 0,
                    keywords: Vec::new(),
                });
            }
        }
    }

    pub fn ahead(&self, by: usize) -> &Token<'a> {
        &self.tokens[(self.at + by).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> &Token<'a> {
        self.ahead(0)
    }

    pub fn is_keyword(&self, word: &str) -> bool {
        KEYWORDS.contains(&word) || self.keywords.contains(&word)
    }

    /// Whether this symbol or keyword is next.
    pub fn sees(&self, text: &str) -> bool {
        self.peek().text == text && (!self.peek().is_word() || self.is_keyword(text))
    }

    pub fn takes(&mut self, text: &str) -> bool {
        let is_next = self.sees(text);
        self.at += usize::from(is_next);
        is_next
    }

    pub fn takes_attached(&mut self, text: &str) -> bool {
        self.peek().is_attached && self.takes(text)
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        match self.takes(text) {
            true => Ok(()),
            false => self.unexpected(&format!("`{text}`")),
        }
    }

    /// Any word, be it a keyword or not.
    pub fn word(&mut self) -> Parsed<&'a str> {
        if !self.peek().is_word() {
            return self.unexpected("a name");
        }
        self.at += 1;
        Ok(self.tokens[self.at - 1].text)
    }

    pub fn fail<T>(&self, cause: impl Into<String>) -> Parsed<T> {
        Err((self.peek().line, cause.into()))
    }

    pub fn unexpected<T>(&self, wanted: &str) -> Parsed<T> {
        let is_near = |word: &&&str| {
            !self.is_keyword(word)
                && self
                    .tokens
                    .iter()
                    .any(|it| it.line == self.peek().line && it.text == **word)
        };
        let hint = (FUTURE_KEYWORDS.iter().find(is_near))
            .map(|word| format!("; in Rego v0, `{word}` needs `import future.keywords`"));
        let found = match self.peek().text {
            "" => "the end".to_owned(),
            text => format!("`{text}`"),
        };
        self.fail(format!(
            "expected {wanted}, but found {found}{}",
            hint.unwrap_or_default()
        ))
    }

    /// Parses something that may hold more of its own sort.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MOST_DEPTH {
            return self.fail(format!("it is nested more than {MOST_DEPTH} deep"));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Parses one of two readings. If both fail, the fault that is further on is the likelier.
    pub fn either<T>(
        &mut self,
        first: impl FnOnce(&mut Self) -> Parsed<T>,
        second: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        let start = self.at;
        first(self).or_else(|fault| {
            let reached = std::mem::replace(&mut self.at, start);
            second(self).map_err(|other| match reached >= self.at {
                true => {
                    self.at = reached;
                    fault
                }
                false => other,
            })
        })
    }
}
