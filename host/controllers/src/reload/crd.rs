//! The definition of the Policy resource, from the types that read it.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};
use usher_cluster::Resource;
use usher_pipeline::PolicySpec;

use crate::reload::status::Status;

const PLURAL: &str = "policies";

pub(crate) fn resource() -> Resource {
    Resource::cluster_scoped(usher_loader::API_VERSION, "Policy", PLURAL)
}

/// The CustomResourceDefinition `policies.usher.dev`.
pub fn crd() -> Value {
    let (group, version) = usher_loader::API_VERSION
        .split_once('/')
        .unwrap_or_default();
    let column = |name, path: &str| json!({"name": name, "type": "string", "jsonPath": path});
    let wide = |name, path| {
        let mut column = column(name, path);
        column["priority"] = 1.into();
        column
    };
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{PLURAL}.{group}")},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {
                "kind": "Policy", "listKind": "PolicyList", "plural": PLURAL, "singular": "policy",
                "categories": ["usher"],
            },
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": [
                    column("Module", ".spec.module"),
                    column("Mode", ".spec.mode"),
                    column("Ready", r#".status.conditions[?(@.type=="Ready")].status"#),
                    column("Stale", r#".status.conditions[?(@.type=="Stale")].status"#),
                    column("Effective", r#".status.conditions[?(@.type=="Effective")].status"#),
                    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
                    wide("Digest", ".status.moduleDigest"),
                    wide("Message", r#".status.conditions[?(@.type=="Ready")].message"#),
                ],
                "schema": {"openAPIV3Schema": {
                    "description": "A policy that Usher runs on admission requests.",
                    "type": "object",
                    "required": ["spec"],
                    "properties": {"spec": schema::<PolicySpec>(), "status": schema::<Status>()},
                }},
            }],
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
    if let Some(&Value::Bool(open)) = schema.get("additionalProperties") {
        schema.shift_remove("additionalProperties");
        if open {
            schema.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
        }
    }
}
