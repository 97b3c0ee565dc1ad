//! The pod spec's fields that stand alone: names of other objects, and the deadline.

use usher_sdk::prelude::*;

use super::rule::{MAX_INT32, Rule};
use crate::syntax::DNS_SUBDOMAIN;

pub fn check(workload: Workload, rule: &mut Rule) {
    let spec = workload.pod_spec();
    // The deprecated field counts only when its successor is empty.
    let account = match spec.get("serviceAccountName").is_empty() {
        true => "serviceAccount",
        false => "serviceAccountName",
    };
    for key in [account, "nodeName", "priorityClassName"] {
        rule.form(spec.get(key), &DNS_SUBDOMAIN);
    }
    rule.form_if_present(spec.get("runtimeClassName"), &DNS_SUBDOMAIN);
    rule.choice_if_present(
        spec.get("preemptionPolicy"),
        &["PreemptLowerPriority", "Never"],
    );
    rule.range(spec.get("activeDeadlineSeconds"), 1..=MAX_INT32);
}
