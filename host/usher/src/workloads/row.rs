//! A workload as a row of the list.

use jiff::Timestamp;
use serde::Serialize;
use usher_inventory::Summary;

pub const HEADER: [&str; 7] = [
    "ID",
    "READY",
    "STATUS",
    "APP",
    "IMAGES",
    "NODE-SELECTOR",
    "AGE",
];

#[derive(Serialize)]
pub struct Row<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    age: Option<String>,
}

impl<'a> Row<'a> {
    pub fn new(summary: &'a Summary) -> Self {
        let age = age(summary.created.as_deref());
        Self { summary, age }
    }

    /// In the order of [`HEADER`].
    pub fn cells(&self) -> [String; 7] {
        let summary = self.summary;
        let counts = summary.ready.zip(summary.desired);
        let selector = summary.node_selector.iter();
        let selector: Vec<_> = selector
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        [
            summary.id.to_string(),
            counts
                .map(|(ready, desired)| format!("{ready}/{desired}"))
                .unwrap_or_default(),
            format!("{:?}", summary.status),
            summary.app.clone().unwrap_or_default(),
            summary.images.join(","),
            selector.join(","),
            self.age.clone().unwrap_or_default(),
        ]
    }
}

/// The time since then, in the largest unit of which there are at least two.
pub fn age(then: Option<&str>) -> Option<String> {
    let seconds = Timestamp::now()
        .duration_since(then?.parse().ok()?)
        .as_secs()
        .max(0);
    let units = [(365 * 86_400, 'y'), (86_400, 'd'), (3600, 'h'), (60, 'm')];
    let fitting = units.into_iter().find(|(length, _)| seconds >= 2 * length);
    let (length, unit) = fitting.unwrap_or((1, 's'));
    Some(format!("{}{unit}", seconds / length))
}
