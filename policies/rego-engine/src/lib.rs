//! Rego as OPA evaluates it, for guests.
//!
//! Modules are parsed ([`syntax`]), then [compiled](compile) into steps whose order and
//! bindings are fixed. What cannot be evaluated as OPA would is refused then.

mod builtins;
mod compile;
mod evaluate;
mod number;
mod program;
mod reads;
mod syntax;
mod value;

pub use compile::compile;
pub use evaluate::Host;
pub use number::Number;
pub use program::Program;
pub use reads::Shape;
pub use syntax::Version;
pub use value::Value;

/// Why modules cannot be run.
#[derive(Debug)]
pub struct Error {
    /// Which of the modules, from 0.
    pub module: usize,
    pub line: u32,
    pub cause: String,
}
