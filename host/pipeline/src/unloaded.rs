//! What stands in for a policy that has no version in force.

use std::sync::Arc;

use futures::future::{BoxFuture, ready};
use serde::Deserialize;
use serde_json::Value;
use usher_contract::{KindPattern, Needs, Operation, Phase};

use crate::{Call, Evaluation, Guest, OnError, Policy, PolicyError, PolicySpec};

impl Policy {
    /// Stands in for a policy that could not be loaded. Its `onError` decides for the kinds
    /// that its spec names, or else for what an `earlier` version asked for. With neither it
    /// refuses nothing, and only warns whoever sends a workload.
    pub fn unloaded(
        name: &str,
        mut spec: PolicySpec,
        earlier: Option<&Needs>,
        cause: String,
    ) -> Self {
        let named = spec.named_kinds();
        let parses = |kind: &String| kind.parse::<KindPattern>().is_ok();
        let earlier = earlier.filter(|it| {
            it.kinds.iter().all(parses) && !it.kinds.is_empty() && !it.operations.is_empty()
        });
        let mut needs = earlier.map_or_else(Needs::workloads, requests_of);
        let is_registered = !named.is_empty() || earlier.is_some();
        if !named.is_empty() {
            needs.kinds = named.iter().map(KindPattern::to_string).collect();
            needs.custom_workloads = false;
        } else if !is_registered {
            spec.on_error = OnError::Allow;
        }
        let operations = setting::<String>(&spec, "operations").into_iter();
        let operations =
            operations.filter_map(|it| Operation::deserialize(Value::from(it.to_uppercase())).ok());
        let operations = Vec::from_iter(operations);
        if !operations.is_empty() {
            needs.operations = operations;
        }
        let guest = Arc::new(Unloaded(cause));
        let mut policy = Self::new(name, spec, Phase::Validate, needs.reads(["/kind"]), guest)
            .expect("kinds that were parsed parse again");
        (policy.is_loaded, policy.is_registered) = (false, is_registered);
        policy
    }
}

/// The part of a module's needs that says which requests it gets.
pub fn requests_of(needs: &Needs) -> Needs {
    let mut requests = Needs::kinds(&needs.kinds).subresources(&needs.subresources);
    requests.operations.clone_from(&needs.operations);
    requests.custom_workloads = needs.custom_workloads;
    requests
}

impl PolicySpec {
    /// The kinds that it can be seen to name without its module: those of
    /// `settings.kinds`, which `match.kinds` can only narrow, or else of `match.kinds`.
    pub fn named_kinds(&self) -> Vec<KindPattern> {
        let in_settings = setting(self, "kinds");
        match in_settings.is_empty() {
            true => self.matches.kinds.clone(),
            false => in_settings,
        }
    }
}

/// The entries of a setting that can be read, be it a list or, by mistake, one value.
fn setting<'a, T: Deserialize<'a>>(spec: &'a PolicySpec, key: &str) -> Vec<T> {
    let entries = match spec.settings.get(key) {
        Some(Value::Array(entries)) => entries.as_slice(),
        other => other.map(std::slice::from_ref).unwrap_or_default(),
    };
    let readable = entries.iter().filter_map(|it| T::deserialize(it).ok());
    readable.collect()
}

struct Unloaded(String);

impl Guest for Unloaded {
    fn evaluate<'a>(&'a self, _: Call<'a>) -> BoxFuture<'a, Evaluation> {
        Box::pin(ready(PolicyError::NotLoaded(self.0.clone()).into()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn unloaded(mut spec: Value) -> Policy {
        spec["module"] = "builtin:cel".into();
        Policy::unloaded(
            "p",
            PolicySpec::deserialize(spec).unwrap(),
            None,
            String::new(),
        )
    }

    #[test]
    fn it_covers_what_both_its_settings_and_its_match_name() {
        for (in_settings, in_match, expected) in [
            (json!(["Service"]), json!([]), "Service"),
            (json!("Service"), json!([]), "Service"),
            (json!(["service", "Ingress"]), json!([]), "Ingress"),
            (json!(null), json!(["Pod"]), "Pod"),
            (json!(["*"]), json!(["Pod"]), "Pod"),
            (json!(["Service"]), json!(["*"]), "Service"),
            (json!(["Service"]), json!(["Pod"]), ""),
        ] {
            let spec = json!({"settings": {"kinds": in_settings}, "match": {"kinds": in_match}});
            let policy = unloaded(spec);
            let covered = policy.covered_kinds().iter().map(ToString::to_string);
            assert_eq!(Vec::from_iter(covered).join(" "), expected);
            assert!(policy.is_registered() && policy.spec().on_error == OnError::Deny);
        }
    }

    #[test]
    fn it_takes_only_the_operations_that_its_settings_name() {
        let policy = unloaded(json!({"settings": {"kinds": ["Pod"], "operations": ["Delete"]}}));
        assert_eq!(policy.needs().operations, [Operation::Delete]);
    }

    #[test]
    fn what_an_earlier_version_asked_for_stays_closed() {
        let (spec, earlier) = (PolicySpec::new("oci://a/b:1"), Needs::kinds(["Service"]));
        let policy = Policy::unloaded("p", spec, Some(&earlier), String::new());
        assert_eq!(policy.needs().kinds, ["Service"]);
        assert!(policy.is_registered() && policy.spec().on_error == OnError::Deny);
    }

    #[test]
    fn with_no_kind_named_it_refuses_nothing() {
        let policy = unloaded(json!({"settings": {"kinds": ["service"]}}));
        assert!(!policy.is_registered() && policy.spec().on_error == OnError::Allow);
    }
}
