//! The parts of a policy that every format in CEL has.

use usher_cel::{Activation, Compiler, Error, Expression};
use usher_sdk::prelude::*;

use crate::document::{SPEC, each};
use crate::reading;

/// A variable or a match condition.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    pub name: String,
    pub expression: String,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct WrittenValidation {
    pub expression: String,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub message_expression: String,
    /// The HTTP status of a refusal. A webhook has one for all its policies.
    #[serde(default, rename = "reason")]
    _reason: String,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct WrittenAnnotation {
    key: String,
    value_expression: String,
}

pub fn define(compiler: &mut Compiler, field: &str, variables: &[Named]) -> Result<(), String> {
    let define = |it: &Named| compiler.define(&it.name, &it.expression);
    each(&format!("{field}.variables"), variables, define).map(drop)
}

/// Each audit annotation's key and value.
pub fn annotations(
    compiler: &mut Compiler,
    all: &[WrittenAnnotation],
) -> Result<Vec<(String, Expression)>, String> {
    each(&format!("{SPEC}.auditAnnotations"), all, |it| {
        Ok((
            it.key.clone(),
            compiler.compile_whole("valueExpression", &it.value_expression)?,
        ))
    })
}

/// A policy's `matchConditions`, by name.
#[derive(Default)]
pub struct Conditions(Vec<(String, Expression)>);

impl Conditions {
    pub fn compile(compiler: &mut Compiler, field: &str, all: &[Named]) -> Result<Self, String> {
        Self::compile_at(compiler, &format!("{field}.matchConditions"), all)
    }

    /// For a format in which the list has another name.
    pub fn compile_at(compiler: &mut Compiler, field: &str, all: &[Named]) -> Result<Self, String> {
        let compile = |it: &Named| {
            Ok((
                it.name.clone(),
                compiler.compile("expression", &it.expression)?,
            ))
        };
        each(field, all, compile).map(Self)
    }

    /// One that is false settles it, whatever errors the others have.
    pub fn hold(&self, activation: &Activation) -> Result<bool, String> {
        let mut failures = Vec::new();
        for (name, expression) in &self.0 {
            match activation.holds(expression) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(Error(cause)) => failures.push(format!(
                    "match condition {name} could not be evaluated: {cause}"
                )),
            }
        }
        match failures.is_empty() {
            true => Ok(true),
            false => Err(failures.join("; ")),
        }
    }
}

pub struct Validation {
    pub rule: String,
    expression: Expression,
    pub message_expression: Option<Expression>,
    pub written: WrittenValidation,
    /// What it reads in the object.
    paths: Vec<String>,
}

impl Validation {
    pub fn compile_all(
        compiler: &mut Compiler,
        field: &str,
        all: &[WrittenValidation],
    ) -> Result<Vec<Self>, String> {
        let mut numbers = 0..;
        each(&format!("{field}.validations"), all, |written| {
            let expression = compiler.compile("expression", &written.expression)?;
            let message = Some(written.message_expression.trim()).filter(|it| !it.is_empty());
            let message = message.map(|source| compiler.compile_whole("messageExpression", source));
            Ok(Self {
                rule: format!("validation-{}", numbers.next().unwrap_or_default()),
                paths: reading::in_object(&expression.reads),
                expression,
                message_expression: message.transpose()?,
                written: written.clone(),
            })
        })
    }

    /// Adds the rules of the validations at a JSON Pointer into the settings.
    pub fn declare(all: &[Self], setting: &str, needs: Needs) -> Needs {
        let rule = |(at, it): (usize, &Self)| {
            reading::rule(
                &it.rule,
                &it.paths,
                format!("{setting}/validations/{at}/expression"),
            )
        };
        needs.rules(all.iter().enumerate().map(rule))
    }

    pub fn holds(&self, activation: &Activation) -> Result<bool, String> {
        (activation.holds(&self.expression))
            .map_err(|Error(cause)| format!("{} could not be evaluated: {cause}", self.rule))
    }

    pub fn place(&self, object: Node) -> String {
        reading::place(&self.paths, object)
    }

    /// What the API server says when it does not hold.
    pub fn message(&self, activation: &Activation) -> String {
        const LONGEST: usize = 5 << 10;
        let computed =
            (self.message_expression.as_ref()).and_then(|it| activation.evaluate(it).ok());
        let computed = computed
            .as_ref()
            .and_then(|it| it.as_str())
            .unwrap_or_default()
            .trim();
        match self.written.message.trim() {
            _ if (1..=LONGEST).contains(&computed.len()) && !computed.contains('\n') => {
                computed.to_owned()
            }
            "" => format!("failed expression: {}", self.written.expression.trim()),
            message => message.to_owned(),
        }
    }
}
