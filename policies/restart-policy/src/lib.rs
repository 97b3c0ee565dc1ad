use usher_sdk::defaults;
use usher_sdk::prelude::*;

/// Gives a Job or CronJob a restart policy that Jobs allow.
///
/// An absent `restartPolicy` becomes `OnFailure`, or `Never` where there is a
/// `podFailurePolicy`, which requires that. So does `Always`: the API server
/// puts it in place of an absent one before any webhook runs, and then refuses
/// it. An update keeps the stored value, unless it gives a CronJob its first
/// `podFailurePolicy`: `OnFailure` then becomes `Never`, with the advice `changed`.
#[derive(Deserialize, JsonSchema)]
struct RestartPolicy {}

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

impl Policy for RestartPolicy {
    const PHASE: Phase = Phase::Mutate;

    fn configure(&mut self) -> Result<Needs, String> {
        Ok(defaults::needs([WorkloadKind::Job, WorkloadKind::CronJob])
            .rules(["changed"])
            .reads([
                "/spec/podFailurePolicy",
                &usher_sdk::pointer::join("/metadata/annotations", LAST_APPLIED),
                "/spec/jobTemplate/spec/podFailurePolicy",
            ])
            .writes(["template:/spec/restartPolicy"]))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let Some((workload, old)) = defaults::target(request) else {
            return;
        };
        let policy = workload.pod_spec().get("restartPolicy");
        if policy.is_empty() || policy.text() == "Always" {
            let is_never = needs_never(workload) || old.is_some_and(|old| has(old, "Never"));
            reply.set(policy, if is_never { "Never" } else { "OnFailure" });
        } else if old.is_some_and(|old| outgrows_default(workload, old)) {
            reply.set(policy, "Never");
            let message = "OnFailure became Never, which a podFailurePolicy requires";
            reply.advise("changed", policy, message);
        }
    }
}

fn has(workload: Workload, restart_policy: &str) -> bool {
    workload.pod_spec().get("restartPolicy").text() == restart_policy
}

fn needs_never(workload: Workload) -> bool {
    (workload.job_spec()).is_some_and(|job| job.get("podFailurePolicy").exists())
}

/// A patch keeps the stored `OnFailure`. It counts as a default unless the applied manifest has it.
fn outgrows_default(workload: Workload, old: Workload) -> bool {
    let applied = workload.metadata().get("annotations").get(LAST_APPLIED);
    workload.kind() == WorkloadKind::CronJob
        && needs_never(workload)
        && has(workload, "OnFailure")
        && has(old, "OnFailure")
        && !applied.text().contains(r#""restartPolicy":"OnFailure""#)
}

export!(RestartPolicy);
