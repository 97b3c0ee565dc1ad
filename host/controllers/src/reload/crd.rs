//! The definitions of Usher's own resources, from the types that read them.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};
use usher_cluster::Resource;
use usher_loader::{API_VERSION, WorkloadKindSpec};
use usher_pipeline::PolicySpec;
use usher_pipeline::delegation::ExceptionSpec;

use crate::reload::objects::ROOT_FIELDS;
use crate::reload::status::Status;

const POLICY: Names = Names("Policy", "policies");
const EXCEPTION: Names = Names("Exception", "exceptions");
const WORKLOAD_KIND: Names = Names("WorkloadKind", "workloadkinds");

const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";

/// A kind and its plural.
struct Names(&'static str, &'static str);

pub(crate) fn resource() -> Resource {
    Resource::cluster_scoped(API_VERSION, POLICY.0, POLICY.1)
}

pub(crate) fn workload_kinds() -> Resource {
    Resource::cluster_scoped(API_VERSION, WORKLOAD_KIND.0, WORKLOAD_KIND.1)
}

/// The CustomResourceDefinitions of Policy, WorkloadKind and Exception.
pub fn crds() -> [Value; 3] {
    let column = |name, path: &str| json!({"name": name, "type": "string", "jsonPath": path});
    let wide = |name, path| {
        let mut column = column(name, path);
        column["priority"] = 1.into();
        column
    };
    let age = json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"});
    let policy = json!({
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            column("Module", ".spec.module"),
            column("Mode", ".spec.mode"),
            column("Ready", r#".status.conditions[?(@.type=="Ready")].status"#),
            column("Stale", r#".status.conditions[?(@.type=="Stale")].status"#),
            column("Effective", r#".status.conditions[?(@.type=="Effective")].status"#),
            age,
            wide("Digest", ".status.moduleDigest"),
            wide("Message", r#".status.conditions[?(@.type=="Ready")].message"#),
        ],
        "schema": {"openAPIV3Schema": {
            "description": "A policy that Usher runs on admission requests.",
            "type": "object",
            "required": ["spec"],
            "properties": {"spec": schema::<PolicySpec>(), "status": schema::<Status>()},
        }},
    });
    let workload_kind = json!({
        "additionalPrinterColumns": [
            column("Group", ".spec.group"),
            column("Kind", ".spec.kind"),
            column("Template", ".spec.podTemplate"),
            age,
        ],
        "schema": {"openAPIV3Schema": {
            "description": "Has Usher judge the pod template of a custom kind.",
            "type": "object",
            "required": ["spec"],
            "properties": {"spec": schema::<WorkloadKindSpec>()},
        }},
    });
    let exception = json!({
        "additionalPrinterColumns": [
            column("Policy", ".spec.policy"),
            column("Expires", ".spec.expires"),
            column("Reason", ".spec.reason"),
            age,
        ],
        "schema": {"openAPIV3Schema": {
            "description": "Lets objects in its namespace break rules that a Policy delegates.",
            "type": "object",
            "required": ["spec"],
            "properties": {"spec": schema::<ExceptionSpec>()},
        }},
    });
    let mut exception = crd(EXCEPTION, exception);
    exception["spec"]["scope"] = "Namespaced".into();
    [
        crd(POLICY, policy),
        crd(WORKLOAD_KIND, workload_kind),
        exception,
    ]
}

fn crd(Names(kind, plural): Names, details: Value) -> Value {
    let (group, name) = API_VERSION.split_once('/').unwrap_or_default();
    let mut version = json!({"name": name, "served": true, "storage": true});
    for (key, value) in details.as_object().into_iter().flatten() {
        version[key] = value.clone();
    }
    let schema = &mut version["schema"]["openAPIV3Schema"];
    schema[KEEPS_UNKNOWN] = true.into();
    refuse_unknown_fields(schema, &ROOT_FIELDS[..3]);
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {
                "kind": kind, "listKind": format!("{kind}List"),
                "plural": plural, "singular": kind.to_lowercase(),
                "categories": ["usher"],
            },
            "versions": [version],
        },
    })
}

fn schema<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let settings = settings.with_transform(RecursiveTransform(make_structural));
    settings.into_generator().into_root_schema_for::<T>()
}

/// Rewrites one level of a JSON Schema in the subset that Kubernetes takes.
fn make_structural(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    schema.shift_remove("title");
    // The API server writes defaults into each object, where a later release cannot
    // change them. So only enums keep theirs: `mode`, for one, is shown in a column.
    if !(schema.contains_key("enum") && schema.get("default").is_some_and(Value::is_string)) {
        schema.shift_remove("default");
    }
    // A structural schema has one type, and the API server prunes nulls by itself.
    if let Some(Value::Array(types)) = schema.get("type") {
        let only = types.iter().find(|name| *name != "null").cloned();
        schema.insert("type".into(), only.into());
    }
    // A misspelt key is kept, so that it is refused. Clients that do not ask for strict
    // validation, such as Helm 3, would have it pruned, and that can widen a rule.
    if let Some(Value::Bool(_)) = schema.get("additionalProperties") {
        schema.shift_remove("additionalProperties");
        schema.insert(KEEPS_UNKNOWN.into(), true.into());
    }
}

/// Has the API server itself refuse a misspelt key, for when Usher is down. CEL cannot
/// see such a key, but it counts in the size. Inside lists the rule would cost too much.
fn refuse_unknown_fields(schema: &mut Value, implied: &[&str]) {
    if schema[KEEPS_UNKNOWN] != true {
        return;
    }
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return;
    };
    properties
        .values_mut()
        .for_each(|it| refuse_unknown_fields(it, &[]));
    let implied = implied.iter().map(|key| key.to_string());
    let known = Vec::from_iter(implied.chain(properties.keys().cloned()));
    let present = known.iter().map(|key| format!("(has(self.{key}) ? 1 : 0)"));
    schema["x-kubernetes-validations"] = json!([{
        "rule": format!("size(dyn(self)) == {}", Vec::from_iter(present).join(" + ")),
        "message": format!("it has an unknown field; expected only {}", known.join(", ")),
    }]);
}

/// Whether a stored CRD for Policy objects is recent enough to keep a misspelt key.
pub(crate) fn keeps_unknown_fields(stored: &Value) -> bool {
    let schema = &stored["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    schema["properties"]["spec"][KEEPS_UNKNOWN] == true
}
