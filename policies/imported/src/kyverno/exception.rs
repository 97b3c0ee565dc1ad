//! PolicyException.

use serde::de::IgnoredAny;
use usher_cel::reads::Reads;
use usher_cel::{Activation, Map, Value};
use usher_sdk::prelude::{Deserialize, Needs};

use super::library::{self, World};
use crate::action::{Action, FailurePolicy, Findings};
use crate::document;
use crate::expressions::{Conditions, Named};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Spec {
    /// The loader has followed these.
    #[serde(rename = "policyRefs")]
    _policy_refs: IgnoredAny,
    match_conditions: Vec<Named>,
    images: Vec<String>,
    allowed_values: Vec<String>,
    report_result: ReportResult,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum ReportResult {
    #[default]
    Skip,
    Pass,
}

struct Exception {
    name: String,
    conditions: Conditions,
    spec: Spec,
}

/// Those of one policy.
pub struct Exceptions(Vec<Exception>);

/// What the exceptions that match a request grant it.
pub enum Found {
    /// The policy does not apply.
    Exempt { is_pass: bool },
    /// It does, with this as `exceptions`.
    Allowed(Value),
}

impl Exceptions {
    /// All the documents after the policy.
    pub fn compile(
        documents: &[serde_json::Value],
        mut needs: Needs,
    ) -> Result<(Self, Reads, Needs), String> {
        let (mut all, mut reads) = (Vec::new(), Reads::default());
        for at in 1..documents.len() {
            let (spec, field): (Spec, _) = (
                document::spec(documents, at)?,
                format!("documents[{at}].spec"),
            );
            let mut compiler = super::compiler(library::FOR_VALIDATIONS, false);
            let conditions = Conditions::compile(&mut compiler, &field, &spec.match_conditions)?;
            needs = super::declare(needs, &compiler, &field)?;
            reads.include(&compiler.reads);
            all.push(Exception {
                name: document::name(&documents[at]).to_owned(),
                conditions,
                spec,
            });
        }
        Ok((Self(all), reads, needs))
    }

    /// An exception that fails grants nothing. Under `Ignore`, the policy then goes on without it.
    pub fn find(
        &self,
        world: &World,
        policy: FailurePolicy,
        findings: &mut Findings,
        action: Action,
    ) -> Result<Found, String> {
        let activation = Activation::new(world, &[]);
        let (mut images, mut values) = (Vec::new(), Vec::new());
        for Exception {
            name,
            conditions,
            spec,
        } in &self.0
        {
            match conditions
                .hold(&activation)
                .map_err(|cause| format!("exception {name}: {cause}"))
            {
                Ok(true) if spec.images.is_empty() && spec.allowed_values.is_empty() => {
                    return Ok(Found::Exempt {
                        is_pass: spec.report_result == ReportResult::Pass,
                    });
                }
                Ok(true) => {
                    images.extend(spec.images.iter().map(String::as_str));
                    values.extend(spec.allowed_values.iter().map(String::as_str));
                }
                Ok(false) => {}
                Err(cause) if policy == FailurePolicy::Ignore => {
                    findings.fail(policy, action, cause)
                }
                Err(cause) => return Err(cause),
            }
        }
        let allowed = [
            ("allowedImages", Value::from_iter(images)),
            ("allowedValues", Value::from_iter(values)),
        ];
        Ok(Found::Allowed(Map::from_iter(allowed).into()))
    }
}
