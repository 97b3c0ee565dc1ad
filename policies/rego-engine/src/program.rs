//! Compiled rules. Each variable is known to be bound where it is used, and only a [`Step`] iterates.

use crate::Value;
use crate::builtins::Builtin;
use crate::syntax::{Collection, Slot};

/// The modules of one policy.
pub struct Program {
    pub(crate) groups: Vec<Group>,
    /// The group that is asked for.
    pub(crate) entry: usize,
    pub reads_clock: bool,
    pub(crate) uses_inventory: bool,
    /// Whether it goes through the namespaces of the inventory, whatever kinds they hold.
    pub lists_namespaces: bool,
}

/// The rules that together make one document, or one function.
pub(crate) struct Group {
    /// Below `data`.
    pub path: Vec<String>,
    pub kind: Kind,
    pub definitions: Vec<Definition>,
    pub default: Option<Branch>,
    /// Whatever holds gives the same value, so the first that does settles it.
    pub has_one_value: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Value,
    /// With this many arguments, which are in the first slots.
    Function(usize),
    Set,
    Object,
}

pub(crate) struct Definition {
    pub is_member: bool,
    /// The rule, then each `else`.
    pub branches: Vec<Branch>,
}

pub(crate) struct Branch {
    pub slots: usize,
    pub body: Vec<Step>,
    /// The keys below the group's path, and then the value.
    pub head: Vec<Expr>,
}

/// It has one value, or is undefined.
pub(crate) enum Expr {
    Constant(Value),
    Undefined,
    Variable(Slot),
    Input,
    Now,
    /// `data.inventory`, with at least what lies under those of these keys that are known.
    Inventory(Vec<Option<Expr>>),
    Index(Box<Expr>, Box<Expr>),
    /// A group's document or, with arguments, its result.
    Rule(usize, Vec<Expr>),
    /// An object of those members that are defined.
    Package(Vec<(Value, Expr)>),
    Builtin(&'static Builtin, Vec<Expr>),
    Collection(Collection, Vec<Expr>),
    Comprehension(Collection, Vec<Expr>, Vec<Step>),
}

pub(crate) enum Pattern {
    Bind(Slot),
    Equals(Expr),
    Array(Vec<Pattern>),
    Object(Vec<(Expr, Pattern)>),
}

pub(crate) struct Iteration {
    pub key: Pattern,
    pub value: Pattern,
    pub collection: Expr,
}

pub(crate) enum Step {
    /// It is defined, and not false.
    Test(Expr),
    Match(Pattern, Expr),
    Each(Iteration),
    Every(Iteration, Vec<Step>),
    Not(Vec<Step>),
    With(Vec<Replacement>, Vec<Step>),
}

pub(crate) struct Replacement {
    /// Whether it is in `input`, as against `data.inventory`.
    pub is_input: bool,
    pub path: Vec<Value>,
    pub value: Expr,
}
