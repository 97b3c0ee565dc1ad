//! What replacing one set of policies with another would change.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use usher_contract::WorkloadKind;
use usher_dry_run::Subject;
use usher_kubernetes::workloads::built_in_kind;
use usher_objects::State;
use usher_pipeline::patch::{self, Operation};
use usher_pipeline::{Action, controller_of};

use crate::judge::Judge;
use crate::objects::{Family, ObjectRef};
use crate::rows::{Rollup, Row};
use crate::workload::{UID, child_of};

/// How an object fares differently under the new policies.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// Its controller could no longer replace a Pod.
    RestartFails,
    /// It was allowed, and would be denied.
    Denied,
    /// It was denied, and would be for a further reason.
    StillDenied,
    /// It would get a new warning.
    Warned,
    /// The mutators would leave it, or its next Pod, different.
    Defaulted,
    /// It was denied, and would be allowed.
    Allowed,
    /// Its controller could replace a Pod again.
    RestartWorks,
}

impl Effect {
    /// Whether something would be refused that was not before.
    pub fn breaks(self) -> bool {
        self <= Self::StillDenied
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::RestartFails => "restart-fails",
            Self::Denied => "denied",
            Self::StillDenied => "still-denied",
            Self::Warned => "warned",
            Self::Defaulted => "defaulted",
            Self::Allowed => "allowed",
            Self::RestartWorks => "restart-works",
        }
    }
}

/// One effect on one top owner or recorded request.
#[derive(Debug, Serialize)]
pub struct Difference {
    #[serde(flatten)]
    pub subject: Arc<ObjectRef>,
    /// Where the request was recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(rename = "change")]
    pub effect: Effect,
    /// The findings that appear or, where something is allowed again, go.
    pub findings: Vec<Row>,
    pub fields: Vec<FieldDiff>,
}

/// A field that the two sets leave different.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FieldDiff {
    pub found_in: String,
    pub path: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// What one set of policies makes of one object, and of the Pods that it would need next.
#[derive(Default)]
struct Outcome {
    object: Value,
    rows: Vec<Row>,
    next_pod: Value,
    restart: Vec<Row>,
}

/// Two sets of policies.
pub struct Preview {
    pub old: Judge,
    pub new: Judge,
}

impl Preview {
    /// The changes for what exists.
    pub async fn of_family(&self, family: &Family<'_>) -> Vec<Difference> {
        let (old, new) = (
            outcome(&self.old, family).await,
            outcome(&self.new, family).await,
        );
        compare(family.top(), None, &old, &new)
    }

    /// The changes for a request that was recorded at `source`.
    pub async fn of_request(&self, source: &str, request: &Subject) -> Vec<Difference> {
        let subject = Arc::new(ObjectRef::of_request(&request.request));
        let old = answer(&self.old, &subject, request).await;
        let new = answer(&self.new, &subject, request).await;
        compare(&subject, Some(source), &old, &new)
    }
}

async fn answer(judge: &Judge, subject: &Arc<ObjectRef>, request: &Subject) -> Outcome {
    let (object, findings) = judge.admit(request).await;
    let mut rollup = Rollup::new(subject, judge.pipeline.workloads());
    rollup.add(serde_json::json!({"kind": subject.kind}), findings);
    Outcome {
        object,
        rows: rollup.into_rows(),
        ..Outcome::default()
    }
}

async fn outcome(judge: &Judge, family: &Family<'_>) -> Outcome {
    let mut members = family.members();
    let Some(top) = members.next() else {
        return Outcome::default();
    };
    let mut outcome = answer(
        judge,
        family.top(),
        &Subject::recreating(top.object.clone()),
    )
    .await;
    if top.is_finished {
        return outcome;
    }
    if built_in_kind(&top.object) == Some(WorkloadKind::Pod) {
        // A controller that is not a workload can only be taken to make the same again.
        if controller_of(&top.object).is_some_and(|owner| built_in_kind(owner).is_none()) {
            outcome.restart = outcome.rows.clone();
        }
        return outcome;
    }
    let mut restart = Rollup::new(family.top(), judge.pipeline.workloads());
    restart.add(top.object.clone(), Vec::new());
    outcome.next_pod = next_pod(judge, top.object, &mut restart).await;
    // Whatever was injected into a running Pod will be injected into its replacement.
    for member in members.filter(|member| !member.is_finished) {
        if built_in_kind(&member.object) == Some(WorkloadKind::Pod) {
            let (pod, findings) = judge.admit(&Subject::recreating(member.object)).await;
            restart.add(pod, findings);
        }
    }
    outcome.restart = restart.into_rows();
    outcome
}

/// Plays the controllers, down to a Pod, and returns it as mutated.
async fn next_pod(judge: &Judge, mut top: Value, rollup: &mut Rollup) -> Value {
    if !top["metadata"]["uid"].is_string() {
        top["metadata"]["uid"] = UID.into();
    }
    let mut chain: Vec<_> = std::iter::successors(Some(top), child_of).collect();
    let made = chain[1..].to_vec();
    chain.retain(|object| object["kind"] != "Pod");
    let owners = State::new(chain, "").in_front_of(Arc::clone(judge.pipeline.lookups()));
    let judge = judge.looking_in(Arc::new(owners));
    let mut last = Value::Null;
    // A restart needs no new ReplicaSet, but each run of a CronJob needs a Job.
    for object in made.into_iter().filter(|o| o["kind"] != "ReplicaSet") {
        let (object, findings) = judge.admit(&Subject::recreating(object)).await;
        rollup.add(object.clone(), findings);
        last = object;
    }
    last
}

/// The rows with this action that the other side has no like of.
fn only_in(rows: &[Row], action: Action, others: &[Row]) -> Vec<Row> {
    let is_known = |row: &Row| (others.iter()).any(|o| o.action <= action && o.is_like(row));
    let rows = rows.iter().filter(|row| row.action == action);
    rows.filter(|row| !is_known(row)).cloned().collect()
}

fn denies(rows: &[Row]) -> bool {
    rows.iter().any(|row| row.action == Action::Deny)
}

fn compare(
    subject: &Arc<ObjectRef>,
    source: Option<&str>,
    old: &Outcome,
    new: &Outcome,
) -> Vec<Difference> {
    let lifted = |old: &[Row], new: &[Row]| match denies(new) {
        true => Vec::new(),
        false => only_in(old, Action::Deny, new),
    };
    let denial = match denies(&old.rows) {
        true => Effect::StillDenied,
        false => Effect::Denied,
    };
    let effects = [
        (
            Effect::RestartFails,
            only_in(&new.restart, Action::Deny, &old.restart),
        ),
        (denial, only_in(&new.rows, Action::Deny, &old.rows)),
        (Effect::Warned, only_in(&new.rows, Action::Warn, &old.rows)),
        (Effect::Allowed, lifted(&old.rows, &new.rows)),
        (Effect::RestartWorks, lifted(&old.restart, &new.restart)),
    ];
    let change = |effect, findings, fields| Difference {
        subject: Arc::clone(subject),
        source: source.map(str::to_owned),
        effect,
        findings,
        fields,
    };
    let effects = effects.into_iter().filter(|(_, rows)| !rows.is_empty());
    let mut changes: Vec<_> = (effects.map(|(e, rows)| change(e, rows, Vec::new()))).collect();
    let mut fields = differences(&old.object, &new.object);
    if fields.is_empty() {
        fields = differences(&old.next_pod, &new.next_pod);
    }
    if !fields.is_empty() {
        changes.push(change(Effect::Defaulted, Vec::new(), fields));
    }
    changes
}

fn differences(old: &Value, new: &Value) -> Vec<FieldDiff> {
    let kind = new["kind"].as_str().unwrap_or_default();
    let shown = |value: &Value| match kind {
        "Secret" => "(hidden)".into(),
        _ => value.clone(),
    };
    let field = |operation: Operation| {
        let before = old.pointer(operation.path());
        let (before, after) = match &operation {
            Operation::Add { value, .. } => (None, Some(value)),
            Operation::Replace { value, .. } => (before, Some(value)),
            Operation::Remove { .. } => (before, None),
        };
        FieldDiff {
            found_in: kind.to_owned(),
            path: operation.path().to_owned(),
            before: before.map(shown),
            after: after.map(shown),
        }
    };
    patch::diff(old, new).into_iter().map(field).collect()
}
