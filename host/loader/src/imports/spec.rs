//! The Policy that runs another tool's documents.

use serde_json::Value;
use usher_pipeline::{Existing, Gap, Mode, OnError, PolicySpec};

use super::formats::{Role, items};

const VALIDATOR: &str = "builtin:imported-validator";
const REGO: &str = "builtin:imported-rego";
const MUTATOR: &str = "builtin:imported-mutator";

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).iter().filter_map(Value::as_str)
}

/// The strongest of these actions.
fn mode_of<'a>(actions: impl Iterator<Item = &'a str>) -> Mode {
    let actions = Vec::from_iter(actions);
    let has = |action: &str| actions.iter().any(|it| it.eq_ignore_ascii_case(action));
    match () {
        () if has("deny") => Mode::Enforce,
        () if has("warn") => Mode::Warn,
        () => Mode::Audit,
    }
}

/// `documents` are the policy, then those that belong to it. Their guest checks them.
pub(super) fn translate(role: Role, documents: Vec<Value>) -> PolicySpec {
    let mut spec = match role {
        Role::AdmissionPolicy | Role::Binding => admission_policy(&documents[0], &documents[1..]),
        Role::KyvernoPolicy | Role::KyvernoException => kyverno_policy(&documents[0]),
        Role::Constraint | Role::Template | Role::GatekeeperSettings => constraint(&documents),
    };
    // None of these tools excuses an old violation, and each says for itself which subresources it judges.
    spec.existing = Existing::Strict;
    spec.intended_gaps = vec![Gap::Scale, Gap::EphemeralContainers, Gap::Resize];
    spec.settings
        .insert("documents".to_owned(), documents.into());
    spec
}

fn admission_policy(policy: &Value, bindings: &[Value]) -> PolicySpec {
    let is_mutating = policy["kind"] == "MutatingAdmissionPolicy";
    let mut spec = PolicySpec::new(if is_mutating { MUTATOR } else { VALIDATOR });
    let (own, bindings) = (&policy["spec"], bindings.iter().map(|it| &it["spec"]));
    let mode = match is_mutating {
        true => Mode::Enforce,
        false => mode_of(
            bindings
                .clone()
                .flat_map(|it| texts(&it["validationActions"])),
        ),
    };
    let is_ignored = own["failurePolicy"] == "Ignore";
    if is_ignored || mode != Mode::Enforce || bindings.len() == 0 {
        spec.on_error = OnError::Allow;
    }
    // Missing parameters and a failed annotation deny under any action.
    if own["paramKind"].is_null() && own["auditAnnotations"].is_null() {
        spec.mode = mode;
    }
    let namespaces = bindings.filter_map(|it| it["paramRef"]["namespace"].as_str());
    spec.lookups.namespaces = namespaces.map(str::to_owned).collect();
    if own["paramKind"]["kind"] == "Namespace" {
        spec.lookups.namespaces = vec!["*".to_owned()];
    }
    spec
}

fn kyverno_policy(policy: &Value) -> PolicySpec {
    let (is_mutating, own) = (policy["kind"] == "MutatingPolicy", &policy["spec"]);
    let mut spec = PolicySpec::new(if is_mutating { MUTATOR } else { VALIDATOR });
    let actions = &own["validationActions"];
    spec.mode = match () {
        () if own["evaluation"]["admission"]["enabled"] == false => Mode::Audit,
        () if items(actions).is_empty() => Mode::Enforce,
        () => mode_of(texts(actions)),
    };
    if is_mutating || own["failurePolicy"] == "Ignore" || spec.mode != Mode::Enforce {
        spec.on_error = OnError::Allow;
    }
    // `resource.Get` and `resource.List` may name any namespace.
    spec.lookups.namespaces = vec!["*".to_owned()];
    spec
}

/// The strongest action that Gatekeeper would take at admission. Anywhere else, it only records.
fn constraint_mode(spec: &Value) -> Mode {
    let is_at_admission = |scoped: &&Value| {
        let points = ["*", "validation.gatekeeper.sh", "vap.k8s.io"];
        (items(&scoped["enforcementPoints"]).iter())
            .any(|it| points.iter().any(|point| it["name"] == *point))
    };
    let scoped = items(&spec["scopedEnforcementActions"])
        .iter()
        .filter(is_at_admission);
    match spec["enforcementAction"].as_str().unwrap_or("deny") {
        "scoped" => mode_of(scoped.filter_map(|it| it["action"].as_str())),
        action => mode_of([action].into_iter()),
    }
}

fn constraint(documents: &[Value]) -> PolicySpec {
    // As in Gatekeeper, CEL wins where a template has both.
    let mut code = documents
        .iter()
        .flat_map(|it| items(&it["spec"]["targets"][0]["code"]));
    let cel = code.find(|it| it["engine"] == "K8sNativeValidation");
    let mut spec = PolicySpec::new(if cel.is_some() { VALIDATOR } else { REGO });
    spec.mode = constraint_mode(&documents[0]["spec"]);
    if spec.mode != Mode::Enforce || cel.is_some_and(|it| it["source"]["failurePolicy"] == "Ignore")
    {
        spec.on_error = OnError::Allow;
    }
    // `data.inventory` has every namespace.
    spec.lookups.namespaces = vec!["*".to_owned()];
    spec
}
