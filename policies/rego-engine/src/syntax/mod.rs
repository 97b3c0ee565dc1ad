//! Modules as they are written.

mod module;
mod term;
mod tokens;

pub(crate) use module::parse;

use crate::Value;

/// Which syntax a module is in, unless it imports `rego.v1`.
#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    V0,
    V1,
}

/// A variable, by its number within a rule.
pub(crate) type Slot = usize;

/// A line, and what is wrong there.
pub(crate) type Fault = (u32, String);

pub(crate) struct Module {
    pub package: Vec<String>,
    /// Each name, and the path that it stands for.
    pub imports: Vec<(String, Vec<String>)>,
    pub rules: Vec<Rule>,
}

#[derive(Clone)]
pub(crate) struct Rule {
    pub line: u32,
    pub name: String,
    /// What follows the name, as in `name.a[b]`.
    pub keys: Vec<Term>,
    /// Only a function has these.
    pub parameters: Option<Vec<Term>>,
    pub is_default: bool,
    /// Whether its value is a member of a set.
    pub is_member: bool,
    /// The value and body of the rule, then of each `else`.
    pub branches: Vec<(Term, Vec<Literal>)>,
}

#[derive(Clone)]
pub(crate) struct Literal {
    pub line: u32,
    pub is_negated: bool,
    pub statement: Statement,
    /// Each `with TARGET as VALUE`.
    pub with: Vec<(Term, Term)>,
}

#[derive(Clone)]
pub(crate) enum Statement {
    Term(Term),
    Unify(Term, Term),
    Assign(Term, Term),
    Some(Vec<Term>),
    /// `some KEY, VALUE in COLLECTION`.
    SomeIn([Term; 3]),
    Every([Term; 3], Vec<Literal>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Collection {
    Array,
    Set,
    /// Its terms are keys and values in turn.
    Object,
}

#[derive(Clone)]
pub(crate) enum Term {
    Scalar(Value),
    /// Once names are resolved, only `input` and `data` are left.
    Name(String),
    Variable(Slot),
    Ref(Box<Term>, Vec<Term>),
    Call(Vec<String>, Vec<Term>),
    Collection(Collection, Vec<Term>),
    Comprehension(Collection, Vec<Term>, Vec<Literal>),
}

impl Term {
    pub fn name(name: &str) -> Self {
        Self::Name(name.to_owned())
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Scalar(value) => value.as_str(),
            _ => None,
        }
    }

    /// This term, followed by more keys.
    pub fn at(self, more: impl IntoIterator<Item = Self>) -> Self {
        let (base, mut keys) = match self {
            Self::Ref(base, keys) => (base, keys),
            other => (other.into(), Vec::new()),
        };
        keys.extend(more);
        if keys.is_empty() {
            *base
        } else {
            Self::Ref(base, keys)
        }
    }

    pub fn of_path(path: &[String]) -> Self {
        Self::name(&path[0]).at(path[1..].iter().map(|it| Self::Scalar(it.as_str().into())))
    }

    /// Its parts, if it is a name and written keys.
    pub fn path(&self) -> Option<Vec<String>> {
        match self {
            Self::Name(name) => Some(vec![name.clone()]),
            Self::Ref(base, keys) => {
                let keys = keys.iter().map(|it| it.as_str().map(str::to_owned));
                base.path()?.into_iter().map(Some).chain(keys).collect()
            }
            _ => None,
        }
    }
}
