//! An audit's result as a table or as JSON.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use usher_audit::{Coverage, Difference, ExceptionUse, FieldDiff, Row};
use usher_contract::pointer;

use super::sets::Listings;
use super::summary::Summary;
use crate::survey::partial::Partial;
use crate::survey::{Table, width};

const WIDEST_VALUE: usize = 60;

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Results {
    Findings(Vec<Row>),
    Changes(Vec<Difference>),
}

/// What was looked at.
#[derive(Serialize)]
pub struct Scope {
    #[serde(skip)]
    noun: &'static str,
    read: usize,
    /// How many of those were not judged, since the webhooks leave out their namespaces.
    pub uncovered: usize,
    kinds: Vec<String>,
    pub notes: Vec<String>,
    pub exceptions: Vec<ExceptionUse>,
}

impl Scope {
    pub fn objects(read: usize, coverage: Coverage) -> Self {
        Self {
            noun: "object",
            read,
            uncovered: 0,
            kinds: coverage.judged.iter().map(ToString::to_string).collect(),
            notes: coverage.notes.into_iter().collect(),
            exceptions: Vec::new(),
        }
    }

    pub fn reviews(read: usize) -> Self {
        Self {
            noun: "review",
            ..Self::objects(read, Coverage::default())
        }
    }
}

pub fn json(
    scope: &Scope,
    results: &Results,
    listings: &Listings,
    partial: &Partial,
) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct Document<'a> {
        #[serde(flatten)]
        results: &'a Results,
        summary: Summary<'a>,
        #[serde(flatten)]
        scope: &'a Scope,
        #[serde(flatten)]
        listings: &'a Listings,
        #[serde(flatten)]
        partial: &'a Partial,
    }
    let document = Document {
        results,
        summary: Summary::of(results),
        scope,
        listings,
        partial,
    };
    Ok(serde_json::to_string_pretty(&document)? + "\n")
}

pub fn table(scope: &Scope, results: &Results, listings: &Listings, partial: &Partial) -> String {
    let width = width::of_stdout();
    let (table, tally, nothing) = match results {
        Results::Findings(rows) => {
            let actions = rows.iter().map(|row| row.action.as_str());
            (findings(rows, width), tally(actions), "no findings")
        }
        Results::Changes(all) => {
            let effects = all.iter().map(|change| change.effect.as_str());
            (changes(all, width), tally(effects), "nothing would change")
        }
    };
    let outcome = match tally.as_str() {
        "" if scope.uncovered > 0 && scope.uncovered == scope.read => "none judged",
        "" if partial.lacks_policies() => "nothing reported by the policies that ran",
        "" => nothing,
        tally => tally,
    };
    let closing = exceptions(&scope.exceptions, width)
        + &width::fit(closing(scope, listings, outcome) + &partial.footer(), width);
    if tally.is_empty() {
        return closing;
    }
    let summary = Summary::of(results).table().render_within(width, &[]);
    format!("{table}\n{summary}\n{closing}")
}

fn exceptions(all: &[ExceptionUse], width: Option<usize>) -> String {
    let mut table = Table::new(&["EXCEPTION", "POLICY", "USES", "EXPIRES", "REASON"]);
    for it in all {
        let expires = format!(
            "{}{}",
            it.expires,
            if it.expires_soon { " (soon)" } else { "" }
        );
        let reason = it.fault.as_ref().map_or(it.reason.clone(), |fault| {
            format!("it does not count: {fault}")
        });
        table.row([
            it.id.as_str(),
            &it.policy,
            &it.uses.to_string(),
            &expires,
            &reason,
        ]);
    }
    if all.is_empty() {
        String::new()
    } else {
        table.render_within(width, &[4]) + "\n"
    }
}

/// The last lines: which policies ran, on how much, and with what outcome.
fn closing(scope: &Scope, listings: &Listings, outcome: &str) -> String {
    let mut text = listings.new.sentence() + "\n";
    if let Some(baseline) = &listings.baseline {
        text += &format!("baseline: {}\n", baseline.sentence());
    }
    let plural = if scope.read == 1 { "" } else { "s" };
    text += &format!("{} {}{plural} read", scope.read, scope.noun);
    if scope.uncovered > 0 {
        text += &format!(
            ", {} in namespaces that the webhooks leave out",
            scope.uncovered
        );
    }
    format!("{text}: {outcome}\n")
}

fn tally<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    words.for_each(|word| *counts.entry(word).or_default() += 1);
    let parts: Vec<_> = (counts.iter().map(|(word, n)| format!("{n} {word}"))).collect();
    parts.join(", ")
}

/// A field of something that the owner made says which kind it is in.
fn field(path: Option<&str>, found_in: &str, owner: &str) -> String {
    let field = path.map(pointer::to_field).unwrap_or_default();
    match found_in == owner {
        true => field,
        false => format!("({found_in}) {field}"),
    }
}

fn rule_and_field(row: &Row) -> [String; 2] {
    [
        format!("{}/{}", row.policy, row.rule),
        field(row.path.as_deref(), &row.found_in, &row.owner.kind),
    ]
}

fn findings(rows: &[Row], width: Option<usize>) -> String {
    let mut table = Table::new(&["OWNER", "ACTION", "RULE", "FIELD", "PODS", "MESSAGE"]);
    for row in rows {
        let ([rule, field], pods) = (rule_and_field(row), row.pods.to_string());
        let (id, action) = (row.owner.id.as_str(), row.action.as_str());
        table.row([id, action, &rule, &field, &pods, &row.message]);
    }
    // The message is the first to move under its row, and then the field.
    table.render_within(width, &[5, 3])
}

fn changes(changes: &[Difference], width: Option<usize>) -> String {
    let mut table = Table::new(&["OBJECT", "CHANGE", "RULE", "FIELD", "DETAIL"]);
    for change in changes {
        let (subject, effect) = (&change.subject, change.effect.as_str());
        let name = match &change.source {
            Some(source) => format!("{} ({source})", subject.id),
            None => subject.id.clone(),
        };
        for row in &change.findings {
            let [rule, field] = rule_and_field(row);
            table.row([name.as_str(), effect, &rule, &field, &row.message]);
        }
        for changed in &change.fields {
            let field = field(Some(&changed.path), &changed.found_in, &subject.kind);
            table.row([name.as_str(), effect, "", &field, &transition(changed)]);
        }
    }
    table.render_within(width, &[4, 3])
}

fn transition(field: &FieldDiff) -> String {
    let show = |value: &Option<Value>| {
        let text = value.as_ref().map_or("absent".into(), Value::to_string);
        match text.char_indices().nth(WIDEST_VALUE) {
            Some((end, _)) => format!("{}...", &text[..end]),
            None => text,
        }
    };
    format!("{} -> {}", show(&field.before), show(&field.after))
}
