//! The pod spec, whether of a Pod or of a template.

mod containers;
mod ports;

use usher_sdk::prelude::*;

use crate::Topic;

pub const TOPIC: Topic = Topic {
    reads: &["template:/spec", "template:/metadata/annotations"],
    container_reads: &[],
    check,
};

fn check(request: &Request, workload: Workload, reply: &mut Reply) {
    containers::check(request, workload, reply);
    ports::check(request, workload, reply);
}
