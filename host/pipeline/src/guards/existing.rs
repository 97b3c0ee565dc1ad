//! A new rule does not freeze the objects that already break it. An update may
//! keep a violation, but may not add one, move one or make one worse.

use std::collections::HashMap;

use serde_json::Value;
use usher_contract::{CONTAINER_PREFIX, Finding, Operation, pointer, resolve_path};
use usher_kubernetes::server::SYSTEM_FIELDS;

use super::places::{Place, Places};
use super::reads::{Growth, Reads};
use super::secrets;
use crate::{Existing, Policy, Request};

/// The stored object, if this request may keep that object's violations.
pub fn baseline<'a>(request: &'a Request, policy: &Policy, object: &Value) -> Option<&'a Value> {
    let old = request.old_object.as_ref()?;
    let same_content = || {
        let maps = [old, object].into_iter().filter_map(Value::as_object);
        (maps.flat_map(|map| map.keys()))
            .all(|key| key == "metadata" || key == "status" || old[key] == object[key])
    };
    // A controller must be able to scale down the ReplicaSet that a fix replaces.
    let is_eligible = request.operation == Operation::Update
        && (policy.spec().existing == Existing::Tolerate
            || policy.trusts_controller(request)
            || same_content());
    is_eligible.then_some(old)
}

/// Whether a finding on this request can be an old violation. A rule on a
/// subresource is usually about the request itself, so it must say what it depends on.
pub fn may_be_old(request: &Request, policy: &Policy, finding: &Finding) -> bool {
    match request.sub_resource.as_str() {
        "" => true,
        "resize" if finding.path.is_some() => true,
        _ => policy.reads_of(&finding.rule).next().is_some(),
    }
}

/// Takes out the metadata that the API server writes by itself.
pub fn remove_server_metadata(object: &mut Value) {
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.retain(|key, _| {
            !SYSTEM_FIELDS.contains(&key.as_str())
                && !matches!(key.as_str(), "generation" | "resourceVersion")
        });
    }
}

/// An earlier and a later object, as one policy sees them.
pub struct Pair<'a> {
    policy: &'a Policy,
    request: &'a Request,
    before: Value,
    after: Value,
}

impl<'a> Pair<'a> {
    pub fn new(policy: &'a Policy, request: &'a Request, before: &Value, after: &Value) -> Self {
        let seen = |object| {
            let mut object = secrets::redact(request, object).into_owned();
            remove_server_metadata(&mut object);
            object
        };
        Self {
            policy,
            request,
            before: seen(before),
            after: seen(after),
        }
    }

    /// For each of the later object's findings, what has grown in its rule's
    /// reads. None if it is not one of the earlier object's `known` violations.
    pub fn recognise(&self, known: &[Finding], findings: &[&Finding]) -> Vec<Option<Growth>> {
        let mut places = Places::new(&self.before);
        let mut unclaimed = HashMap::<_, Vec<Place>>::new();
        for finding in known {
            let place = places.find(finding.path.as_deref());
            let key = (finding.rule.as_str(), place.name.clone());
            unclaimed.entry(key).or_default().push(place);
        }
        let mut places = Places::new(&self.after);
        let (mut rules, mut compared) = (HashMap::new(), HashMap::new());
        let mut recognise = |finding: &'_ Finding, rule| {
            let place = places.find(finding.path.as_deref());
            // One old violation excuses one finding.
            let earlier = unclaimed.get_mut(&(rule, place.name.clone()))?.pop()?;
            let reads: &RuleReads = rules.entry(rule).or_insert_with(|| self.reads(rule));
            let mut all = Growth::default();
            for scope in reads.scopes(earlier, place) {
                let key = (rule, scope.after.clone());
                let growth = compared.entry(key).or_insert_with(|| self.compare(&scope));
                all.extend(growth.clone()?);
            }
            Some(all)
        };
        (findings.iter())
            .map(|finding| recognise(finding, finding.rule.as_str()))
            .collect()
    }

    fn reads(&self, rule: &str) -> RuleReads {
        let workload = self.policy.workload_of(&self.request.kind);
        let split = |path: &str| {
            let path = resolve_path(path, workload.as_ref().map(|it| it.template_path())).ok()?;
            Some(pointer::segments(&path).map(Into::into).collect())
        };
        let own: Vec<_> = self.policy.reads_of(rule).collect();
        if own.is_empty() {
            return RuleReads::AtPlace(self.policy.needs().paths().filter_map(split).collect());
        }
        let in_container = own.iter().filter_map(|p| p.strip_prefix(CONTAINER_PREFIX));
        RuleReads::Declared {
            container: in_container.filter_map(split).collect(),
            object: own.into_iter().filter_map(split).collect(),
        }
    }

    fn compare(&self, scope: &Scope<'_>) -> Option<Growth> {
        let mut reads = Reads::new(scope.paths);
        if scope.after.is_empty() && scope.paths.iter().any(Vec::is_empty) {
            let [before, after] = [&self.before, &self.after].map(|it| content(it, scope.paths));
            return reads.growth(&before, &after, "");
        }
        if scope.starts_at_root {
            reads = reads.at(&self.after, &scope.after);
        }
        let before = self.before.pointer(&scope.before).unwrap_or(&Value::Null);
        let after = self.after.pointer(&scope.after).unwrap_or(&Value::Null);
        reads.growth(before, after, &scope.after)
    }
}

/// Controllers keep changing the status and the finalizers, so reading the
/// whole object covers them only if a path names them too.
fn content(object: &Value, paths: &[Vec<String>]) -> Value {
    let mut object = object.clone();
    let is_named = |keys: &[&str]| {
        (paths.iter()).any(|path| path.get(..keys.len()).is_some_and(|start| start == keys))
    };
    if let (false, Some(members)) = (is_named(&["status"]), object.as_object_mut()) {
        members.remove("status");
    }
    if !is_named(&["metadata", "finalizers"])
        && let Some(Value::Object(metadata)) = object.get_mut("metadata")
    {
        metadata.remove("finalizers");
    }
    object
}

/// What must be unchanged for a violation of one rule to be the same.
enum RuleReads {
    /// All that the policy reads, at and below the finding's place.
    AtPlace(Vec<Vec<String>>),
    /// What the rule declared: of the object, and of the finding's container.
    Declared {
        object: Vec<Vec<String>>,
        container: Vec<Vec<String>>,
    },
}

/// A part of both objects, and the paths to compare in it.
struct Scope<'a> {
    before: String,
    after: String,
    paths: &'a [Vec<String>],
    /// Whether the paths start at the object, or at the part.
    starts_at_root: bool,
}

impl RuleReads {
    fn scopes(&self, before: Place, after: Place) -> Vec<Scope<'_>> {
        let scope = |(before, after), paths, starts_at_root| Scope {
            before,
            after,
            paths,
            starts_at_root,
        };
        match self {
            Self::AtPlace(paths) => vec![scope((before.path, after.path), paths, true)],
            Self::Declared { object, container } => {
                let containers = before.container.zip(after.container);
                let mut scopes = vec![scope(Default::default(), object, true)];
                scopes.extend(containers.map(|both| scope(both, container, false)));
                scopes
            }
        }
    }
}
