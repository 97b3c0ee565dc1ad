//! Asking about other objects.

use std::rc::Rc;

use usher_contract::{Filter, PathSet, Query, Unknown};

use crate::document::Document;
use crate::node::Node;

/// The answer to a lookup.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Lookup<T> {
    /// It exists.
    Found(T),
    /// It does not exist.
    Absent,
    /// The host cannot tell. Do not take this for absence.
    Unknown(Unknown),
}

impl<T> Lookup<T> {
    /// What was found, if anything was.
    pub fn found(self) -> Option<T> {
        match self {
            Self::Found(value) => Some(value),
            _ => None,
        }
    }

    fn map<U>(self, convert: impl FnOnce(T) -> U) -> Lookup<U> {
        match self {
            Self::Found(value) => Lookup::Found(convert(value)),
            Self::Absent => Lookup::Absent,
            Self::Unknown(reason) => Lookup::Unknown(reason),
        }
    }
}

/// The host, or its stand-in in a native test. A query with no name is a list.
pub(crate) trait Source {
    fn ask(&self, query: &Query) -> Lookup<String>;
}

/// An object that was looked up.
#[derive(Clone)]
pub struct Object<'a> {
    document: Rc<Document>,
    id: u32,
    visible: &'a PathSet,
}

impl Object<'_> {
    /// The object, cut to the declared paths.
    pub fn node(&self) -> Node<'_> {
        Node::root(&self.document, self.id, self.visible)
    }

    /// Its `metadata.name`.
    pub fn name(&self) -> &str {
        self.node().at("metadata/name").text()
    }
}

/// Lookups of one kind, from [`Request::lookup`](crate::Request::lookup).
#[derive(Clone, Copy)]
pub struct Lookups<'a> {
    kind: &'a str,
    namespace: Option<&'a str>,
    visible: &'a PathSet,
    source: &'a dyn Source,
}

impl<'a> Lookups<'a> {
    pub(crate) fn new(kind: &'a str, visible: &'a PathSet, source: &'a dyn Source) -> Self {
        Self {
            kind,
            namespace: None,
            visible,
            source,
        }
    }

    /// Looks in a namespace other than the request's. The Policy must grant it
    /// under `lookups.namespaces`.
    pub fn in_namespace(mut self, namespace: &'a str) -> Self {
        self.namespace = Some(namespace);
        self
    }

    /// Lists in all the namespaces that the Policy grants.
    pub fn everywhere(self) -> Self {
        self.in_namespace(usher_contract::EVERY_NAMESPACE)
    }

    /// One object, from the host's cache, which may lag by a moment.
    pub fn get(self, name: &str) -> Lookup<Object<'a>> {
        self.one(name, false)
    }

    /// One object, from the API server. This is slow and rate-limited.
    pub fn get_fresh(self, name: &str) -> Lookup<Object<'a>> {
        self.one(name, true)
    }

    /// One object from the cache or, if it is not there, from the API server.
    /// Use this before refusing a request because the object is missing.
    pub fn get_confirmed(self, name: &str) -> Lookup<Object<'a>> {
        match self.get(name) {
            Lookup::Absent | Lookup::Unknown(Unknown::NotSynced) => self.get_fresh(name),
            answer => answer,
        }
    }

    /// Every object, sorted by name.
    pub fn list(self) -> Result<Vec<Object<'a>>, Unknown> {
        self.many(None)
    }

    /// The objects that have this string at a declared index, sorted by name.
    pub fn list_where(self, path: &str, equals: &str) -> Result<Vec<Object<'a>>, Unknown> {
        self.many(Some(Filter {
            path: path.to_owned(),
            equals: equals.to_owned(),
        }))
    }

    fn one(self, name: &str, fresh: bool) -> Lookup<Object<'a>> {
        let answer = self.ask(Some(name), fresh, None);
        answer.map(|document| self.object(document, Document::ROOT))
    }

    fn many(self, filter: Option<Filter>) -> Result<Vec<Object<'a>>, Unknown> {
        match self.ask(None, false, filter) {
            Lookup::Found(document) => Ok(document
                .children(Document::ROOT)
                .map(|id| self.object(Rc::clone(&document), id))
                .collect()),
            Lookup::Absent => Ok(Vec::new()),
            Lookup::Unknown(reason) => Err(reason),
        }
    }

    fn object(self, document: Rc<Document>, id: u32) -> Object<'a> {
        Object {
            document,
            id,
            visible: self.visible,
        }
    }

    fn ask(self, name: Option<&str>, fresh: bool, filter: Option<Filter>) -> Lookup<Rc<Document>> {
        let query = Query {
            kind: self.kind.to_owned(),
            namespace: self.namespace.map(str::to_owned),
            name: name.map(str::to_owned),
            fresh,
            filter,
        };
        (self.source.ask(&query))
            .map(|text| Rc::new(Document::parse(text).expect("the host answers in JSON")))
    }
}
