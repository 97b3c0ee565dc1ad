//! The pod's operating system, and the options that only Windows has.

use usher_sdk::prelude::*;

use super::rule::Rule;
use super::security::contexts;
use crate::syntax::{DNS_SUBDOMAIN, Syntax};

const LINUX_ONLY: &[&str] = &[
    "allowPrivilegeEscalation",
    "appArmorProfile",
    "capabilities",
    "fsGroup",
    "fsGroupChangePolicy",
    "privileged",
    "procMount",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsUser",
    "seLinuxChangePolicy",
    "seLinuxOptions",
    "seccompProfile",
    "supplementalGroups",
    "supplementalGroupsPolicy",
    "sysctls",
];

const CREDENTIAL_SPEC: Syntax = Syntax {
    accepts: |text| (1..=64 * 1024).contains(&text.len()),
    wanted: "give a credential spec of at most 64 KiB, or remove the field",
};

const USER_NAME: Syntax = Syntax {
    accepts: |text| {
        let (domain, user) = text.split_once('\\').unwrap_or(("", text));
        !text.contains(|c: char| c.is_ascii_control())
            && domain.len() < 256
            && !domain.starts_with('.')
            && !domain.contains(|c| "/:*?\"<>|".contains(c))
            && user.len() <= 104
            && user.contains(|c| c != '.' && c != ' ')
            && !user.contains(|c| "\"/\\:;|=,+*?<>@[]".contains(c))
    },
    wanted: "use USER or DOMAIN\\USER, with at most 104 characters and none of \
        \"/\\:;|=,+*?<>@[] in USER",
};

pub fn check(workload: Workload, rule: &mut Rule) {
    let os = workload.pod_spec().get("os");
    if os.exists() {
        rule.required_choice(os.get("name"), &["linux", "windows"]);
    }
    if os.get("name").text() == "windows" {
        forbid_linux_fields(workload, rule);
    }
    let mut has_options = false;
    for options in contexts(workload).filter_map(|context| context.get("windowsOptions").present())
    {
        has_options = true;
        if os.get("name").text() == "linux" {
            rule.forbid(options, "the pod's os is linux");
        }
        rule.form_if_present(options.get("gmsaCredentialSpecName"), &DNS_SUBDOMAIN);
        rule.form_if_present(options.get("gmsaCredentialSpec"), &CREDENTIAL_SPEC);
        rule.form_if_present(options.get("runAsUserName"), &USER_NAME);
    }
    if has_options {
        check_host_process(workload, rule);
    }
}

fn forbid_linux_fields(workload: Workload, rule: &mut Rule) {
    const WHY: &str = "the pod's os is windows";
    let spec = workload.pod_spec();
    for key in ["hostUsers", "shareProcessNamespace", "resources"] {
        rule.forbid(spec.get(key), WHY);
    }
    for flag in [spec.get("hostPID"), spec.get("hostIPC")] {
        if flag.is_true() {
            rule.forbid(flag, WHY);
        }
    }
    for (key, field) in contexts(workload).flat_map(Node::entries) {
        if LINUX_ONLY.contains(&key) && !(field.is_array() && field.is_empty()) {
            rule.forbid(field, WHY);
        }
    }
}

fn check_host_process(workload: Workload, rule: &mut Rule) {
    const PATH: &str = "securityContext/windowsOptions/hostProcess";
    let spec = workload.pod_spec();
    let of_pod = spec.at(PATH).as_bool();
    let flags = workload
        .all_containers()
        .map(|container| container.at(PATH));
    let is_on = |flag: Node| flag.as_bool().or(of_pod) == Some(true);
    let is_used = flags.clone().any(is_on);
    for flag in flags {
        if is_on(flag) != of_pod.unwrap_or(is_used) {
            rule.deny(
                flag,
                "give the pod and all of its containers the same hostProcess",
            );
        }
    }
    if is_used && !spec.get("hostNetwork").is_true() {
        rule.deny(
            spec.get("hostNetwork"),
            "set hostNetwork: true, which hostProcess needs",
        );
    }
}
