//! Seccomp and AppArmor profiles, as fields and as the older annotations.

use usher_sdk::prelude::*;

use super::forms::RELATIVE_PATH;
use super::rule::Rule;
use super::security::contexts;
use crate::syntax::Syntax;

const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
pub const CONTAINER_APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

const APP_ARMOR_NAME: Syntax = Syntax {
    accepts: |text| (1..4096).contains(&text.len()) && text.trim() == text,
    wanted: "name a profile on the node, with no white space around it",
};

pub fn check(workload: Workload, rule: &mut Rule) {
    for context in contexts(workload) {
        check_field(context.get("seccompProfile"), &RELATIVE_PATH, rule);
        check_field(context.get("appArmorProfile"), &APP_ARMOR_NAME, rule);
    }
    let container = |name| (workload.all_containers()).find(|c| c.get("name").text() == name);
    for (key, annotation) in workload.template().at("metadata/annotations").entries() {
        if key == POD_SECCOMP {
            check_seccomp_annotation(annotation, Some(workload.pod_spec()), rule);
        } else if let Some(name) = key.strip_prefix(CONTAINER_SECCOMP) {
            check_seccomp_annotation(annotation, container(name), rule);
        } else if let Some(name) = key.strip_prefix(CONTAINER_APP_ARMOR) {
            match container(name) {
                Some(container) => {
                    check_app_armor_annotation(workload, annotation, container, rule)
                }
                None => rule.deny(
                    annotation,
                    "end the key with the name of one of the containers",
                ),
            }
        }
    }
}

fn check_field(profile: Node, name_syntax: &Syntax, rule: &mut Rule) {
    if !profile.exists() {
        return;
    }
    let [kind, name] = ["type", "localhostProfile"].map(|key| profile.get(key));
    rule.required_choice(kind, &["RuntimeDefault", "Localhost", "Unconfined"]);
    match kind.text() {
        "Localhost" if name.exists() => rule.form_if_present(name, name_syntax),
        "Localhost" => rule.require_all(profile, &["localhostProfile"]),
        _ => rule.forbid(name, "it needs type: Localhost"),
    }
}

/// The `type` and `localhostProfile` that an annotation stands for.
fn meaning(annotation: &str) -> Option<(&str, &str)> {
    match annotation {
        "runtime/default" => Some(("RuntimeDefault", "")),
        "unconfined" => Some(("Unconfined", "")),
        _ => Some(("Localhost", annotation.strip_prefix("localhost/")?)),
    }
}

const MALFORMED: &str = "use runtime/default, unconfined or localhost/PROFILE";

fn check_seccomp_annotation(annotation: Node, owner: Option<Node>, rule: &mut Rule) {
    let meant = match annotation.text() {
        "docker/default" => meaning("runtime/default"),
        text => meaning(text),
    };
    match meant {
        None => rule.deny(annotation, MALFORMED),
        Some((_, path)) if !(RELATIVE_PATH.accepts)(path) => {
            rule.deny(annotation, &RELATIVE_PATH.complaint("profile", path));
        }
        Some(_) => {
            if let Some(owner) = owner {
                check_agrees(
                    annotation,
                    meant,
                    owner.at("securityContext/seccompProfile"),
                    rule,
                );
            }
        }
    }
}

fn check_app_armor_annotation(
    workload: Workload,
    annotation: Node,
    container: Node,
    rule: &mut Rule,
) {
    let meant = meaning(annotation.text());
    if meant.is_none() && !annotation.is_empty() {
        return rule.deny(annotation, MALFORMED);
    }
    let [own, inherited] =
        [container, workload.pod_spec()].map(|owner| owner.at("securityContext/appArmorProfile"));
    // In a Pod the API server copies the annotation to a container that has no profile.
    let profile = if own.exists() || workload.is_pod() {
        own
    } else {
        inherited
    };
    check_agrees(annotation, meant, profile, rule);
}

fn check_agrees(annotation: Node, meant: Option<(&str, &str)>, profile: Node, rule: &mut Rule) {
    let written = (
        profile.get("type").text(),
        profile.get("localhostProfile").text(),
    );
    if profile.exists() && meant != Some(written) {
        rule.deny(
            annotation,
            "remove this annotation: the securityContext names another profile",
        );
    }
}
