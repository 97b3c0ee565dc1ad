//! Keeps checking that the policies in force can do what they say. The answer
//! changes by itself: exceptions expire, and CRDs and RBAC rules come and go.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use usher_cluster::Cluster;
use usher_contract::{Unknown, pointer};
use usher_lint::{Catalog, Problem, Survey, assess};
use usher_pipeline::Pipeline;

use crate::reload::status::{Effect, Report};
use crate::reload::status_writer::StatusWriter;
use crate::reload::wanted::Id;
use crate::replicas::{OwnReport, RuleProblem};

/// A replica's report must fit in one annotation.
const MAX_REPORTED: usize = 50;
const RECHECK: Duration = Duration::from_secs(10);

type InForce = Option<(Pipeline, BTreeMap<Id, Report>)>;

/// Logs each problem once, and adds them to the reports on their way to the Policy objects.
pub(crate) struct Checker {
    in_force: watch::Sender<InForce>,
    _task: AbortOnDropHandle<()>,
}

impl Checker {
    pub fn start(
        cluster: Option<Arc<Cluster>>,
        writer: Option<StatusWriter>,
        own: OwnReport,
    ) -> Self {
        let (in_force, receiver) = watch::channel(None);
        let _task = AbortOnDropHandle::new(tokio::spawn(run(cluster, writer, own, receiver)));
        Self { in_force, _task }
    }

    pub fn send(&self, pipeline: Pipeline, reports: BTreeMap<Id, Report>) {
        self.in_force.send_replace(Some((pipeline, reports)));
    }
}

async fn run(
    cluster: Option<Arc<Cluster>>,
    writer: Option<StatusWriter>,
    own: OwnReport,
    mut in_force: watch::Receiver<InForce>,
) {
    let (mut survey, mut logged) = (Survey::default(), Vec::new());
    loop {
        let latest = in_force.borrow_and_update().clone();
        if let Some((pipeline, mut reports)) = latest {
            let mut catalog = Catalog::built_in();
            let mut is_surveyed = true;
            if let Some(cluster) = &cluster {
                let kinds = survey.add_kinds(cluster, pipeline.policies(), &mut catalog);
                is_surveyed = matches!(timeout(RECHECK, kinds).await, Ok(Ok(())));
            }
            add_forbidden(&pipeline, &mut catalog).await;
            let assessment = assess(pipeline.policies(), &catalog);
            for problem in assessment
                .problems
                .iter()
                .filter(|it| !logged.contains(*it))
            {
                let (policy, problem) = (&*problem.policy, describe(problem));
                tracing::warn!(policy, problem, "a rule cannot do what it says");
            }
            for (id, report) in &mut reports {
                let of_policy = assessment
                    .problems
                    .iter()
                    .filter(|it| *it.policy == id.name);
                let problems: Vec<_> = of_policy.map(describe).collect();
                let unchecked = assessment.unchecked.iter().find(|(it, _)| **it == id.name);
                report.effect = match unchecked {
                    _ if !problems.is_empty() => Effect::Problems(problems),
                    Some((_, kind)) if !is_surveyed => Effect::Unknown(kind.clone()),
                    _ => Effect::Sound,
                };
            }
            let reported = assessment
                .problems
                .iter()
                .take(MAX_REPORTED)
                .map(|it| RuleProblem {
                    policy: it.policy.to_string(),
                    code: it.code.to_owned(),
                    message: describe(it),
                });
            own.update(|report| report.rule_problems = reported.collect());
            logged = assessment.problems;
            if let Some(writer) = &writer {
                writer.send(reports);
            }
        }
        let _ = timeout(RECHECK, in_force.changed()).await;
    }
}

pub(crate) fn describe(problem: &Problem) -> String {
    format!("{}: {}", pointer::to_field(&problem.path), problem.message)
}

/// The caches already know which of their watches RBAC refuses.
async fn add_forbidden(pipeline: &Pipeline, catalog: &mut Catalog) {
    for need in pipeline.lookup_needs() {
        if let Ok(kind) = need.kind.parse() {
            let answer = pipeline.lookups().get(&kind, "", "", false, Instant::now());
            if answer.await == Err(Unknown::Forbidden) {
                catalog.forbid(&need.kind);
            }
        }
    }
}
