//! What a term evaluates to.

use std::fmt::{self, Write};
use std::rc::Rc;

use serde_json::Value as Json;
use usher_sdk::Node;

use crate::Number;

/// The order of the variants is the order of Rego's types.
#[derive(Clone, Default, Eq, Ord, PartialEq, PartialOrd)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Str(Rc<str>),
    Array(Rc<[Value]>),
    /// In order of key.
    Object(Rc<[(Value, Value)]>),
    /// In order.
    Set(Rc<[Value]>),
}

impl Value {
    pub fn array<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }

    pub fn set(members: impl IntoIterator<Item = Self>) -> Self {
        let mut members = Vec::from_iter(members);
        members.sort();
        members.dedup();
        Self::Set(members.into())
    }

    /// Of two members with one key, the later is kept.
    pub fn object<K: Into<Self>>(members: impl IntoIterator<Item = (K, Self)>) -> Self {
        let mut members = Vec::from_iter(members.into_iter().map(|(key, it)| (key.into(), it)));
        members.reverse();
        members.sort_by(|one: &(Self, Self), other| one.0.cmp(&other.0));
        members.dedup_by(|one, other| one.0 == other.0);
        Self::Object(members.into())
    }

    pub fn of_node(node: Node) -> Self {
        if let Some(text) = node.as_str() {
            text.into()
        } else if node.is_object() {
            Self::object(
                node.declared_entries()
                    .map(|(key, it)| (key, Self::of_node(it))),
            )
        } else if node.is_array() {
            Self::array(
                node.declared_items()
                    .map(|it| it.map_or(Self::Null, Self::of_node)),
            )
        } else if let Some(flag) = node.as_bool() {
            flag.into()
        } else {
            let number = node
                .as_i64()
                .map(Number::Int)
                .or_else(|| Number::of_float(node.as_f64()?));
            number.map_or(Self::Null, Self::Number)
        }
    }

    pub fn of_json(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => {
                let whole = number.as_i64().map(Number::Int);
                (whole.or_else(|| Number::of_float(number.as_f64()?)))
                    .map_or(Self::Null, Self::Number)
            }
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::array(items.iter().map(Self::of_json)),
            Json::Object(members) => Self::object(
                members
                    .iter()
                    .map(|(key, it)| (key.as_str(), Self::of_json(it))),
            ),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    /// The items of an array, or the members of a set.
    pub fn items(&self) -> Option<&[Self]> {
        match self {
            Self::Array(items) | Self::Set(items) => Some(items),
            _ => None,
        }
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Object(_) | Self::Set(_))
    }

    /// `self[key]`.
    pub fn get(&self, key: &Self) -> Option<&Self> {
        match (self, key) {
            (Self::Array(items), Self::Number(at)) => items.get(usize::try_from(at.int()?).ok()?),
            (Self::Object(members), _) => {
                Some(&members[members.binary_search_by(|it| it.0.cmp(key)).ok()?].1)
            }
            (Self::Set(members), _) => members.get(members.binary_search(key).ok()?),
            _ => None,
        }
    }

    /// Each key and value of a collection. A set's members are their own keys.
    pub fn entries(&self) -> impl Iterator<Item = (Self, &Self)> {
        (0..).map_while(move |at| match self {
            Self::Array(items) => Some((at.into(), items.get(at)?)),
            Self::Object(members) => members.get(at).map(|(key, it)| (key.clone(), it)),
            Self::Set(members) => members.get(at).map(|it| (it.clone(), it)),
            _ => None,
        })
    }

    /// A copy that has the `value` at a path of keys.
    pub fn with(&self, path: &[Self], value: Self) -> Self {
        let [key, rest @ ..] = path else {
            return value;
        };
        let members = if let Self::Object(members) = self {
            &members[..]
        } else {
            &[]
        };
        let member = self.get(key).unwrap_or(&Self::Null).with(rest, value);
        Self::object(members.iter().cloned().chain([(key.clone(), member)]))
    }

    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::Str(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
            Self::Set(_) => "set",
        }
    }
}

/// Go's `strconv.Quote`.
pub(crate) fn quote(text: &str, f: &mut dyn Write) -> fmt::Result {
    f.write_char('"')?;
    for c in text.chars() {
        match c {
            '"' | '\\' => write!(f, "\\{c}"),
            '\x07'..='\r' => write!(f, "\\{}", b"abtnvfr"[c as usize - 7] as char),
            _ if c.is_ascii_control() => write!(f, "\\x{:02x}", c as u32),
            _ if c.is_control() || c.is_whitespace() && c != ' ' => {
                write!(f, "\\u{:04x}", c as u32)
            }
            _ => f.write_char(c),
        }?;
    }
    f.write_char('"')
}

/// As it is written in Rego.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (open, close) = match self {
            Self::Null => return f.write_str("null"),
            Self::Bool(flag) => return flag.fmt(f),
            Self::Number(number) => return number.fmt(f),
            Self::Str(text) => return quote(text, f),
            Self::Set(members) if members.is_empty() => return f.write_str("set()"),
            Self::Array(_) => ('[', ']'),
            Self::Object(_) | Self::Set(_) => ('{', '}'),
        };
        f.write_char(open)?;
        for (at, (key, value)) in self.entries().enumerate() {
            f.write_str(if at > 0 { ", " } else { "" })?;
            if matches!(self, Self::Object(_)) {
                write!(f, "{key}: ")?;
            }
            write!(f, "{value}")?;
        }
        f.write_char(close)
    }
}

macro_rules! conversions {
    ($($from:ty => |$it:ident| $value:expr,)*) => {$(
        impl From<$from> for Value {
            fn from($it: $from) -> Self {
                $value
            }
        }
    )*};
}

conversions! {
    bool => |it| Self::Bool(it),
    i64 => |it| Self::Number(Number::Int(it)),
    usize => |it| (it as i64).into(),
    Number => |it| Self::Number(it),
    &str => |it| Self::Str(it.into()),
    String => |it| Self::Str(it.into()),
    &Value => |it| it.clone(),
}
