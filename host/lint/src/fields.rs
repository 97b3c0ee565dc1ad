//! Rules that read what is never there: a misspelt field, or a Secret's values.

use usher_contract::rule::reads_secret_value;
use usher_contract::{CONTAINER_PREFIX, EACH, KindPattern, Rule, TEMPLATE_PREFIX, pointer};
use usher_kubernetes::schema::{NoSuchField, Schema};

use crate::catalog::{Kind, is_subresource_kind};
use crate::{Check, path_of, suggestion};

pub(crate) fn check(check: &mut Check) {
    let (policy, catalog) = (check.policy, check.catalog);
    let rules = policy
        .needs()
        .rules
        .iter()
        .filter(|it| !it.reads.is_empty());
    if rules.clone().next().is_none() {
        return;
    }
    let covered = policy.covered_kinds();
    let mut schemas = Vec::new();
    for pattern in covered {
        let kinds = catalog.matching(std::slice::from_ref(pattern));
        let before = schemas.len();
        if pattern.kind.is_some() {
            schemas.extend(kinds.map(|kind| (pattern.to_string(), kind.schema())));
        }
        if schemas.len() == before {
            if pattern.kind.is_some()
                && rules
                    .clone()
                    .flat_map(|it| &it.reads)
                    .any(|path| in_a_pod(path).is_none())
            {
                check.skip(pattern.to_string());
            }
            schemas.push((pattern.to_string(), Schema::custom(serde_json::Value::Null)));
        } else if !is_subresource_kind(pattern)
            && schemas[before..].iter().any(|(_, it)| !it.is_known())
        {
            check.skip(pattern.to_string());
        }
    }
    // These subresources are sent an object of their parent's kind. Any other has its own.
    let is_like_parent = |name: &String| {
        matches!(
            &**name,
            "ephemeralcontainers" | "resize" | "scale" | "status"
        )
    };
    if !policy.needs().subresources.iter().all(is_like_parent) {
        schemas.push((String::new(), Schema::custom(serde_json::Value::Null)));
    }
    let is_workload = |it: &KindPattern| {
        policy
            .workloads()
            .all()
            .any(|own| it.matches(own.group(), own.name()))
    };
    let has_workloads = covered.iter().any(is_workload);
    for rule in rules {
        for path in &rule.reads {
            match in_a_pod(path) {
                Some(_) if !has_workloads && !covered.is_empty() => {
                    let message = format!(
                        "rule {} reads a pod spec, which none of the policy's kinds has",
                        rule.id
                    );
                    check.report("never-matches", path_of(rule), message);
                }
                Some(path) => {
                    let pod = Schema::built_in("v1", "Pod").map(|it| ("a Pod".to_owned(), it));
                    exists(check, rule, &path, pod.as_slice());
                }
                None => exists(check, rule, path, &schemas),
            }
        }
        secret_values(check, rule, covered);
    }
    looked_up_fields(check);
}

/// A path that starts at the pod template or at a container, as it is in a Pod.
fn in_a_pod(path: &str) -> Option<String> {
    let in_container = path.strip_prefix(CONTAINER_PREFIX);
    // A debug container has every field of the others, and one more.
    let in_container = in_container.map(|path| format!("/spec/ephemeralContainers/*{path}"));
    in_container.or_else(|| path.strip_prefix(TEMPLATE_PREFIX).map(str::to_owned))
}

/// A rule may tell its kinds apart, so a field is wrong only if none of them has it.
fn exists(check: &mut Check, rule: &Rule, path: &str, schemas: &[(String, Schema)]) {
    if let Some(fault) = missing(path, schemas) {
        let message = format!("rule {} reads {fault}", rule.id);
        check.report("unknown-field", path_of(rule), message);
    }
}

fn missing(path: &str, schemas: &[(String, Schema)]) -> Option<String> {
    let faults = (schemas.iter()).map(|(kind, schema)| Some((kind, schema.check(path).err()?)));
    let faults: Vec<(&String, NoSuchField)> = faults.collect::<Option<_>>()?;
    let (kind, fault) =
        (faults.iter()).max_by_key(|(_, it)| (it.likely.is_some(), it.parent.len()))?;
    let field = pointer::join(&fault.parent, &fault.name).replace(EACH, "*");
    let field = pointer::to_field(&field.replace("/spec/ephemeralContainers/*", "/container"));
    let advice = match &fault.likely {
        None => "; check its spelling and where it belongs".to_owned(),
        likely => suggestion(likely.as_ref()),
    };
    Some(format!("{field}, which {kind} does not have{advice}"))
}

/// Secrets and ConfigMaps are looked up in a form of Usher's own.
fn looked_up_fields(check: &mut Check) {
    let (policy, catalog) = (check.policy, check.catalog);
    for need in &policy.needs().lookups {
        let patterns = Vec::from_iter(need.kind.parse::<KindPattern>());
        let kinds = catalog
            .matching(&patterns)
            .filter(|it| !matches!(&*it.name, "ConfigMap" | "Secret"));
        let article = if need.kind.starts_with(['A', 'E', 'I', 'O', 'U']) {
            "an"
        } else {
            "a"
        };
        let schemas =
            Vec::from_iter(kinds.map(|it| (format!("{article} {}", it.name), it.schema())));
        let faults = need
            .reads
            .iter()
            .chain(&need.indexes)
            .filter_map(|path| missing(path, &schemas));
        for fault in std::collections::BTreeSet::from_iter(faults) {
            check.report(
                "unknown-field",
                "/spec/settings".to_owned(),
                format!("it reads {fault}"),
            );
        }
    }
}

/// Only a Secret's keys reach a policy. A rule for any kind may mean a ConfigMap's `data`.
fn secret_values(check: &mut Check, rule: &Rule, covered: &[KindPattern]) {
    let is_secret = |kind: &Kind| kind.group.is_empty() && kind.name == "Secret";
    let named: Vec<_> = covered
        .iter()
        .filter(|it| it.kind.is_some())
        .cloned()
        .collect();
    let reads_a_value = |path: &String| reads_secret_value(path);
    if check.catalog.matching(&named).any(is_secret) && rule.reads.iter().any(reads_a_value) {
        let message = format!(
            "rule {} reads a Secret's values, which a policy sees as empty strings; judge its keys, type or metadata instead",
            rule.id
        );
        check.report("secret-values", path_of(rule), message);
    }
}
