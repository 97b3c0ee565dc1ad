//! Defaults that lie outside the pod template.

use serde_json::{Value, json};
use usher_contract::WorkloadKind as Kind;

use super::{Fields, volume};

pub(super) fn apply(kind: Kind, object: &mut Value) {
    object.ensure("metadata");
    if matches!(kind, Kind::ReplicationController | Kind::Job)
        && let Some(labels) = object.get("spec").and_then(template_labels)
    {
        object["metadata"].fill_zero("labels", labels);
    }
    if let Some(spec) = object.ensure("spec") {
        match kind {
            Kind::Pod => {}
            Kind::Deployment => deployment(spec),
            Kind::ReplicaSet => replica_set(spec),
            Kind::ReplicationController => replication_controller(spec),
            Kind::DaemonSet => daemon_set(spec),
            Kind::StatefulSet => stateful_set(spec),
            Kind::Job => job(spec),
            Kind::CronJob => cron_job(spec),
        }
    }
    object.fill("status", empty_status(kind));
}

fn template_labels(spec: &Value) -> Option<Value> {
    let labels = spec.pointer("/template/metadata/labels")?;
    (!labels.as_object()?.is_empty()).then(|| labels.clone())
}

fn empty_status(kind: Kind) -> Value {
    match kind {
        Kind::ReplicaSet | Kind::ReplicationController => json!({"replicas": 0}),
        Kind::StatefulSet => json!({"replicas": 0, "availableReplicas": 0}),
        Kind::DaemonSet => {
            json!({"currentNumberScheduled": 0, "numberMisscheduled": 0, "desiredNumberScheduled": 0, "numberReady": 0})
        }
        _ => json!({}),
    }
}

fn selector_and_template(spec: &mut Value) {
    spec.fill("selector", Value::Null);
    spec.ensure("template");
}

fn replica_set(spec: &mut Value) {
    spec.fill("replicas", 1);
    selector_and_template(spec);
}

fn replication_controller(spec: &mut Value) {
    spec.fill("replicas", 1);
    if let Some(labels) = template_labels(spec) {
        spec.fill_zero("selector", labels);
    }
}

fn deployment(spec: &mut Value) {
    replica_set(spec);
    rolling_update(spec, "strategy", "25%".into(), "25%".into());
    spec.fill("revisionHistoryLimit", 10);
    spec.fill("progressDeadlineSeconds", 600);
}

fn daemon_set(spec: &mut Value) {
    selector_and_template(spec);
    rolling_update(spec, "updateStrategy", 1.into(), 0.into());
    spec.fill("revisionHistoryLimit", 10);
}

fn rolling_update(spec: &mut Value, key: &str, max_unavailable: Value, max_surge: Value) {
    let Some(strategy) = spec.ensure(key) else {
        return;
    };
    strategy.fill_zero("type", "RollingUpdate");
    if strategy["type"] == "RollingUpdate"
        && let Some(rolling) = strategy.ensure("rollingUpdate")
    {
        rolling.fill("maxUnavailable", max_unavailable);
        rolling.fill("maxSurge", max_surge);
    }
    // Under any other type, the server's conversions leave zeros.
    strategy.each("rollingUpdate", &mut |rolling| {
        rolling.fill("maxUnavailable", 0);
        rolling.fill("maxSurge", 0);
    });
}

fn stateful_set(spec: &mut Value) {
    replica_set(spec);
    spec.fill("serviceName", "");
    spec.fill_zero("podManagementPolicy", "OrderedReady");
    if let Some(strategy) = spec.ensure("updateStrategy") {
        stateful_strategy(strategy);
    }
    spec.fill("revisionHistoryLimit", 10);
    if let Some(retention) = spec.ensure("persistentVolumeClaimRetentionPolicy") {
        retention.fill_zero("whenDeleted", "Retain");
        retention.fill_zero("whenScaled", "Retain");
    }
    spec.each("volumeClaimTemplates/*", &mut |claim| {
        claim["apiVersion"] = "v1".into();
        claim["kind"] = "PersistentVolumeClaim".into();
        volume::stored_claim(claim);
    });
}

/// Unlike a Deployment's, a written `type` gets no `rollingUpdate`.
fn stateful_strategy(strategy: &mut Value) {
    if strategy["type"].is_null() || strategy["type"] == "" {
        strategy["type"] = "RollingUpdate".into();
        strategy.ensure("rollingUpdate");
    }
    strategy.each("rollingUpdate", &mut |rolling| rolling.fill("partition", 0));
}

fn job(spec: &mut Value) {
    let has = |key: &str| spec.get(key).is_some_and(|value| !value.is_null());
    let backoff_limit = if has("backoffLimitPerIndex") {
        i32::MAX
    } else {
        6
    };
    let replacement = if has("podFailurePolicy") {
        "Failed"
    } else {
        "TerminatingOrFailed"
    };
    if !has("parallelism") {
        spec.fill("completions", 1);
    }
    spec.fill("parallelism", 1);
    spec.fill("backoffLimit", backoff_limit);
    spec.fill("manualSelector", false);
    spec.fill("completionMode", "NonIndexed");
    spec.fill("suspend", false);
    spec.fill("podReplacementPolicy", replacement);
    job_template(spec);
}

/// The part of a Job's defaults that a CronJob's template gets too.
fn job_template(spec: &mut Value) {
    spec.ensure("template");
    spec.each(
        "podFailurePolicy/rules/*/onPodConditions/*",
        &mut |pattern| pattern.fill_zero("status", "True"),
    );
}

fn cron_job(spec: &mut Value) {
    spec.fill_zero("concurrencyPolicy", "Allow");
    spec.fill("suspend", false);
    spec.fill("successfulJobsHistoryLimit", 3);
    spec.fill("failedJobsHistoryLimit", 1);
    if let Some(template) = spec.ensure("jobTemplate") {
        template.ensure("metadata");
        if let Some(spec) = template.ensure("spec") {
            job_template(spec);
        }
    }
}
