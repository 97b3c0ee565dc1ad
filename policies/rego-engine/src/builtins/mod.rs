//! OPA's functions. As in Gatekeeper, one that fails is undefined.

/// Each line has a name, a pattern for each argument, and the result. With `?` it is undefined.
/// The result may be an [`Outcome`].
macro_rules! builtins {
    ($($name:literal ($($argument:pat),*) => $result:expr,)*) => {
        pub const ALL: &[super::Builtin] = &[$(super::Builtin {
            name: $name,
            arity: [$(stringify!($argument)),*].len(),
            run: |arguments| match arguments {
                [$($argument),*] => Some($result).map(super::Answer::outcome),
                _ => None,
            },
        }),*];
    };
}

mod collections;
mod documents;
mod encodings;
mod format;
mod numbers;
mod parsing;
mod patterns;
mod strings;
mod time;

use crate::number::MOST_DIGITS;
use crate::{Number, Value};

pub(crate) struct Builtin {
    pub name: &'static str,
    pub arity: usize,
    pub run: fn(&[Value]) -> Option<Outcome>,
}

/// An error says that an argument is past a limit which OPA does not have.
/// Were that undefined, whoever writes the object could switch a rule off.
type Outcome = Result<Value, String>;

trait Answer {
    fn outcome(self) -> Outcome;
}

impl<T: Into<Value>> Answer for T {
    fn outcome(self) -> Outcome {
        Ok(self.into())
    }
}

impl Answer for Outcome {
    fn outcome(self) -> Outcome {
        self
    }
}

/// Reads a number, unless its digits are too many to compute with.
fn numeric(digits: &str, read: impl FnOnce(&str) -> Option<Number>) -> Option<Outcome> {
    match Number::is_past_limit(digits) {
        true => Some(Err(format!(
            "a number has more digits than the limit of {MOST_DIGITS}"
        ))),
        false => read(digits).map(Answer::outcome),
    }
}

pub(crate) fn find(name: &str) -> Option<&'static Builtin> {
    let all = [
        collections::ALL,
        documents::ALL,
        encodings::ALL,
        numbers::ALL,
        parsing::ALL,
        patterns::ALL,
        strings::ALL,
        time::ALL,
    ];
    all.into_iter().flatten().find(|it| it.name == name)
}

fn int(value: &Value) -> Option<i64> {
    match value {
        Value::Number(number) => number.int(),
        _ => None,
    }
}

/// The strings of an array or a set.
fn texts(value: &Value) -> Option<Vec<&str>> {
    value.items()?.iter().map(Value::as_str).collect()
}
