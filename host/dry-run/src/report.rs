//! Everything that a check found out. Results and notes serialize as in `-o json`.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use usher_manifest::Span;
use usher_pipeline::{Action, FieldChange, Request, Run, patch};

use crate::{Rendering, Spot};
use usher_objects::Packed;

#[derive(Default)]
pub struct Report {
    /// One for each object, in input order.
    pub results: Vec<Checked>,
    /// What concerns the files rather than the policies.
    pub notes: Vec<Note>,
}

impl Report {
    /// 2 if part of the job was not done, else 1 if something was denied.
    pub fn exit_code(&self) -> u8 {
        if self.errors() > 0 {
            2
        } else {
            u8::from(self.results.iter().any(|result| !result.allowed))
        }
    }

    /// Every finding but the repeats, with the result that it belongs to.
    pub fn findings(&self) -> impl Iterator<Item = (&Checked, &Finding)> {
        (self.results.iter())
            .flat_map(|result| result.new_findings().map(move |finding| (result, finding)))
    }

    /// Marks the findings that an earlier overlay has too.
    pub fn mark_repeats(&mut self) {
        let mut first = HashMap::new();
        for at in 0..self.results.len() {
            let Some(overlay) = self.results[at].rendered_by.clone() else {
                continue;
            };
            for index in 0..self.results[at].findings.len() {
                let (result, finding) = (&self.results[at], &self.results[at].findings[index]);
                // An overlay may move an item within its list.
                let said = &finding.said;
                let field = said
                    .path
                    .as_deref()
                    .unwrap_or_default()
                    .replace(|c: char| c.is_ascii_digit(), "");
                let key = format!(
                    "{} {} {} {} {} {field}",
                    result.source,
                    result.place_of(finding),
                    finding.id(),
                    said.action.as_str(),
                    said.message
                );
                let (owner, own_index) = *first.entry(key).or_insert((at, index));
                let earlier = &mut self.results[owner];
                if earlier.rendered_by.as_ref() != Some(&overlay)
                    && earlier.findings[own_index].also_in.last() != Some(&overlay)
                {
                    earlier.findings[own_index].also_in.push(overlay.clone());
                    self.results[at].findings[index].is_repeat = true;
                }
            }
        }
    }

    /// How many custom resources were checked without their CRD.
    pub fn without_crd(&self) -> usize {
        self.results.iter().filter(|it| it.lacks_crd).count()
    }

    pub fn errors(&self) -> usize {
        self.notes
            .iter()
            .filter(|note| note.level == Level::Error)
            .count()
    }
}

/// The answer for one object.
#[derive(Serialize)]
pub struct Checked {
    pub source: Place,
    /// The folder of the kustomization or chart that it came from.
    #[serde(rename = "renderedBy", skip_serializing_if = "Option::is_none")]
    pub rendered_by: Option<Arc<str>>,
    #[serde(skip)]
    pub rendering: Option<Arc<Rendering>>,
    /// Whether it is a custom resource whose fields could not be checked.
    #[serde(rename = "withoutCrd", skip_serializing_if = "std::ops::Not::not")]
    pub lacks_crd: bool,
    #[serde(flatten)]
    pub identity: Identity,
    #[serde(skip)]
    pub is_update: bool,
    pub allowed: bool,
    /// The input. Null for a review with no object.
    #[serde(skip)]
    pub written: Packed,
    /// The input with the patch applied.
    pub object: Packed,
    /// The same without what was made for this one request, if there is any.
    #[serde(skip)]
    pub reusable: Option<Packed>,
    pub patch: Vec<patch::Operation>,
    pub changes: Vec<FieldChange>,
    pub findings: Vec<Finding>,
    #[serde(
        rename = "auditAnnotations",
        skip_serializing_if = "BTreeMap::is_empty"
    )]
    pub audit_annotations: BTreeMap<String, String>,
    /// The decoded text of its whole file.
    #[serde(skip)]
    pub text: Arc<str>,
    /// Where the object is in that text.
    #[serde(skip)]
    pub span: Span,
    /// Every policy's part under `--explain`, and else only of those that logged.
    #[serde(skip)]
    pub runs: Vec<Run>,
}

impl Checked {
    pub fn place_of(&self, finding: &Finding) -> Place {
        Place::at(
            finding.file.as_ref().unwrap_or(&self.source.file),
            finding.line,
            finding.column,
        )
    }

    pub fn new_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|it| !it.is_repeat)
    }

    /// `object: field: message`, for formats that show a finding on its own.
    pub fn sentence(&self, finding: &Finding) -> String {
        let field = finding.said.path.as_deref().filter(|path| !path.is_empty());
        let field = field.map(|path| format!("{}: ", usher_contract::pointer::to_field(path)));
        let overlays = Vec::from_iter(
            self.rendered_by
                .iter()
                .chain(&finding.also_in)
                .map(|it| &**it),
        );
        let overlays = if overlays.is_empty() {
            String::new()
        } else {
            format!(" (in {})", overlays.join(", "))
        };
        format!(
            "{}{overlays}: {}{}",
            self.identity,
            field.unwrap_or_default(),
            finding.said.message
        )
    }

    /// Frees the runs that only `--explain` would show.
    pub fn forget_quiet_runs(&mut self) {
        self.runs.retain(|run| !run.logs.is_empty());
        self.runs.shrink_to_fit();
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    pub kind: String,
    /// Empty for a cluster-scoped kind.
    pub namespace: String,
    pub name: String,
    /// Set only while there is no name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generate_name: Option<String>,
}

impl Identity {
    pub fn of(request: &Request) -> Self {
        let is_named = |name: &str| !name.is_empty();
        let has_name = is_named(&request.name)
            || request
                .object()
                .is_some_and(|it| it["metadata"]["name"].as_str().is_some_and(is_named));
        let name = request.display_name().to_owned();
        let (name, generate_name) = match has_name || name.is_empty() {
            true => (name, None),
            false => (String::new(), Some(name)),
        };
        Self {
            kind: request.kind.kind.clone(),
            namespace: request.namespace.clone(),
            name,
            generate_name,
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.kind)?;
        if !self.namespace.is_empty() {
            write!(f, "{}/", self.namespace)?;
        }
        match &self.generate_name {
            Some(prefix) => write!(f, "{prefix}*"),
            None if self.name.is_empty() => f.write_str("(no name)"),
            None => f.write_str(&self.name),
        }
    }
}

/// A policy's finding, and the line of its field.
#[derive(Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub said: usher_pipeline::Finding,
    /// The patch that set the field, if it is not the object's own file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Arc<str>>,
    pub line: u32,
    pub column: u32,
    /// The later overlays that have the same fault from the same line.
    #[serde(rename = "alsoIn", skip_serializing_if = "Vec::is_empty")]
    pub also_in: Vec<Arc<str>>,
    /// Whether it is one of those.
    #[serde(rename = "repeated", skip_serializing_if = "std::ops::Not::not")]
    pub is_repeat: bool,
    #[serde(skip)]
    pub spot: Spot,
}

impl Finding {
    /// `policy/rule`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.said.policy, self.said.rule)
    }

    pub fn is_warning(&self) -> bool {
        self.said.action == Action::Warn
    }
}

/// A file, or a position in one.
#[derive(Clone, Serialize)]
pub struct Place {
    pub file: Arc<str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip)]
    pub column: Option<u32>,
}

impl Place {
    pub fn whole(file: &Arc<str>) -> Self {
        Self {
            file: Arc::clone(file),
            line: None,
            column: None,
        }
    }

    pub fn at(file: &Arc<str>, line: u32, column: u32) -> Self {
        Self {
            file: Arc::clone(file),
            line: Some(line),
            column: Some(column),
        }
    }
}

/// `file:line:column`, which editors and terminals can follow.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if &*self.file == "-" {
            "<stdin>"
        } else {
            &self.file
        })?;
        self.line
            .iter()
            .chain(&self.column)
            .try_for_each(|number| write!(f, ":{number}"))
    }
}

#[derive(Serialize)]
pub struct Note {
    pub level: Level,
    pub source: Place,
    pub message: String,
}

impl Note {
    pub fn new(level: Level, source: Place, message: impl fmt::Display) -> Self {
        Self {
            level,
            source,
            message: message.to_string(),
        }
    }
}

#[derive(Clone, Copy, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Something was not checked.
    Error,
    Warning,
    Note,
}
