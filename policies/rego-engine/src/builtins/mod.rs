//! OPA's functions. As in Gatekeeper, one that fails is undefined.

/// Each line has a name, a pattern for each argument, and the result. With `?` it is undefined.
macro_rules! builtins {
    ($($name:literal ($($argument:pat),*) => $result:expr,)*) => {
        pub const ALL: &[super::Builtin] = &[$(super::Builtin {
            name: $name,
            arity: [$(stringify!($argument)),*].len(),
            run: |arguments| match arguments {
                [$($argument),*] => Some($result).map(crate::Value::from),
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
mod patterns;
mod strings;
mod time;

use crate::Value;

pub(crate) struct Builtin {
    pub name: &'static str,
    pub arity: usize,
    pub run: fn(&[Value]) -> Option<Value>,
}

pub(crate) fn find(name: &str) -> Option<&'static Builtin> {
    let all = [
        collections::ALL,
        documents::ALL,
        encodings::ALL,
        numbers::ALL,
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
