//! Kyverno's policies in CEL: what the validating and the mutating kind share.

mod autogen;
mod exception;
mod library;
pub mod mutating;
pub mod validating;

use serde::de::IgnoredAny;
use usher_cel::library::Library;
use usher_cel::{Activation, Compiler, Dialect, Input, Language, Variable};
use usher_sdk::prelude::*;

use self::autogen::{Autogen, Template};
use self::exception::Exceptions;
use self::library::World;
use crate::action::{Action, FailurePolicy, Findings};
use crate::document::{self, SPEC};
use crate::expressions::{Conditions, Named, WrittenAnnotation, WrittenValidation};
use crate::matching::MatchResources;
use crate::mutation::{Reinvocation, WrittenMutation};
use crate::reading::{self, Hidden};
use crate::{Program, Tool};

/// The fields of both kinds.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Spec {
    audit_annotations: Vec<WrittenAnnotation>,
    autogen: Autogen,
    evaluation: Evaluation,
    failure_policy: FailurePolicy,
    match_conditions: Vec<Named>,
    match_constraints: MatchResources,
    mutations: Vec<WrittenMutation>,
    reinvocation_policy: Reinvocation,
    target_match_constraints: Option<IgnoredAny>,
    validation_actions: Vec<Action>,
    validations: Vec<WrittenValidation>,
    variables: Vec<Named>,
    /// It has only a timeout, and Usher's webhooks have their own.
    #[serde(rename = "webhookConfiguration")]
    _webhook_configuration: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Evaluation {
    mode: Option<String>,
    mutate_existing: Switch,
    /// The loader makes the Policy's `mode` of this.
    #[serde(rename = "admission")]
    _admission: Switch,
    #[serde(rename = "background")]
    _background: Switch,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Switch {
    enabled: bool,
}

impl Spec {
    fn read(documents: &[Value]) -> Result<Self, String> {
        let mut spec: Self = document::spec(documents, 0)?;
        spec.match_constraints.tool = Tool::Kyverno;
        let only_requests = "Usher mutates only the object of a request";
        let (field, cause) = match () {
            () if spec
                .evaluation
                .mode
                .as_ref()
                .is_some_and(|it| it != "Kubernetes") =>
            {
                ("evaluation.mode", "Usher judges only Kubernetes objects")
            }
            () if spec.evaluation.mutate_existing.enabled => {
                ("evaluation.mutateExisting", only_requests)
            }
            () if spec.target_match_constraints.is_some() => {
                ("targetMatchConstraints", only_requests)
            }
            () => return Ok(spec),
        };
        Err(format!("{SPEC}.{field}: it is not supported: {cause}"))
    }
}

fn compiler(libraries: &'static [Library], has_patch_types: bool) -> Compiler {
    Compiler::new(Language {
        dialect: Dialect::Kyverno,
        inputs: &[
            Input::Object,
            Input::OldObject,
            Input::Request,
            Input::Namespace,
            Input::Exceptions,
        ],
        libraries,
        has_patch_types,
    })
}

/// Adds all that a compiler's expressions need. An error starts with `field`.
fn declare(needs: Needs, compiler: &Compiler, field: &str) -> Result<Needs, String> {
    library::declare(reading::declare(needs, &compiler.reads), compiler)
        .map_err(|cause| format!("{field}: {cause}"))
}

/// What a kind of policy does with a request that it applies to.
trait Body: Sized {
    fn compile(spec: &Spec) -> Result<(Self, Conditions, Compiler), String>;

    /// The same policy for the pod template of a controller.
    fn for_template(documents: &[Value], template: Template) -> Result<Spec, String>;

    fn run(
        &self,
        world: &World,
        activation: Activation,
        findings: &mut Findings,
        reply: &mut Reply,
    );
}

/// The policy as it is written, or as it is generated for some controllers.
struct Variant<B> {
    constraints: MatchResources,
    conditions: Conditions,
    variables: Vec<Variable>,
    body: B,
}

struct Policy<B> {
    /// The one that was written comes first.
    variants: Vec<Variant<B>>,
    exceptions: Exceptions,
    hidden: Hidden,
    /// What a failure does.
    action: Action,
    failure_policy: FailurePolicy,
}

impl<B: Body> Policy<B> {
    fn compile(documents: &[Value], spec: Spec, action: Action) -> Result<(Self, Needs), String> {
        let mut needs = (spec.match_constraints.requests())
            .map_err(|error| format!("{SPEC}.matchConstraints.{error}"))?;
        let (failure_policy, generated) = (
            spec.failure_policy,
            spec.autogen.targets(&spec.match_constraints),
        );
        let mut specs = vec![spec];
        for (template, match_constraints) in generated {
            needs.kinds.extend(match_constraints.requests()?.kinds);
            specs.push(Spec {
                match_constraints,
                ..B::for_template(documents, template)?
            });
        }
        let (exceptions, mut reads, with_exceptions) = Exceptions::compile(documents, needs)?;
        needs = with_exceptions;
        let mut variants = Vec::new();
        for spec in specs {
            let (body, conditions, compiler) = B::compile(&spec)?;
            needs = declare(needs, &compiler, SPEC)?;
            reads.include(&compiler.reads);
            variants.push(Variant {
                constraints: spec.match_constraints,
                conditions,
                variables: compiler.variables,
                body,
            });
        }
        let hidden = Hidden::of_reads(&reads, &needs)?;
        Ok((
            Self {
                variants,
                exceptions,
                hidden,
                action,
                failure_policy,
            },
            needs,
        ))
    }

    fn variant(&self, world: &World) -> Result<Option<&Variant<B>>, String> {
        for variant in &self.variants {
            if variant.constraints.matches(&world.facts)? {
                return Ok(Some(variant));
            }
        }
        Ok(None)
    }

    /// An error is why it cannot be told whether the policy applies.
    fn judge(
        &self,
        world: &World,
        findings: &mut Findings,
        reply: &mut Reply,
    ) -> Result<Option<Declined>, String> {
        let Some(variant) = self.variant(world)? else {
            return Ok(Some(Declined::Unmatched));
        };
        let allowed =
            match self
                .exceptions
                .find(world, self.failure_policy, findings, self.action)?
            {
                exception::Found::Allowed(allowed) => allowed,
                exception::Found::Exempt { is_pass } => {
                    return Ok((!is_pass).then_some(Declined::Exception));
                }
            };
        let mut activation = Activation::new(world, &variant.variables);
        activation.set(Input::Exceptions, allowed);
        if !variant.conditions.hold(&activation)? {
            return Ok(Some(Declined::Condition));
        }
        match self.hidden.check(world.facts.request) {
            Ok(()) => variant.body.run(world, activation, findings, reply),
            Err(cause) => findings.fail(FailurePolicy::Fail, self.action, cause),
        }
        Ok(None)
    }
}

impl<B: Body> Program for Policy<B> {
    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let (world, mut findings) = (World::new(request), Findings::default());
        match self.judge(&world, &mut findings, reply) {
            Ok(None) => {}
            Ok(Some(reason)) => reply.decline(reason),
            Err(cause) => findings.fail(self.failure_policy, self.action, cause),
        }
        findings.report(reply);
        world.facts.report(reply);
    }
}
