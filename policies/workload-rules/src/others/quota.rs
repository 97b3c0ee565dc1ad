//! ResourceQuotas.

use usher_sdk::label;
use usher_sdk::prelude::*;

use super::keep;
use crate::pod::resources::is_extended;
use crate::pod::rule::Rule;
use crate::syntax::Syntax;

const COUNTS: [&str; 9] = [
    "pods",
    "configmaps",
    "persistentvolumeclaims",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];
const SCOPES: [&str; 7] = [
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
];

pub const QUOTA_RESOURCE: Syntax = Syntax {
    accepts: |name| {
        label::is_key(name) && (name.contains('/') || is_standard(name) || name == "storage")
    },
    wanted: "use a name such as requests.cpu, limits.memory, pods or count/deployments.apps",
};

fn without_side(name: &str) -> &str {
    name.strip_prefix("requests.")
        .or(name.strip_prefix("limits."))
        .unwrap_or(name)
}

fn is_standard(name: &str) -> bool {
    matches!(without_side(name), "cpu" | "memory" | "ephemeral-storage")
        || name
            .trim_start_matches("requests.")
            .starts_with("hugepages-")
        || name == "requests.storage"
        || COUNTS.contains(&name)
}

pub fn check(request: &Request, rule: &mut Rule) {
    let spec = request.object().get("spec");
    for (name, value) in spec.get("hard").entries() {
        if !(QUOTA_RESOURCE.accepts)(name) || name == "storage" {
            rule.deny(value, &QUOTA_RESOURCE.complaint("resource", name));
        }
        let is_count =
            COUNTS.contains(&name) || is_extended(name) && !name.starts_with("requests.");
        if rule
            .quantity(value)
            .is_some_and(|it| is_count && !it.round_to_milli().is_integer())
        {
            rule.deny(value, "use a whole number");
        }
    }
    check_scopes(spec, &Vec::from_iter(spec.get("scopes").items()), rule);
    let terms = spec.at("scopeSelector/matchExpressions").items();
    check_scopes(
        spec,
        &Vec::from_iter(terms.clone().map(|it| it.get("scopeName"))),
        rule,
    );
    for term in terms {
        let [scope, operator, values] =
            ["scopeName", "operator", "values"].map(|key| term.get(key));
        match scope.text() {
            "PriorityClass" | "VolumeAttributesClass" => {
                rule.required_choice(operator, &["In", "NotIn", "Exists", "DoesNotExist"])
            }
            _ => rule.required_choice(operator, &["Exists"]),
        }
        match operator.text() {
            "In" | "NotIn" => drop(rule.require(values)),
            _ => rule.forbid(values, "this operator takes none"),
        }
    }
    let scopes = |object: Node| {
        std::collections::BTreeSet::from_iter(
            object
                .at("spec/scopes")
                .items()
                .map(|it| it.text().to_owned()),
        )
    };
    if request
        .old_object()
        .is_some_and(|old| scopes(old) != scopes(request.object()))
    {
        keep(request, "spec/scopes", rule.reply);
    }
}

fn check_scopes(spec: Node, scopes: &[Node], rule: &mut Rule) {
    for scope in scopes {
        rule.required_choice(*scope, &SCOPES);
        let applies = |name: &str| match scope.text() {
            "BestEffort" => name == "pods",
            "VolumeAttributesClass" => {
                matches!(name, "persistentvolumeclaims" | "requests.storage")
            }
            _ => name == "pods" || matches!(without_side(name), "cpu" | "memory"),
        };
        if let Some((name, _)) = spec
            .get("hard")
            .entries()
            .find(|it| is_standard(it.0) && !applies(it.0))
        {
            rule.deny(*scope, &format!("this scope cannot limit {name}"));
        }
        if scopes
            .iter()
            .any(|other| scope.text().strip_prefix("Not") == Some(other.text()))
        {
            rule.deny(*scope, "the opposite scope is listed too: keep one");
        }
    }
}
