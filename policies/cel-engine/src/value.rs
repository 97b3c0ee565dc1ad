//! CEL's values, and how they compare.

use std::cmp::Ordering;
use std::net::IpAddr;
use std::rc::Rc;

use usher_sdk::Node;

use crate::library::{Cidr, Quantity, Time, Url};

/// Why an expression has no value.
#[derive(Clone, Debug)]
pub struct Error(pub String);

impl<T: std::fmt::Display> From<T> for Error {
    fn from(cause: T) -> Self {
        Self(cause.to_string())
    }
}

pub type Outcome<T = Value> = Result<T, Error>;

#[derive(Clone)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(Rc<str>),
    Bytes(Rc<[u8]>),
    List(Rc<[Value]>),
    Map(Rc<Map>),
    Optional(Option<Rc<Value>>),
    Type(Rc<str>),
    /// Nanoseconds.
    Duration(i64),
    Timestamp(Time),
    Quantity(Rc<Quantity>),
    Url(Rc<Url>),
    Ip(IpAddr),
    Cidr(Cidr),
    Semver(Rc<semver::Version>),
    Record(Rc<Record>),
}

/// A map, sorted by key.
#[derive(Clone, Default)]
pub struct Map(Vec<(Value, Value)>);

/// A value of a named type that has fields, such as `JSONPatch{…}` or an authorizer's check.
#[derive(Clone)]
pub struct Record {
    pub type_name: Rc<str>,
    pub fields: Map,
}

impl Value {
    pub fn some(value: Self) -> Self {
        Self::Optional(Some(Rc::new(value)))
    }

    pub fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Rc::new))
    }

    pub fn record(type_name: &str, fields: Map) -> Self {
        let type_name = type_name.into();
        Self::Record(Rc::new(Record { type_name, fields }))
    }

    /// JSON that a policy was sent. Unless `keeps_nulls`, a null member is left out.
    pub fn of_node(node: Node, keeps_nulls: bool) -> Self {
        if let Some(text) = node.as_str() {
            text.into()
        } else if node.is_object() {
            let members = node.declared_entries();
            let members = members.filter(|(_, member)| keeps_nulls || member.exists());
            Map::from_iter(members.map(|(key, it)| (key, Self::of_node(it, keeps_nulls)))).into()
        } else if node.is_array() {
            let item =
                |it: Option<Node>| it.map_or(Self::Null, |it| Self::of_node(it, keeps_nulls));
            node.declared_items().map(item).collect()
        } else if let Some(flag) = node.as_bool() {
            Self::Bool(flag)
        } else if let Some(integer) = node.as_i64() {
            Self::Int(integer)
        } else {
            node.as_f64().map_or(Self::Null, Self::Double)
        }
    }

    pub fn of_json(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => (number.as_i64().map(Self::Int))
                .unwrap_or_else(|| number.as_f64().map_or(Self::Null, Self::Double)),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => items.iter().map(Self::of_json).collect(),
            Json::Object(members) => Map::from_iter(
                members
                    .iter()
                    .map(|(key, it)| (key.as_str(), Self::of_json(it))),
            )
            .into(),
        }
    }

    pub fn to_json(&self) -> Outcome<serde_json::Value> {
        let members = |map: &Map| {
            let member = |(key, value): &(Self, Self)| match key {
                Self::Str(key) => Ok((key.to_string(), value.to_json()?)),
                other => Err(format!("a key in JSON cannot be {}", other.type_name()).into()),
            };
            let members: Outcome<serde_json::Map<_, _>> = map.iter().map(member).collect();
            members.map(serde_json::Value::from)
        };
        Ok(match self {
            Self::Null => serde_json::Value::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Int(number) => (*number).into(),
            Self::Uint(number) => (*number).into(),
            // As Go writes it, a whole number has no fraction.
            Self::Double(number) if number.fract() == 0.0 && number.abs() < 9e15 => {
                (*number as i64).into()
            }
            Self::Double(number) => (*number).into(),
            Self::Str(text) => (**text).into(),
            Self::List(items) => items.iter().map(Self::to_json).collect::<Outcome<_>>()?,
            Self::Map(map) => members(map)?,
            Self::Record(record) => members(&record.fields)?,
            other => return Err(format!("{} has no form in JSON", other.type_name()).into()),
        })
    }

    pub fn type_name(&self) -> &str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::Str(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Record(record) => &record.type_name,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    /// The order of two values, if they have one. Numbers of different types do.
    pub fn order(&self, other: &Self) -> Option<Ordering> {
        use Value::*;
        Some(match (self, other) {
            (Str(one), Str(other)) => one.cmp(other),
            (Int(one), Int(other)) | (Duration(one), Duration(other)) => one.cmp(other),
            (Uint(one), Uint(other)) => one.cmp(other),
            (Int(one), Uint(other)) => i128::from(*one).cmp(&(*other).into()),
            (Double(one), Double(other)) => one.partial_cmp(other)?,
            (Int(one), Double(other)) => (*one as f64).partial_cmp(other)?,
            (Uint(one), Double(other)) => (*one as f64).partial_cmp(other)?,
            (Uint(_), Int(_)) | (Double(_), Int(_) | Uint(_)) => other.order(self)?.reverse(),
            (Bool(one), Bool(other)) => one.cmp(other),
            (Bytes(one), Bytes(other)) => one.cmp(other),
            (Timestamp(one), Timestamp(other)) => one.nanos().cmp(&other.nanos()),
            _ => return None,
        })
    }

    /// An order over all the values that can be keys.
    fn key_order(&self, other: &Self) -> Ordering {
        let rank = |value: &Self| match value {
            Self::Bool(_) => 0,
            Self::Int(_) | Self::Uint(_) | Self::Double(_) => 1,
            Self::Str(_) => 2,
            _ => 3,
        };
        let unordered = || rank(self).cmp(&rank(other)).then(Ordering::Less);
        self.order(other).unwrap_or_else(unordered)
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        use Value::*;
        match (self, other) {
            (Str(one), Str(other)) | (Type(one), Type(other)) => one == other,
            (Null, Null) => true,
            (List(one), List(other)) => one[..] == other[..],
            (Map(one), Map(other)) => one.0 == other.0,
            (Optional(one), Optional(other)) => one.as_deref() == other.as_deref(),
            (Quantity(one), Quantity(other)) => one.nanos == other.nanos,
            (Url(one), Url(other)) => one == other,
            (Ip(one), Ip(other)) => one == other,
            (Cidr(one), Cidr(other)) => one == other,
            (Semver(one), Semver(other)) => one.cmp_precedence(other).is_eq(),
            (Record(one), Record(other)) => {
                one.type_name == other.type_name && one.fields.0 == other.fields.0
            }
            _ => self.order(other) == Some(Ordering::Equal),
        }
    }
}

impl Map {
    /// Of two entries with one key, the later stands.
    pub fn new(mut entries: Vec<(Value, Value)>) -> Outcome<Self> {
        use Value::*;
        let is_key = |key: &Value| {
            matches!(key, Bool(_) | Int(_) | Uint(_) | Double(_) | Str(_))
                && key.order(key).is_some()
        };
        if let Some((key, _)) = entries.iter().find(|(key, _)| !is_key(key)) {
            return Err(format!("a map's key cannot be {}", key.type_name()).into());
        }
        entries.reverse();
        entries.sort_by(|(one, _), (other, _)| one.key_order(other));
        entries.dedup_by(|(later, _), (first, _)| later == first);
        Ok(Self(entries))
    }

    pub fn get(&self, key: &Value) -> Option<&Value> {
        let at = self.0.binary_search_by(|(own, _)| own.key_order(key));
        at.ok().map(|at| &self.0[at].1)
    }

    pub fn field(&self, name: &str) -> Option<&Value> {
        self.get(&name.into())
    }

    /// The same map, with these entries added or replaced.
    pub fn with<'a>(&self, more: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let more = more.into_iter().map(|(key, value)| (key.into(), value));
        Self::new(self.0.iter().cloned().chain(more).collect()).expect("a string is a key")
    }

    pub fn iter(&self) -> std::slice::Iter<'_, (Value, Value)> {
        self.0.iter()
    }
}

impl<'a> FromIterator<(&'a str, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (&'a str, Value)>>(entries: I) -> Self {
        Self::default().with(entries)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

macro_rules! conversions {
    ($($type:ty => |$it:ident| $value:expr,)*) => {$(
        impl From<$type> for Value {
            fn from($it: $type) -> Self {
                $value
            }
        }
    )*};
}

conversions! {
    bool => |flag| Self::Bool(flag),
    i64 => |number| Self::Int(number),
    u64 => |number| Self::Uint(number),
    usize => |count| Self::Int(count as i64),
    Ordering => |order| Self::Int(order as i64),
    f64 => |number| Self::Double(number),
    &str => |text| Self::Str(text.into()),
    String => |text| Self::Str(text.into()),
    Vec<Value> => |items| Self::List(items.into()),
    Map => |map| Self::Map(Rc::new(map)),
    &Value => |value| value.clone(),
}
