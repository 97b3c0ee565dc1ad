//! Prints a comparison.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::diff::{Difference, DifferenceKind};
use super::report::{Report, Status};
use crate::style::{BOLD, GREEN, Palette, RED, YELLOW, escape};
use crate::survey::{Format, Table};
use crate::{check, cli, set};

pub fn print(report: &Report, format: Format) -> io::Result<()> {
    let palette = Palette::of(&io::stdout());
    cli::print(&match format {
        Format::Table => table(report) + &details(report, palette) + &summary(report),
        Format::Json => {
            let (clusters, notes) = (&report.clusters, &report.notes);
            let all = json!({"partial": report.is_partial(), "clusters": clusters, "notes": notes, "policies": report.policies()});
            format!("{all:#}\n")
        }
    })?;
    warnings(report, &mut io::stderr().lock())
}

fn warnings(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let palette = Palette::of(&io::stderr());
    check::render::notes(&report.notes, palette, out)?;
    let label = palette.paint(YELLOW, "warning");
    for cluster in &report.clusters {
        if let Some(listing) = &cluster.listing {
            set::print_notices(&listing.notices, &format!("{}: ", cluster.name));
        }
        for gap in &cluster.gaps {
            let (name, gap) = (escape(&cluster.name), escape(gap));
            writeln!(out, "{label}: {name}: {gap}; the result is partial")?;
        }
    }
    Ok(())
}

fn table(report: &Report) -> String {
    let mut table = Table::new(&["CLUSTER", "KIND", "NAMESPACE", "NAME", "STATUS"]);
    for cluster in &report.clusters {
        for result in &cluster.results {
            let (id, status) = (&result.identity, result.status.as_str());
            table.row([&*cluster.name, &id.kind, &id.namespace, &id.name, status]);
        }
    }
    table.render()
}

fn details(report: &Report, palette: Palette) -> String {
    let mut text = String::new();
    for cluster in &report.clusters {
        for result in (cluster.results.iter()).filter(|result| !result.differences.is_empty()) {
            let overlay = result
                .rendered_by
                .as_ref()
                .map(|it| format!(", in {it}"))
                .unwrap_or_default();
            let heading = format!(
                "{}: {} ({}{overlay})",
                cluster.name, result.identity, result.source
            );
            text += &format!("\n{}\n", palette.paint(BOLD, heading));
            text.extend(result.differences.iter().map(|one| field(one, palette)));
        }
    }
    text
}

fn field(difference: &Difference, palette: Palette) -> String {
    let side = |value: &Value, absent_when| match value {
        _ if difference.change == absent_when => "(absent)".to_owned(),
        _ if difference.hidden => "(hidden)".to_owned(),
        value => value.to_string(),
    };
    format!(
        "  {}\n    manifest: {}\n    cluster:  {}\n",
        escape(difference.path.to_field()),
        palette.paint(GREEN, side(&difference.manifest, DifferenceKind::Added)),
        palette.paint(RED, side(&difference.cluster, DifferenceKind::Removed)),
    )
}

fn summary(report: &Report) -> String {
    let counts = Status::ALL.into_iter().filter_map(|status| {
        let count = report.count(status);
        (count > 0 || status != Status::Unknown).then(|| format!("{count} {}", status.as_str()))
    });
    let shared = report.shared.iter().map(|it| it.sentence() + "\n");
    let own = report.clusters.iter().filter_map(|cluster| {
        let sentence = cluster.listing.as_ref()?.sentence();
        Some(format!("{}: {sentence}\n", escape(&cluster.name)))
    });
    let policies: String = shared.chain(own).collect();
    let mut text = format!("\n{policies}{}\n", Vec::from_iter(counts).join(", "));
    if report.is_partial() {
        text += "This result is partial: not everything could be compared.\n";
    }
    text
}
