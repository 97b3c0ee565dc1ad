//! How far a workload is from what was asked for, read from its status.

use serde::Serialize;
use serde_json::Value;
use usher_contract::WorkloadKind;

/// Where a workload stands.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[allow(missing_docs)]
pub enum Stage {
    NotObserved,
    Updating,
    Waiting,
    Ready,
    Paused,
    Stalled,
    Running,
    Complete,
    Failed,
    Scheduled,
    Suspended,
    Terminating,
    /// A custom kind's status does not say.
    Unknown,
}

impl Stage {
    fn phrase(self) -> &'static str {
        match self {
            Self::NotObserved => "generation not observed",
            Self::Updating => "updating",
            Self::Waiting => "waiting for Pods",
            Self::Ready => "ready",
            Self::Paused => "paused",
            Self::Stalled => "stalled",
            Self::Running => "running",
            Self::Complete => "complete",
            Self::Failed => "failed",
            Self::Scheduled => "scheduled",
            Self::Suspended => "suspended",
            Self::Terminating => "terminating",
            Self::Unknown => "unknown",
        }
    }
}

/// A stage in words.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
pub struct Rollout {
    /// Such as `waiting for Pods`.
    pub state: &'static str,
    /// The figures or the reason behind it. It may be empty.
    pub message: String,
}

/// Pods that are ready and Pods that are wanted. For a Job, completions.
pub(crate) fn counts(kind: Option<WorkloadKind>, object: &Value) -> Option<(u64, u64)> {
    let (spec, status) = (&object["spec"], &object["status"]);
    let counts_replicas = spec["replicas"].is_u64() || status["readyReplicas"].is_u64();
    Some(
        match kind.or(counts_replicas.then_some(WorkloadKind::ReplicaSet))? {
            WorkloadKind::CronJob => return None,
            WorkloadKind::Pod => (condition(object, "Ready").is_some().into(), 1),
            WorkloadKind::DaemonSet => (
                number(&status["numberReady"]),
                number(&status["desiredNumberScheduled"]),
            ),
            WorkloadKind::Job => {
                let wanted = spec["completions"]
                    .as_u64()
                    .or(spec["parallelism"].as_u64());
                (number(&status["succeeded"]), wanted.unwrap_or(1))
            }
            _ => (
                number(&status["readyReplicas"]),
                spec["replicas"].as_u64().unwrap_or(1),
            ),
        },
    )
}

pub(crate) fn assess(kind: Option<WorkloadKind>, object: &Value) -> (Stage, Rollout) {
    let (stage, message) = match kind {
        _ if object["metadata"]["deletionTimestamp"].is_string() => {
            (Stage::Terminating, String::new())
        }
        None => custom(object),
        Some(WorkloadKind::Pod) => pod(object),
        Some(WorkloadKind::Job) => job(object),
        Some(WorkloadKind::CronJob) => cron_job(object),
        Some(kind) => replicated(kind, object),
    };
    let state = stage.phrase();
    (stage, Rollout { state, message })
}

/// A custom kind's status has no fixed form, so this goes by the usual conditions and counts.
fn custom(object: &Value) -> (Stage, String) {
    let ready = items(&object["status"]["conditions"]).find(|it| it["type"] == "Ready");
    match (ready, counts(None, object)) {
        _ if object["spec"]["paused"] == true => (Stage::Paused, String::new()),
        (Some(ready), _) if ready["status"] == "True" => (Stage::Ready, String::new()),
        (Some(ready), _) => (Stage::Waiting, text(&ready["message"])),
        (None, Some((ready, desired))) if ready >= desired => (Stage::Ready, String::new()),
        (None, Some((ready, desired))) => (Stage::Waiting, format!("{ready} of {desired} ready")),
        (None, None) => (Stage::Unknown, String::new()),
    }
}

/// The API server leaves out a count of zero.
fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

pub(crate) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub(crate) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The condition of this type, if it holds.
pub(crate) fn condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"]).find(|it| it["type"] == name && it["status"] == "True")
}

/// Why a Pod is not running, such as `CrashLoopBackOff`.
pub(crate) fn pod_reason(pod: &Value) -> String {
    let status = &pod["status"];
    let containers =
        items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"]));
    let waiting = containers.map(|container| &container["state"]["waiting"]["reason"]);
    let unscheduled = items(&status["conditions"]).filter(|it| it["type"] == "PodScheduled");
    let mut reasons = [&status["reason"]]
        .into_iter()
        .chain(waiting)
        .chain(unscheduled.map(|it| &it["reason"]));
    reasons
        .find_map(Value::as_str)
        .unwrap_or_default()
        .to_owned()
}

fn pod(pod: &Value) -> (Stage, String) {
    let stage = match pod["status"]["phase"].as_str() {
        Some("Succeeded") => Stage::Complete,
        Some("Failed") => Stage::Failed,
        _ if condition(pod, "Ready").is_some() => Stage::Ready,
        _ => Stage::Waiting,
    };
    (stage, pod_reason(pod))
}

fn job(job: &Value) -> (Stage, String) {
    if let Some(failed) = condition(job, "Failed") {
        return (Stage::Failed, text(&failed["message"]));
    }
    let [active, succeeded, failed] =
        ["active", "succeeded", "failed"].map(|key| number(&job["status"][key]));
    let stage = if condition(job, "Complete").is_some() {
        Stage::Complete
    } else if job["spec"]["suspend"] == true {
        Stage::Suspended
    } else if number(&job["status"]["ready"]) > 0 {
        Stage::Running
    } else {
        Stage::Waiting
    };
    (
        stage,
        format!("{active} active, {succeeded} succeeded, {failed} failed"),
    )
}

fn cron_job(cron_job: &Value) -> (Stage, String) {
    let stage = if cron_job["spec"]["suspend"] == true {
        Stage::Suspended
    } else if items(&cron_job["status"]["active"]).next().is_some() {
        Stage::Running
    } else {
        Stage::Scheduled
    };
    (stage, text(&cron_job["spec"]["schedule"]))
}

fn replicated(kind: WorkloadKind, object: &Value) -> (Stage, String) {
    let (spec, status) = (&object["spec"], &object["status"]);
    let generation = number(&object["metadata"]["generation"]);
    let observed = number(&status["observedGeneration"]);
    if observed < generation {
        return (
            Stage::NotObserved,
            format!("the controller has seen generation {observed} of {generation}"),
        );
    }
    let is_late = |it: &&Value| it["reason"] == "ProgressDeadlineExceeded";
    let late = items(&status["conditions"]).find(is_late);
    if let Some(cause) = condition(object, "ReplicaFailure").or(late) {
        return (Stage::Stalled, text(&cause["message"]));
    }
    let (ready, desired) = counts(Some(kind), object).unwrap_or_default();
    if let Some(message) = update(kind, object, desired) {
        let stage = if spec["paused"] == true {
            Stage::Paused
        } else {
            Stage::Updating
        };
        return (stage, message);
    }
    let available = status["availableReplicas"]
        .as_u64()
        .or(status["numberAvailable"].as_u64());
    let available = available.unwrap_or(0);
    if ready >= desired && number(&spec["minReadySeconds"]) > 0 && available < desired {
        return (
            Stage::Waiting,
            format!("{available} of {desired} Pods have been ready for minReadySeconds"),
        );
    }
    let stage = if ready < desired {
        Stage::Waiting
    } else {
        Stage::Ready
    };
    (stage, format!("{ready} of {desired} Pods are ready"))
}

/// What is left of a move to a new template, if one is under way.
fn update(kind: WorkloadKind, object: &Value, desired: u64) -> Option<String> {
    let (strategy, status) = (&object["spec"]["updateStrategy"], &object["status"]);
    let (updated, wanted) = match kind {
        _ if strategy["type"] == "OnDelete" => return None,
        WorkloadKind::Deployment => (number(&status["updatedReplicas"]), desired),
        WorkloadKind::DaemonSet => (number(&status["updatedNumberScheduled"]), desired),
        WorkloadKind::StatefulSet if status["updateRevision"] != status["currentRevision"] => {
            let held_back = number(&strategy["rollingUpdate"]["partition"]);
            (
                number(&status["updatedReplicas"]),
                desired.saturating_sub(held_back),
            )
        }
        _ => return None,
    };
    if updated < wanted {
        return Some(format!("{updated} of {wanted} Pods are up to date"));
    }
    let old = number(&status["replicas"]).saturating_sub(updated);
    (kind == WorkloadKind::Deployment && old > 0).then(|| format!("old Pods still to stop: {old}"))
}
