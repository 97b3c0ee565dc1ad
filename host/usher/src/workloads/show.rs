//! `usher workloads ID`: one workload in full.

use std::process::ExitCode;

use serde::Serialize;
use usher_audit::Row as Finding;
use usher_contract::pointer;
use usher_inventory::{Detail, Id, Source};

use super::findings;
use super::row::{Row, age};
use crate::cli::{Outcome, print};
use crate::set::{Listing, Set, print_notices};
use crate::style::escape;
use crate::survey::partial::Partial;
use crate::survey::{Format, Table};

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    row: Row<'a>,
    #[serde(flatten)]
    detail: &'a Detail,
    findings: Vec<Finding>,
    #[serde(flatten)]
    listing: Listing,
    #[serde(flatten)]
    partial: Partial,
}

pub async fn run(source: &Source, id: &Id, set: &Set, format: Format) -> Outcome {
    let detail = Detail::read(source, id).await.map_err(escape)?;
    let found = findings::of(&detail, source, set).await?;
    let if_none = match (found.is_uncovered, found.listing.is_incomplete()) {
        (true, _) => "not judged, since the webhooks leave out this namespace",
        (_, true) => "unknown",
        _ => "none",
    };
    let shown = Shown {
        row: Row::new(&detail.summary),
        detail: &detail,
        findings: found.rows,
        partial: Partial::new(source.gaps()).lacking_policies(found.listing.is_incomplete()),
        listing: found.listing,
    };
    print_notices(&shown.listing.notices, "");
    shown.partial.warn();
    print(&match format {
        Format::Json => serde_json::to_string_pretty(&shown)? + "\n",
        Format::Table => [
            head(&shown),
            body(&detail, source),
            judged(&shown.findings, if_none),
            format!("\n{}\n", shown.listing.sentence()),
            shown.partial.footer(),
        ]
        .concat(),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn head(shown: &Shown) -> String {
    let [id, ready, status, app, _, node_selector, age] = shown.row.cells();
    let rollout = &shown.detail.summary.rollout;
    let mut table = Table::new(&["Workload:", &id]);
    if let Some(owner) = &shown.detail.owner {
        table.row(["Owner:", &owner.to_string()]);
    }
    let rollout = match rollout.message.as_str() {
        "" => rollout.state.to_owned(),
        message => format!("{} ({message})", rollout.state),
    };
    table.row(["Ready:", &ready]);
    table.row(["Status:", &status]);
    table.row(["Rollout:", &rollout]);
    table.row(["App:", &app]);
    table.row(["Node selector:", &node_selector]);
    table.row(["Age:", &age]);
    table.render()
}

fn body(detail: &Detail, source: &Source) -> String {
    let gaps = source.gaps();
    let unless_hidden = |kind| match gaps.iter().any(|gap| gap.kind == kind) {
        true => "unknown",
        false => "none",
    };
    let images = detail.containers.iter().map(|it| {
        let role = if it.init { "init" } else { "container" };
        [it.name.clone(), role.to_owned(), it.image.clone()]
    });
    let pods = detail.pods.iter().flat_map(|(phase, pods)| {
        pods.iter().map(move |it| {
            let ready = if it.ready { "yes" } else { "no" }.to_owned();
            [
                phase.clone(),
                it.name.clone(),
                ready,
                it.restarts.to_string(),
                it.node.clone(),
                it.reason.clone(),
            ]
        })
    });
    let events = detail.events.iter().map(|it| {
        let age = age(it.last_seen.as_deref()).unwrap_or_default();
        [
            age,
            it.object.to_string(),
            it.count.to_string(),
            it.reason.clone(),
            it.message.clone(),
        ]
    });
    let services =
        (detail.services.iter()).map(|it| [it.name.clone(), it.r#type.clone(), it.ports.join(",")]);
    let logs = (detail.log_sources.iter()).map(|it| [it.pod.clone(), it.containers.join(",")]);
    [
        section("Images", ["NAME", "ROLE", "IMAGE"], images, "none"),
        section(
            "Pods",
            ["PHASE", "NAME", "READY", "RESTARTS", "NODE", "REASON"],
            pods,
            unless_hidden("Pod"),
        ),
        section(
            "Warning events",
            ["AGE", "OBJECT", "COUNT", "REASON", "MESSAGE"],
            events,
            unless_hidden("Event"),
        ),
        section(
            "Services",
            ["NAME", "TYPE", "PORTS"],
            services,
            unless_hidden("Service"),
        ),
        section(
            "Log sources",
            ["POD", "CONTAINERS"],
            logs,
            unless_hidden("Pod"),
        ),
    ]
    .concat()
}

fn judged(findings: &[Finding], if_none: &str) -> String {
    let rows = findings.iter().map(|said| {
        [
            format!("{:?}", said.action).to_lowercase(),
            format!("{}/{}", said.policy, said.rule),
            said.found_in.clone(),
            said.path
                .as_deref()
                .map(pointer::to_field)
                .unwrap_or_default(),
            said.message.clone(),
        ]
    });
    section(
        "Findings",
        ["ACTION", "RULE", "IN", "FIELD", "MESSAGE"],
        rows,
        if_none,
    )
}

fn section<const N: usize>(
    title: &str,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    if_empty: &str,
) -> String {
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        return format!("\n{title}: {if_empty}\n");
    }
    let mut table = Table::new(&header);
    rows.for_each(|row| table.row(row));
    let lines: Vec<_> = table
        .render()
        .lines()
        .map(|line| format!("  {line}\n"))
        .collect();
    format!("\n{title}:\n{}", lines.concat())
}
