//! A new rule does not freeze the objects that already break it.

use std::collections::HashSet;

use serde_json::Value;
use usher_contract::{Finding, Operation};

use crate::{Existing, Request};

/// The stored object, if this request may keep that object's violations.
pub fn baseline<'a>(request: &'a Request, existing: Existing, object: &Value) -> Option<&'a Value> {
    let old = request.old_object.as_ref()?;
    let eligible = request.operation == Operation::Update
        && request.sub_resource.is_empty()
        && (existing == Existing::Tolerate || old["spec"] == object["spec"]);
    eligible.then_some(old)
}

/// The violations of a stored object, by rule and path.
pub struct OldViolations<'a> {
    old: &'a Value,
    found: HashSet<(&'a str, Option<&'a str>)>,
}

impl<'a> OldViolations<'a> {
    pub fn new(old: &'a Value, violations: &'a [Finding]) -> Self {
        let found = violations
            .iter()
            .map(|f| (f.rule.as_str(), f.path.as_deref()))
            .collect();
        Self { old, found }
    }

    /// Whether the stored object has this violation, with the same value there.
    pub fn include(&self, finding: &Finding, object: &Value) -> bool {
        let path = finding.path.as_deref();
        let [before, after] = [self.old, object].map(|object| {
            object
                .pointer(path.unwrap_or("/spec"))
                .unwrap_or(&Value::Null)
        });
        self.found.contains(&(finding.rule.as_str(), path)) && before == after
    }
}
