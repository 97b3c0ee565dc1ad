//! PersistentVolumeClaims.

use usher_sdk::prelude::*;
use usher_sdk::quantity::Quantity;

use super::keep;
use crate::pod::claim_template::{check_data_sources, check_request};
use crate::pod::rule::Rule;

pub fn check(request: &Request, rule: &mut Rule) {
    let spec = request.object().get("spec");
    check_request(spec, rule);
    // Any other `dataSource` is dropped, unless `dataSourceRef` repeats it.
    let source = ["dataSource/apiGroup", "dataSource/kind"].map(|it| spec.at(it).text());
    if spec.get("dataSourceRef").exists()
        || matches!(
            source,
            ["", "PersistentVolumeClaim"] | ["snapshot.storage.k8s.io", "VolumeSnapshot"]
        )
    {
        check_data_sources(spec, rule);
    }
    let Some(old) = request.old_object() else {
        return;
    };
    for field in ["accessModes", "selector", "volumeMode", "resources/limits"] {
        keep(request, &format!("spec/{field}"), rule.reply);
    }
    // The cluster fills these in, so a manifest may be without them.
    for field in [
        "storageClassName",
        "volumeName",
        "dataSource",
        "dataSourceRef",
    ] {
        if spec.get(field).exists() && old.get("spec").get(field).exists() {
            keep(request, &format!("spec/{field}"), rule.reply);
        }
    }
    if old.at("status/phase").text() == "Pending" && old.at("metadata/uid").exists() {
        return keep(request, "spec/resources/requests", rule.reply);
    }
    let [wanted, asked, held] = [
        spec.at("resources/requests/storage"),
        old.at("spec/resources/requests/storage"),
        old.at("status/capacity/storage"),
    ];
    let amount = |node: Node| Quantity::from_node(node).ok();
    // An expansion that failed may be taken back, as far as the volume's size.
    if amount(wanted) < amount(asked) && amount(held).is_none_or(|it| amount(wanted) <= Some(it)) {
        rule.reply
            .deny_change("immutable", wanted, "a claim cannot shrink");
    }
}
