mod bindings;
mod compile;
mod field;
mod functions;
mod parse;
mod pattern;
mod quantity;
mod reads;
mod validation;

use std::sync::Arc;

use cel_lang::Env;
use usher_sdk::prelude::*;

use crate::bindings::Bindings;
use crate::compile::{Compiler, Inputs, Variable};
use crate::validation::{Rule, Validation};

/// Validates any object with CEL expressions, as a ValidatingAdmissionPolicy does.
///
/// An expression sees `object`, `oldObject`, `request`, `namespaceObject`,
/// `variables` and `podSpec`, which is the pod spec of any of the eight workload
/// kinds. A validation that uses `podSpec` applies only to those.
///
/// ```yaml
/// validations:
/// - name: host-network
///   expression: "!podSpec.?hostNetwork.orValue(false)"
///   message: remove hostNetwork
///   fieldPath: podSpec.hostNetwork
/// ```
///
/// Bad syntax, an unknown variable and an unknown function fail at load. An
/// expression that fails on a request, say on a missing field, is the policy's
/// error, and `onError` decides. If other validations refuse that request, the
/// failure is listed beside them under the rule `evaluation-error`.
///
/// It has CEL's standard functions except those for time, optional values, and
/// Kubernetes' functions for strings, lists, sets, patterns and quantities.
#[derive(Deserialize, JsonSchema)]
struct Cel {
    /// What must be true of every request.
    validations: Vec<Validation>,
    /// Values that validations and later variables use as `variables.NAME`.
    #[serde(default)]
    variables: Vec<Definition>,
    /// `Kind` or `group/Kind`. By default every kind, or the workloads if every
    /// validation uses `podSpec`.
    kinds: Option<Vec<String>>,
    /// CREATE and UPDATE by default.
    operations: Option<Vec<Verb>>,
    /// Subresources to validate besides the resource itself.
    #[serde(default)]
    subresources: Vec<String>,
    #[serde(skip)]
    program: Program,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Definition {
    /// An identifier.
    name: String,
    /// The value.
    expression: String,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Verb {
    Create,
    Update,
    Delete,
    Connect,
}

impl Verb {
    fn operation(self) -> Operation {
        match self {
            Self::Create => Operation::Create,
            Self::Update => Operation::Update,
            Self::Delete => Operation::Delete,
            Self::Connect => Operation::Connect,
        }
    }
}

/// The settings, compiled.
#[derive(Default)]
struct Program {
    env: Arc<Env>,
    inputs: Inputs,
    variables: Vec<Variable>,
    rules: Vec<Rule>,
}

impl Cel {
    fn refuse_empty_lists(&self) -> Result<(), String> {
        let lengths = [
            ("validations", Some(self.validations.len())),
            ("kinds", self.kinds.as_ref().map(Vec::len)),
            ("operations", self.operations.as_ref().map(Vec::len)),
        ];
        match lengths.iter().find(|(_, length)| *length == Some(0)) {
            Some((name, _)) => Err(format!("{name} is empty, so nothing would be checked")),
            None => Ok(()),
        }
    }

    fn requests(&self, rules: &[Rule]) -> Needs {
        let needs = match &self.kinds {
            Some(kinds) => Needs::kinds(kinds),
            None if rules.iter().all(Rule::is_for_workloads) => Needs::workloads(),
            None => Needs::kinds(["*"]),
        };
        let needs = needs.subresources(&self.subresources);
        match &self.operations {
            Some(verbs) => needs.operations(verbs.iter().map(|verb| verb.operation())),
            None => needs,
        }
    }
}

impl Policy for Cel {
    fn configure(&mut self) -> Result<Needs, String> {
        self.refuse_empty_lists()?;
        let env = Arc::new(functions::environment().map_err(|error| error.to_string())?);
        let mut compiler = Compiler::new(&env);
        for (at, variable) in self.variables.iter().enumerate() {
            (compiler.define(&variable.name, &variable.expression))
                .map_err(|error| format!("variables[{at}].{error}"))?;
        }
        let mut rules = Vec::new();
        for (at, validation) in self.validations.iter().enumerate() {
            let rule = validation.compile(at, &mut compiler);
            rules.push(rule.map_err(|error| format!("validations[{at}].{error}"))?);
        }
        let needs = compiler.reads.declare(self.requests(&rules));
        self.program = Program {
            env,
            inputs: compiler.inputs,
            variables: compiler.variables,
            rules,
        };
        Ok(needs)
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let program = &self.program;
        let namespace = bindings::namespace(request, program.inputs);
        let bindings = Bindings::new(program, request, &namespace);
        let (mut refused, mut failures) = (false, Vec::new());
        for rule in &program.rules {
            match rule.judge(request, &bindings, reply) {
                Ok(holds) => refused |= !holds,
                Err(failure) => failures.push(failure),
            }
        }
        // Failing drops the findings, and `onError: allow` would then admit the request.
        if refused {
            for failure in failures {
                reply.deny("evaluation-error", "", failure);
            }
        } else if !failures.is_empty() {
            reply.fail(failures.join("; "));
        }
    }
}

export!(Cel);
