//! What the API server would do itself, beyond decoding the built-in kinds.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use usher_kubernetes::custom::{Definition, Definitions};
use usher_kubernetes::schema::{self, Fault, Schema};
use usher_kubernetes::secret;
use usher_objects::Packed;
use usher_pipeline::{Finding, GroupVersionKind, Pipeline};

use crate::{Decoding, Input, Subject};

#[derive(Default)]
pub struct ApiServer {
    definitions: Definitions,
    /// Its validation of the kinds that are not workloads, if that is wanted.
    pub other_kinds: Option<Pipeline>,
    /// Its validation of each custom kind.
    pub custom_kinds: HashMap<GroupVersionKind, Pipeline>,
}

pub(crate) fn is_custom(kind: &GroupVersionKind) -> bool {
    kind.group.contains('.')
        && kind.group != "admission.k8s.io"
        && Schema::built_in(&kind.api_version(), &kind.kind).is_none()
}

impl ApiServer {
    /// Keeps those CRDs among the `objects` that the inputs need.
    pub(crate) fn define_needed(
        &mut self,
        inputs: &[Input],
        objects: impl Iterator<Item = (GroupVersionKind, Packed)>,
    ) {
        let needed: HashSet<_> = inputs
            .iter()
            .map(|it| [&it.kind.group, &it.kind.kind].map(|it| Some(it.as_str())))
            .collect();
        for (_, crd) in objects.filter(|it| it.0.kind == "CustomResourceDefinition") {
            let crd = crd.unpack();
            if needed.contains(&[
                crd["spec"]["group"].as_str(),
                crd["spec"]["names"]["kind"].as_str(),
            ]) {
                self.define(crd);
            }
        }
    }

    pub fn define(&mut self, crd: Value) {
        let spec = &crd["spec"];
        self.custom_kinds
            .retain(|kind, _| spec["group"] != kind.group || spec["names"]["kind"] != kind.kind);
        self.definitions.add(crd);
    }

    fn look_up(&self, kind: &GroupVersionKind) -> Option<Result<&Arc<Definition>, Fault>> {
        self.definitions.get(&kind.group, &kind.version, &kind.kind)
    }

    pub fn definition(&self, kind: &GroupVersionKind) -> Option<&Arc<Definition>> {
        self.look_up(kind)?.ok()
    }

    pub fn lacks_definition(&self, kind: &GroupVersionKind) -> bool {
        is_custom(kind) && self.look_up(kind).is_none()
    }

    pub(crate) fn decode(&self, manifest: &Value, strict: bool) -> Decoding {
        let mut faults = schema::inspect(manifest);
        match self.look_up(&GroupVersionKind::of(manifest)) {
            Some(Ok(definition)) => faults.extend(definition.decode(&mut manifest.clone())),
            Some(Err(fault)) => faults.push(fault),
            None => {}
        }
        Decoding::of_faults(faults, strict)
    }

    /// Its objections to the `mutated` object, or else to the one that was sent.
    pub(crate) async fn validate(
        &self,
        subject: &Subject,
        mutated: Option<&Value>,
    ) -> Vec<Finding> {
        let (kind, mut findings) = (&subject.request.kind, Vec::new());
        let other_kinds = self
            .other_kinds
            .as_ref()
            .filter(|_| usher_contract::WorkloadKind::find(&kind.group, &kind.kind).is_none());
        for pipeline in other_kinds.into_iter().chain(self.custom_kinds.get(kind)) {
            findings.extend(subject.validate(pipeline, mutated).await.findings);
        }
        if other_kinds.is_some()
            && kind.group.is_empty()
            && kind.kind == "Secret"
            && let Some(secret) = subject.after(mutated)
        {
            let faults = secret::faults(&secret, subject.request.old_object.as_ref());
            findings.extend(Decoding::of_faults(faults, true).findings);
        }
        findings
    }
}
