//! A binding, and the parameters that it refers to.

use usher_cel::Value;
use usher_cel::reads::{PARAMS, Reads};
use usher_kubernetes::kinds;
use usher_sdk::prelude::{Deserialize, Lookup, LookupNeed, Needs};

use crate::action::Action;
use crate::document::{self, SPEC};
use crate::facts::Facts;
use crate::matching::{MatchResources, group_and_version, lookup_pattern};
use crate::reading::{cannot_look_up, look_up};
use crate::selector::Selector;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Binding {
    #[serde(skip)]
    pub name: String,
    #[serde(rename = "policyName")]
    _policy_name: String,
    param_ref: Option<ParamRef>,
    #[serde(default, rename = "matchResources")]
    pub resources: MatchResources,
    #[serde(default, rename = "validationActions")]
    pub actions: Vec<Action>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ParamRef {
    #[serde(default)]
    name: String,
    #[serde(default)]
    namespace: String,
    selector: Option<Selector>,
    #[serde(default)]
    parameter_not_found_action: WhenAbsent,
}

#[derive(Default, Deserialize, PartialEq)]
enum WhenAbsent {
    #[default]
    Deny,
    Allow,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ParamKind {
    api_version: String,
    kind: String,
}

/// The kind of a policy's parameters.
pub struct Params {
    kind: String,
    /// As its lookup is declared.
    pattern: String,
    /// Not known of a custom kind.
    is_namespaced: Option<bool>,
}

impl Params {
    pub fn new(ParamKind { api_version, kind }: ParamKind) -> Result<Self, String> {
        let (group, _) = group_and_version(&api_version);
        if (group, kind.as_str()) == ("", "Secret") {
            return Err(format!(
                "{SPEC}.paramKind: Usher shows a Secret's values to no policy; use a ConfigMap"
            ));
        }
        Ok(Self {
            pattern: lookup_pattern(&api_version, &kind),
            is_namespaced: kinds::is_built_in_group(group)
                .then(|| !kinds::is_cluster_scoped(group, &kind)),
            kind,
        })
    }

    pub fn declare(&self, needs: Needs, reads: &Reads, bindings: &[Binding]) -> Needs {
        let references = Vec::from_iter(bindings.iter().filter_map(|it| it.param_ref.as_ref()));
        if references.is_empty() {
            return needs;
        }
        let labels = references
            .iter()
            .flat_map(|it| &it.selector)
            .flat_map(Selector::paths);
        let paths = reads.under(PARAMS).into_iter().chain(labels);
        look_up(
            needs,
            LookupNeed::kind(&self.pattern)
                .reads(["/metadata/name"])
                .reads(paths),
        )
    }

    fn find(&self, reference: &ParamRef, facts: &Facts) -> Result<Vec<Value>, String> {
        let (kind, name) = (&self.kind, &reference.name);
        let mut lookup = facts.request.lookup(&self.pattern);
        match (reference.namespace.as_str(), self.is_namespaced) {
            ("", Some(true)) if facts.request.namespace().is_empty() => {
                return Err("paramRef needs a namespace, since the object is in none".to_owned());
            }
            ("", _) => {}
            (_, Some(false)) => {
                return Err(format!("paramRef has a namespace, and a {kind} is in none"));
            }
            (namespace, _) => lookup = lookup.in_namespace(namespace),
        }
        let found = match &reference.selector {
            Some(selector) => lookup.list().map(|mut all| {
                all.retain(|it| selector.selects(it.node()));
                all
            }),
            None => match lookup.get_confirmed(name) {
                Lookup::Unknown(reason) => Err(reason),
                answer => Ok(Vec::from_iter(answer.found())),
            },
        };
        let which = match reference.selector {
            Some(_) => format!("{kind} with those labels"),
            None => format!("{kind} {name}"),
        };
        let found = found
            .map_err(|reason| cannot_look_up(&format!("its parameters, a {which}"), reason))?;
        match found.is_empty() && reference.parameter_not_found_action == WhenAbsent::Deny {
            true => Err(format!("no params found: there is no {which}")),
            false => Ok(found
                .iter()
                .map(|it| Value::of_node(it.node(), true))
                .collect()),
        }
    }
}

impl Binding {
    /// All the documents after the policy.
    pub fn read_all(documents: &[serde_json::Value]) -> Result<Vec<Self>, String> {
        let read = |at: usize| {
            let binding: Self = document::spec(documents, at)?;
            let is_validating = document::kind(documents).starts_with("Validating");
            if is_validating == binding.actions.is_empty() {
                let cause = if is_validating {
                    "give Deny, Warn or Audit"
                } else {
                    "a mutation has none"
                };
                return Err(format!("documents[{at}].spec.validationActions: {cause}"));
            }
            if (binding.param_ref.iter()).any(|it| it.name.is_empty() == it.selector.is_none()) {
                return Err(format!(
                    "documents[{at}].spec.paramRef: give either a name or a selector"
                ));
            }
            let name = document::name(&documents[at]).to_owned();
            Ok(Self { name, ..binding })
        };
        (1..documents.len()).map(read).collect()
    }

    /// What `params` is in each evaluation. There is none if the binding does not match.
    pub fn params(&self, kind: Option<&Params>, facts: &Facts) -> Result<Vec<Value>, String> {
        match (self.resources.matches(facts)?, kind, &self.param_ref) {
            (false, ..) => Ok(Vec::new()),
            (true, Some(kind), Some(reference)) => kind.find(reference, facts),
            (true, ..) => Ok(vec![Value::Null]),
        }
    }
}
