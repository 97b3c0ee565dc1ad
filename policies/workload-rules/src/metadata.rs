//! Finalizers and owners.

use usher_sdk::prelude::*;

use crate::Topic;
use crate::syntax::{QUALIFIED_NAME, quoted};

pub const TOPIC: Topic = Topic {
    reads: &[
        "/metadata/finalizers",
        "/metadata/ownerReferences",
        "/metadata/deletionTimestamp",
    ],
    container_reads: &[],
    check,
};

const OWN_FINALIZERS: [&str; 3] = ["kubernetes", "orphan", "foregroundDeletion"];

fn check(request: &Request, _: Workload, reply: &mut Reply) {
    check_metadata(request, true, reply);
}

/// Only some kinds want a prefix on each finalizer.
pub fn check_metadata(request: &Request, needs_prefix: bool, reply: &mut Reply) {
    let metadata = request.object().get("metadata");
    let finalizers = metadata.get("finalizers");
    check_finalizers("finalizer", finalizers, needs_prefix, reply);
    check_owners(metadata.get("ownerReferences"), reply);
    if let Some(old) = request.old_object().map(|it| it.get("metadata"))
        && old.get("deletionTimestamp").exists()
    {
        let is_new = |finalizer: &Node| !lists(old.get("finalizers"), finalizer.text());
        for finalizer in finalizers.items().filter(is_new) {
            let message = "remove it: an object that is being deleted takes no new finalizer";
            reply.deny("finalizer", finalizer, message);
        }
    }
}

fn lists(list: Node, text: &str) -> bool {
    list.items().any(|item| item.text() == text)
}

pub fn check_finalizers(rule: &str, finalizers: Node, needs_prefix: bool, reply: &mut Reply) {
    for finalizer in finalizers.items() {
        let name = finalizer.text();
        if name.contains('/') || !needs_prefix {
            QUALIFIED_NAME.check(rule, "finalizer", finalizer, reply);
        } else if !OWN_FINALIZERS.contains(&name) {
            let message = format!("give {} a prefix such as example.com/", quoted(name));
            reply.deny(rule, finalizer, message);
        }
    }
    if lists(finalizers, "orphan") && lists(finalizers, "foregroundDeletion") {
        reply.deny(
            rule,
            finalizers,
            "keep only one of orphan and foregroundDeletion",
        );
    }
}

fn check_owners(owners: Node, reply: &mut Reply) {
    owners.items().for_each(|owner| check_owner(owner, reply));
    let mut controllers = (owners.items()).filter(|owner| owner.get("controller").is_true());
    // The API server drops an exact repeat before it validates.
    let first = controllers.next().map(Node::to_value);
    for other in controllers.filter(|other| Some(other.to_value()) != first) {
        let message = "only one owner can be the controller: remove this";
        reply.deny("owner", other.get("controller"), message);
    }
}

fn check_owner(owner: Node, reply: &mut Reply) {
    for key in ["kind", "name", "uid"] {
        if owner.get(key).is_empty() {
            reply.deny("owner", owner.get(key), format!("give the owner's {key}"));
        }
    }
    let api_version = owner.get("apiVersion");
    let text = api_version.text();
    let (group, version) = text.split_once('/').unwrap_or(("", text));
    if version.is_empty() || version.contains('/') {
        let message = "give the owner's apiVersion, such as v1 or apps/v1";
        reply.deny("owner", api_version, message);
    }
    if (group, version, owner.get("kind").text()) == ("", "v1", "Event") {
        reply.deny("owner", owner, "remove it: an Event cannot be an owner");
    }
}
