//! Gatekeeper's constraints: what those in Rego and those in CEL share.

pub mod cel;
mod inventory;
mod matching;
mod parameters;
pub mod rego;
mod synced;
mod template;

use serde::de::IgnoredAny;
use usher_sdk::prelude::*;

use self::matching::Match;
use self::template::Template;
use crate::Program;
use crate::action::{Action, FailurePolicy, Findings};
use crate::document::{self, SPEC, items};
use crate::facts::Facts;
use crate::matching::OPERATIONS;
use crate::reading::Hidden;

/// What a case of a `suite.yaml` gives. Gatekeeper's runner judges every operation.
#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Gator {
    /// An object, which has no operation and no requester.
    Object,
    /// An AdmissionReview.
    Review,
}

/// The loader makes the Policy's `mode` of the actions.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Spec {
    enforcement_action: EnforcementAction,
    #[serde(rename = "match")]
    matching: Match,
    parameters: Option<Value>,
    scoped_enforcement_actions: Vec<ScopedAction>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum EnforcementAction {
    #[default]
    Deny,
    Dryrun,
    Scoped,
    Warn,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScopedAction {
    action: EnforcementAction,
    #[serde(rename = "enforcementPoints")]
    _points: Vec<IgnoredAny>,
}

impl Spec {
    fn check_actions(&self) -> Result<(), String> {
        let scoped = &self.scoped_enforcement_actions;
        let is_scoped = |it: &EnforcementAction| *it == EnforcementAction::Scoped;
        let cause = match () {
            () if is_scoped(&self.enforcement_action) && scoped.is_empty() => {
                "`enforcementAction: scoped` needs some"
            }
            () if scoped.iter().any(|it| is_scoped(&it.action)) => {
                "an action is deny, warn or dryrun"
            }
            () => return Ok(()),
        };
        Err(format!("{SPEC}.scopedEnforcementActions: {cause}"))
    }
}

pub fn has_template(documents: &[Value]) -> bool {
    documents.iter().any(template::is_one)
}

/// A constraint, with all but its template's code checked.
struct Constraint {
    template: Template,
    /// With the defaults of the template's schema. None if it gives none.
    parameters: Option<Value>,
    matching: Match,
}

impl Constraint {
    /// A template that is alone stands for a constraint that has no parameters.
    fn read(documents: &[Value], gator: Option<Gator>) -> Result<(Self, Needs), String> {
        let template = Template::read(documents)?;
        let mut spec = match template.at {
            0 => Spec::default(),
            _ => document::spec(documents, 0)?,
        };
        spec.check_actions()?;
        for config in documents.iter().filter(|it| it["kind"] == "Config") {
            spec.matching.exclude(items(&config["spec"]["match"]));
        }
        let mut needs = spec.matching.requests()?;
        if gator.is_some() || !template.operations.is_empty() {
            let is_judged = |it: &Operation| {
                gator.is_some() || template.operations.iter().any(|own| own.covers(*it))
            };
            needs = needs.operations(OPERATIONS.into_iter().filter(is_judged));
        }
        if let Some(parameters) = &mut spec.parameters {
            needs = parameters::check(parameters, &template.schema, needs)?;
        }
        let constraint = Self {
            template,
            parameters: spec.parameters,
            matching: spec.matching,
        };
        Ok((constraint, needs))
    }
}

/// A template's code, with a constraint's parameters.
trait Code {
    /// An error is why the request could not be judged.
    fn judge(&self, facts: &Facts, reply: &mut Reply) -> Result<(), String>;
}

struct Bound<C> {
    matching: Match,
    hidden: Hidden,
    code: C,
}

impl<C: Code> Bound<C> {
    fn judge(&self, facts: &Facts, reply: &mut Reply) -> Result<(), String> {
        if !self.matching.matches(facts)? {
            reply.decline(Declined::Unmatched);
            return Ok(());
        }
        self.hidden.check(facts.request)?;
        self.code.judge(facts, reply)
    }
}

impl<C: Code> Program for Bound<C> {
    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let (facts, mut findings) = (Facts::new(request), Findings::default());
        // In Gatekeeper, an error is a violation like any other.
        if let Err(cause) = self.judge(&facts, reply) {
            findings.fail(FailurePolicy::Fail, Action::Deny, cause);
        }
        findings.report(reply);
        facts.report(reply);
    }
}
