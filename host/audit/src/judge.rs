//! Puts stored objects to the policies as if they were created now.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use usher_contract::{Phase, WorkloadKind};
use usher_inventory::workload_kind;
use usher_kubernetes::{defaults, server};
use usher_pipeline::{
    Finding, Lookups, Pipeline, PolicyError, Request, RunOutcome, UserInfo, Verdict, controller_of,
};

use crate::objects::Family;
use crate::rows::{Rollup, Row};

/// What the API server gives a webhook unless told otherwise.
const DEADLINE: Duration = Duration::from_secs(10);

/// Every request has this uid, so that two runs give the same answer.
pub(crate) const UID: &str = "00000000-0000-8000-8000-000000000000";

/// A set of policies, ready to audit with.
#[derive(Clone)]
pub struct Judge {
    pipeline: Pipeline,
    pub(crate) lookups: Arc<dyn Lookups>,
    rests: bool,
}

impl Judge {
    /// These policies, looking here.
    pub fn new(pipeline: &Pipeline, lookups: Arc<dyn Lookups>) -> Self {
        let pipeline = pipeline.clone().annotating(false);
        Self {
            pipeline: pipeline.with_lookups(Arc::clone(&lookups)),
            lookups,
            rests: false,
        }
    }

    /// Rests after each request for three times as long as it took.
    pub(crate) fn resting(self) -> Self {
        Self {
            rests: true,
            ..self
        }
    }

    pub(crate) fn looking_in(&self, lookups: Arc<dyn Lookups>) -> Self {
        Self::new(&self.pipeline, lookups)
    }

    /// What the validators say of a family as it is stored.
    pub async fn audit(&self, family: &Family<'_>) -> Vec<Row> {
        let mut rollup = Rollup::new(family.top());
        for member in family.members() {
            let mut findings = Vec::new();
            for request in requests(member.object.clone()) {
                for finding in self.run(Phase::Validate, &request).await.findings {
                    if request.sub_resource.is_empty() || !findings.contains(&finding) {
                        findings.push(finding);
                    }
                }
            }
            rollup.add(member.object, findings);
        }
        rollup.into_rows()
    }

    /// Both phases: the object as the mutators leave it, and every finding.
    pub(crate) async fn admit(&self, mut request: Request) -> (Value, Vec<Finding>) {
        let mut verdict = self.run(Phase::Mutate, &request).await;
        let mutated = verdict.object.or(request.object.take());
        request.object = mutated.clone();
        if let Some(object) = &mut request.object {
            defaults::apply(object);
            if request.old_object.is_none() && object["metadata"]["uid"].is_null() {
                server::generate(object, UID);
            }
        }
        let validation = self.run(Phase::Validate, &request).await;
        verdict.findings.extend(validation.findings);
        (mutated.unwrap_or_default(), verdict.findings)
    }

    /// A busy machine can make a sound policy late, so a timeout gets a second try.
    async fn run(&self, phase: Phase, request: &Request) -> Verdict {
        let verdict = self.run_once(phase, request).await;
        let mut outcomes = verdict.runs.iter().map(|run| &run.outcome);
        if outcomes.any(|o| matches!(o, RunOutcome::Failed(PolicyError::Timeout(_)))) {
            return self.run_once(phase, request).await;
        }
        verdict
    }

    async fn run_once(&self, phase: Phase, request: &Request) -> Verdict {
        let started = Instant::now();
        let deadline = started + DEADLINE;
        let verdict = self.pipeline.run(phase, request, deadline, None).await;
        if self.rests {
            tokio::time::sleep(started.elapsed() * 3).await;
        }
        verdict
    }
}

/// The requests that would make a stored object. A Pod gets its debug
/// containers from a second one.
fn requests(object: Value) -> Vec<Request> {
    let is_debugged = object["spec"]["ephemeralContainers"].get(0).is_some();
    let debugged = is_debugged.then(|| object.clone());
    let created = creation(object);
    let debugging = debugged.filter(|_| created.workload_kind() == Some(WorkloadKind::Pod));
    let debugging = debugging.map(|pod| Request {
        sub_resource: "ephemeralcontainers".to_owned(),
        ..Request::for_object(UID.into(), &created.namespace, pod, created.object.clone())
    });
    std::iter::once(created).chain(debugging).collect()
}

/// The request that creates an object, sent by its controller if it has one.
pub(crate) fn creation(mut object: Value) -> Request {
    if workload_kind(&object) == Some(WorkloadKind::Pod)
        && let Some(Value::Object(spec)) = object.get_mut("spec")
    {
        spec.remove("ephemeralContainers");
    }
    let namespace = object["metadata"]["namespace"].as_str();
    let namespace = namespace.unwrap_or_default().to_owned();
    Request {
        user_info: requester(&object),
        options: json!({"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"}),
        ..Request::for_object(UID.into(), &namespace, object, None)
    }
}

fn requester(object: &Value) -> UserInfo {
    let controller = match controller_of(object).and_then(workload_kind) {
        None | Some(WorkloadKind::Pod) => return user("usher-audit".to_owned(), &[]),
        Some(WorkloadKind::DaemonSet) => "daemon-set".to_owned(),
        Some(WorkloadKind::ReplicationController) => "replication".to_owned(),
        Some(kind) => kind.name().to_ascii_lowercase(),
    };
    user(
        format!("system:serviceaccount:kube-system:{controller}-controller"),
        &[
            "system:serviceaccounts",
            "system:serviceaccounts:kube-system",
        ],
    )
}

fn user(username: String, groups: &[&str]) -> UserInfo {
    let groups = groups.iter().chain(&["system:authenticated"]);
    UserInfo {
        username,
        groups: groups.map(|group| (*group).to_owned()).collect(),
        ..UserInfo::default()
    }
}
