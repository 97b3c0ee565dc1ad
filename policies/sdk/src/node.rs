//! A place in an object.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::ser::{Serialize, Serializer};
use serde_json::Value;
use usher_contract::{PathSet, pointer};

use crate::document::{Document, Token};

pub(crate) static WHOLE: PathSet = PathSet::whole();

/// A place in an object, which may hold nothing.
///
/// Walking never fails: a missing key, a null and a parent of the wrong type
/// all lead to an absent node. An absent node still knows its path, so it can
/// be [set](crate::Reply::set) or [reported](crate::Reply::deny).
///
/// # Panics
///
/// Reading outside the policy's declared paths panics and names the path. The
/// host did not send that part, so any answer could be wrong.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document,
    declared: &'a PathSet,
    root: u32,
    id: u32,
}

impl<'a> Node<'a> {
    pub(crate) fn root(document: &'a Document, root: u32, declared: &'a PathSet) -> Self {
        Self {
            document,
            declared,
            root,
            id: root,
        }
    }

    fn token(self) -> Token {
        self.document.token(self.id)
    }

    fn descend(self, id: u32, declared: Option<&'a PathSet>) -> Self {
        let child = Self { id, ..self };
        match declared {
            Some(declared) => Self { declared, ..child },
            None => child.undeclared(""),
        }
    }

    #[cold]
    fn undeclared(self, suffix: &str) -> ! {
        panic!(
            "the policy read {}{suffix}, which it did not declare: add it to `reads`",
            self.path()
        )
    }

    fn require_whole(self) {
        if !self.declared.is_whole() {
            self.undeclared(" as a whole");
        }
    }

    fn every_child(self, wanted: bool) -> impl Iterator<Item = u32> + Clone {
        if !self.declared.has_every_child() {
            self.undeclared("/*");
        }
        self.document.children(self.id).take_while(move |_| wanted)
    }

    /// The member with this key. The key is taken literally, slashes and all.
    pub fn get(self, key: &str) -> Self {
        self.descend(self.document.member(self.id, key), self.declared.child(key))
    }

    /// The value that these keys lead to, if there is one. Unlike
    /// [`get`](Self::get) it keeps no path for an absent one, so never allocates.
    pub fn find<const N: usize>(self, keys: [&str; N]) -> Option<Self> {
        keys.into_iter().try_fold(self, |node, key| {
            match (
                node.document.find_member(node.id, key),
                node.declared.child(key),
            ) {
                (None, Some(_)) => None,
                (Some(id), declared) => node.descend(id, declared).present(),
                (None, None) => node.get(key).undeclared(""),
            }
        })
    }

    /// The item at this index.
    pub fn item(self, index: usize) -> Self {
        let found = self
            .is_array()
            .then(|| self.document.children(self.id).nth(index));
        let id = (found.flatten())
            .unwrap_or_else(|| self.document.absent_place(self.id, &index.to_string()));
        self.descend(id, self.declared.item(index))
    }

    /// The place that a JSON Pointer leads to from here, such as
    /// `securityContext/capabilities/add`. The leading slash is optional.
    pub fn at(self, path: &str) -> Self {
        if path.is_empty() {
            return self;
        }
        let steps = path.strip_prefix('/').unwrap_or(path).split('/');
        steps.fold(self, |node, step| {
            match node.is_array().then(|| pointer::index(step)).flatten() {
                Some(index) => node.item(index),
                None if step.contains('~') => node.get(&step.replace("~1", "/").replace("~0", "~")),
                None => node.get(step),
            }
        })
    }

    /// The items of an array. Anything else has none.
    pub fn items(self) -> impl Iterator<Item = Node<'a>> + Clone {
        (self.every_child(self.is_array()).enumerate())
            .map(move |(index, id)| self.descend(id, self.declared.item(index)))
    }

    /// The keys and members of an object. Anything else has none.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Node<'a>)> + Clone {
        self.every_child(self.is_object()).map(move |id| {
            let key = self.document.key(id);
            (key, self.descend(id, self.declared.child(key)))
        })
    }

    /// The members of an object that lie on a declared path. Unlike
    /// [`entries`](Self::entries), this works on a partly declared object.
    pub fn declared_entries(self) -> impl Iterator<Item = (&'a str, Node<'a>)> {
        let members = self.document.children(self.id);
        (members.take_while(move |_| self.is_object())).filter_map(move |id| {
            let key = self.document.key(id);
            Some((key, self.descend(id, Some(self.declared.child(key)?))))
        })
    }

    /// The items of an array, with None for each that lies on no declared path.
    pub fn declared_items(self) -> impl Iterator<Item = Option<Node<'a>>> {
        let items = self.document.children(self.id);
        (items.take_while(move |_| self.is_array()).enumerate())
            .map(move |(index, id)| Some(self.descend(id, Some(self.declared.item(index)?))))
    }

    /// Whether there is a value other than null.
    pub fn exists(self) -> bool {
        !matches!(self.token(), Token::Null)
    }

    /// This node, if it [exists](Self::exists).
    pub fn present(self) -> Option<Self> {
        self.exists().then_some(self)
    }

    /// Whether it is absent, null, `""`, `[]` or `{}`, which Kubernetes mostly
    /// treats alike.
    pub fn is_empty(self) -> bool {
        match self.token() {
            Token::Null => true,
            Token::String(span) => self.document.string(span).is_empty(),
            Token::Array | Token::Object => self.every_child(true).next().is_none(),
            _ => false,
        }
    }

    /// Whether it is an array.
    pub fn is_array(self) -> bool {
        matches!(self.token(), Token::Array)
    }

    /// Whether it is an object.
    pub fn is_object(self) -> bool {
        matches!(self.token(), Token::Object)
    }

    /// The string, if it is one.
    pub fn as_str(self) -> Option<&'a str> {
        match self.token() {
            Token::String(span) => Some(self.document.string(span)),
            _ => None,
        }
    }

    /// The string, or `""` if it is anything else.
    pub fn text(self) -> &'a str {
        self.as_str().unwrap_or_default()
    }

    /// The boolean, if it is one.
    pub fn as_bool(self) -> Option<bool> {
        match self.token() {
            Token::Bool(value) => Some(value),
            _ => None,
        }
    }

    /// Whether it is `true`.
    pub fn is_true(self) -> bool {
        self.as_bool() == Some(true)
    }

    /// The integer, if it is one that fits.
    pub fn as_i64(self) -> Option<i64> {
        match self.token() {
            Token::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The number, if it is one, to the nearest float.
    pub fn as_f64(self) -> Option<f64> {
        match self.token() {
            Token::Int(value) => Some(value as f64),
            Token::Large(value) => Some(value as f64),
            Token::Float(value) => Some(value),
            _ => None,
        }
    }

    /// The JSON Pointer of this place.
    pub fn path(self) -> String {
        self.document.path(self.root, self.id)
    }

    /// A copy that can be changed. An absent node gives null.
    pub fn to_value(self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }

    /// Reads the value into a type of your own.
    pub fn parse<T: DeserializeOwned>(self) -> Result<T, serde_json::Error> {
        serde_json::from_str(&serde_json::to_string(&self)?)
    }

    fn sorted_members(self) -> Vec<(&'a str, Node<'a>)> {
        let mut members: Vec<_> = self.entries().filter(|(_, node)| node.exists()).collect();
        members.sort_unstable_by_key(|(key, _)| *key);
        members
    }
}

/// Compares values, not places. Key order and null members do not count.
impl<'b> PartialEq<Node<'b>> for Node<'_> {
    fn eq(&self, other: &Node<'b>) -> bool {
        self.require_whole();
        other.require_whole();
        match (self.token(), other.token()) {
            (Token::Null, Token::Null) => true,
            (Token::Bool(a), Token::Bool(b)) => a == b,
            (Token::Int(a), Token::Int(b)) => a == b,
            (Token::Large(a), Token::Large(b)) => a == b,
            (Token::Float(a), Token::Float(b)) => a == b,
            (Token::String(_), Token::String(_)) => self.text() == other.text(),
            (Token::Array, Token::Array) => self.items().eq(other.items()),
            (Token::Object, Token::Object) => self.sorted_members() == other.sorted_members(),
            _ => false,
        }
    }
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.require_whole();
        match self.token() {
            Token::Null => serializer.serialize_unit(),
            Token::Bool(value) => serializer.serialize_bool(value),
            Token::Int(value) => serializer.serialize_i64(value),
            Token::Large(value) => serializer.serialize_u64(value),
            Token::Float(value) => serializer.serialize_f64(value),
            Token::String(_) => serializer.serialize_str(self.text()),
            Token::Array => serializer.collect_seq(self.items()),
            Token::Object => serializer.collect_map(self.entries()),
        }
    }
}

/// Writes the value as JSON, so a string is quoted and escaped.
impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Node({})", self.path())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn read<T>(text: &str, paths: &[&str], reader: impl FnOnce(Node<'_>) -> T) -> T {
        let document = Document::parse(text.to_owned()).unwrap();
        let declared = PathSet::new(paths.iter().copied(), None).unwrap();
        reader(Node::root(&document, Document::ROOT, &declared))
    }

    #[test]
    fn every_value_survives() {
        let value =
            json!({"a\n": ["", "é\"", -1, u64::MAX, 0.5, null, true, {}, []], "": {"b": "c"}});
        assert_eq!(
            read(&value.to_string(), &[""], |node| node.to_value()),
            value
        );
    }

    #[test]
    fn absent_places_have_paths() {
        read(r#"{"a":[{"b":1},{"b":2}]}"#, &[""], |node| {
            assert_eq!(node.at("a/1/b").as_i64(), Some(2));
            let absent = node.at("a/1").get("x/y").item(3);
            assert!(!absent.exists());
            assert_eq!(absent.path(), "/a/1/x~1y/3");
        });
    }

    #[test]
    fn equality_ignores_key_order_and_nulls() {
        read(
            r#"[{"a":1,"b":[2]},{"b":[2],"c":null,"a":1},{"a":1,"b":[3]}]"#,
            &[""],
            |node| {
                assert_eq!(node.item(0), node.item(1));
                assert_ne!(node.item(0), node.item(2));
            },
        );
    }

    #[test]
    #[should_panic(expected = "read /a/c, which it did not declare")]
    fn an_undeclared_key_is_loud() {
        read("{}", &["/a/b"], |node| node.at("a/c").exists());
    }

    #[test]
    #[should_panic(expected = "read /a as a whole, which it did not declare")]
    fn copying_a_partly_declared_value_is_loud() {
        read(r#"{"a":{}}"#, &["/a/b"], |node| node.get("a").to_value());
    }
}
