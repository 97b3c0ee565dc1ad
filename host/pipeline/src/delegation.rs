//! Exceptions that teams make in their own namespaces, within what a Policy allows.

use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use usher_contract::{Filter, KindPattern, LookupNeed};

use crate::units::Term;
use crate::{Exception, Expiry, Lookups, Match, Pipeline, Policy, any_glob};

const POLICY: &str = "/spec/policy";

/// What the Exception objects for a Policy may do.
#[derive(Clone, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Delegation {
    /// The rules that they may except, in which `*` matches any run of characters.
    pub rules: Vec<String>,
    /// How far from now their `expires` may be, such as `30d`.
    pub max_duration: Term,
}

/// Lets objects in its own namespace break some rules of one Policy, for a time.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExceptionSpec {
    /// The name of a Policy that has `delegation`.
    pub policy: String,
    /// Rule ids. None means all that the Policy delegates.
    #[serde(default)]
    pub rules: Vec<String>,
    /// Which objects of the namespace. By default, all.
    #[serde(default, rename = "match")]
    pub matches: Match,
    /// Why. It is recorded with each use.
    pub reason: String,
    /// An RFC 3339 time, or the last day (UTC) on which it holds.
    #[schemars(with = "String")]
    pub expires: Expiry,
}

/// The kind of those objects.
pub fn kind() -> KindPattern {
    KindPattern::exact("usher.dev", "Exception")
}

pub(crate) fn lookup_need() -> LookupNeed {
    LookupNeed::kind(&kind().to_string())
        .reads(["/spec"])
        .indexes([POLICY])
}

impl ExceptionSpec {
    /// That of an object, or which field is wrong and why.
    pub fn of(object: &Value) -> Result<Self, String> {
        let spec: Self =
            serde_path_to_error::deserialize(&object["spec"]).map_err(|it| {
                match it.path().to_string().as_str() {
                    "." => format!("spec: {}", it.inner()),
                    _ => format!("spec.{it}"),
                }
            })?;
        spec.exception()
            .fault()
            .map_or(Ok(spec), |fault| Err(format!("spec.{fault}")))
    }

    fn exception(&self) -> Exception {
        Exception {
            matches: self.matches.clone(),
            rules: self.rules.clone(),
            reason: self.reason.clone(),
            expires: Some(self.expires.clone()),
        }
    }

    /// What it grants, or why the Policy does not allow it.
    fn within(&self, delegation: Option<&Delegation>) -> Result<Exception, String> {
        let name = &self.policy;
        let Delegation {
            rules,
            max_duration,
        } = delegation.ok_or_else(|| format!("the Policy {name} has no `delegation`"))?;
        // A pattern is within another if, as a text, it matches that one.
        if let Some(rule) = self.rules.iter().find(|it| !any_glob(rules, it)) {
            return Err(format!(
                "the Policy {name} does not delegate `{rule}`, only {}",
                rules.join(", ")
            ));
        }
        if self.expires.left().is_some_and(|it| it > max_duration.0) {
            return Err(format!(
                "it ends more than {max_duration} from now, which the Policy {name} does not allow"
            ));
        }
        let mut exception = self.exception();
        if exception.rules.is_empty() && rules.iter().all(|it| it != "*") {
            exception.rules.clone_from(rules);
        }
        Ok(exception)
    }
}

impl Pipeline {
    /// Why an Exception object excepts nothing under these policies, if it does not.
    pub fn exception_fault(&self, object: &Value) -> Option<String> {
        let check = || {
            let spec = ExceptionSpec::of(object)?;
            let policy = self.policies().iter().find(|it| **it.name() == spec.policy);
            let policy = policy.ok_or_else(|| format!("there is no Policy {}", spec.policy))?;
            if let Some(expiry) = spec.within(policy.spec().delegation.as_ref())?.expired() {
                return Err(format!("it expired {expiry}"));
            }
            let ids = &policy.needs().rules;
            let is_known = |rule: &&String| {
                ids.is_empty()
                    || ids
                        .iter()
                        .any(|it| any_glob(std::slice::from_ref(*rule), &it.id))
            };
            spec.rules
                .iter()
                .find(|it| !is_known(it))
                .map_or(Ok(()), |rule| {
                    Err(format!("the Policy {} has no rule `{rule}`", spec.policy))
                })
        };
        check().err()
    }
}

/// An Exception object for some policy.
pub(crate) struct Delegated {
    /// `NAMESPACE/NAME`.
    pub id: String,
    /// An error is why it does not count.
    pub exception: Result<Exception, String>,
}

/// Those for a policy in a namespace. If they cannot be read, there are none.
pub(crate) async fn of(
    policy: &Policy,
    namespace: &str,
    lookups: &dyn Lookups,
    deadline: Instant,
) -> Vec<Delegated> {
    let filter = Filter {
        path: POLICY.to_owned(),
        equals: policy.name().to_string(),
    };
    let objects = lookups
        .list(&kind(), namespace, Some(&filter), deadline)
        .await
        .unwrap_or_default();
    let own = objects
        .iter()
        .filter(|it| it["metadata"]["namespace"] == namespace);
    let delegated = own.map(|object| Delegated {
        id: format!(
            "{namespace}/{}",
            object["metadata"]["name"].as_str().unwrap_or_default()
        ),
        exception: ExceptionSpec::of(object)
            .and_then(|it| it.within(policy.spec().delegation.as_ref())),
    });
    delegated.collect()
}
