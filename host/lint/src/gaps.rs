//! Subresources that change what a rule reads without the rule being asked.

use usher_contract::rule::{container_field, debug_containers_have};
use usher_contract::{CONTAINER_PREFIX, Operation, Phase, Rule, WorkloadKind, pointer};
use usher_pipeline::Gap;

use crate::{Check, path_of};

pub(crate) fn check(check: &mut Check) {
    let (policy, needs) = (check.policy, check.policy.needs());
    if policy.phase() == Phase::Mutate || !needs.operations.contains(&Operation::Update) {
        return;
    }
    let mut rules: Vec<_> = needs
        .rules
        .iter()
        .filter(|it| !it.reads.is_empty())
        .cloned()
        .collect();
    // What a module does with a whole spec cannot be told from its paths.
    let is_whole = |path: &String| matches!(&**path, "" | "/spec" | "template:" | "template:/spec");
    if rules.is_empty() && !needs.reads.iter().any(is_whole) {
        rules.push(Rule::new("").reads(&needs.reads));
    }
    let kinds = check.catalog.matching(policy.covered_kinds());
    let has_pods = kinds
        .clone()
        .any(|it| it.workload() == Some(WorkloadKind::Pod));
    let scales = kinds.clone().any(|kind| kind.scales);
    for rule in &rules {
        let reads = &rule.reads;
        let fields = |list| {
            reads
                .iter()
                .filter_map(move |path| container_field(path, list))
        };
        let listed = rule.subresources.as_ref().unwrap_or(&needs.subresources);
        let is_sent = |gap: Gap| listed.iter().any(|it| it == gap.subresource() || it == "*");
        if scales
            && !is_sent(Gap::Scale)
            && reads
                .iter()
                .any(|it| it == "/spec" || pointer::is_within(it, "/spec/replicas"))
        {
            report(
                check,
                rule,
                Gap::Scale,
                "`kubectl scale` and autoscalers set replicas",
                listed,
            );
        }
        if !has_pods || reads.iter().any(|path| path.starts_with(CONTAINER_PREFIX)) {
            continue;
        }
        let reads_them = reads
            .iter()
            .any(|path| path.contains("/spec/ephemeralContainers"));
        let mut read = fields("containers").chain(fields("ephemeralContainers"));
        let could_break = read.any(|it| it != "name" && debug_containers_have(it))
            || (reads_them && fields("containers").next().is_none());
        if could_break && !(reads_them && is_sent(Gap::EphemeralContainers)) {
            report(
                check,
                rule,
                Gap::EphemeralContainers,
                "`kubectl debug` adds containers",
                listed,
            );
        }
        if !is_sent(Gap::Resize)
            && fields("containers")
                .chain(fields("initContainers"))
                .any(|field| field == "resources")
        {
            report(
                check,
                rule,
                Gap::Resize,
                "resizing a running Pod changes resources",
                listed,
            );
        }
    }
}

fn report(check: &mut Check, rule: &Rule, gap: Gap, how: &str, listed: &[String]) {
    let intended = &check.policy.spec().intended_gaps;
    if intended.contains(&gap) {
        return;
    }
    let name = gap.subresource();
    let with_it = |others: Vec<&str>| [others, vec![name]].concat().join(", ");
    let (subject, fix) = match rule.setting {
        Some(_) => {
            let all = with_it(listed.iter().map(String::as_str).collect());
            (
                format!("rule {}", rule.id),
                format!("put `subresources: [{all}]` in `settings`"),
            )
        }
        None => (
            "it".to_owned(),
            format!("have the module ask for the subresource `{name}` and judge it"),
        ),
    };
    let intended = with_it(intended.iter().map(|gap| gap.subresource()).collect());
    let message = format!(
        "{how} without {subject} being asked; {fix}, or `intendedGaps: [{intended}]` in `spec` if that is meant"
    );
    check.report("gap", path_of(rule), message);
}
