//! Rules of a set that cannot do what they say, and where they are written.

use std::io::{self, Write};

use serde::Serialize;
use usher_dry_run::Input;
use usher_lint::{Catalog, Problem, assess, workload_problem};
use usher_loader::{Config, DocumentSource};
use usher_objects::Dump;
use usher_pipeline::Pipeline;

use crate::style::escape;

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
        // An object in a cluster has no lines.
        let line = if *line == 0 {
            String::new()
        } else {
            format!(":{line}")
        };
        f.write_str(&escape(format!(
            "{file}{line}: {} {policy}: {message}",
            self.document
        )))
    }
}

/// The policies' problems, and those of the set's workload kinds.
pub fn locate(config: &Config, problems: Vec<Problem>, catalog: &Catalog) -> Vec<Located> {
    let at = |document, source: &DocumentSource, problem: Problem| {
        let (file, line) = source.locate(&problem.path);
        let source = Line {
            file: file.display().to_string(),
            line,
        };
        Located {
            source,
            problem,
            document,
        }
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
