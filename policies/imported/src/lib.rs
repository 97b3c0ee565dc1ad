//! Other tools' policy formats, for the guests that run them.
//!
//! Each format keeps its own tool's meaning. What cannot be honoured is refused at load,
//! with an error that starts with the field at fault, as in `documents[0].spec.validations[1]`.

mod action;
mod document;
mod expressions;
mod facts;
mod gatekeeper;
mod kubernetes;
mod kyverno;
mod matching;
mod mutation;
mod reading;
mod selector;

pub use gatekeeper::Gator;
use usher_sdk::prelude::*;

/// The tool whose meaning a part that several formats share is to have.
#[derive(Clone, Copy, Default, PartialEq)]
enum Tool {
    #[default]
    ApiServer,
    Kyverno,
}

/// A policy of any format, compiled.
pub trait Program {
    fn evaluate(&self, request: &Request, reply: &mut Reply);
}

pub type Compiled = Result<(Box<dyn Program>, Needs), String>;

/// Compiles a validating policy that is written in CEL, with the documents that belong to it.
pub fn validator(documents: &[Value], gator: Option<Gator>) -> Compiled {
    match document::kind(documents) {
        "ValidatingAdmissionPolicy" => kubernetes::validating::compile(documents),
        "ValidatingPolicy" => kyverno::validating::compile(documents),
        _ if gatekeeper::has_template(documents) => gatekeeper::cel::compile(documents, gator),
        other => Err(format!(
            "documents[0].kind: {other:?} is not a validating policy in CEL"
        )),
    }
}

/// Compiles a Gatekeeper constraint whose template is written in Rego.
pub fn rego(documents: &[Value], gator: Option<Gator>) -> Compiled {
    gatekeeper::rego::compile(documents, gator)
}

/// Compiles a mutating policy, with the documents that belong to it.
pub fn mutator(documents: &[Value]) -> Compiled {
    match document::kind(documents) {
        "MutatingAdmissionPolicy" => kubernetes::mutating::compile(documents),
        "MutatingPolicy" => kyverno::mutating::compile(documents),
        other => Err(format!(
            "documents[0].kind: {other:?} is not a mutating policy"
        )),
    }
}
