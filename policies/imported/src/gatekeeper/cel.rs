//! A template in CEL: the engine `K8sNativeValidation`.

use serde::de::IgnoredAny;
use usher_cel::{Activation, Compiler, Dialect, Input, Language, Value, Variable};
use usher_sdk::prelude::{Deserialize, Reply};

use super::template::Engine;
use super::{Bound, Code, Constraint, Gator};
use crate::Compiled;
use crate::action::{Action, FailurePolicy, Findings};
use crate::expressions::{self, Conditions, Named, Validation, WrittenValidation};
use crate::facts::Facts;
use crate::reading::{self, Hidden};

/// The variables that every template has.
const GIVEN: [(&str, &str); 2] = [
    ("anyObject", "object == null ? oldObject : object"),
    ("params", "params.?spec.?parameters.orValue(null)"),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Source {
    failure_policy: FailurePolicy,
    #[serde(rename = "generateVAP")]
    _generate_vap: IgnoredAny,
    match_condition: Vec<Named>,
    validations: Vec<WrittenValidation>,
    variables: Vec<Named>,
}

struct Cel {
    /// The constraint.
    params: Value,
    variables: Vec<Variable>,
    conditions: Conditions,
    validations: Vec<Validation>,
    failure_policy: FailurePolicy,
}

pub fn compile(documents: &[serde_json::Value], gator: Option<Gator>) -> Compiled {
    let (constraint, needs) = Constraint::read(documents, gator)?;
    let (source, field): (Source, _) = constraint.template.source(Engine::Cel)?;
    let mut compiler = Compiler::new(Language {
        dialect: Dialect::Kubernetes,
        inputs: &[
            Input::Object,
            Input::OldObject,
            Input::Request,
            Input::Namespace,
            Input::Params,
        ],
        libraries: &[],
        has_patch_types: false,
    });
    (GIVEN.iter()).try_for_each(|(name, expression)| compiler.define(name, expression))?;
    expressions::define(&mut compiler, field, &source.variables)?;
    let conditions = Conditions::compile_at(
        &mut compiler,
        &format!("{field}.matchCondition"),
        &source.match_condition,
    )?;
    let validations = Validation::compile_all(&mut compiler, field, &source.validations)?;
    let mut params = documents[0].clone();
    if let Some(parameters) = constraint.parameters.clone() {
        params["spec"]["parameters"] = parameters;
    }
    let needs = reading::declare(needs, &compiler.reads)
        .rules(validations.iter().map(|it| it.rule.as_str()));
    let bound = Bound {
        matching: constraint.matching,
        hidden: Hidden::of_reads(&compiler.reads, &needs)?,
        code: Cel {
            params: Value::of_json(&params),
            variables: compiler.variables,
            conditions,
            validations,
            failure_policy: source.failure_policy,
        },
    };
    Ok((Box::new(bound), needs))
}

impl Code for Cel {
    fn judge(&self, facts: &Facts, reply: &mut Reply) -> Result<(), String> {
        let (mut activation, mut findings) =
            (Activation::new(facts, &self.variables), Findings::default());
        activation.set(Input::Params, self.params.clone());
        let applies = self.conditions.hold(&activation).unwrap_or_else(|cause| {
            findings.fail(self.failure_policy, Action::Deny, cause);
            false
        });
        for validation in self.validations.iter().filter(|_| applies) {
            match validation.holds(&activation) {
                Ok(true) => {}
                Ok(false) => {
                    let place = validation.place(facts.any_object());
                    findings.add(
                        Action::Deny,
                        &validation.rule,
                        place,
                        validation.message(&activation),
                    );
                }
                Err(cause) => findings.fail(self.failure_policy, Action::Deny, cause),
            }
        }
        findings.report(reply);
        Ok(())
    }
}
