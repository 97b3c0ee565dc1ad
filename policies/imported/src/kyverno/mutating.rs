//! MutatingPolicy.

use usher_cel::{Activation, Compiler};
use usher_sdk::prelude::{Operation, Reply, Value};

use super::autogen::Template;
use super::library::{self, World};
use super::{Body, Policy, Spec};
use crate::action::{Action, FailurePolicy, Findings};
use crate::document::SPEC;
use crate::expressions::{self, Conditions};
use crate::mutation::{Draft, Mutation, Reinvocation};
use crate::{Compiled, Tool};

struct Mutating(Vec<Mutation>, FailurePolicy);

pub fn compile(documents: &[Value]) -> Compiled {
    let spec = Spec::read(documents)?;
    let stray = [
        ("validations", spec.validations.len()),
        ("validationActions", spec.validation_actions.len()),
        ("auditAnnotations", spec.audit_annotations.len()),
    ];
    if let Some((field, _)) = stray.iter().find(|(_, count)| *count > 0) {
        return Err(format!(
            "{SPEC}.{field}: those belong in a ValidatingPolicy"
        ));
    }
    if spec.mutations.is_empty() {
        return Err(format!("{SPEC}: it has no mutations"));
    }
    let reinvoked = spec.reinvocation_policy == Reinvocation::IfNeeded;
    let (policy, mut needs) = Policy::<Mutating>::compile(documents, spec, Action::Deny)?;
    needs.operations.retain(|it| *it != Operation::Delete);
    needs.reinvoked = reinvoked;
    let needs = Mutation::declare(&policy.variants[0].body.0, needs);
    Ok((Box::new(policy), needs))
}

impl Body for Mutating {
    fn compile(spec: &Spec) -> Result<(Self, Conditions, Compiler), String> {
        let mut compiler = super::compiler(library::FOR_MUTATIONS, true);
        expressions::define(&mut compiler, SPEC, &spec.variables)?;
        let conditions = Conditions::compile(&mut compiler, SPEC, &spec.match_conditions)?;
        Ok((
            Self(
                Mutation::compile_all(&mut compiler, &spec.mutations)?,
                spec.failure_policy,
            ),
            conditions,
            compiler,
        ))
    }

    /// Kyverno leaves variables and JSON Patches as they are.
    fn for_template(documents: &[Value], template: Template) -> Result<Spec, String> {
        let mut spec = Spec::read(documents)?;
        let conditions = spec
            .match_conditions
            .iter_mut()
            .map(|it| &mut it.expression);
        let configurations = spec
            .mutations
            .iter_mut()
            .flat_map(|it| &mut it.apply_configuration);
        (conditions.chain(configurations.map(|it| &mut it.expression)))
            .try_for_each(|it| template.rewrite_mutating(it))?;
        Ok(spec)
    }

    /// If one mutation fails, none is kept.
    fn run(
        &self,
        world: &World,
        mut activation: Activation,
        findings: &mut Findings,
        reply: &mut Reply,
    ) {
        let mut draft = Draft::new(world.facts.request, Tool::Kyverno);
        for (at, mutation) in self.0.iter().enumerate() {
            if at > 0 {
                draft.show(&mut activation);
            }
            if let Err(cause) = draft.apply(at, mutation, &activation) {
                return findings.fail(self.1, Action::Deny, cause);
            }
        }
        draft.report(reply);
    }
}
