//! A pin as a requirement in every required node-affinity term.

use usher_sdk::prelude::*;

const TERMS: &str =
    "affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";

fn terms(workload: Workload<'_>) -> Node<'_> {
    workload.pod_spec().at(TERMS)
}

fn requirement(node: &str) -> Value {
    json!({"key": "metadata.name", "operator": "In", "values": [node]})
}

fn find<'a>(term: Node<'a>, node: &str) -> Option<Node<'a>> {
    term.get("matchFields").items().find(|field| {
        field.get("key").text() == "metadata.name"
            && field.get("operator").text() == "In"
            && field.get("values").items().map(Node::text).eq([node])
    })
}

/// Whether any term requires the Node.
pub fn requires(workload: Workload, node: &str) -> bool {
    terms(workload)
        .items()
        .any(|term| find(term, node).is_some())
}

/// Makes every term require the Node, in place of an earlier one. Terms are
/// alternatives, so one without the requirement would let the Pod go elsewhere.
pub fn require(workload: Workload, node: &str, earlier: Option<&str>, reply: &mut Reply) {
    if terms(workload).is_empty() {
        reply.append(terms(workload), json!({"matchFields": [requirement(node)]}));
    }
    for term in terms(workload).items() {
        match (
            earlier.and_then(|earlier| find(term, earlier)),
            find(term, node),
        ) {
            (None, None) => reply.append(term.get("matchFields"), requirement(node)),
            (None, Some(_)) => {}
            (Some(stale), None) => reply.set(stale, requirement(node)),
            (Some(stale), Some(_)) => reply.remove(stale),
        }
    }
}

/// Takes the requirement out, with whatever that leaves empty: an empty term
/// matches no Node, and an empty list of terms is invalid.
pub fn release(workload: Workload, node: &str, reply: &mut Reply) {
    let all: Vec<_> = terms(workload).items().collect();
    let is_only_pin = |term: &Node| {
        find(*term, node).is_some() && size(term.get("matchFields")) == 1 && size(*term) == 1
    };
    if !all.is_empty() && all.iter().all(is_only_pin) {
        let affinity = workload.pod_spec().get("affinity");
        let nodes = affinity.get("nodeAffinity");
        return reply.remove(match (size(nodes), size(affinity)) {
            (1, 1) => affinity,
            (1, _) => nodes,
            _ => nodes.get("requiredDuringSchedulingIgnoredDuringExecution"),
        });
    }
    for term in all.into_iter().rev() {
        let fields = term.get("matchFields");
        match find(term, node) {
            None => {}
            Some(_) if is_only_pin(&term) => reply.remove(term),
            Some(_) if size(fields) == 1 => reply.remove(fields),
            Some(pin) => reply.remove(pin),
        }
    }
}

/// The number of items, or of members that hold something.
fn size(node: Node) -> usize {
    node.items().count()
        + node
            .entries()
            .filter(|(_, member)| !member.is_empty())
            .count()
}
