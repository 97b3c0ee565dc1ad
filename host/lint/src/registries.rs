//! Registries that a policy asks and its Policy does not grant.

use usher_pipeline::any_glob;

use crate::Check;

pub(crate) fn check(check: &mut Check) {
    let (policy, path) = (check.policy, "/spec/lookups/registries");
    let (Some(need), granted) = (&policy.needs().registry, &policy.spec().lookups.registries)
    else {
        return;
    };
    let lacking = need
        .hosts
        .iter()
        .map(|it| it.to_ascii_lowercase())
        .filter(|it| !any_glob(granted, it));
    let unnamed = (granted.is_empty() && need.hosts.is_empty()).then(|| "a registry".to_owned());
    for host in lacking.chain(unnamed) {
        let message = format!(
            "it asks {host} about images, and would fail on each; grant that under lookups.registries"
        );
        check.report("registry-not-granted", path.to_owned(), message);
    }
}
