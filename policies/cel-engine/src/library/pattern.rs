//! Regular expressions.

use usher_expressions::pattern::prepare;

use super::Library;
use super::strings::limit;
use crate::Value::{self, *};

/// The functions whose second operand is a pattern.
pub(crate) const FUNCTIONS: [&str; 3] = ["matches", "find", "findAll"];

pub(super) const LIBRARY: Library = overloads! {
    fn "matches" (Str(text), Str(pattern)) => prepare(pattern)?.is_match(text),
    . "matches" (Str(text), Str(pattern)) => prepare(pattern)?.is_match(text),
    . "find" (Str(text), Str(pattern)) => prepare(pattern)?.find(text, 1).pop().unwrap_or_default(),
    . "findAll" (Str(text), Str(pattern)) => Value::from_iter(prepare(pattern)?.find(text, usize::MAX)),
    . "findAll" (Str(text), Str(pattern), Int(most)) => Value::from_iter(prepare(pattern)?.find(text, limit(*most))),
};
