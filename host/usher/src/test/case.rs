//! Files of cases, and the request that a case stands for.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use usher_contract::{Operation, pointer};
use usher_dry_run::{DEFAULT_USER, Requester, Subject};
use usher_manifest::{Document, Problem, Span};
use usher_objects::State;
use usher_pipeline::{Lookups, NoLookups, UserInfo};

use super::expect::Expect;
use super::{Error, imported, project};

const NAMESPACE: &str = "default";

/// One file.
pub struct Suite {
    pub file: PathBuf,
    pub text: String,
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a case")]
pub struct Case {
    pub name: String,
    pub settings: Option<Map<String, Value>>,
    object: Option<Value>,
    old_object: Option<Value>,
    operation: Option<Operation>,
    #[serde(default)]
    subresource: String,
    /// `deployments.apps`, where the object's kind does not give it.
    resource: Option<String>,
    /// Without it, lookups answer unknown.
    state: Option<Vec<Value>>,
    user: Option<User>,
    #[serde(default)]
    dry_run: bool,
    pub(super) expect: Option<Expect>,
    #[serde(skip)]
    pub span: Span,
    #[serde(skip)]
    pub written: Value,
}

/// Unlike a request's, this refuses unknown keys.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct User {
    username: String,
    uid: String,
    groups: Vec<String>,
    extra: Value,
}

/// Every case and every other tool's suite in these files and folders, apart from a configuration among them.
pub fn read_all(
    paths: &[PathBuf],
    config: &[PathBuf],
) -> Result<(Vec<Suite>, Vec<imported::Suite>), Error> {
    let default = [PathBuf::from(project::TESTS)];
    let paths = if paths.is_empty() { &default } else { paths };
    let config = Vec::from_iter(config.iter().filter_map(|path| path.canonicalize().ok()));
    let is_config = |file: PathBuf| config.iter().any(|path| file.starts_with(path));
    let (mut suites, mut imported) = (Vec::new(), Vec::new());
    for path in paths {
        let mut files = project::case_files(path)?;
        files.retain(|file| !file.canonicalize().is_ok_and(is_config));
        let (before, mut own) = (imported.len(), Vec::new());
        for file in files {
            let text = read(&file)?;
            match imported::Suite::all_in(&file, &text)? {
                found if found.is_empty() => own.push((file, text)),
                found => imported.extend(found),
            }
        }
        // Beside those suites lie the policies and objects that they name.
        let has_imported = imported.len() > before;
        own.retain(|(_, text)| !has_imported || has_a_case(text));
        let found: Vec<_> = own
            .into_iter()
            .map(|(file, text)| parse(file, text))
            .collect::<Result<_, _>>()?;
        if !has_imported && found.iter().all(|suite| suite.cases.is_empty()) {
            return Err(Error::NoCases(path.display().to_string()));
        }
        suites.extend(found);
    }
    Ok((suites, imported))
}

fn has_a_case(text: &str) -> bool {
    let is_case = |it: &Document| {
        ["object", "oldObject", "expect"]
            .iter()
            .any(|key| it.value.get(key).is_some())
    };
    usher_manifest::read(text).0.iter().any(is_case)
}

fn read(file: &Path) -> Result<String, Error> {
    let opened = File::open(file).map_err(Problem::from);
    opened
        .and_then(usher_manifest::load)
        .map_err(|problem| Error::Read(file.to_owned(), problem))
}

pub fn parse(file: PathBuf, text: String) -> Result<Suite, Error> {
    let cases = match usher_manifest::read(&text) {
        (_, Some(error)) => Err((error.line, error.problem.to_string())),
        (documents, None) => documents.into_iter().map(Case::from_document).collect(),
    };
    match cases {
        Ok(cases) => Ok(Suite { file, text, cases }),
        Err((line, cause)) => Err(Error::Case(file, line, cause)),
    }
}

/// A document's content, or the line at fault and the cause.
pub fn deserialize<T: DeserializeOwned>(document: &Document) -> Result<T, (u32, String)> {
    if let Some(key) = document.duplicates.first() {
        return Err((key.span.line, format!("duplicate key `{}`", key.name)));
    }
    serde_path_to_error::deserialize(&document.value).map_err(|error| {
        let path = (error.path().iter()).fold(String::new(), |path, segment| {
            pointer::join(&path, segment.to_string().trim_matches(['[', ']']))
        });
        (document.source.locate(&path).head().line, error.to_string())
    })
}

impl Case {
    fn from_document(document: Document) -> Result<Self, (u32, String)> {
        let case: Self = deserialize(&document)?;
        let line = |path: &str| document.source.locate(path).head().line;
        if let Some((path, cause)) = case.flaw() {
            return Err((line(path), cause.to_owned()));
        }
        Ok(Self {
            span: document.source.span(),
            written: document.value,
            ..case
        })
    }

    /// What makes it a request that no API server would send.
    fn flaw(&self) -> Option<(&'static str, &'static str)> {
        let is_untyped = |o: &Value| !o["apiVersion"].is_string() || !o["kind"].is_string();
        let untyped = "give the object an `apiVersion` and a `kind`";
        if self.object.iter().any(is_untyped) {
            return Some(("/object", untyped));
        }
        if self.old_object.iter().any(is_untyped) {
            return Some(("/oldObject", untyped));
        }
        if self.state.iter().flatten().any(is_untyped) {
            return Some(("/state", untyped));
        }
        let cause = match (self.operation, &self.object, &self.old_object) {
            (Some(Operation::Delete), None, Some(_)) => return None,
            (Some(Operation::Delete), ..) => "a DELETE has an `oldObject` and no `object`",
            (_, None, _) => "missing field `object`",
            (Some(Operation::Update), _, None) => "an UPDATE needs an `oldObject`",
            (Some(Operation::Create | Operation::Connect), _, Some(_)) => {
                "only an UPDATE or a DELETE has an `oldObject`"
            }
            _ => return None,
        };
        Some(("/operation", cause))
    }

    /// What the API server would send.
    pub fn subject(&self) -> Subject {
        let object = self
            .object
            .as_ref()
            .or(self.old_object.as_ref())
            .unwrap_or(&Value::Null);
        let user = match self.user.clone() {
            Some(User {
                username,
                uid,
                groups,
                extra,
            }) => UserInfo {
                username,
                uid,
                groups,
                extra,
            },
            None => usher_dry_run::user(DEFAULT_USER, &[""; 0]),
        };
        let state = self.state();
        let mut subject =
            Requester::new(user).send(object, state.namespace_of(object), self.old_object.clone());
        let request = &mut subject.request;
        if self.object.is_none() {
            *request = request.with_objects(None, request.old_object.clone());
        }
        request.operation = self.operation.unwrap_or(request.operation);
        request.sub_resource.clone_from(&self.subresource);
        if let Some(resource) = &self.resource {
            let (name, group) = resource.split_once('.').unwrap_or((resource, ""));
            (request.resource.resource, request.resource.group) = (name.into(), group.into());
        }
        request.dry_run = self.dry_run;
        subject
    }

    fn state(&self) -> State {
        State::new(self.state.clone().unwrap_or_default(), NAMESPACE)
    }

    pub fn expects_error(&self) -> bool {
        self.expect.as_ref().is_some_and(|e| e.error.is_some())
    }

    pub fn lookups(&self) -> Arc<dyn Lookups> {
        match &self.state {
            Some(_) => Arc::new(self.state()),
            None => Arc::new(NoLookups),
        }
    }
}
