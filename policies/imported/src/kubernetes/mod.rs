//! Kubernetes' own admission policies: what the validating and the mutating kind share.

mod binding;
pub mod mutating;
pub mod validating;

use usher_cel::library::Library;
use usher_cel::{Activation, Compiler, Dialect, Input, Language, Value, Variable};
use usher_sdk::{Needs, Request};

use self::binding::{Binding, ParamKind, Params};
use crate::document::SPEC;
use crate::expressions::{self, Conditions, Named};
use crate::facts::Facts;
use crate::matching::MatchResources;
use crate::reading::{self, Hidden};

const INPUTS: [Input; 6] = [
    Input::Object,
    Input::OldObject,
    Input::Request,
    Input::Namespace,
    Input::Authorizer,
    Input::Params,
];

/// The API server keeps admission policies off themselves, and off reviews that store nothing.
fn is_exempt(request: &Request) -> bool {
    let kind = request.kind();
    match request.group() {
        "admissionregistration.k8s.io" => kind.contains("AdmissionPolicy"),
        "authentication.k8s.io" | "authorization.k8s.io" => kind.ends_with("Review"),
        _ => false,
    }
}

/// A compiler that has the policy's variables, and the conditions, which may not use those.
fn start(
    has_params: bool,
    patch_library: &'static [Library],
    conditions: &[Named],
    variables: &[Named],
) -> Result<(Compiler, Conditions), String> {
    let mut compiler = Compiler::new(Language {
        dialect: Dialect::Kubernetes,
        inputs: &INPUTS[..INPUTS.len() - usize::from(!has_params)],
        libraries: patch_library,
        has_patch_types: !patch_library.is_empty(),
    });
    let conditions = Conditions::compile(&mut compiler, SPEC, conditions)?;
    expressions::define(&mut compiler, SPEC, variables)?;
    Ok((compiler, conditions))
}

/// When a policy is evaluated, and with which parameters.
struct Bound {
    constraints: MatchResources,
    params: Option<Params>,
    bindings: Vec<Binding>,
    conditions: Conditions,
    variables: Vec<Variable>,
    hidden: Hidden,
}

impl Bound {
    fn new(
        documents: &[serde_json::Value],
        constraints: MatchResources,
        param_kind: Option<ParamKind>,
        (compiler, conditions): (Compiler, Conditions),
    ) -> Result<(Self, Needs), String> {
        let mut needs = constraints
            .requests()
            .map_err(|error| format!("{SPEC}.matchConstraints.{error}"))?;
        let bindings = Binding::read_all(documents)?;
        if bindings.is_empty() {
            needs = needs.caution(
                "/documents/0",
                "it has no binding, so it never runs; add one",
            );
        }
        needs = (bindings.iter()).fold(needs, |needs, it| it.resources.declare(needs));
        needs.checks_access = compiler.inputs.has(Input::Authorizer);
        needs = reading::declare(needs, &compiler.reads);
        let params = param_kind.map(Params::new).transpose()?;
        if let Some(params) = &params {
            needs = params.declare(needs, &compiler.reads, &bindings);
        }
        let bound = Self {
            constraints,
            params,
            bindings,
            conditions,
            hidden: Hidden::of_reads(&compiler.reads, &needs)?,
            variables: compiler.variables,
        };
        Ok((bound, needs))
    }

    /// Each binding that matches, once for each of its parameters, or why that cannot be told.
    fn invocations(&self, facts: &Facts) -> Vec<Result<(&Binding, Value), String>> {
        if self.bindings.is_empty() || is_exempt(facts.request) {
            return Vec::new();
        }
        match self.constraints.matches(facts) {
            Ok(true) => {}
            Ok(false) => return Vec::new(),
            Err(cause) => return vec![Err(cause)],
        }
        let mut all = Vec::new();
        for binding in &self.bindings {
            match binding.params(self.params.as_ref(), facts) {
                Ok(found) => all.extend(found.into_iter().map(|params| Ok((binding, params)))),
                Err(cause) => all.push(Err(format!("binding {}: {cause}", binding.name))),
            }
        }
        all
    }

    fn activation<'a>(&'a self, facts: &'a Facts, params: &Value) -> Activation<'a> {
        let mut activation = Activation::new(facts, &self.variables);
        activation.set(Input::Params, params.clone());
        activation
    }

    /// Whether the conditions hold. The API server gives them no `namespaceObject`.
    fn applies(&self, facts: &Facts, mut activation: Activation) -> Result<bool, String> {
        activation.set(Input::Namespace, Value::Null);
        Ok(
            self.conditions.hold(&activation)?
                && self.hidden.check(facts.request).map(|()| true)?,
        )
    }
}
