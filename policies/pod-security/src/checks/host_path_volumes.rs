//! No volume is a folder of the node.

use usher_sdk::prelude::*;

use crate::check::{Check, Pod};

pub const CHECK: Check = Check {
    pod: Some((&["spec/volumes/*/hostPath"], volumes)),
    ..Check::BASELINE
};

fn volumes(pod: &Pod, _: Node, reply: &mut Reply) {
    for source in pod.volumes().filter_map(|volume| volume.find(["hostPath"])) {
        let message =
            "hostPath volumes are not allowed; use an emptyDir or a persistentVolumeClaim";
        reply.deny("host-path-volumes", source, message);
    }
}
