//! MutatingAdmissionPolicy.

use usher_cel::Value;
use usher_sdk::prelude::{Deserialize, Operation, Reply, Request};

use super::Bound;
use super::binding::ParamKind;
use crate::action::{Action, FailurePolicy, Findings};
use crate::document::{self, SPEC};
use crate::expressions::Named;
use crate::facts::Facts;
use crate::matching::MatchResources;
use crate::mutation::{self, Draft, Mutation, Reinvocation, WrittenMutation};
use crate::{Compiled, Program, Tool};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Spec {
    param_kind: Option<ParamKind>,
    match_constraints: MatchResources,
    match_conditions: Vec<Named>,
    variables: Vec<Named>,
    mutations: Vec<WrittenMutation>,
    failure_policy: FailurePolicy,
    reinvocation_policy: Reinvocation,
}

struct Mutating {
    bound: Bound,
    mutations: Vec<Mutation>,
    failure_policy: FailurePolicy,
}

pub fn compile(documents: &[serde_json::Value]) -> Compiled {
    let spec: Spec = document::spec(documents, 0)?;
    if spec.mutations.is_empty() {
        return Err(format!("{SPEC}: it has no mutations"));
    }
    let (mut compiler, conditions) = super::start(
        spec.param_kind.is_some(),
        &[mutation::LIBRARY],
        &spec.match_conditions,
        &spec.variables,
    )?;
    let mutations = Mutation::compile_all(&mut compiler, &spec.mutations)?;
    let (bound, mut needs) = Bound::new(
        documents,
        spec.match_constraints,
        spec.param_kind,
        (compiler, conditions),
    )?;
    needs.operations.retain(|it| *it != Operation::Delete);
    needs.reinvoked = spec.reinvocation_policy == Reinvocation::IfNeeded;
    let needs = Mutation::declare(&mutations, needs);
    let program = Mutating {
        bound,
        mutations,
        failure_policy: spec.failure_policy,
    };
    Ok((Box::new(program), needs))
}

impl Mutating {
    /// Each mutation sees the last one's result. One that fails does not stop the rest.
    fn mutate(&self, params: &Value, facts: &Facts, draft: &mut Draft) -> Vec<String> {
        let activation = |draft: &Draft| {
            let mut activation = self.bound.activation(facts, params);
            draft.show(&mut activation);
            activation
        };
        match self.bound.applies(facts, activation(draft)) {
            Ok(true) => {
                let apply = |(at, mutation)| {
                    let activation = activation(draft);
                    draft.apply(at, mutation, &activation).err()
                };
                self.mutations
                    .iter()
                    .enumerate()
                    .filter_map(apply)
                    .collect()
            }
            other => Vec::from_iter(other.err()),
        }
    }
}

impl Program for Mutating {
    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let (facts, mut draft, mut findings) = (
            Facts::new(request),
            Draft::new(request, Tool::ApiServer),
            Findings::default(),
        );
        for invocation in self.bound.invocations(&facts) {
            let failures = match invocation {
                Ok((_, params)) => self.mutate(&params, &facts, &mut draft),
                Err(cause) => vec![cause],
            };
            for cause in failures {
                findings.fail(self.failure_policy, Action::Deny, cause);
            }
        }
        draft.report(reply);
        findings.report(reply);
        facts.report(reply);
    }
}
