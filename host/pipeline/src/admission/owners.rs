//! The stored workloads on whose behalf a controller sends a request.

use std::sync::Arc;

use serde_json::Value;
use usher_contract::{KindPattern, Operation, Unknown, WorkloadKind};
use usher_kubernetes::controllers;
use usher_kubernetes::workloads::{WorkloadType, WorkloadTypes};

use super::call::Caller;
use crate::guards::exempt::controller_of;
use crate::{Policy, Request};

/// Owner references can form a cycle.
const MAX_OWNERS: usize = 4;
/// Names the ControllerRevision that a StatefulSet's Pod was made from.
const REVISION_LABEL: &str = "controller-revision-hash";

/// A stored workload, as the request that would create it.
pub(super) struct Owner {
    pub kind: WorkloadType,
    pub request: Request,
}

impl Owner {
    pub fn object(&self) -> &Value {
        self.request.needed_part().unwrap_or(&Value::Null)
    }

    /// Whether the two would make the same Pods, labels aside: controllers add some.
    fn has_template_of(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|owner| {
            // A custom kind's template has not been given the API server's defaults.
            let mut template = owner.kind.template(owner.object()).clone();
            if self.kind.built_in().and(other.kind.built_in()).is_none() {
                controllers::default_template(&mut template);
            }
            template
        });
        own["spec"] == other["spec"]
            && own["metadata"]["annotations"] == other["metadata"]["annotations"]
    }

    /// Whether the policy would have stopped anyone from storing a violation
    /// in this owner. If not, writing one would be a way around the policy.
    fn is_judged_by(&self, policy: &Policy) -> bool {
        let matches = &policy.spec().matches;
        policy.wants(&self.request).is_ok()
            && policy.needs().operations.contains(&Operation::Update)
            && !matches.names_requesters()
            && matches
                .check(&self.request, self.request.needed_part())
                .is_ok()
    }
}

/// The owners whose exceptions and old violations carry over to the request's
/// object, nearest first. There are none unless a trusted controller sent it.
pub(super) async fn judged<'c>(policy: &Policy, caller: &'c Caller<'_>) -> Vec<&'c Owner> {
    let request = caller.request;
    if !request.sub_resource.is_empty() || !policy.trusts_controller(request) {
        return Vec::new();
    }
    let owners = match caller.owners.get() {
        Some(owners) => owners,
        None => {
            let owners = chain(policy.workloads(), caller).await;
            caller.owners.get_or_init(|| owners)
        }
    };
    owners
        .iter()
        .filter(|owner| owner.is_judged_by(policy))
        .collect()
}

async fn chain(workloads: &WorkloadTypes, caller: &Caller<'_>) -> Vec<Owner> {
    let request = caller.request;
    let kind = workloads.find(&request.kind.group, &request.kind.kind);
    let (Some(kind), Some(object)) = (kind, request.needed_part()) else {
        return Vec::new();
    };
    let Some(mut parent) = owner_of(workloads, &kind, object, caller).await else {
        return Vec::new();
    };
    if parent.kind.built_in() == Some(WorkloadKind::StatefulSet) {
        use_revision_of(object, &mut parent, caller).await;
    }
    // The controller vouches only for the first link. Anyone can give a ReplicaSet
    // an owner, so each further link holds only if the template came from it.
    let mut owners = vec![parent];
    while let Some(last) = owners.last().filter(|_| owners.len() < MAX_OWNERS)
        && let Some(next) = owner_of(workloads, &last.kind, last.object(), caller).await
        && last.has_template_of(&next)
    {
        owners.push(next);
    }
    owners
}

async fn owner_of(
    workloads: &WorkloadTypes,
    child_kind: &WorkloadType,
    child: &Value,
    caller: &Caller<'_>,
) -> Option<Owner> {
    let reference = controller_of(child)?;
    let kind = workloads
        .of(reference)
        .filter(|kind| kind.makes(child_kind))?;
    let stored = read(kind.group(), kind.name(), &reference["name"], caller).await?;
    if !reference["uid"].is_string() || stored["metadata"]["uid"] != reference["uid"] {
        return None;
    }
    let sent = caller.request;
    let mut request =
        Request::for_object(sent.uid.clone(), &sent.namespace, (*stored).clone(), None);
    request.user_info = sent.user_info.clone();
    Some(Owner { kind, request })
}

/// Below a partition, and until a rollout reaches it, a StatefulSet's Pod is
/// made from an earlier revision than the set's own template.
async fn use_revision_of(pod: &Value, set: &mut Owner, caller: &Caller<'_>) -> Option<()> {
    let name = &pod["metadata"]["labels"][REVISION_LABEL];
    let revision = read("apps", "ControllerRevision", name, caller).await?;
    if controller_of(&revision)?["uid"] != set.object()["metadata"]["uid"] {
        return None;
    }
    let mut earlier = set.object().clone();
    *earlier.pointer_mut("/spec/template")? = controllers::template_of_revision(&revision)?;
    set.request = set.request.with_object(earlier);
    Some(())
}

async fn read(group: &str, kind: &str, name: &Value, caller: &Caller<'_>) -> Option<Arc<Value>> {
    let name = name.as_str()?;
    let stored = caller.read(&KindPattern::exact(group, kind), name).await;
    if let Err(reason) = stored
        && reason != Unknown::NoSource
    {
        let uid = &caller.request.uid;
        tracing::warn!(uid, kind, name, %reason, "cannot read an owner");
    }
    stored.ok()?
}
