//! The functions that expressions may call.

/// A [`Library`]. Each entry is `fn "name"` or, for a method, `. "name"`, then
/// patterns for the receiver and arguments, then a result that converts to a value.
#[macro_export]
macro_rules! overloads {
    (@is_method fn) => { false };
    (@is_method .) => { true };
    ($($style:tt $name:literal ($($operand:pat),*) $(if $guard:expr)? => $result:expr,)*) => {
        &[$($crate::library::Overload {
            name: $name,
            is_method: $crate::overloads!(@is_method $style),
            arity: <[&str]>::len(&[$(stringify!($operand)),*]),
            body: Some(|operands| match operands {
                [$($operand),*] $(if $guard)? => Ok(Some($crate::Value::from($result))),
                _ => Ok(None),
            }),
        }),*]
    };
}

pub mod authorizer;
mod convert;
mod format;
mod formats;
mod lists;
mod net;
mod operators;
mod optional;
mod pattern;
mod quantity;
mod strings;
mod time;
mod url;
mod version;

pub(crate) use convert::to_text;
pub use formats::has_format;
pub(crate) use lists::sort_by;
pub use net::Cidr;
pub(crate) use pattern::FUNCTIONS as PATTERN_FUNCTIONS;
pub use quantity::Quantity;
pub use time::Time;
pub use url::Url;

use crate::{Error, Host, Outcome, Value};

pub type Library = &'static [Overload];

/// Gives None for operands of other types than its own.
type Body = fn(&[Value]) -> Outcome<Option<Value>>;

/// One form of a function.
pub struct Overload {
    pub name: &'static str,
    pub is_method: bool,
    /// How many operands it takes, a method's receiver included.
    pub arity: usize,
    /// None if the [`Host`] runs it.
    pub body: Option<Body>,
}

impl Overload {
    /// A function that the [`Host`] runs.
    pub const fn of_host(name: &'static str, arity: usize) -> Self {
        Self {
            name,
            is_method: false,
            arity,
            body: None,
        }
    }
}

/// What the API server has.
pub(crate) const KUBERNETES: &[Library] = &[
    operators::LIBRARY,
    convert::LIBRARY,
    strings::LIBRARY,
    lists::LIBRARY,
    optional::LIBRARY,
    pattern::LIBRARY,
    quantity::LIBRARY,
    time::LIBRARY,
    url::LIBRARY,
    net::LIBRARY,
    version::LIBRARY,
    formats::LIBRARY,
    authorizer::LIBRARY,
    authorizer::CHECK,
];

/// What `builtin:cel` takes that the API server would not.
pub(crate) const LENIENT: Library = {
    use Value::*;
    overloads! {
        fn "quantity" (number @ (Int(_) | Double(_))) => quantity::of_number(number)?,
        fn "isQuantity" (other) if other.as_str().is_none() => quantity::of_number(other).is_ok(),
        . "asInteger" (Quantity(amount)) => amount.whole_number().ok_or(quantity::NOT_AN_INTEGER)?,
        . "format" (Str(template), List(arguments)) => format::format(template, arguments, true)?,
    }
};

/// Runs the first overload that takes these operands.
pub(crate) fn call(
    overloads: &[&Overload],
    operands: &[Value],
    host: Option<&dyn Host>,
) -> Outcome {
    for overload in overloads {
        match overload.body {
            Some(body) => match body(operands)? {
                Some(value) => return Ok(value),
                None => continue,
            },
            None => {
                return host
                    .ok_or("it needs a request")?
                    .call(overload.name, operands);
            }
        }
    }
    Err(no_overload(
        overloads.first().map_or("", |it| it.name),
        operands,
    ))
}

pub fn no_overload(name: &str, operands: &[Value]) -> Error {
    let types = Vec::from_iter(operands.iter().map(Value::type_name)).join(", ");
    Error(format!(
        "no such overload: `{}` does not take {types}",
        name.trim_matches(['_', '@'])
    ))
}

/// What a function such as `timestamp` makes of a text.
pub fn convert_text(function: &str, text: &str) -> Option<Value> {
    let overloads = KUBERNETES
        .iter()
        .copied()
        .flatten()
        .filter(|it| it.name == function && it.arity == 1 && !it.is_method);
    overloads
        .filter_map(|it| it.body)
        .find_map(|body| body(&[text.into()]).ok()?)
}
