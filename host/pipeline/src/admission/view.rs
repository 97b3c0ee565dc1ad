//! Shows a policy a request in the form that its rules were written for.

use serde_json::Value;
use usher_contract::resource::plural;
use usher_contract::{Edit, KindPattern, Phase, ScaleView, WorkloadKind};
use usher_kubernetes::conversion::convert;

use super::call::Caller;
use crate::{GroupVersionKind, Policy, PolicyError, Request};

/// The request for this policy, unless it takes the one that was sent.
pub(super) async fn of(
    policy: &Policy,
    object: Option<&Value>,
    caller: &Caller<'_>,
) -> Result<Option<Request>, PolicyError> {
    match scaled_kind(policy, caller.request) {
        Some(kind) => Box::pin(as_workload(policy, kind, caller)).await.map(Some),
        None => in_version(policy, caller.request, object),
    }
}

/// The kind that is being scaled, if the policy wants to see that in place of a Scale.
pub(super) fn scaled_kind<'a>(policy: &'a Policy, request: &Request) -> Option<&'a str> {
    if request.sub_resource != "scale" || policy.phase() == Phase::Mutate {
        return None;
    }
    policy.needs().scale?;
    let patterns = policy.kinds().iter().chain(&policy.spec().matches.kinds);
    let named = patterns.filter_map(|pattern| pattern.kind.as_deref());
    if named.clone().any(|kind| kind == "Scale") {
        return None;
    }
    let resource = &request.resource;
    let built_in = WorkloadKind::ALL.into_iter();
    let built_in = built_in.filter(|kind| kind.group() == resource.group);
    (named.chain(built_in.map(|kind| -> &str { kind.name() })))
        .find(|kind| plural(kind) == resource.resource)
}

async fn as_workload(
    policy: &Policy,
    kind: &str,
    caller: &Caller<'_>,
) -> Result<Request, PolicyError> {
    let (request, spec) = (caller.request, policy.spec());
    let kind = GroupVersionKind {
        group: request.resource.group.clone(),
        version: request.resource.version.clone(),
        kind: kind.to_owned(),
    };
    // A Scale has no labels to select on.
    let mut stored = None;
    if policy.needs().scale == Some(ScaleView::Workload)
        || spec
            .all_matches()
            .any(|conditions| conditions.object_selector.is_some())
    {
        let pattern = KindPattern {
            version: Some(kind.version.clone()),
            ..KindPattern::exact(&kind.group, &kind.kind)
        };
        let found = caller.read(&pattern, &request.name).await;
        let found = found.map_err(|reason| PolicyError::Scaled(reason.to_string()))?;
        stored = Some(found.ok_or_else(|| PolicyError::Scaled("it does not exist".to_owned()))?);
    }
    let workload = |scale: &Value| {
        let mut workload = stored.as_deref().unwrap_or(scale).clone();
        workload["apiVersion"] = kind.api_version().into();
        workload["kind"] = kind.kind.as_str().into();
        // A Scale leaves out a count of zero.
        let replicas = scale.pointer("/spec/replicas").cloned();
        Edit::Set("/spec/replicas".into(), replicas.unwrap_or(0.into())).apply(&mut workload)?;
        Ok::<_, PolicyError>(workload)
    };
    let [object, old] =
        [request.needed_part(), request.old_object.as_ref()].map(|it| it.map(workload));
    let request = request.with_objects(object.transpose()?, old.transpose()?);
    Ok(Request { kind, ..request })
}

/// A rule reads fields by name, so in another version it would pass by finding none.
fn in_version(
    policy: &Policy,
    request: &Request,
    object: Option<&Value>,
) -> Result<Option<Request>, PolicyError> {
    let sent = &request.kind;
    let mut wanted = policy.versions_of(&sent.group, &sent.kind);
    let Some(version) = wanted.clone().next() else {
        return Ok(None);
    };
    if wanted.any(|version| version == sent.version) {
        return Ok(None);
    }
    let kind = GroupVersionKind {
        version: version.to_owned(),
        ..sent.clone()
    };
    let unconvertible = || PolicyError::Version {
        wanted: kind.api_version(),
        sent: sent.api_version(),
    };
    // Edits could not be converted back.
    if policy.phase() == Phase::Mutate {
        return Err(unconvertible());
    }
    let whole = object.map(|object| request.whole(object));
    let [object, old] = [whole.as_deref(), request.old_object.as_ref()].map(|it| {
        (it.map(|object| convert(object, version).ok_or_else(unconvertible))).transpose()
    });
    let mut request = request.with_objects(object?, old?);
    request.request_kind.get_or_insert_with(|| sent.clone());
    request
        .request_resource
        .get_or_insert(request.resource.clone());
    request.resource.version.clone_from(&kind.version);
    Ok(Some(Request { kind, ..request }))
}
