mod bindings;
mod evaluate;
mod field;
mod lookups;
mod scope;
mod validation;

use usher_cel::{Compiler, Dialect, Input, Inputs, Language, Variable};
use usher_sdk::ScaleView;
use usher_sdk::prelude::*;

use crate::scope::{DEBUG, SCALE};
use crate::validation::{Rule, Validation};

const LANGUAGE: Language = Language {
    dialect: Dialect::Usher,
    inputs: &[
        Input::Object,
        Input::OldObject,
        Input::Request,
        Input::Namespace,
        Input::Authorizer,
        Input::PodSpec,
        Input::Container,
        Input::ContainerType,
    ],
    libraries: &[lookups::LIBRARY],
    has_patch_types: false,
};

/// The rule of a failure that is listed beside violations.
const EVALUATION_ERROR: &str = "evaluation-error";

/// Validates any object with CEL expressions, as a ValidatingAdmissionPolicy does.
///
/// An expression sees `object`, `oldObject`, `request`, `namespaceObject`,
/// `authorizer`, `variables` and `podSpec`, which is the pod spec of any workload
/// kind. A validation that uses `podSpec` applies only to those.
///
/// One that uses `container` is applied to each container on its own, init and
/// debug containers included, and its finding points at that container.
///
/// ```yaml
/// validations:
/// - name: image-tag
///   expression: container.image.contains(':')
///   message: add a tag to the image
///   fieldPath: container.image
/// - name: host-network
///   expression: "!podSpec.?hostNetwork.orValue(false)"
///   message: remove hostNetwork
///   fieldPath: podSpec.hostNetwork
/// ```
///
/// `lookup.get(KIND, NAME)`, `lookup.list(KIND)` and `lookup.where(KIND, FIELD, VALUE)`
/// read other objects. A namespace may follow the kind, and `'*'` is all that the Policy grants.
///
/// Bad syntax, an unknown variable and an unknown function fail at load. An
/// expression that fails on a request, say on a missing field, is the policy's
/// error, and `onError` decides. If other validations refuse that request, the
/// failure is listed beside them under the rule `evaluation-error`.
///
/// It has all the functions that the API server has. Unlike there, a field
/// that is null counts as absent.
#[derive(Deserialize, JsonSchema)]
struct Cel {
    /// What must be true of every request.
    validations: Vec<Validation>,
    /// Values that validations and later variables use as `variables.NAME`.
    #[serde(default)]
    variables: Vec<Definition>,
    /// `Kind`, `group/Kind` or `group/version/Kind`. By default every kind, or the
    /// workloads if every validation uses `podSpec` or `container`.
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
    inputs: Inputs,
    variables: Vec<Variable>,
    rules: Vec<Rule>,
    subresources: Vec<String>,
    /// A request to `scale` comes as an update of the workload.
    sees_scaled_workloads: bool,
}

impl Program {
    /// Whether the settings ask for this subresource.
    fn lists(&self, subresource: &str) -> bool {
        (self.subresources.iter()).any(|listed| listed == subresource || listed == "*")
    }

    /// Adds what each validation depends on, and the subresources that it needs.
    fn declare_rules(&self, mut needs: Needs) -> Needs {
        for (at, Rule { name, scope, .. }) in self.rules.iter().enumerate() {
            let setting = format!("/validations/{at}/expression");
            if let Some(fault) = scope.request_fault() {
                needs = needs.caution(&setting, fault);
            }
            let mut rule = usher_sdk::Rule::new(name).reads(&scope.reads);
            if rule.reads.is_empty() {
                rule = rule.reads(["/kind"]);
            }
            if scope.reads_debug_containers {
                needs = needs.reads_containers(["name"]);
            }
            if scope.is_per_container() {
                needs = needs.reads_containers(["name", "restartPolicy"]);
            }
            if scope.misses_debug_containers && self.lists(DEBUG) {
                let in_debug = |path: &String| {
                    usher_sdk::rule::container_field(path, "containers")?;
                    Some(path.replacen("/containers", "/ephemeralContainers", 1))
                };
                let sent: Vec<_> = needs.reads.iter().filter_map(in_debug).collect();
                needs = needs.reads(sent).reads_containers(["name"]);
                rule = rule.reads(scope.reads.iter().filter_map(in_debug));
            }
            let own = scope.own_subresources().into_iter().map(str::to_owned);
            let subresources = Vec::from_iter(own.chain(self.subresources.iter().cloned()));
            needs = needs.subresources(&subresources);
            (rule.setting, rule.subresources) = (Some(setting), Some(subresources));
            needs = needs.rules([rule]);
        }
        let per_container = self
            .rules
            .iter()
            .any(|it| it.scope.own_subresources().contains(&DEBUG));
        if !needs.operations.contains(&Operation::Update) {
            if per_container {
                let message = "debug containers come in an UPDATE, so they are not judged; add it";
                needs = needs.caution("/operations", message);
            }
            if self.inputs.has(Input::OldObject) && !needs.operations.contains(&Operation::Delete) {
                let message = "`oldObject` is null in these operations; add UPDATE";
                needs = needs.caution("/operations", message);
            }
        }
        if self.sees_scaled_workloads {
            let mut scopes = self.rules.iter().map(|rule| &rule.scope);
            let is_whole = scopes.any(|it| it.concerns_scaling() && it.needs_whole_workload());
            needs = needs.scaling(if is_whole {
                ScaleView::Workload
            } else {
                ScaleView::Replicas
            });
        }
        needs.subresources.sort();
        needs.subresources.dedup();
        let mut failure = usher_sdk::Rule::new(EVALUATION_ERROR);
        failure.failure = true;
        needs.rules([failure])
    }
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

    /// Whether it names the kind Scale, and so tells that from a workload itself.
    fn names_scale(&self) -> bool {
        let variables = self.variables.iter().map(|it| &it.expression);
        let mut sources = variables.chain(self.validations.iter().flat_map(Validation::sources));
        sources.any(|source| source.contains("'Scale'") || source.contains("\"Scale\""))
            || (self.kinds.iter().flatten()).any(|kind| kind.rsplit('/').next() == Some("Scale"))
    }

    fn requests(&self, rules: &[Rule]) -> Needs {
        let needs = match &self.kinds {
            Some(kinds) => Needs::kinds(kinds),
            None if rules.iter().all(|rule| rule.scope.is_for_workloads()) => Needs::workloads(),
            None => Needs::kinds(["*"]),
        };
        match &self.operations {
            Some(verbs) => needs.operations(verbs.iter().map(|verb| verb.operation())),
            None => needs,
        }
    }
}

impl Policy for Cel {
    fn configure(&mut self) -> Result<Needs, String> {
        self.refuse_empty_lists()?;
        let mut compiler = Compiler::new(LANGUAGE);
        for (at, variable) in self.variables.iter().enumerate() {
            (compiler.define(&variable.name, &variable.expression))
                .map_err(|error| format!("variables[{at}].{error}"))?;
        }
        let mut rules = Vec::new();
        for (at, validation) in self.validations.iter().enumerate() {
            let rule = validation.compile(at, &mut compiler);
            rules.push(rule.map_err(|error| format!("validations[{at}].{error}"))?);
        }
        let needs = lookups::declare(compiler.declare(self.requests(&rules)), &compiler)?;
        self.program = Program {
            inputs: compiler.inputs,
            variables: compiler.variables,
            rules,
            subresources: self.subresources.clone(),
            sees_scaled_workloads: false,
        };
        self.program.sees_scaled_workloads = self.program.lists(SCALE) && !self.names_scale();
        Ok(self.program.declare_rules(needs))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        evaluate::run(&self.program, request, reply);
    }
}

export!(Cel);
