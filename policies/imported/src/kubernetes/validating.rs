//! ValidatingAdmissionPolicy.

use usher_cel::{Activation, Error, Expression, Value};
use usher_sdk::prelude::{Deserialize, Reply, Request};

use super::Bound;
use super::binding::{Binding, ParamKind};
use crate::action::{Action, FailurePolicy, Findings};
use crate::document::{self, SPEC};
use crate::expressions::{self, Named, Validation, WrittenAnnotation, WrittenValidation};
use crate::facts::Facts;
use crate::matching::MatchResources;
use crate::{Compiled, Program};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Spec {
    param_kind: Option<ParamKind>,
    match_constraints: MatchResources,
    match_conditions: Vec<Named>,
    variables: Vec<Named>,
    validations: Vec<WrittenValidation>,
    audit_annotations: Vec<WrittenAnnotation>,
    failure_policy: FailurePolicy,
}

struct Validating {
    bound: Bound,
    validations: Vec<Validation>,
    annotations: Vec<(String, Expression)>,
    failure_policy: FailurePolicy,
}

pub fn compile(documents: &[serde_json::Value]) -> Compiled {
    let spec: Spec = document::spec(documents, 0)?;
    if spec.validations.is_empty() && spec.audit_annotations.is_empty() {
        return Err(format!(
            "{SPEC}: it has neither validations nor auditAnnotations"
        ));
    }
    let (mut compiler, conditions) = super::start(
        spec.param_kind.is_some(),
        &[],
        &spec.match_conditions,
        &spec.variables,
    )?;
    let validations = Validation::compile_all(&mut compiler, SPEC, &spec.validations)?;
    let annotations = expressions::annotations(&mut compiler, &spec.audit_annotations)?;
    let (bound, needs) = Bound::new(
        documents,
        spec.match_constraints,
        spec.param_kind,
        (compiler, conditions),
    )?;
    let needs = Validation::declare(&validations, "/documents/0/spec", needs);
    let program = Validating {
        bound,
        validations,
        annotations,
        failure_policy: spec.failure_policy,
    };
    Ok((Box::new(program), needs))
}

impl Validating {
    fn validate(
        &self,
        binding: &Binding,
        params: &Value,
        facts: &Facts,
        findings: &mut Findings,
        reply: &mut Reply,
    ) {
        let action = binding
            .actions
            .iter()
            .copied()
            .min()
            .unwrap_or(Action::Deny);
        match self
            .bound
            .applies(facts, self.bound.activation(facts, params))
        {
            Ok(true) => {}
            Ok(false) => return,
            Err(cause) => return findings.fail(self.failure_policy, action, cause),
        }
        let activation = self.bound.activation(facts, params);
        for validation in &self.validations {
            match validation.holds(&activation) {
                Ok(true) => {}
                Ok(false) => {
                    let message = validation.message(&activation);
                    // Only a warning is not in the audit log anyway.
                    if action == Action::Warn && binding.actions.contains(&Action::Audit) {
                        reply.annotate(&validation.rule, &message);
                    }
                    findings.add(
                        action,
                        &validation.rule,
                        validation.place(facts.any_object()),
                        message,
                    );
                }
                Err(cause) => findings.fail(self.failure_policy, action, cause),
            }
        }
        self.annotate(&activation, findings, reply);
    }

    /// A failure here denies, whatever the binding's actions are.
    fn annotate(&self, activation: &Activation, findings: &mut Findings, reply: &mut Reply) {
        for (key, expression) in &self.annotations {
            let (policy, cause) = match activation.evaluate(expression) {
                Ok(Value::Null) => continue,
                Ok(Value::Str(text)) if text.trim().is_empty() => continue,
                Ok(Value::Str(text)) => {
                    reply.annotate(key, text.trim());
                    continue;
                }
                Ok(other) => (
                    FailurePolicy::Fail,
                    format!("it gave {}, not a string or null", other.type_name()),
                ),
                Err(Error(cause)) => (self.failure_policy, cause),
            };
            findings.fail(
                policy,
                Action::Deny,
                format!("audit annotation {key} could not be evaluated: {cause}"),
            );
        }
    }
}

impl Program for Validating {
    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let (facts, mut findings) = (Facts::new(request), Findings::default());
        for invocation in self.bound.invocations(&facts) {
            match invocation {
                Ok((binding, params)) => {
                    self.validate(binding, &params, &facts, &mut findings, reply)
                }
                // A binding that cannot be set up denies, whatever its actions are.
                Err(cause) => findings.fail(self.failure_policy, Action::Deny, cause),
            }
        }
        findings.report(reply);
        facts.report(reply);
    }
}
