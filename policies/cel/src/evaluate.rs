//! Puts one request to the validations that concern it.

use usher_cel::Activation;
use usher_sdk::prelude::*;

use crate::bindings;
use crate::lookups::Host;
use crate::scope::{DEBUG, SCALE};
use crate::validation::Rule;
use crate::{EVALUATION_ERROR, Program};

const CONTAINER_LISTS: [(&str, &str); 3] = [
    ("initContainers", "init"),
    ("containers", "app"),
    ("ephemeralContainers", "debug"),
];

type Judgement = Result<Option<(String, String)>, String>;

pub fn run(program: &Program, request: &Request, reply: &mut Reply) {
    let workload = request.workload().or(request.old_workload());
    let (per_container, whole): (Vec<_>, Vec<_>) = (program.rules.iter())
        .filter(|rule| applies(program, rule, request))
        .filter(|rule| workload.is_some() || !rule.scope.is_for_workloads())
        .partition(|rule| rule.scope.is_per_container());
    if per_container.is_empty() && whole.is_empty() {
        return;
    }
    let host = Host::new(request);
    let mut activation = Activation::new(&host, &program.variables);
    let (mut is_refused, mut failures) = (false, Vec::new());
    let mut record = |rule: &Rule, judgement: Judgement| match judgement {
        Ok(None) => {}
        Ok(Some((path, message))) => {
            is_refused = true;
            reply.deny(&rule.name, path, message);
        }
        Err(failure) => failures.push(failure),
    };
    for rule in whole {
        let sees_them = rule.scope.misses_debug_containers || rule.scope.reads_debug_containers;
        match sees_them && request.subresource() == DEBUG {
            true => record(rule, judge_debugging(program, rule, &host)),
            false => record(rule, rule.judge(workload, None, &activation)),
        }
    }
    if let Some(workload) = workload.filter(|_| !per_container.is_empty()) {
        for (container_type, container) in containers(request, workload) {
            bindings::set_container(&mut activation, &host, container_type, container);
            let rules = per_container.iter();
            for rule in rules.filter(|rule| rule.scope.concerns(container_type, container)) {
                record(
                    rule,
                    rule.judge(Some(workload), Some(container), &activation),
                );
            }
        }
    }
    host.report(reply);
    // Failing drops the findings, and `onError: allow` would then admit the request.
    if is_refused {
        for failure in failures {
            reply.deny(EVALUATION_ERROR, "", failure);
        }
    } else if !failures.is_empty() {
        reply.fail(failures.join("; "));
    }
}

fn applies(program: &Program, rule: &Rule, request: &Request) -> bool {
    // Otherwise the change would be excused as an old violation.
    if request.is_recheck() && rule.scope.is_about_the_change() {
        return false;
    }
    match request.subresource() {
        "" => true,
        SCALE if program.sees_scaled_workloads => rule.scope.concerns_scaling(),
        other => program.lists(other) || rule.scope.own_subresources().contains(&other),
    }
}

/// The containers that the requester answers for, each with its type.
fn containers<'a>(request: &'a Request, workload: Workload<'a>) -> Vec<(&'static str, Node<'a>)> {
    if request.is_debugging() {
        return Vec::from_iter(request.requested_containers().map(|it| ("debug", it)));
    }
    let of_list = |(list, container_type)| {
        let items = workload.pod_spec().find([list]).into_iter();
        (items.flat_map(Node::items)).map(move |container| (container_type, container))
    };
    CONTAINER_LISTS.into_iter().flat_map(of_list).collect()
}

/// Holds new debug containers to a rule on a list of containers. They break it if it
/// fails both with them added and with them alone, so that neither an old
/// violation nor a rule that some container must meet is blamed on them.
fn judge_debugging(program: &Program, rule: &Rule, host: &Host) -> Judgement {
    let request = host.request;
    let workload = request.workload();
    let added: Vec<_> = request.requested_containers().collect();
    let own = workload.into_iter().flat_map(Workload::containers);
    let all: Vec<_> = own.chain(added.iter().copied()).collect();
    let judge =
        |lists: &[_]| rule.judge(workload, None, &bindings::with_lists(program, host, lists));
    let (together, alone): (&[_], &[_]) = match rule.scope.misses_debug_containers {
        true => (
            &[("containers", &*all)],
            &[("containers", &*added), ("initContainers", &[])],
        ),
        false => (
            &[],
            &[
                ("containers", &[][..]),
                ("initContainers", &[]),
                ("ephemeralContainers", &added),
            ],
        ),
    };
    let Some(found) = judge(together)? else {
        return Ok(None);
    };
    let found = judge(alone).unwrap_or(Some(found));
    Ok(found.map(|(_, message)| ("/spec/ephemeralContainers".to_owned(), message)))
}
