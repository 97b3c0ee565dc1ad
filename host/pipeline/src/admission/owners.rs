//! The stored workloads on whose behalf a controller sends a request.

use std::sync::Arc;

use serde_json::Value;
use usher_contract::{KindPattern, Operation, Unknown, WorkloadKind};
use usher_kubernetes::controllers;

use super::call::Caller;
use crate::guards::exempt::controller_of;
use crate::{GroupVersionKind, Policy, Request};

/// Names the ControllerRevision that a StatefulSet's Pod was made from.
const REVISION_LABEL: &str = "controller-revision-hash";

/// A stored workload, as the request that would create it.
pub(super) struct Owner {
    pub kind: WorkloadKind,
    pub request: Request,
}

impl Owner {
    pub fn object(&self) -> &Value {
        self.request.object.as_ref().unwrap_or(&Value::Null)
    }

    /// Whether the two would make the same Pods, labels aside: controllers add some.
    fn has_template_of(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|owner| {
            (owner.object().pointer(owner.kind.template_path())).unwrap_or(&Value::Null)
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
                .check(&self.request, self.request.object.as_ref())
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
            let owners = chain(caller).await;
            caller.owners.get_or_init(|| owners)
        }
    };
    owners
        .iter()
        .filter(|owner| owner.is_judged_by(policy))
        .collect()
}

async fn chain(caller: &Caller<'_>) -> Vec<Owner> {
    let request = caller.request;
    let (Some(kind), Some(object)) = (request.workload_kind(), &request.object) else {
        return Vec::new();
    };
    let Some(mut parent) = owner_of(kind, object, caller).await else {
        return Vec::new();
    };
    if parent.kind == WorkloadKind::StatefulSet {
        use_revision_of(object, &mut parent, caller).await;
    }
    // The controller vouches only for the first link. Anyone can give a
    // ReplicaSet an owner, so the second holds only if the template came from it.
    let grandparent = owner_of(parent.kind, parent.object(), caller).await;
    let grandparent = grandparent.filter(|owner| parent.has_template_of(owner));
    std::iter::once(parent).chain(grandparent).collect()
}

async fn owner_of(child_kind: WorkloadKind, child: &Value, caller: &Caller<'_>) -> Option<Owner> {
    let reference = controller_of(child)?;
    let named = GroupVersionKind::of(reference);
    let kind = WorkloadKind::find(&named.group, &named.kind)
        .filter(|kind| controllers::makes(*kind, child_kind))?;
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
    let template = set.request.object.as_mut()?.pointer_mut("/spec/template")?;
    *template = controllers::template_of_revision(&revision)?;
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
