use std::collections::BTreeMap;

use usher_sdk::defaults::{self, Filling};
use usher_sdk::label;
use usher_sdk::prelude::*;

const RUN: &str = "run";
const NAMESPACE: &str = "core/Namespace";

/// Labels workloads and their pod templates.
///
/// A workload with no labels gets `run: <name>`. A template with no labels gets
/// those of the selector's `matchLabels`. Pods are left alone.
///
/// The settings add more. Nothing is copied to a template unasked, since a
/// Job's Pods would join the Service of its app. A written label is never
/// changed. An update gets back the labels that it omits, and no new ones.
///
/// Advice `namespace-unknown` says that the Namespace could not be read.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct WorkloadLabels {
    /// Labels for every workload.
    labels: BTreeMap<String, String>,
    /// Keys of the Namespace's labels to copy to the workload.
    from_namespace: Vec<String>,
    /// Keys of the workload's labels, added ones included, to copy to its template.
    to_template: Vec<String>,
}

impl Policy for WorkloadLabels {
    const PHASE: Phase = Phase::Mutate;

    fn configure(&mut self) -> Result<Needs, String> {
        for key in (self.labels.keys().chain(&self.from_namespace)).chain(&self.to_template) {
            label::check_key(key)?;
        }
        for value in self.labels.values() {
            label::check_value(value)?;
        }
        let kinds = WorkloadKind::ALL.into_iter();
        let needs = defaults::needs(kinds.filter(|kind| *kind != WorkloadKind::Pod))
            .custom_workloads()
            .rules(["namespace-unknown"])
            .reads(["/spec/selector"])
            .writes(["/metadata/labels", "template:/metadata/labels"]);
        if self.from_namespace.is_empty() {
            return Ok(needs);
        }
        Ok(needs.looks_up(LookupNeed::kind(NAMESPACE).reads(["/metadata/labels"])))
    }

    fn evaluate(&self, request: &Request, reply: &mut Reply) {
        let Some((workload, old)) = defaults::target(request) else {
            return;
        };
        let added = match old {
            None => self.new_labels(request, workload, reply),
            Some(old) => self.stored_labels(request, workload, old),
        };
        let mut labels = Filling::new(workload.labels());
        for (key, value) in &added {
            labels.fill(key, value.as_str());
        }
        self.template_labels(workload, old, &labels).write(reply);
        labels.write(reply);
    }
}

impl WorkloadLabels {
    /// The labels for a new workload. Of two with one key, the first counts.
    fn new_labels(
        &self,
        request: &Request,
        workload: Workload,
        reply: &mut Reply,
    ) -> Vec<(&str, String)> {
        let mut added = self.namespace_labels(request, workload, reply);
        added.extend(
            self.labels
                .iter()
                .map(|(key, value)| (key.as_str(), value.clone())),
        );
        if workload.labels().is_empty() {
            added.extend(label::from_name(request, "").map(|name| (RUN, name)));
        }
        added
    }

    fn namespace_labels(
        &self,
        request: &Request,
        workload: Workload,
        reply: &mut Reply,
    ) -> Vec<(&str, String)> {
        if self
            .from_namespace
            .iter()
            .all(|key| workload.labels().get(key).exists())
        {
            return Vec::new();
        }
        let name = request.namespace();
        match request.lookup(NAMESPACE).get_confirmed(name) {
            Lookup::Found(namespace) => {
                pick(namespace.node().at("metadata/labels"), &self.from_namespace)
            }
            Lookup::Absent => Vec::new(),
            Lookup::Unknown(reason) => {
                let message = format!("no labels were copied from Namespace {name:?}: {reason}");
                reply.advise("namespace-unknown", workload.labels(), message);
                Vec::new()
            }
        }
    }

    /// Those of the stored labels that this policy would have added.
    fn stored_labels(
        &self,
        request: &Request,
        workload: Workload,
        old: Workload,
    ) -> Vec<(&str, String)> {
        let mut stored = pick(old.labels(), self.labels.keys().chain(&self.from_namespace));
        let run = old.labels().get(RUN).text();
        if workload.labels().is_empty() && label::is_from_name(request, "", run) {
            stored.push((RUN, run.to_owned()));
        }
        stored
    }

    fn template_labels<'a>(
        &'a self,
        workload: Workload<'a>,
        old: Option<Workload<'a>>,
        labels: &Filling<'a>,
    ) -> Filling<'a> {
        let mut template = Filling::new(workload.template_labels());
        if workload.template_labels().is_empty() {
            for (key, value) in workload.match_labels().into_iter().flat_map(Node::entries) {
                template.fill(key, value.as_str());
            }
        }
        // A copy could make the template fail the selector's `NotIn` or `DoesNotExist`.
        let expressions = workload.spec().at("selector/matchExpressions").items();
        let excludes = |key: &str| {
            expressions.clone().any(|e| {
                e.get("key").text() == key
                    && matches!(e.get("operator").text(), "NotIn" | "DoesNotExist")
            })
        };
        for key in self.to_template.iter().filter(|key| !excludes(key)) {
            let value = labels.get(key).and_then(|value| match old {
                None => Some(value),
                Some(old) => old.template_labels().get(key).as_str(),
            });
            template.fill(key, value);
        }
        template
    }
}

fn pick<'k>(labels: Node, keys: impl IntoIterator<Item = &'k String>) -> Vec<(&'k str, String)> {
    (keys.into_iter())
        .filter_map(|key| Some((key.as_str(), labels.get(key).as_str()?.to_owned())))
        .collect()
}

export!(WorkloadLabels);
