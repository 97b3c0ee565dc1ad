//! Kinds that do not exist, and a `match` that leaves a module nothing to judge.

use std::sync::Arc;

use usher_contract::{KindPattern, Operation};
use usher_kubernetes::kinds::is_built_in_group;
use usher_pipeline::{Policy, any_glob};

use crate::catalog::{Catalog, Kind, is_subresource_kind};
use crate::{Check, MODULE, suggestion};

const SUBRESOURCES: [&str; 9] = [
    "attach",
    "binding",
    "ephemeralcontainers",
    "eviction",
    "exec",
    "portforward",
    "resize",
    "scale",
    "status",
];

pub(crate) fn check(check: &mut Check, set: &[Arc<Policy>]) {
    let (policy, spec) = (check.policy, check.policy.spec());
    for (spelled, kind) in policy.needs().kinds.iter().zip(policy.kinds()) {
        let path = setting_with(policy, "kinds", spelled);
        if exists(check, kind, &path)
            && is_subresource_kind(kind)
            && policy.needs().subresources.is_empty()
        {
            let message =
                format!("{kind} is sent only to a subresource; name that under `subresources`");
            check.report("never-matches", path, message);
        }
    }
    for (at, kind) in spec.matches.kinds.iter().enumerate() {
        named_in_match(check, kind, format!("/spec/match/kinds/{at}"));
    }
    for (index, exception) in spec.exceptions.iter().enumerate() {
        for (at, kind) in exception.matches.kinds.iter().enumerate() {
            named_in_match(
                check,
                kind,
                format!("/spec/exceptions/{index}/match/kinds/{at}"),
            );
        }
    }
    lookups(check);
    subresources(check);
    namespaces(check);
    versions(check, set);
}

fn named_in_match(check: &mut Check, kind: &KindPattern, path: String) {
    if exists(check, kind, &path) && !is_handled(check.policy, kind) {
        let handled = check.policy.needs().kinds.join(", ");
        let mut message = format!("the module never judges {kind}; it handles {handled}");
        if check.policy.needs().custom_workloads {
            message += ", and custom kinds that a WorkloadKind declares";
        }
        check.report("never-matches", path, message);
    }
}

/// The path of a value in one of the settings' lists, if it came from there.
fn setting_with(policy: &Policy, list: &str, value: &str) -> String {
    let items = policy
        .spec()
        .settings
        .get(list)
        .and_then(|it| it.as_array());
    let at = items.and_then(|items| items.iter().position(|item| item == value));
    at.map_or(MODULE.to_owned(), |at| {
        format!("/spec/settings/{list}/{at}")
    })
}

/// A subresource's request counts both as its own kind and as its parent's.
fn is_handled(policy: &Policy, kind: &KindPattern) -> bool {
    let kind = any_version(kind);
    let through_subresource = !policy.needs().subresources.is_empty()
        && policy
            .kinds()
            .iter()
            .chain([&kind])
            .any(is_subresource_kind);
    through_subresource
        || policy
            .kinds()
            .iter()
            .any(|own| own.overlap(&kind).is_some())
}

fn any_version(kind: &KindPattern) -> KindPattern {
    KindPattern {
        version: None,
        ..kind.clone()
    }
}

/// False if it has been reported.
fn exists(check: &mut Check, pattern: &KindPattern, path: &str) -> bool {
    match verify(check.catalog, pattern) {
        Ok(true) => {}
        Ok(false) => check.skip(pattern.to_string()),
        Err(message) => {
            check.report("unknown-kind", path.to_owned(), message);
            return false;
        }
    }
    true
}

/// Whether the kind is known, or why it cannot exist. Without a cluster, a custom one may exist unseen.
pub(crate) fn verify(catalog: &Catalog, pattern: &KindPattern) -> Result<bool, String> {
    if catalog.kinds.iter().any(|kind| kind.is_matched_by(pattern)) {
        return Ok(true);
    }
    let likely = likely(catalog, pattern);
    let group = pattern.group.as_deref();
    let is_certain = match &catalog.unlisted_groups {
        Some(unlisted) => group.is_none_or(|group| unlisted.iter().all(|it| it != group)),
        // A custom resource's group has a dot.
        None => likely.is_some() || group.is_some_and(|group| !group.contains('.')),
    };
    let advice = match likely {
        _ if !is_certain => return Ok(false),
        None => "; correct it, or install its CustomResourceDefinition".to_owned(),
        likely => suggestion(likely),
    };
    Err(format!("there is no kind {pattern}{advice}"))
}

/// The known kind that this is a slip for. Many custom kinds are close to a
/// built-in one, as `Route` is to `Role`, so a short name must be very close.
fn likely(catalog: &Catalog, pattern: &KindPattern) -> Option<KindPattern> {
    let written = pattern
        .kind
        .as_deref()
        .filter(|_| pattern.resource().is_none())?
        .to_lowercase();
    let slips = match written.len() {
        ..5 => 0,
        5..10 => 1,
        _ => 2,
    };
    let distance = |kind: &Kind| {
        let name = kind.name.to_lowercase();
        let is_plural = written.strip_suffix('s') == Some(&name);
        let in_name = if is_plural {
            0
        } else {
            strsim::osa_distance(&written, &name)
        };
        let in_group = match pattern.group.as_deref() {
            Some(group) if group == kind.group => 0,
            Some(group) if !group.contains('.') || is_built_in_group(group) => 1,
            Some(group) => Some(strsim::osa_distance(group, &kind.group)).filter(|it| *it <= 2)?,
            None => 0,
        };
        (in_name <= slips).then_some(in_name + in_group)
    };
    let candidates = catalog.kinds.iter().rev();
    let ranked = candidates.filter_map(|kind| Some((distance(kind)?, kind)));
    let (_, kind) = ranked.min_by_key(|(distance, _)| *distance)?;
    Some(KindPattern {
        group: pattern.group.as_ref().map(|_| kind.group.clone()),
        kind: Some(kind.name.clone()),
        version: pattern.version.as_ref().map(|_| kind.version.clone()),
    })
}

fn lookups(check: &mut Check) {
    for need in check.policy.lookup_needs() {
        let Ok(kind) = need.kind.parse() else {
            continue;
        };
        if exists(check, &kind, MODULE) && check.catalog.forbidden.contains(&need.kind) {
            let message = format!(
                "it looks up {kind}, which RBAC forbids; let Usher get, list and watch it, with the chart's rbac.extraRules"
            );
            check.report("forbidden-lookup", MODULE.to_owned(), message);
        }
    }
}

fn subresources(check: &mut Check) {
    let policy = check.policy;
    let connects = policy.needs().operations.contains(&Operation::Connect);
    if connects && policy.needs().subresources.is_empty() {
        let message =
            "only a subresource is connected to; name one, such as `exec`, under `subresources`";
        check.report(
            "never-matches",
            setting_with(policy, "operations", "CONNECT"),
            message.to_owned(),
        );
    }
    // An imported policy for every kind lists them all, though nobody wrote them.
    let is_written = !policy.spec().settings.contains_key("documents");
    for name in &policy.needs().subresources {
        if is_written && !connects && matches!(&**name, "attach" | "exec" | "portforward" | "proxy")
        {
            let message = format!("`{name}` comes only as a CONNECT; add that to `operations`");
            check.report(
                "never-matches",
                setting_with(policy, "subresources", name),
                message,
            );
        }
        let lower = name.to_lowercase();
        let own = lower.rsplit('/').next().unwrap_or_default();
        let likely = (SUBRESOURCES.into_iter()).find(|it| strsim::osa_distance(it, own) <= 1);
        if likely.is_some_and(|likely| likely != name) {
            let message = format!("there is no subresource `{name}`{}", suggestion(likely));
            check.report(
                "never-matches",
                setting_with(policy, "subresources", name),
                message,
            );
        }
    }
}

fn namespaces(check: &mut Check) {
    let (matches, covered) = (&check.policy.spec().matches, check.policy.covered_kinds());
    let is_excluded = |name: &String| any_glob(&matches.exclude_namespaces, name);
    let has_no_namespace = |pattern: &KindPattern| {
        let mut kinds = check
            .catalog
            .matching(std::slice::from_ref(pattern))
            .peekable();
        pattern.kind.is_some()
            && kinds.peek().is_some()
            && kinds.all(|kind| kind.is_cluster_scoped && kind.name != "Namespace")
    };
    let has_namespace = |kind: &Kind| !kind.is_cluster_scoped;
    let message = match &matches.namespaces[..] {
        [] if is_excluded(&"*".to_owned())
            && check.catalog.matching(covered).all(has_namespace) =>
        {
            let path = "/spec/match/excludeNamespaces".to_owned();
            return check.report(
                "never-matches",
                path,
                "this leaves out every namespace".to_owned(),
            );
        }
        [] => return,
        names if names.iter().all(is_excluded) => {
            "`excludeNamespaces` leaves out every one of these"
        }
        _ if !covered.is_empty() && covered.iter().all(has_no_namespace) => {
            "the kinds that it judges are in no namespace; remove `namespaces`"
        }
        _ => return,
    };
    check.report(
        "never-matches",
        "/spec/match/namespaces".to_owned(),
        message.to_owned(),
    );
}

/// A webhook is sent each resource in one version, and only the autoscaler can be converted here.
fn versions(check: &mut Check, set: &[Arc<Policy>]) {
    let policy = check.policy;
    for pattern in policy.covered_kinds() {
        let (Some(group), Some(kind), Some(version)) =
            (&pattern.group, &pattern.kind, &pattern.version)
        else {
            continue;
        };
        let differs = |other: &&Arc<Policy>| {
            let mut wanted = other.versions_of(group, kind).peekable();
            other.name() != policy.name()
                && other.phase() == policy.phase()
                && wanted.peek().is_some()
                && wanted.all(|it| policy.versions_of(group, kind).all(|own| own != it))
        };
        if let Some(other) = set
            .iter()
            .find(differs)
            .filter(|_| !is_built_in_group(group))
        {
            let message = format!(
                "it wants {kind} in {version} and policy {} wants another version, so one of them will fail on every request; write both for one version",
                other.name()
            );
            check.report("version-conflict", MODULE.to_owned(), message);
        }
    }
}
