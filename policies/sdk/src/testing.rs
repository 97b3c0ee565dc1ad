//! Runs a policy natively, for `cargo test` and the debugger.
//!
//! The policy sees only its declared paths and may edit only its declared
//! writes, as under the host. The API server's defaults and the host's other
//! guards do not apply here.

use serde_json::{Value, json};
use usher_contract::{Edit, Finding, Query, Severity, Unknown, WorkloadKind, resolve_path};

use crate::lookup::Source;
use crate::policy::Configured;
use crate::reply::RawEdit;
use crate::{Lookup, Policy};

/// One request to run a policy on.
#[derive(Clone, Debug)]
pub struct Case {
    object: Value,
    old_object: Option<Value>,
    settings: Value,
    state: Option<Vec<Value>>,
    username: String,
    pod_template: Option<String>,
}

/// What a policy made of a [`Case`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The object with the policy's edits.
    pub object: Value,
    /// Violations and advice, in the order reported.
    pub findings: Vec<Finding>,
}

impl Outcome {
    /// The rule of each violation.
    pub fn violations(&self) -> Vec<&str> {
        self.rules(Severity::Violation)
    }

    /// The rule of each piece of advice.
    pub fn advice(&self) -> Vec<&str> {
        self.rules(Severity::Advice)
    }

    fn rules(&self, severity: Severity) -> Vec<&str> {
        let findings = self.findings.iter().filter(|f| f.severity == severity);
        findings.map(|finding| finding.rule.as_str()).collect()
    }
}

fn text<'a>(object: &'a Value, path: &str) -> Option<&'a str> {
    object.pointer(path)?.as_str()
}

impl Case {
    /// A CREATE of the object, which needs an `apiVersion` and a `kind`.
    pub fn create(object: Value) -> Self {
        Self {
            object,
            old_object: None,
            settings: json!({}),
            state: None,
            username: "test".to_owned(),
            pod_template: None,
        }
    }

    /// An UPDATE from one object to another.
    pub fn update(old_object: Value, object: Value) -> Self {
        Self {
            old_object: Some(old_object),
            ..Self::create(object)
        }
    }

    /// The policy's settings, `{}` by default.
    pub fn settings(mut self, settings: Value) -> Self {
        self.settings = settings;
        self
    }

    /// The objects that lookups find, as the policy would be sent them (a
    /// Secret has `keys` and `registries`). Without this they answer unknown.
    pub fn state(mut self, objects: impl IntoIterator<Item = Value>) -> Self {
        self.state = Some(objects.into_iter().collect());
        self
    }

    /// Makes a custom kind a workload, with its pod template at this JSON Pointer.
    pub fn pod_template(mut self, path: &str) -> Self {
        self.pod_template = Some(path.to_owned());
        self
    }

    /// Who sends the request.
    pub fn user(mut self, username: &str) -> Self {
        username.clone_into(&mut self.username);
        self
    }

    /// Runs the policy.
    ///
    /// # Panics
    ///
    /// Where [`try_run`](Self::try_run) gives an error.
    #[track_caller]
    pub fn run<P: Policy>(&self) -> Outcome {
        match self.try_run::<P>() {
            Ok(outcome) => outcome,
            Err(error) => panic!("the policy failed: {error}"),
        }
    }

    /// Runs the policy, or says why the settings, the evaluation or an edit
    /// was refused.
    pub fn try_run<P: Policy>(&self) -> Result<Outcome, String> {
        let configured = Configured::new::<P>(&self.settings.to_string())?;
        let api_version = text(&self.object, "/apiVersion").unwrap_or_default();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let kind = text(&self.object, "/kind").unwrap_or_default();
        let built_in = WorkloadKind::find(group, kind).map(WorkloadKind::template_path);
        let workload = built_in.or(self.pod_template.as_deref());
        let context = json!({
            "uid": "00000000-0000-4000-8000-000000000000",
            "kind": {"group": group, "version": version, "kind": kind},
            "namespace": self.namespace(),
            "name": text(&self.object, "/metadata/name"),
            "operation": if self.old_object.is_some() { "UPDATE" } else { "CREATE" },
            "userInfo": {"username": self.username},
            "podTemplate": workload,
        });
        let visible = configured.declared.visible.of(workload);
        let cut = |object| json!(visible.prune(object)).to_string();
        let (object, old_object) = (cut(&self.object), self.old_object.as_ref().map(cut));
        let reply = configured.evaluate(context.to_string(), Some(object), old_object, self)?;

        let writable = configured.needs.writable().map_err(|e| e.to_string())?;
        let mut object = self.object.clone();
        for edit in reply.edits {
            let mut edit = parse_edit(edit).map_err(|e| e.to_string())?;
            let path = resolve_path(edit.path(), workload).map_err(|e| e.to_string())?;
            if !writable.of(workload).covers(&path) {
                return Err(format!(
                    "it edited {path}, which is outside its declared writes"
                ));
            }
            *edit.path_mut() = path.into_owned();
            edit.apply(&mut object).map_err(|e| e.to_string())?;
        }
        Ok(Outcome {
            object,
            findings: reply.findings,
        })
    }

    fn namespace(&self) -> &str {
        text(&self.object, "/metadata/namespace").unwrap_or("default")
    }
}

fn parse_edit(edit: RawEdit) -> serde_json::Result<Edit> {
    Ok(match edit {
        RawEdit::Set(path, value) => Edit::Set(path, serde_json::from_str(&value)?),
        RawEdit::Append(path, value) => Edit::Append(path, serde_json::from_str(&value)?),
        RawEdit::Remove(path) => Edit::Remove(path),
    })
}

impl Source for Case {
    fn ask(&self, query: &Query) -> Lookup<String> {
        let Some(state) = &self.state else {
            return Lookup::Unknown(Unknown::NoSource);
        };
        let namespace = query.namespace.as_deref().unwrap_or(self.namespace());
        let mut objects: Vec<&Value> = (state.iter())
            .filter(|object| text(object, "/kind") == query.kind.rsplit('/').next())
            .filter(|object| text(object, "/metadata/namespace").is_none_or(|own| own == namespace))
            .filter(|object| query.filter.as_ref().is_none_or(|f| f.keeps(object)))
            .collect();
        objects.sort_by_key(|object| text(object, "/metadata/name"));
        match query.name.as_deref() {
            None => Lookup::Found(json!(objects).to_string()),
            name => (objects.iter())
                .find(|object| text(object, "/metadata/name") == name)
                .map_or(Lookup::Absent, |object| Lookup::Found(object.to_string())),
        }
    }
}
