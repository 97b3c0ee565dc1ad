//! Labels and annotations, of the workload and of its template.

use usher_sdk::prelude::*;

use crate::Topic;
use crate::syntax::{ANNOTATION_KEY, LABEL_VALUE, QUALIFIED_NAME, check_string};

pub const TOPIC: Topic = Topic {
    reads: &[
        "/metadata/labels",
        "/metadata/annotations",
        "template:/metadata/labels",
        "template:/metadata/annotations",
    ],
    container_reads: &[],
    check,
};

const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

fn check(_: &Request, workload: Workload, reply: &mut Reply) {
    let template = (!workload.is_pod()).then(|| workload.template().get("metadata"));
    for metadata in [workload.metadata()].into_iter().chain(template) {
        check_labels("label", metadata.get("labels"), reply);
        check_annotations(metadata.get("annotations"), reply);
    }
}

/// Checks a map of labels, which may be part of a selector.
pub fn check_labels(rule: &str, labels: Node, reply: &mut Reply) {
    check_map(rule, labels, reply);
    for (key, value) in labels.entries() {
        if !(QUALIFIED_NAME.accepts)(key) {
            reply.deny(rule, value, QUALIFIED_NAME.complaint("label key", key));
        }
        LABEL_VALUE.check(rule, "label value", value, reply);
    }
}

pub fn check_annotations(annotations: Node, reply: &mut Reply) {
    check_map("annotation", annotations, reply);
    let mut bytes = 0;
    for (key, value) in annotations.entries() {
        if !(ANNOTATION_KEY.accepts)(key) {
            reply.deny(
                "annotation",
                value,
                ANNOTATION_KEY.complaint("annotation key", key),
            );
        }
        check_string("annotation", "annotation value", value, reply);
        bytes += key.len() + value.text().len();
    }
    if bytes > MAX_ANNOTATION_BYTES {
        let message = format!("cut the annotations from {bytes} bytes to {MAX_ANNOTATION_BYTES}");
        reply.deny("annotation", annotations, message);
    }
}

fn check_map(rule: &str, map: Node, reply: &mut Reply) {
    if map.exists() && !map.is_object() {
        reply.deny(rule, map, "write this as a map of `key: value`");
    }
}
