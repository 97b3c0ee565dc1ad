//! The namespaces that a pod shares with its node, and the sysctls that live in them.

use usher_sdk::prelude::*;

use super::forms::SYSCTL_NAME;
use super::rule::Rule;

const IPC_SYSCTLS: &[&str] = &[
    "kernel.sem",
    "kernel.msg",
    "kernel.msgmax",
    "kernel.msgmnb",
    "kernel.msgmni",
    "kernel.shm",
    "kernel.shmall",
    "kernel.shmmax",
    "kernel.shmmni",
    "kernel.shm_rmid_forced",
];

pub fn check(workload: Workload, rule: &mut Rule) {
    let spec = workload.pod_spec();
    if spec.get("hostPID").is_true() && spec.get("shareProcessNamespace").is_true() {
        rule.deny(
            spec.get("shareProcessNamespace"),
            "keep only one of hostPID and shareProcessNamespace",
        );
    }
    if spec.get("hostUsers").as_bool() == Some(false) {
        // hostNetwork is missing here because later versions have a gate that allows it.
        let shared = ["hostPID", "hostIPC"].map(|key| spec.get(key));
        let devices = workload
            .all_containers()
            .map(|container| container.get("volumeDevices"));
        let shared = shared.into_iter().filter(|flag| flag.is_true());
        for field in shared.chain(devices.filter(|list| !list.is_empty())) {
            rule.forbid(field, "it cannot go with hostUsers: false");
        }
    }
}

pub fn check_sysctls(workload: Workload, rule: &mut Rule) {
    let spec = workload.pod_spec();
    let sysctls = spec.at("securityContext/sysctls");
    rule.unique(sysctls, "name");
    for name in sysctls.items().map(|sysctl| sysctl.get("name")) {
        rule.required_form(name, &SYSCTL_NAME);
        if let Some(flag) = sharing_flag(name.text()).filter(|flag| spec.get(flag).is_true()) {
            rule.deny(
                name,
                &format!("remove this sysctl: with {flag} it would change the node"),
            );
        }
    }
}

/// The field that would put this sysctl in the node's namespace.
fn sharing_flag(name: &str) -> Option<&'static str> {
    let name = name.replace('/', ".");
    if name.starts_with("net.") {
        return Some("hostNetwork");
    }
    (name.starts_with("fs.mqueue.") || IPC_SYSCTLS.contains(&name.as_str())).then_some("hostIPC")
}
