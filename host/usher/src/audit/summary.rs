//! An audit's rows, counted by policy and namespace.

use std::collections::BTreeMap;

use serde::Serialize;
use usher_audit::Effect;
use usher_pipeline::Action;

use super::render::Results;
use crate::survey::Table;

/// How many rows one policy has in one namespace.
#[derive(Serialize)]
pub struct Entry<'a> {
    /// Empty for changed defaults, which are the work of all mutators together.
    policy: &'a str,
    /// Empty for cluster-scoped objects.
    namespace: &'a str,
    #[serde(flatten)]
    counts: BTreeMap<&'static str, usize>,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Summary<'a> {
    /// What is counted, worst first: every action, or the changes that a preview found.
    #[serde(skip)]
    columns: Vec<&'static str>,
    entries: Vec<Entry<'a>>,
}

impl<'a> Summary<'a> {
    pub fn of(results: &'a Results) -> Self {
        match results {
            Results::Findings(rows) => Self::count(
                [Action::Deny, Action::Warn, Action::Audit].map(Action::as_str),
                (rows.iter()).map(|it| (&*it.policy, &*it.owner.namespace, it.action.as_str())),
            ),
            Results::Changes(changes) => {
                let mut effects: Vec<_> = changes.iter().map(|change| change.effect).collect();
                effects.sort();
                effects.dedup();
                let rows = changes.iter().flat_map(|change| {
                    let policies = change.findings.iter().map(|row| &*row.policy);
                    let (namespace, effect) = (&*change.subject.namespace, change.effect.as_str());
                    (policies.chain(change.fields.iter().map(|_| "")))
                        .map(move |policy| (policy, namespace, effect))
                });
                Self::count(effects.into_iter().map(Effect::as_str), rows)
            }
        }
    }

    /// Each row is a policy, a namespace and one of the columns.
    fn count(
        columns: impl IntoIterator<Item = &'static str>,
        rows: impl Iterator<Item = (&'a str, &'a str, &'static str)>,
    ) -> Self {
        let columns = Vec::from_iter(columns);
        let mut entries = BTreeMap::new();
        for (policy, namespace, column) in rows {
            let entry = entries.entry((policy, namespace)).or_insert_with(|| Entry {
                policy,
                namespace,
                counts: columns.iter().map(|column| (*column, 0)).collect(),
            });
            *entry.counts.entry(column).or_default() += 1;
        }
        let entries = entries.into_values().collect();
        Self { columns, entries }
    }

    pub fn table(&self) -> Table {
        let counted = Vec::from_iter(self.columns.iter().map(|column| column.to_uppercase()));
        let mut header = vec!["POLICY", "NAMESPACE"];
        header.extend(counted.iter().map(String::as_str));
        let mut table = Table::new(&header);
        for entry in &self.entries {
            let counts = self.columns.iter().map(|it| entry.counts[it].to_string());
            let names = [entry.policy, entry.namespace].map(str::to_owned);
            table.row(names.into_iter().chain(counts));
        }
        table
    }
}
