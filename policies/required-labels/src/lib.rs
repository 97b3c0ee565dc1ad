mod entry;

use usher_sdk::WorkloadKind::{CronJob, DaemonSet, Deployment, ReplicationController, StatefulSet};
use usher_sdk::prelude::*;

use crate::entry::{Entry, Requirement};

/// Requires labels and annotations, with allowed values or patterns.
///
/// ```yaml
/// labels:
/// - team
/// - {key: tier, values: [web, data]}
/// annotations:
/// - {key: example.com/owner, pattern: "[a-z]+@example\\.com"}
/// ```
///
/// By default a workload needs them both on itself and on its pod template, and
/// a CronJob on its job template too. Pods, ReplicaSets and Jobs take their
/// labels from those templates, so a workload that is accepted never makes one
/// that is refused.
///
/// The rules are `missing-label`, `label-value`, `missing-annotation` and
/// `annotation-value`.
#[derive(Deserialize, JsonSchema)]
struct RequiredLabels {
    /// The labels that must be there.
    #[serde(default)]
    labels: Vec<Entry>,
    /// The annotations that must be there.
    #[serde(default)]
    annotations: Vec<Entry>,
    /// `Kind`, `group/Kind` or `*`. By default the workload kinds.
    kinds: Option<Vec<String>>,
    /// Where they must be.
    #[serde(default)]
    scope: Scope,
    #[serde(skip)]
    required: Vec<Requirement>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "camelCase")]
enum Scope {
    /// On the object and on its templates.
    #[default]
    Both,
    /// On the object alone. The default kinds then leave out Pods, ReplicaSets
    /// and Jobs, which controllers make from templates.
    Object,
    /// On Pods and pod templates alone.
    Template,
}

const JOB_METADATA: &str = "/spec/jobTemplate/metadata";

impl Policy for RequiredLabels {
    fn configure(&mut self) -> Result<Needs, String> {
        for (noun, entries) in [("label", &self.labels), ("annotation", &self.annotations)] {
            for (at, entry) in entries.iter().enumerate() {
                let requirement = Requirement::new(noun, entry);
                (self.required).push(requirement.map_err(|e| format!("{noun}s[{at}]: {e}"))?);
            }
        }
        if self.required.is_empty() {
            return Err("list at least one key under `labels` or `annotations`".to_owned());
        }
        let needs = match (&self.kinds, self.scope) {
            (Some(kinds), _) => Needs::kinds(kinds),
            (None, Scope::Object) => Needs::workloads_of([
                Deployment,
                ReplicationController,
                DaemonSet,
                StatefulSet,
                CronJob,
            ])
            .custom_workloads(),
            (None, _) => Needs::workloads(),
        };
        let paths = self.required.iter().flat_map(|requirement| {
            ["/metadata", "template:/metadata", JOB_METADATA]
                .map(|metadata| [metadata, &requirement.path()].concat())
        });
        Ok(needs
            .rules([
                "missing-label",
                "label-value",
                "missing-annotation",
                "annotation-value",
            ])
            .reads(paths)
            .reads([[JOB_METADATA, "/labels"].concat()]))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let workload = request.workload();
        // As a Pod is, and a Knative Revision.
        let is_own_template = workload.is_some_and(|it| it.template_path().is_empty());
        if self.scope != Scope::Template || is_own_template {
            let owner = ["the ", request.kind()].concat();
            self.check(request.object().get("metadata"), &owner, reply);
        }
        let Some(workload) = workload.filter(|_| self.scope != Scope::Object && !is_own_template)
        else {
            return;
        };
        self.check(
            workload.template().get("metadata"),
            "the pod template",
            reply,
        );
        if self.scope == Scope::Both && workload.kind() == CronJob {
            self.check_job_template(workload.object().at(JOB_METADATA), reply);
        }
    }
}

impl RequiredLabels {
    fn check(&self, metadata: Node, owner: &str, reply: &mut Reply) {
        for requirement in &self.required {
            requirement.check(metadata, owner, reply);
        }
    }

    fn check_job_template(&self, metadata: Node, reply: &mut Reply) {
        // The API server gives a Job with no labels those of its pod template.
        let inherits = metadata.get("labels").is_empty();
        for requirement in &self.required {
            if !(inherits && requirement.is_label()) {
                requirement.check(metadata, "the job template", reply);
            }
        }
    }
}

export!(RequiredLabels);
