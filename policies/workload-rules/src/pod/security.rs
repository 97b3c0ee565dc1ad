//! Users, groups and privileges, in the pod's and the containers' security contexts.

use usher_sdk::prelude::*;

use super::rule::{MAX_INT32, Rule};

/// The security contexts that are there: the pod's, then the containers'.
pub fn contexts(workload: Workload<'_>) -> impl Iterator<Item = Node<'_>> {
    let owners = [workload.pod_spec()]
        .into_iter()
        .chain(workload.all_containers());
    owners.filter_map(|owner| owner.get("securityContext").present())
}

pub fn check(workload: Workload, rule: &mut Rule) {
    for context in contexts(workload) {
        rule.range(context.get("runAsUser"), 0..=MAX_INT32);
        rule.range(context.get("runAsGroup"), 0..=MAX_INT32);
    }
    check_pod(workload.pod_spec().get("securityContext"), rule);
    for container in workload.all_containers() {
        if let Some(context) = container.get("securityContext").present() {
            check_escalation(context, rule);
        }
    }
}

fn check_pod(context: Node, rule: &mut Rule) {
    for group in context
        .get("supplementalGroups")
        .items()
        .chain([context.get("fsGroup")])
    {
        rule.range(group, 0..=MAX_INT32);
    }
    for (key, choices) in [
        ("fsGroupChangePolicy", ["OnRootMismatch", "Always"]),
        ("supplementalGroupsPolicy", ["Merge", "Strict"]),
        ("seLinuxChangePolicy", ["Recursive", "MountOption"]),
    ] {
        rule.choice_if_present(context.get(key), &choices);
    }
}

fn check_escalation(context: Node, rule: &mut Rule) {
    let escalation = context.get("allowPrivilegeEscalation");
    if escalation.as_bool() != Some(false) {
        return;
    }
    if context.get("privileged").is_true() {
        rule.deny(
            escalation,
            "a privileged container can always escalate: remove this or privileged",
        );
    }
    // The API server looks for this spelling only, not for SYS_ADMIN.
    if (context.at("capabilities/add").items()).any(|name| name.text() == "CAP_SYS_ADMIN") {
        rule.deny(
            escalation,
            "CAP_SYS_ADMIN can always escalate: remove this or the capability",
        );
    }
}

pub fn check_proc_mounts(workload: Workload, rule: &mut Rule) {
    for mount in workload
        .all_containers()
        .filter_map(|it| it.find(["securityContext", "procMount"]))
    {
        rule.choice_if_present(mount, &["Default", "Unmasked"]);
        if mount.text() == "Unmasked"
            && workload.pod_spec().get("hostUsers").as_bool() != Some(false)
        {
            rule.deny(mount, "use Default, or set hostUsers: false on the pod");
        }
    }
}
