//! CEL as the Kubernetes API server evaluates it, for the policies that run CEL.
//!
//! A [`Compiler`] turns text into an [`Expression`], and works out which fields
//! that can read. An [`Activation`] evaluates it for one request. The `cel` crate
//! only parses: its evaluator differs from Kubernetes' in too many answers.
//! There is no type checker, so a wrong argument is an error when it is reached.

mod compile;
mod evaluate;
mod expr;
mod inputs;
pub mod library;
mod macros;
mod parse;
mod request;
mod value;
mod walk;

pub use compile::{Compiler, Dialect, Expression, Language, Variable};
pub use evaluate::{Activation, Host};
pub use inputs::{Input, Inputs};
pub use parse::field_pointer;
pub use request::RequestHost;
pub use usher_expressions::reads;
pub use value::{Error, Map, Outcome, Record, Value};
pub use walk::HostCall;
