//! Which containers there are, their names, their images and their plain settings.

use std::collections::BTreeSet;

use usher_sdk::prelude::*;

use super::rule::Rule;
use crate::syntax::{DNS_LABEL, check_string, quoted};

pub fn check(request: &Request, workload: Workload, reply: &mut Reply) {
    let spec = workload.pod_spec();
    if workload.containers().next().is_none() {
        reply.deny(
            "containers",
            spec.get("containers"),
            "list at least one container",
        );
    }
    let is_existing_pod = workload.is_pod() && request.operation() == Operation::Update;
    if !is_existing_pod && workload.ephemeral_containers().next().is_some() {
        let message = "remove them: `kubectl debug` adds ephemeral containers to a running Pod";
        reply.deny("containers", spec.get("ephemeralContainers"), message);
    }
    let mut names = BTreeSet::new();
    for container in workload.all_containers() {
        check_name(container.get("name"), &mut names, reply);
        check_image(container.get("image"), workload, reply);
    }
}

fn check_name<'a>(name: Node<'a>, taken: &mut BTreeSet<&'a str>, reply: &mut Reply) {
    if name.is_empty() {
        return reply.deny("container-name", name, "give the container a name");
    }
    DNS_LABEL.check("container-name", "container name", name, reply);
    if let Some(text) = name.as_str().filter(|text| !taken.insert(text)) {
        let message = format!("another container is called {}: rename one", quoted(text));
        reply.deny("container-name", name, message);
    }
}

fn check_image(image: Node, workload: Workload, reply: &mut Reply) {
    if image.is_empty() {
        return reply.deny("image", image, "give the container an image");
    }
    check_string("image", "image", image, reply);
    // The API server lets a template have these spaces, though its Pods then fail.
    if image.text().trim() != image.text() {
        let message = "remove the white space around the image: no Pod may have it";
        match workload.is_pod() {
            true => reply.deny("image", image, message),
            false => reply.advise("image", image, message),
        }
    }
}

pub const PULL_POLICIES: &[&str] = &["Always", "IfNotPresent", "Never"];

/// Whether an init container keeps running beside the others.
pub fn is_sidecar(container: Node) -> bool {
    container.get("restartPolicy").text() == "Always"
}

pub fn check_settings(workload: Workload, rule: &mut Rule) {
    for container in workload.all_containers() {
        rule.choice(container.get("imagePullPolicy"), PULL_POLICIES);
        let messages = container.get("terminationMessagePolicy");
        rule.choice(messages, &["File", "FallbackToLogsOnError"]);
        // All but an init container's `Always` need the ContainerRestartRules gate.
        let restart = container.get("restartPolicy");
        rule.choice_if_present(restart, &["Always", "OnFailure", "Never"]);
        check_resize_policy(workload, container.get("resizePolicy"), rule);
    }
}

fn check_resize_policy(workload: Workload, policies: Node, rule: &mut Rule) {
    rule.unique(policies, "resourceName");
    for policy in policies.items() {
        rule.required_choice(policy.get("resourceName"), &["cpu", "memory"]);
        let restart = policy.get("restartPolicy");
        rule.required_choice(restart, &["NotRequired", "RestartContainer"]);
        let never_restarts = workload.pod_spec().get("restartPolicy").text() == "Never";
        if never_restarts && restart.text() == "RestartContainer" {
            rule.deny(restart, "use NotRequired: the pod's restartPolicy is Never");
        }
    }
}

const NOT_FOR_EPHEMERAL: [&str; 9] = [
    "ports",
    "resources/limits",
    "resources/requests",
    "resources/claims",
    "resizePolicy",
    "lifecycle",
    "livenessProbe",
    "readinessProbe",
    "startupProbe",
];

pub fn check_ephemeral(workload: Workload, rule: &mut Rule) {
    for container in workload.ephemeral_containers() {
        let mounts = container.get("volumeMounts").items();
        let sub_paths = mounts.flat_map(|mount| [mount.get("subPath"), mount.get("subPathExpr")]);
        let fields = NOT_FOR_EPHEMERAL.iter().map(|path| container.at(path));
        for field in fields.chain(sub_paths).filter(|field| !field.is_empty()) {
            rule.forbid(field, "an ephemeral container cannot have it");
        }
        let target = container.get("targetContainerName");
        let mut others = workload.containers().chain(workload.init_containers());
        if !target.is_empty() && !others.any(|other| other.get("name") == target) {
            rule.deny(
                target,
                "name one of the pod's containers or init containers",
            );
        }
    }
}
