//! Which containers there are, their names and their images.

use std::collections::BTreeSet;

use usher_sdk::prelude::*;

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
