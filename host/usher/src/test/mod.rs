//! `usher test`: YAML cases against a compiled policy or a configuration.

pub mod case;
mod expect;
mod imported;
mod part;
pub mod project;
mod promises;
mod report;
pub mod target;
mod trial;
mod update;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use usher_loader::{Loader, Purpose, default_cache_dir};

use crate::cli::{FAILED, Outcome};
use crate::junit::Status;
use crate::style::{Colour, escape};
use case::Suite;
use report::Format;
use target::{Limits, Target};
use trial::{Runner, Trial};

#[derive(clap::Args)]
pub struct Args {
    /// Files of cases, Kyverno's and Gatekeeper's suites, folders of them, or a project's folder [default: tests]
    #[arg(value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,

    /// A .wasm file, builtin:NAME or oci://REFERENCE [default: the project's NAME.wasm]
    #[arg(short, long)]
    module: Option<String>,

    /// Test a whole configuration instead of one module
    #[arg(
        short,
        long,
        value_name = "FILE|DIR|builtin:default",
        conflicts_with = "module"
    )]
    config: Vec<PathBuf>,

    /// Run only the cases whose names contain this
    #[arg(short, long, value_name = "TEXT")]
    filter: Option<String>,

    /// Rewrite unmet or missing expectations to what the policy does now
    #[arg(long)]
    update: bool,

    /// Show passing cases too, with their logs
    #[arg(short, long)]
    verbose: bool,

    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,

    /// Also write a JUnit report to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    #[command(flatten)]
    limits: Limits,

    #[command(flatten)]
    colour: Colour,
}

/// Why cases could not be run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, usher_manifest::Problem),
    #[error("{0}:{1}: {2}")]
    Case(PathBuf, u32, String),
    #[error("found no cases in {0}")]
    NoCases(String),
    #[error("no case has a name that contains {0:?}")]
    NoMatch(String),
    #[error("found no module in {0}; run `usher build`, or name one")]
    NoModule(PathBuf),
    #[error("{0} has several .wasm files; name the one to use")]
    SeveralModules(PathBuf),
    #[error("a case cannot have `settings` with --config, whose policies have their own")]
    SettingsWithConfig,
    #[error("{0}: left untouched: {1}")]
    Update(PathBuf, crate::replace::Refusal),
    #[error("cannot write {0}: {1}")]
    Write(PathBuf, io::Error),
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
    Policies(Vec<usher_loader::PolicyLoadError>),
    #[error(transparent)]
    Config(#[from] usher_loader::ConfigError),
    #[error(transparent)]
    Engine(#[from] usher_sandbox::EngineError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub fn run(args: &Args) -> Outcome {
    args.colour.apply();
    let runtime = tokio::runtime::Runtime::new()?;
    Ok(runtime.block_on(test(args)).map_err(escape)?)
}

async fn test(args: &Args) -> Result<ExitCode, Error> {
    let (suites, imported) = case::read_all(&args.paths, &args.config)?;
    let find = || {
        Target::find(
            args.module.as_deref(),
            &args.config,
            &args.paths,
            args.limits,
        )
    };
    // Other tools' suites name their own policies.
    let target = (!suites.is_empty()).then(find).transpose()?;
    let listing = target.as_ref().and_then(|it| it.listing(&args.config));
    let loader = Loader::new(Purpose::FewObjects, default_cache_dir())?;
    let (mut trials, mut unwritten) = (Vec::new(), Vec::new());
    let filter = args.filter.as_deref().unwrap_or_default();
    if let Some(target) = target {
        let mut runner = Runner::new(loader.clone(), target, args.update);
        for suite in &suites {
            let mut ran = run_suite(&mut runner, suite, filter).await?;
            unwritten.extend(update::write(suite, &mut ran).err());
            trials.extend(ran);
        }
    }
    for suite in &imported {
        let ran = suite.run(&loader, args.limits).await;
        trials.extend(ran.into_iter().filter(|it| it.name.contains(filter)));
    }
    if trials.is_empty() {
        return Err(Error::NoMatch(filter.to_owned()));
    }
    report::print(&trials, listing.as_ref(), args.output, args.verbose)?;
    if let Some(file) = &args.junit {
        let written = report::junit(&trials).and_then(|xml| std::fs::write(file, xml));
        written.map_err(|error| Error::Write(file.clone(), error))?;
    }
    if let Some(error) = unwritten.into_iter().next() {
        return Err(error);
    }
    let code = |trial: &Trial| match trial.status {
        Status::Passed | Status::Skipped(_) => 0,
        Status::Failed(_) => 1,
        Status::Broken(_) => FAILED,
    };
    Ok(trials.iter().map(code).max().unwrap_or(0).into())
}

async fn run_suite(runner: &mut Runner, suite: &Suite, filter: &str) -> Result<Vec<Trial>, Error> {
    let mut trials = Vec::new();
    for case in suite.cases.iter().filter(|case| case.name.contains(filter)) {
        trials.push(runner.run(&suite.file, case).await?);
    }
    Ok(trials)
}
