//! ValidatingPolicy.

use usher_cel::{Activation, Compiler, Error, Expression, Value};
use usher_sdk::Reply;

use super::autogen::Template;
use super::library::{self, World};
use super::{Body, Policy, Spec};
use crate::Compiled;
use crate::action::{Action, FailurePolicy, Findings};
use crate::document::SPEC;
use crate::expressions::{self, Conditions, Validation};

struct Validating {
    validations: Vec<Validation>,
    annotations: Vec<(String, Expression)>,
    action: Action,
}

fn action(spec: &Spec) -> Action {
    spec.validation_actions
        .iter()
        .copied()
        .min()
        .unwrap_or(Action::Deny)
}

pub fn compile(documents: &[serde_json::Value]) -> Compiled {
    let spec = Spec::read(documents)?;
    if !spec.mutations.is_empty() {
        return Err(format!(
            "{SPEC}.mutations: those belong in a MutatingPolicy"
        ));
    }
    if spec.validations.is_empty() && spec.audit_annotations.is_empty() {
        return Err(format!(
            "{SPEC}: it has neither validations nor auditAnnotations"
        ));
    }
    let action = action(&spec);
    let (policy, needs) = Policy::<Validating>::compile(documents, spec, action)?;
    let needs = Validation::declare(
        &policy.variants[0].body.validations,
        "/documents/0/spec",
        needs,
    );
    Ok((Box::new(policy), needs))
}

fn message(at: usize, validation: &Validation, activation: &Activation) -> String {
    let message = match validation
        .message_expression
        .as_ref()
        .map(|it| activation.evaluate(it))
    {
        None => validation.written.message.clone(),
        Some(Ok(Value::Str(text))) => text.to_string(),
        Some(Ok(other)) => format!(
            "failed to convert message expression to string: it gave {}",
            other.type_name()
        ),
        Some(Err(Error(cause))) => format!("failed to evaluate message expression: {cause}"),
    };
    match message.is_empty() {
        true => format!("CEL expression validation failed at index {at}"),
        false => message,
    }
}

impl Validating {
    /// Kyverno stops at the first validation that does not hold.
    fn validate(
        &self,
        world: &World,
        activation: &Activation,
        findings: &mut Findings,
        reply: &mut Reply,
    ) -> Result<(), String> {
        for (at, validation) in self.validations.iter().enumerate() {
            if !validation.holds(activation)? {
                let place = validation.place(world.facts.any_object());
                findings.add(
                    self.action,
                    &validation.rule,
                    place,
                    message(at, validation, activation),
                );
                return self.annotate(activation, reply);
            }
        }
        Ok(())
    }

    fn annotate(&self, activation: &Activation, reply: &mut Reply) -> Result<(), String> {
        for (key, expression) in &self.annotations {
            let cause = match activation.evaluate(expression) {
                Ok(Value::Str(text)) if text.is_empty() => continue,
                Ok(Value::Str(text)) => {
                    reply.annotate(key, &text);
                    continue;
                }
                Ok(other) => format!("it gave {}, not a string", other.type_name()),
                Err(Error(cause)) => cause,
            };
            return Err(format!(
                "audit annotation {key} could not be evaluated: {cause}"
            ));
        }
        Ok(())
    }
}

impl Body for Validating {
    fn compile(spec: &Spec) -> Result<(Self, Conditions, Compiler), String> {
        let mut compiler = super::compiler(library::FOR_VALIDATIONS, false);
        let conditions = Conditions::compile(&mut compiler, SPEC, &spec.match_conditions)?;
        expressions::define(&mut compiler, SPEC, &spec.variables)?;
        let body = Self {
            validations: Validation::compile_all(&mut compiler, SPEC, &spec.validations)?,
            annotations: expressions::annotations(&mut compiler, &spec.audit_annotations)?,
            action: action(spec),
        };
        Ok((body, conditions, compiler))
    }

    fn for_template(documents: &[serde_json::Value], template: Template) -> Result<Spec, String> {
        let mut policy = documents[0].clone();
        template.rewrite_all(&mut policy)?;
        Spec::read(&[policy])
    }

    fn run(
        &self,
        world: &World,
        activation: Activation,
        findings: &mut Findings,
        reply: &mut Reply,
    ) {
        // `failurePolicy` is only about matching, and about Kyverno being down.
        if let Err(cause) = self.validate(world, &activation, findings, reply) {
            findings.fail(FailurePolicy::Fail, self.action, cause);
        }
    }
}
