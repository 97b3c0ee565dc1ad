//! The workload's name and namespace.

use usher_sdk::prelude::*;

use crate::Topic;
use crate::syntax::{DNS_LABEL, DNS_SUBDOMAIN, Syntax};

pub const TOPIC: Topic = Topic {
    reads: &[
        "/metadata/name",
        "/metadata/generateName",
        "/metadata/namespace",
        "/spec/manualSelector",
    ],
    container_reads: &[],
    check,
};

/// The API server keeps this much of a `generateName`, and adds five characters.
const KEPT_OF_PREFIX: usize = 58;
const RANDOM_SUFFIX: usize = 5;

fn check(request: &Request, workload: Workload, reply: &mut Reply) {
    let syntax = match workload.kind() {
        WorkloadKind::StatefulSet => &DNS_LABEL,
        _ => &DNS_SUBDOMAIN,
    };
    if let Some((place, length)) = check_names(request, syntax, reply) {
        check_length(workload, place, length, reply);
    }
}

/// Returns where a new object's name comes from, and how long it will be.
pub fn check_names<'a>(
    request: &'a Request,
    syntax: &Syntax,
    reply: &mut Reply,
) -> Option<(Node<'a>, usize)> {
    let metadata = request.object().get("metadata");
    let [namespace, name, prefix] =
        ["namespace", "name", "generateName"].map(|key| metadata.get(key));
    if !namespace.is_empty() {
        DNS_LABEL.check("namespace", "namespace", namespace, reply);
    }
    // Names cannot change, and a stored one may be older than today's rules.
    if request.operation() != Operation::Create {
        return None;
    }
    if !prefix.is_empty() && !is_valid_prefix(syntax, prefix.text(), name.is_empty()) {
        reply.deny(
            "name",
            prefix,
            syntax.complaint("start of a name", prefix.text()),
        );
    }
    if !name.is_empty() {
        syntax.check("name", "name", name, reply);
        Some((name, name.text().len()))
    } else if !prefix.is_empty() {
        Some((
            prefix,
            prefix.text().len().min(KEPT_OF_PREFIX) + RANDOM_SUFFIX,
        ))
    } else {
        reply.deny("name", name, "set metadata.name or metadata.generateName");
        None
    }
}

fn is_valid_prefix(syntax: &Syntax, prefix: &str, is_used: bool) -> bool {
    if !prefix.is_ascii() {
        return (syntax.accepts)(prefix);
    }
    // Kubernetes allows a last '-' by putting one letter in place of the last two bytes.
    let masked = match prefix.len() > 1 && prefix.ends_with('-') {
        true => format!("{}a", &prefix[..prefix.len() - 2]),
        false => prefix.to_owned(),
    };
    let generated = format!("{}a", &prefix[..prefix.len().min(KEPT_OF_PREFIX)]);
    (syntax.accepts)(&masked) && (!is_used || (syntax.accepts)(&generated))
}

fn check_length(workload: Workload, place: Node, length: usize, reply: &mut Reply) {
    let (limit, why) = match workload.kind() {
        WorkloadKind::CronJob => (52, "its Jobs' names add 11 more"),
        WorkloadKind::Job if !workload.spec().get("manualSelector").is_true() => {
            (63, "it becomes a label of the Job's Pods")
        }
        _ => return,
    };
    if length > limit {
        let message = format!("shorten the name from {length} characters to {limit}, since {why}");
        reply.deny("name", place, message);
    }
}
