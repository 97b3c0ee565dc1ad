//! References to the pod's own fields and resources, from variables and files.

use usher_sdk::prelude::*;
use usher_sdk::quantity::Quantity;

use super::rule::Rule;
use crate::syntax::{ANNOTATION_KEY, QUALIFIED_NAME};

pub const ENV_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.labels['KEY']",
    "metadata.annotations['KEY']",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

pub const FILE_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "metadata.labels",
    "metadata.labels['KEY']",
    "metadata.annotations",
    "metadata.annotations['KEY']",
];

const CPU_DIVISORS: &[&str] = &["1m", "1"];
const BYTE_DIVISORS: &[&str] = &[
    "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei",
];

pub fn check_field(reference: Node, fields: &[&str], rule: &mut Rule) {
    rule.choice(reference.get("apiVersion"), &["v1"]);
    let path = reference.get("fieldPath");
    let subscript = (path.text().strip_suffix("']")).and_then(|text| text.split_once("['"));
    let (syntax, key) = match subscript {
        Some(("metadata.labels", key)) => (&QUALIFIED_NAME, key),
        Some(("metadata.annotations", key)) => (&ANNOTATION_KEY, key),
        // The old name of spec.nodeName.
        _ if path.text() == "spec.host" && fields.contains(&"spec.nodeName") => return,
        _ => return rule.required_choice(path, fields),
    };
    if !(syntax.accepts)(key) {
        rule.deny(path, &syntax.complaint("key", key));
    }
}

pub fn check_resource(reference: Node, rule: &mut Rule) {
    let resource = reference.get("resource");
    let divisors = match resource.text().split_once('.') {
        Some(("limits" | "requests", "cpu")) => CPU_DIVISORS,
        Some(("limits" | "requests", "memory" | "ephemeral-storage")) => BYTE_DIVISORS,
        Some(("limits" | "requests", name)) if name.starts_with("hugepages-") => BYTE_DIVISORS,
        _ => {
            let message = "write `limits.` or `requests.`, then cpu, memory, ephemeral-storage \
                or hugepages-SIZE";
            return rule.deny(resource, message);
        }
    };
    let divisor = reference.get("divisor");
    if let Some(amount) = rule.quantity(divisor)
        && amount != Quantity::ZERO
        && !divisors.iter().any(|known| known.parse() == Ok(amount))
    {
        rule.required_choice(divisor, divisors);
    }
}
