//! An expression whose names and functions have been resolved.

use std::rc::Rc;

use crate::library::Overload;
use crate::{Input, Value};

pub(crate) enum Expr {
    Constant(Value),
    Input(Input),
    /// One of `variables`, by its place among them.
    Variable(usize),
    /// A name that a macro binds, counted from the outermost.
    Local(usize),
    /// A container, and a key or an index in it.
    Select(Access, Box<[Expr; 2]>),
    /// `&&`, with false, or `||`, with true: the value that decides it.
    Logical(bool, Box<[Expr; 2]>),
    Conditional(Box<[Expr; 3]>),
    /// An optional value and, to be evaluated only if that is empty, another.
    /// With true it is `orValue`, and otherwise `or`.
    Fallback(bool, Box<[Expr; 2]>),
    /// A value, and an expression in which it is the next local.
    Bind(Box<[Expr; 2]>),
    List(Vec<Item>),
    /// Keys and values in turn. With a type's name it is a record.
    Map(Option<Rc<str>>, Vec<(Expr, Item)>),
    /// The overloads to choose from, and the receiver and arguments.
    Call(Vec<&'static Overload>, Vec<Expr>),
    Loop(Box<Loop>),
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Access {
    Plain,
    /// `.?field` or `[?key]`.
    Optional,
    /// `has()`.
    Test,
}

/// An item of a list or map. One written with `?` is an optional value, and is left out if empty.
pub(crate) struct Item {
    pub value: Expr,
    pub is_optional: bool,
}

/// A macro that goes through a list or a map.
pub(crate) struct Loop {
    pub kind: LoopKind,
    pub range: Expr,
    /// It binds an index or key, and then the value. Otherwise it binds an item or key alone.
    pub has_two_names: bool,
    pub filter: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum LoopKind {
    All,
    Exists,
    ExistsOne,
    /// `map`, `filter` and `transformList`.
    List,
    /// `transformMap`.
    MapValues,
    /// `transformMapEntry`.
    MapEntries,
    SortBy,
}
