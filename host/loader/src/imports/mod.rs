//! Other tools' documents, and the Policies that they become.

mod formats;
mod spec;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use usher_pipeline::PolicySpec;

use self::formats::Role;
use crate::{ConfigError, DocumentSource, PolicyDocument};

/// The documents of a set that are not Usher's own. A policy and what belongs
/// to it may be in different files, so they are linked once all are read.
#[derive(Clone, Debug, Default)]
pub struct Imports(BTreeMap<Id, Imported>);

/// Names the kinds that a ConstraintTemplate reads in `data.inventory`.
const REQUIRES_SYNC: &str = "metadata.gatekeeper.sh/requires-sync-data";

/// A document's kind, namespace and name.
type Id = [String; 3];

#[derive(Clone, Debug)]
struct Imported {
    role: Role,
    value: Value,
    source: DocumentSource,
}

impl Imported {
    fn fault(&self, cause: String) -> ConfigError {
        ConfigError::of_document(&self.value, &self.source, cause)
    }

    fn belongs_to(&self, policy: &Self) -> bool {
        self.role.belongs(&self.value, &policy.value)
    }
}

/// The document without what changes when nobody has changed the policy.
fn essence(document: &Value) -> Value {
    let mut metadata = json!({"name": document["metadata"]["name"]});
    if let Some(namespace) = document["metadata"].get("namespace") {
        metadata["namespace"] = namespace.clone();
    }
    if let Some(kinds) = document["metadata"]["annotations"].get(REQUIRES_SYNC) {
        metadata["annotations"] = json!({REQUIRES_SYNC: kinds});
    }
    json!({"apiVersion": document["apiVersion"], "kind": document["kind"], "metadata": metadata, "spec": document["spec"]})
}

/// Whether a file that lies beside other tools' policies has no bearing on what they do.
pub(crate) fn is_companion(file: &Path, text: &str) -> bool {
    let only_lists = |document: &Value| {
        let mut keys = document.as_object().into_iter().flat_map(|it| it.keys());
        keys.all(|key| ["apiVersion", "kind", "resources"].contains(&key.as_str()))
    };
    let all = |holds: &dyn Fn(&Value) -> bool| {
        usher_manifest::parse(text).is_ok_and(|it| it.iter().all(holds))
    };
    match file.file_stem().and_then(|it| it.to_str()) {
        Some("artifacthub-pkg" | "artifacthub-repo") => all(&|it| it["kind"].is_null()),
        Some("suite") => all(&|it| it["kind"] == "Suite"),
        Some("kyverno-test") => all(&|it| it["results"].is_array()),
        Some("kustomization") => all(&only_lists),
        _ => false,
    }
}

impl Imports {
    /// Whether it is a document of another tool, be it one that Usher can run or not.
    pub fn takes(document: &Value) -> bool {
        Role::of(document).is_some()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An error starts with the field at fault, if one is.
    pub fn add(&mut self, document: &Value, source: DocumentSource) -> Result<(), String> {
        let role = Role::of(document).ok_or("it is not a policy")??;
        let known = ["apiVersion", "kind", "metadata", "spec", "status"];
        let mut keys = document.as_object().into_iter().flat_map(|it| it.keys());
        if let Some(key) = keys.find(|key| !known.contains(&key.as_str())) {
            return Err(format!("{key}: unknown field; it may belong under `spec`"));
        }
        let metadata = &document["metadata"];
        let id = [&document["kind"], &metadata["namespace"], &metadata["name"]];
        let id = id.map(|it| it.as_str().unwrap_or_default().to_owned());
        crate::config::check_name(Some(&id[2]))?;
        if let Some(other) = self.0.get(&id) {
            return Err(format!(
                "an earlier one has the same name, at {}",
                other.source
            ));
        }
        let value = essence(document);
        self.0.insert(
            id,
            Imported {
                role,
                value,
                source,
            },
        );
        Ok(())
    }

    /// These documents, and those of `base` that they do not replace.
    pub fn over(&self, base: &Self) -> Self {
        Self(base.0.clone().into_iter().chain(self.0.clone()).collect())
    }

    /// A Policy for each policy that one of these documents is, or is part of. The others come from `base`.
    pub fn link(&self, base: &Self) -> Vec<Result<PolicyDocument, ConfigError>> {
        let all = self.over(base);
        let (policies, parts): (Vec<_>, Vec<_>) =
            all.0.iter().partition(|(_, it)| it.role.is_policy());
        let is_own = |(id, _): &(&Id, &Imported)| self.0.contains_key(*id);
        let mut linked = Vec::new();
        for policy in &policies {
            let belonging = parts.iter().filter(|(_, part)| part.belongs_to(policy.1));
            let group = Vec::from_iter([policy].into_iter().chain(belonging).copied());
            if group.iter().any(is_own) {
                let (policy, group) = (policy.1, Vec::from_iter(group.iter().map(|(_, it)| *it)));
                linked.push(
                    match policy
                        .role
                        .when_with(&policy.value, group.iter().map(|it| it.role))
                    {
                        Some(cause) => Err(policy.fault(cause)),
                        None => Ok(translate(group)),
                    },
                );
            }
        }
        for (_, part) in parts.into_iter().filter(is_own) {
            if !policies.iter().any(|(_, policy)| part.belongs_to(policy)) {
                linked.extend(
                    part.role
                        .when_alone(&part.value)
                        .map(|cause| Err(part.fault(cause))),
                );
            }
        }
        linked
    }

    /// A Policy for each ConstraintTemplate that has no constraint. It is loaded for its errors, and never run.
    pub(crate) fn spare(&self) -> Vec<PolicyDocument> {
        let all = || self.0.values();
        let unused = all()
            .filter(|it| it.role == Role::Template && !all().any(|policy| it.belongs_to(policy)));
        let group = |template| {
            Vec::from_iter(
                [template]
                    .into_iter()
                    .chain(all().filter(|it| it.belongs_to(template))),
            )
        };
        unused.map(group).map(translate).collect()
    }
}

fn translate(group: Vec<&Imported>) -> PolicyDocument {
    let policy = group[0];
    PolicyDocument {
        name: policy.value["metadata"]["name"]
            .as_str()
            .unwrap_or_default()
            .to_owned(),
        spec: spec::translate(
            policy.role,
            group.iter().map(|it| it.value.clone()).collect(),
        ),
        source: policy
            .source
            .clone()
            .with_parts(group.iter().map(|it| it.source.clone()).collect()),
    }
}

fn documents_of(spec: &PolicySpec) -> &[Value] {
    let documents = spec.settings.get("documents").and_then(Value::as_array);
    let documents = documents.filter(|all| all.first().is_some_and(Imports::takes));
    documents.map(Vec::as_slice).unwrap_or_default()
}

/// Whether it runs one of Kubernetes' own admission policies.
pub fn is_admission_policy(spec: &PolicySpec) -> bool {
    documents_of(spec).first().and_then(Role::of) == Some(Ok(Role::AdmissionPolicy))
}

impl PolicyDocument {
    /// The other tool's documents that it runs, the policy first. There are none for a Policy of Usher's own.
    pub fn imported(&self) -> &[Value] {
        documents_of(&self.spec)
    }

    /// A guest's error in `documents[N].FIELD`, as an error in that document.
    pub(crate) fn locate(&self, cause: &str) -> Option<ConfigError> {
        let (at, cause) = cause.strip_prefix("documents[")?.split_once("].")?;
        let at: usize = at.parse().ok()?;
        Some(ConfigError::of_document(
            self.imported().get(at)?,
            self.source.part(at)?,
            cause.to_owned(),
        ))
    }
}
