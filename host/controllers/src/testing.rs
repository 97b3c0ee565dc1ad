//! Policies for unit tests, which need no module.

use std::sync::Arc;

use futures::future::{BoxFuture, pending};
use serde_json::{Value, json};
use usher_contract::{Needs, Phase};
use usher_loader::Loaded;
use usher_pipeline::{Call, Evaluation, Guest, Policy, PolicySpec};

struct NeverCalled;

impl Guest for NeverCalled {
    fn evaluate<'a>(&'a self, _: Call<'a>) -> BoxFuture<'a, Evaluation> {
        Box::pin(pending())
    }
}

/// A spec with these fields, for a module in a registry.
pub fn spec(mut fields: Value) -> PolicySpec {
    fields["module"] = "oci://registry.example/policy:1".into();
    serde_json::from_value(fields).expect("a spec")
}

pub fn validator(spec: PolicySpec, needs: Needs) -> Arc<Policy> {
    let policy = Policy::new("p", spec, Phase::Validate, needs, Arc::new(NeverCalled));
    Arc::new(policy.expect("needs that can be met"))
}

pub fn loaded(spec: PolicySpec, digest: &str) -> Loaded {
    let descriptor = json!({"name": "p", "version": "1", "phase": "validate"});
    Loaded {
        policy: validator(spec, Needs::workloads()),
        descriptor: serde_json::from_value(descriptor).expect("a descriptor"),
        digest: digest.to_owned(),
    }
}
