//! Says which policies ran and where they came from.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use usher_cluster_policies::{Member, Notice, Version};
use usher_contract::Phase;
use usher_dry_run::Level;
use usher_loader::DocumentSource;
use usher_pipeline::{Mode, ModuleRef};

use super::Set;
use crate::style::escape;

/// One policy of a set, as `-o json` lists it.
#[derive(Clone, PartialEq, Serialize)]
pub struct Listed {
    name: String,
    /// A file, `builtin:default`, `ConfigMap NAMESPACE/NAME` or `Policy object`.
    source: String,
    ran: bool,
    #[serde(flatten)]
    loaded: Option<Loaded>,
    /// Absent if the command had no need to load it.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Clone, PartialEq, Serialize)]
struct Loaded {
    module: ModuleRef,
    phase: Phase,
    mode: Mode,
}

impl Listed {
    pub(super) fn of(member: &Member, only: Option<Phase>) -> Self {
        let loaded = member.version.loaded().map(|policy| Loaded {
            module: policy.spec().module.clone(),
            phase: policy.phase(),
            mode: policy.spec().mode,
        });
        Self {
            ran: (loaded.as_ref()).is_some_and(|it| only.is_none_or(|only| it.phase == only)),
            loaded,
            version: Some(match member.version {
                Version::Current(_) => "current",
                Version::LastGood(..) => "last-good",
                Version::NeverLoaded(..) => "never-loaded",
                Version::Unavailable(_) => "unavailable",
            }),
            error: member.version.error().map(str::to_owned),
            ..Self::unused(&member.name, &member.source)
        }
    }

    fn unused(name: &str, source: &DocumentSource) -> Self {
        Self {
            name: name.to_owned(),
            source: source.file.display().to_string(),
            ran: false,
            loaded: None,
            version: None,
            error: None,
        }
    }

    fn has_failed(&self) -> bool {
        self.error.is_some() && self.loaded.is_none()
    }
}

/// For `#[serde(flatten)]` in a JSON result.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub policies: Vec<Listed>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) stand_ins: Vec<&'static str>,
    #[serde(rename = "policyNotes", skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Notice>,
    /// The arguments of `--config`, so that a folder counts as one source.
    #[serde(skip)]
    paths: Vec<PathBuf>,
    /// The one phase that the command runs.
    #[serde(skip)]
    only: Option<Phase>,
}

impl Listing {
    pub(super) fn new(
        paths: &[PathBuf],
        policies: impl Iterator<Item = Listed>,
        only: Option<Phase>,
    ) -> Self {
        Self {
            policies: policies.collect(),
            paths: paths.to_vec(),
            only,
            ..Self::default()
        }
    }

    /// A set that was not loaded, since the command needs only its workload kinds.
    pub fn unused(set: &Set) -> Self {
        let given = set.config.policies.iter();
        let (sources, notices) = match &set.cluster {
            Some(cluster) => (cluster.sources(&set.config), cluster.notices.clone()),
            None => {
                let sources = given.map(|it| (it.name.clone(), it.source.clone()));
                (sources.collect(), Vec::new())
            }
        };
        let policies = (sources.iter()).map(|(name, source)| Listed::unused(name, source));
        Self {
            notices,
            ..Self::new(&set.paths, policies, None)
        }
    }

    /// A set of files that was loaded elsewhere, and of which every policy ran.
    pub fn of_files(paths: &[PathBuf], config: &usher_loader::Config) -> Self {
        let policies = config.policies.iter().map(|it| Listed {
            ran: true,
            ..Listed::unused(&it.name, &it.source)
        });
        Self::new(paths, policies, None)
    }

    /// Whether the cluster may run something that the command could not read.
    pub fn has_unread(&self) -> bool {
        self.notices.iter().any(|it| it.level == Level::Error)
    }

    /// Whether that is so, or some policy has no version that loads.
    pub fn is_incomplete(&self) -> bool {
        self.has_unread() || self.policies.iter().any(Listed::has_failed)
    }

    /// Such as `9 policies: 8 from builtin:default, 1 from mine.yaml`. It is escaped.
    pub fn sources(&self) -> String {
        self.sources_after("")
    }

    /// One escaped line, such as `9 policies ran, from builtin:default`.
    pub fn sentence(&self) -> String {
        let ran = self.policies.iter().filter(|it| it.ran).count();
        let mut parts = match self.only {
            _ if ran == self.policies.len() => vec![self.sources_after(" ran")],
            Some(Phase::Mutate) => {
                vec![self.sources(), counted(ran, "mutator", "mutators") + " ran"]
            }
            Some(Phase::Validate) => vec![
                self.sources(),
                counted(ran, "validator", "validators") + " ran",
            ],
            None => vec![self.sources(), format!("{ran} ran")],
        };
        let failed = self.policies.iter().filter(|it| it.has_failed());
        let failed = Vec::from_iter(failed.map(|it| it.name.as_str())).join(", ");
        if !failed.is_empty() {
            parts.push(escape(format!("could not run {failed}")));
        } else if self.has_unread() {
            parts.push("not all of the cluster's could be read".to_owned());
        }
        let stand_ins = self.stand_ins.iter();
        parts.extend(stand_ins.map(|name| format!("{name} stood in for the API server")));
        parts.join("; ")
    }

    fn sources_after(&self, verb: &str) -> String {
        let mut sources: Vec<(String, usize)> = Vec::new();
        for Listed { source, .. } in &self.policies {
            let given = self
                .paths
                .iter()
                .find(|it| Path::new(source).starts_with(it));
            let source = given.map_or(source.clone(), |it| it.display().to_string());
            match sources.iter_mut().find(|(known, _)| *known == source) {
                Some((_, count)) => *count += 1,
                None => sources.push((source, 1)),
            }
        }
        let name = |source: &str| match source {
            "-" => "standard input".to_owned(),
            _ if source.ends_with("Policy object") => format!("{source}s"),
            _ => source.to_owned(),
        };
        let total = counted(self.policies.len(), "policy", "policies");
        escape(match sources.as_slice() {
            [] => format!("{total}{verb}"),
            [(source, _)] => format!("{total}{verb}, from {}", name(source)),
            several => {
                let each = several
                    .iter()
                    .map(|(it, count)| format!("{count} from {}", name(it)));
                format!("{total}{verb}: {}", Vec::from_iter(each).join(", "))
            }
        })
    }
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// One line on stderr for each. `prefix` tells one cluster from another.
pub fn print_notices(notices: &[Notice], prefix: &str) {
    for Notice { level, message } in notices {
        let level = match level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "note",
        };
        let line = escape(format!("{level}: {prefix}{message}"));
        writeln!(io::stderr(), "{line}").ok();
    }
}
