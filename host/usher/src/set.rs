//! Loads the set of policies that a command runs.

use std::io::{self, Write};

use serde::Serialize;
use usher_dry_run::Input;
use usher_lint::{Catalog, Problem, assess, workload_problem};
use usher_loader::{Config, DocumentSource, Loader, PolicyLoadError, Purpose, default_cache_dir};
use usher_objects::Dump;
use usher_pipeline::Pipeline;

use crate::style::escape;

/// How many objects it takes to be worth snapshotting each policy.
const MANY_OBJECTS: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("--config has no Policy documents; add builtin:default to run the default ones")]
    NoPolicies,
    #[error(transparent)]
    Engine(#[from] usher_sandbox::EngineError),
    #[error("{}", .0.iter().map(escape).collect::<Vec<_>>().join("\nerror: "))]
    Policies(Vec<PolicyLoadError>),
}

/// Loads a set that will judge about this many objects.
pub async fn load_quietly(config: &Config, objects: usize) -> Result<Pipeline, LoadError> {
    let purpose = match objects < MANY_OBJECTS {
        true => Purpose::FewObjects,
        false => Purpose::ManyObjects,
    };
    let loader = Loader::new(purpose, default_cache_dir())?;
    loader.load_all(config).await.map_err(LoadError::Policies)
}

/// The same, for a command that gives verdicts. It warns of rules that cannot do what they say.
pub async fn load(
    config: &Config,
    objects: usize,
    catalog: &Catalog,
) -> Result<Pipeline, LoadError> {
    if config.policies.is_empty() {
        return Err(LoadError::NoPolicies);
    }
    let pipeline = load_quietly(config, objects).await?;
    warn(config, &pipeline, catalog);
    Ok(pipeline)
}

/// Prints, as warnings, what `usher config check` would report.
pub fn warn(config: &Config, pipeline: &Pipeline, catalog: &Catalog) {
    for problem in locate(
        config,
        assess(pipeline.policies(), catalog).problems,
        catalog,
    ) {
        writeln!(io::stderr(), "warning: {problem}").ok();
    }
}

/// Kubernetes' own kinds, and those that are defined among these objects.
pub fn catalog(inputs: &[Input], dump: Option<&Dump>) -> Catalog {
    let given = inputs.iter().map(|it| (it.kind.clone(), it.value.clone()));
    let mut catalog = Catalog::built_in();
    for (kind, object) in dump.into_iter().flat_map(Dump::packed).chain(given) {
        if kind.kind == "CustomResourceDefinition" {
            catalog.define(&object.unpack());
        }
    }
    catalog
}

/// A problem, and the line of the set that it is on.
#[derive(Serialize)]
pub struct Located {
    #[serde(flatten)]
    problem: Problem,
    source: Line,
    #[serde(skip)]
    document: &'static str,
}

#[derive(Serialize)]
struct Line {
    file: String,
    line: u32,
}

impl std::fmt::Display for Located {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (
            Line { file, line },
            Problem {
                policy, message, ..
            },
        ) = (&self.source, &self.problem);
        f.write_str(&escape(format!(
            "{file}:{line}: {} {policy}: {message}",
            self.document
        )))
    }
}

/// The policies' problems, and those of the set's workload kinds.
pub fn locate(config: &Config, problems: Vec<Problem>, catalog: &Catalog) -> Vec<Located> {
    let at = |document, source: &DocumentSource, problem: Problem| Located {
        source: Line {
            file: source.file.display().to_string(),
            line: source.line(&problem.path),
        },
        problem,
        document,
    };
    let of_kinds = config.workloads.iter().filter_map(|it| {
        let (path, message) = workload_problem(&it.declared, catalog)?;
        let problem = Problem {
            policy: it.name.as_str().into(),
            code: "workload-kind",
            path: path.to_owned(),
            message,
        };
        Some(at("workload kind", &it.source, problem))
    });
    let problems = problems.into_iter();
    let of_policies =
        problems.filter_map(|it| Some(at("policy", &config.find(&it.policy)?.source, it)));
    of_kinds.chain(of_policies).collect()
}
