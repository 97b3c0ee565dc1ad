//! Exceptions that except nothing.

use usher_kubernetes::schema::closest;
use usher_pipeline::any_glob;

use crate::{Check, suggestion};

pub(crate) fn check(check: &mut Check) {
    let policy = check.policy;
    for (index, exception) in policy.spec().exceptions.iter().enumerate() {
        let path = format!("/spec/exceptions/{index}");
        if let Some(expiry) = exception.expired() {
            let message =
                format!("this exception expired {expiry}; remove it, or give it a later date");
            check.report("expired-exception", format!("{path}/expires"), message);
        }
        check_rules(check, &path, &exception.rules);
    }
    if let Some(delegation) = &policy.spec().delegation {
        check_rules(check, "/spec/delegation", &delegation.rules);
    }
}

fn check_rules(check: &mut Check, path: &str, rules: &[String]) {
    let ids: Vec<_> = check
        .policy
        .needs()
        .rules
        .iter()
        .map(|rule| &*rule.id)
        .collect();
    // A module that lists no rules may report any.
    for (at, written) in rules.iter().enumerate().filter(|_| !ids.is_empty()) {
        if !ids
            .iter()
            .any(|id| any_glob(std::slice::from_ref(written), id))
        {
            let advice = match closest(written, ids.iter().copied()) {
                None => format!("; it has {}", ids.join(", ")),
                likely => suggestion(likely),
            };
            let message = format!("the policy has no rule `{written}`{advice}");
            check.report("unknown-rule", format!("{path}/rules/{at}"), message);
        }
    }
}
