//! The stored workloads on whose behalf a controller sends a request.

use serde_json::Value;
use usher_contract::{KindPattern, Operation, Unknown, WorkloadKind};

use super::call::Caller;
use crate::guards::exempt::controller_of;
use crate::guards::lineage::{self, Member};
use crate::matching::any_glob;
use crate::{GroupVersionKind, Policy, Request};

/// A stored workload, as the request that would create it.
pub(super) struct Owner {
    pub kind: WorkloadKind,
    pub request: Request,
}

impl Owner {
    pub fn member(&self) -> Member<'_> {
        Member {
            kind: self.kind,
            object: self.request.object.as_ref().unwrap_or(&Value::Null),
        }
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
    if !request.sub_resource.is_empty()
        || !any_glob(&policy.spec().controllers, &request.user_info.username)
    {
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
    let Some(parent) = owner_of(Member { kind, object }, caller).await else {
        return Vec::new();
    };
    // The controller vouches only for the first link. Anyone can give a
    // ReplicaSet an owner, so the second holds only if the template came from it.
    let grandparent = owner_of(parent.member(), caller).await;
    let grandparent = grandparent.filter(|owner| parent.member().has_template_of(owner.member()));
    std::iter::once(parent).chain(grandparent).collect()
}

async fn owner_of(child: Member<'_>, caller: &Caller<'_>) -> Option<Owner> {
    let reference = controller_of(child.object)?;
    let named = GroupVersionKind::of(reference);
    let kind = WorkloadKind::find(&named.group, &named.kind)
        .filter(|kind| lineage::makes(*kind, child.kind))?;
    let name = reference["name"]
        .as_str()
        .filter(|name| crate::lookups::is_addressable(name))?;
    let (pattern, sent) = (
        KindPattern::exact(kind.group(), kind.name()),
        caller.request,
    );
    let stored = caller
        .lookups
        .get(
            &pattern,
            &sent.namespace,
            name,
            true,
            crate::halfway_to(caller.deadline),
        )
        .await;
    if let Err(reason) = stored
        && reason != Unknown::NoSource
    {
        tracing::warn!(uid = sent.uid, kind = kind.name(), name, %reason, "cannot read an owner");
    }
    let stored = stored.ok()??;
    if !reference["uid"].is_string() || stored["metadata"]["uid"] != reference["uid"] {
        return None;
    }
    let mut request =
        Request::for_object(sent.uid.clone(), &sent.namespace, (*stored).clone(), None);
    request.user_info = sent.user_info.clone();
    Some(Owner { kind, request })
}
