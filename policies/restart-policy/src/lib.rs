use usher_sdk::defaults;
use usher_sdk::prelude::*;

/// Gives a Job or CronJob a restart policy that Jobs allow.
///
/// An absent `restartPolicy` becomes `OnFailure`, or `Never` where there is a
/// `podFailurePolicy`, which requires that. So does `Always`: the API server
/// puts it in place of an absent one before any webhook runs, and then refuses
/// it. An update keeps the stored value.
#[derive(Deserialize, JsonSchema)]
struct RestartPolicy {}

impl Policy for RestartPolicy {
    const PHASE: Phase = Phase::Mutate;

    fn configure(&mut self) -> Result<Needs, String> {
        Ok(defaults::needs([WorkloadKind::Job, WorkloadKind::CronJob])
            .reads([
                "/spec/podFailurePolicy",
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
            let was_never =
                old.is_some_and(|old| old.pod_spec().get("restartPolicy").text() == "Never");
            let needs_never = workload
                .job_spec()
                .is_some_and(|job| job.get("podFailurePolicy").exists());
            reply.set(
                policy,
                if was_never || needs_never {
                    "Never"
                } else {
                    "OnFailure"
                },
            );
        }
    }
}

export!(RestartPolicy);
