//! An installation's state, in one screen.

use std::collections::BTreeSet;

use usher_contract::Phase;
use usher_controllers::Installation;
use usher_controllers::health::{Health, PolicyHealth, Reachability, WebhookHealth};
use usher_controllers::replicas::PolicyState;

use crate::style::escape;
use crate::survey::Table;

const LABEL_WIDTH: usize = 14;
const WIDTH: usize = 80;
/// With more, those that are in force are only counted.
const MOST_POLICIES: usize = 20;

pub fn text(installation: &Installation, health: &Health) -> String {
    let reachable = match &health.reachability {
        Reachability::Reachable => "yes, the API server has just called it".to_owned(),
        Reachability::Unreachable(_) => "no".to_owned(),
        Reachability::NotTested(why) => format!("not tested: {why}"),
    };
    let certificate = match &health.certificate_expires {
        Some(time) => format!("valid until {time}"),
        None => "none is being served".to_owned(),
    };
    let mut text = field("Usher", &installation.to_string());
    text += &field("Replicas", &replicas(health));
    text += &field("Reachable", &reachable);
    text += &field("Certificate", &certificate);
    text += &webhooks(&health.webhooks);
    text += &policies(&health.policies);
    text.push('\n');
    let findings = &health.findings;
    for (label, lines) in [("note", &findings.notes), ("problem", &findings.problems)] {
        text.extend(
            lines
                .iter()
                .map(|line| format!("{label}: {}\n", escape(line))),
        );
    }
    text + match health.is_working() {
        Some(true) => "Usher is working.\n",
        Some(false) => "Something is wrong.\n",
        None => "Nothing wrong was found, but whether Usher can be reached was not tested.\n",
    }
}

/// A label, and its value wrapped beside it.
fn field(label: &str, value: &str) -> String {
    let (mut text, mut column) = (format!("{label:0$}", LABEL_WIDTH - 1), LABEL_WIDTH - 1);
    for word in escape(value).split(' ') {
        if column >= LABEL_WIDTH && column + word.len() >= WIDTH {
            column = LABEL_WIDTH - 1;
            text += &format!("\n{:column$}", "");
        }
        column += 1 + word.len();
        text += &format!(" {word}");
    }
    text + "\n"
}

fn joined<T: AsRef<str>>(all: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(all.into_iter().map(|it| it.as_ref().to_owned())).join(", ")
}

fn replicas(health: &Health) -> String {
    let wanted = health
        .wanted_replicas
        .unwrap_or(health.replicas.len() as u64);
    let count = format!("{} of {wanted} ready", health.ready_replicas());
    match BTreeSet::from_iter(health.replicas.iter().map(|it| &it.version)) {
        versions if versions.is_empty() => count,
        versions => format!("{count}, version {}", joined(versions)),
    }
}

fn webhooks(all: &[WebhookHealth]) -> String {
    let mut text = String::new();
    for webhook in all {
        let label = match webhook.phase {
            Phase::Mutate => "Mutates",
            Phase::Validate => "Validates",
        };
        text += &match webhook.resources.is_empty() {
            true => field(label, "nothing"),
            false => field(label, &joined(&webhook.resources)),
        };
    }
    // The chart gives both webhooks the same.
    for selector in BTreeSet::from_iter(all.iter().map(|it| joined(&it.namespaces))) {
        text += &field(
            "Namespaces",
            if selector.is_empty() {
                "all"
            } else {
                &selector
            },
        );
    }
    for selector in BTreeSet::from_iter(all.iter().map(|it| joined(&it.objects))) {
        if !selector.is_empty() {
            text += &field("Only objects", &selector);
        }
    }
    for policy in BTreeSet::from_iter(all.iter().map(|it| it.failure_policy.as_str())) {
        let effect = if policy == "Ignore" {
            "pass unchecked"
        } else {
            "are refused"
        };
        text += &field("When down", &format!("those requests {effect} ({policy})"));
    }
    text
}

fn policies(all: &[PolicyHealth]) -> String {
    if all.is_empty() {
        return field("Policies", "none has loaded");
    }
    let is_shown =
        |it: &&PolicyHealth| all.len() <= MOST_POLICIES || it.state != PolicyState::InForce;
    let mut table = Table::new(&["POLICY", "FROM", "MODE", "STATE"]);
    for policy in all.iter().filter(is_shown) {
        let state = match policy.state {
            PolicyState::InForce => "in force",
            PolicyState::Overridden => "overridden",
            PolicyState::Loading => "loading",
            PolicyState::Stale => "stale",
            PolicyState::NotLoaded => "not loaded",
        };
        let mode = format!("{:?}", policy.mode).to_lowercase();
        table.row([&policy.name, policy.source, &mode, state]);
    }
    match all.iter().filter(|it| !is_shown(it)).count() {
        0 => format!("\n{}", table.render()),
        rest if rest == all.len() => field(
            "Policies",
            &format!("{rest}, all in force; `-o json` lists them"),
        ),
        rest => format!(
            "\n{}and {rest} in force; `-o json` lists them\n",
            table.render()
        ),
    }
}
