//! `-o sarif`: SARIF 2.1.0, with what GitHub's code scanning asks for.

use std::collections::BTreeMap;
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use usher_pipeline::Action;

use super::{paths, snippet};
use crate::style::escape_lines;
use usher_dry_run::{Checked, Finding, Note, Place, Report};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// A colon is encoded too, or `a:b.yaml` would have a scheme.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

#[derive(Serialize)]
struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Value,
    column_kind: &'static str,
    invocations: [Value; 1],
    #[serde(serialize_with = "results")]
    results: &'a Report,
}

pub fn render(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let run = Run {
        tool: json!({"driver": {
            "name": "usher",
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": rules(report),
        }}),
        column_kind: "unicodeCodePoints",
        invocations: [json!({
            "executionSuccessful": report.errors() == 0,
            "toolExecutionNotifications": Value::from_iter(report.notes.iter().map(notification)),
        })],
        results: report,
    };
    let log = Log {
        schema: SCHEMA,
        version: "2.1.0",
        runs: [run],
    };
    serde_json::to_writer_pretty(&mut *out, &log)?;
    writeln!(out)
}

/// Each rule that has a result, at the level of its weightiest.
fn rules(report: &Report) -> Value {
    let mut rules = BTreeMap::new();
    for (_, finding) in report.findings() {
        let said = rules.entry(finding.id()).or_insert(&finding.said);
        if finding.said.action < said.action {
            *said = &finding.said;
        }
    }
    let rules = rules.into_iter().map(|(id, said)| {
        let about = format!("The rule {} of the policy {}.", said.rule, said.policy);
        let help = format!("{about} `usher policies NAME` prints a bundled policy's manual.");
        json!({
            "id": id,
            "shortDescription": {"text": id},
            "fullDescription": {"text": about},
            "help": {"text": help},
            "defaultConfiguration": {"level": level(said.action)},
            "properties": {"tags": ["kubernetes"]},
        })
    });
    rules.collect()
}

/// One at a time, so that they are never all in memory.
fn results<S: Serializer>(report: &&Report, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(
        report
            .findings()
            .map(|(checked, finding)| result(checked, finding)),
    )
}

fn result(checked: &Checked, finding: &Finding) -> Value {
    let mut location = location(&checked.place_of(finding));
    if let Some(end) = snippet::end_column(finding) {
        location["physicalLocation"]["region"]["endColumn"] = end.into();
    }
    location["logicalLocations"] =
        json!([{"fullyQualifiedName": checked.identity.to_string(), "kind": "resource"}]);
    json!({
        "ruleId": finding.id(),
        "level": level(finding.said.action),
        "message": {"text": escape_lines(&checked.sentence(finding))},
        "locations": [location],
    })
}

fn notification(note: &Note) -> Value {
    json!({
        "level": note.level,
        "message": {"text": escape_lines(&note.message)},
        "locations": Value::from_iter((!note.source.file.is_empty()).then(|| location(&note.source))),
    })
}

fn location(place: &Place) -> Value {
    let mut physical = json!({"artifactLocation": {"uri": uri(&place.file)}});
    if let Some(line) = place.line {
        let column = place.column.unwrap_or(1);
        physical["region"] = json!({"startLine": line.max(1), "startColumn": column.max(1)});
    }
    json!({"physicalLocation": physical})
}

fn uri(file: &str) -> String {
    let path = paths::relative(file).unwrap_or_else(|| "stdin".into());
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!(
        "{scheme}{}",
        utf8_percent_encode(&path.to_string_lossy(), ENCODED)
    )
}

fn level(action: Action) -> &'static str {
    match action {
        Action::Deny => "error",
        Action::Warn => "warning",
        Action::Audit => "note",
    }
}
