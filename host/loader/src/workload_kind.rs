//! The `WorkloadKind` document, which says where a custom kind has its pod template.

use schemars::JsonSchema;
use serde::Deserialize;
use usher_contract::{KindPattern, WorkloadKind, pointer};
use usher_kubernetes::workloads::CustomWorkload;

/// A custom kind that has a pod template.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct WorkloadKindSpec {
    /// The API group, such as `argoproj.io`.
    #[schemars(regex(pattern = r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"))]
    group: String,
    /// The kind, such as `Rollout`.
    #[schemars(regex(pattern = r"^[A-Z][A-Za-z0-9]*$"))]
    kind: String,
    /// The field that holds the template's `metadata` and `spec`, such as
    /// `spec.template`. It is `.` if the object's own `spec` is a pod spec.
    #[schemars(regex(pattern = r"^(\.|\.?[A-Za-z][\w-]*(\.[A-Za-z][\w-]*)*)$"))]
    pod_template: String,
    /// The users who make objects from the template, so that its exceptions and
    /// old violations carry over to those. `*` matches any run of characters.
    #[serde(default)]
    controllers: Vec<String>,
}

impl WorkloadKindSpec {
    /// The kind that it declares, or the field at fault and why.
    pub(crate) fn declared(self) -> Result<CustomWorkload, String> {
        let Self {
            group,
            kind,
            pod_template,
            controllers,
        } = self;
        let named = format!("{group}/{kind}").parse::<KindPattern>();
        let Ok(KindPattern {
            group: Some(group),
            kind: Some(kind),
            version: None,
        }) = named
        else {
            return Err("spec: give an API group with no version, and one kind, such as `argoproj.io` and `Rollout`".to_owned());
        };
        if WorkloadKind::find(&group, &kind).is_some() {
            return Err(format!("spec.kind: {kind} is a workload kind already"));
        }
        let fields = pod_template.strip_prefix('.').unwrap_or(&pod_template);
        let fields = fields.split('.').filter(|_| pod_template != ".");
        let is_plain = |field: &str| {
            field.starts_with(|c: char| c.is_ascii_alphabetic())
                && field
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
        };
        if !fields.clone().all(is_plain) {
            return Err(format!(
                "spec.podTemplate: {pod_template:?} is not a path of fields, such as `spec.template`"
            ));
        }
        let template = fields.fold(String::new(), |path, field| pointer::join(&path, field));
        Ok(CustomWorkload {
            kind,
            group,
            template,
            controllers,
        })
    }
}
