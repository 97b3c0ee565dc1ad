//! `usher check`: the webhook's answer for manifests, without the webhook.

pub(crate) mod args;
pub(crate) mod decoding;
pub(crate) mod input;
pub(crate) mod judge;
pub(crate) mod lookups;
mod notes;
pub(crate) mod old;
pub(crate) mod render;
pub(crate) mod report;
pub mod reviews;
pub(crate) mod subject;
mod write;

use std::io;
use std::sync::Arc;

use usher_cluster::{Cluster, ConnectError};
use usher_loader::{Config, ConfigError, Loader, PolicyLoadError, Purpose, default_cache_dir};
use usher_pipeline::{NoLookups, Pipeline};

use crate::cli::Outcome;
pub use args::Args;
use input::Input;
use render::Format;
use report::Report;
use subject::Requester;

/// How many objects it takes to be worth snapshotting each policy.
const MANY_OBJECTS: usize = 1000;

/// Why nothing could be checked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("name a file or folder to check, or pipe manifests in")]
    NoInput,
    #[error("standard input can be read only once")]
    StdinTwice,
    #[error("--write needs files; for standard input, use -o yaml")]
    WriteStdin,
    #[error("cannot use {0}: {1}")]
    Incomplete(&'static str, String),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Engine(#[from] usher_sandbox::EngineError),
    #[error("{}", .0.iter().map(render::escape).collect::<Vec<_>>().join("\nerror: "))]
    Policies(Vec<PolicyLoadError>),
    #[error(transparent)]
    Cluster(#[from] ConnectError),
    #[error("cannot write the output: {0}")]
    Output(io::Error),
}

pub fn run(args: &Args) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let mut report = runtime.block_on(check(args))?;
    if args.write {
        write::files(&mut report);
    }
    args.colour.apply();
    render::print(&report, args.output, args.explain).map_err(Error::Output)?;
    Ok(report.exit_code().into())
}

async fn check(args: &Args) -> Result<Report, Error> {
    let paths = args.inputs()?;
    let config = Config::read(args.config.as_slice())?;
    let mut report = Report::default();
    let state = lookups::read_all("--state", &args.state, &mut report.notes)?;
    let old = lookups::read_all("--old", &args.old, &mut report.notes)?;
    let cluster = args.connect().await?;
    let inputs = input::read(&paths, &mut report.notes);
    let pipeline = load(&config, &inputs, &state)
        .await?
        .annotating(args.annotate);

    let from_context = cluster.as_ref().map(Cluster::default_namespace);
    let namespace = args
        .namespace
        .as_deref()
        .or(from_context)
        .unwrap_or("default");
    let known = || state.iter().chain(&inputs);
    let requester = Requester::new(namespace, args.user(), known()).strict(args.strict);
    let files = lookups::from_files(&pipeline, known(), namespace);
    let pipeline = pipeline.with_lookups(Arc::new(lookups::complete(
        files,
        !args.state.is_empty(),
        cluster,
    )));

    let stored = old::Stored::new(old, requester.clone(), &pipeline).await;
    let mut requester = requester.updating(stored);

    let mut updates = 0;
    for input in inputs {
        match requester.subject(input) {
            Ok(subject) => {
                updates += usize::from(subject.request.old_object.is_some());
                let mut result = judge::judge(
                    &pipeline,
                    subject,
                    args.output == Format::Yaml || args.write,
                )
                .await;
                if !args.explain {
                    result.forget_quiet_runs();
                }
                report.notes.extend(notes::one_off(&result));
                if args.write && args.namespace.is_none() {
                    report.notes.extend(notes::assumed_namespace(&result));
                }
                report.results.push(result);
            }
            Err(note) => report.notes.push(note),
        }
    }
    if let (Some(file), 0) = (args.old.first(), updates) {
        report.notes.push(notes::unpaired(file));
    }
    // The process is about to end, which frees the policies sooner than dropping them does.
    std::mem::forget(pipeline);
    Ok(report)
}

pub(crate) async fn load(
    config: &Config,
    inputs: &[Input],
    state: &[Input],
) -> Result<Pipeline, Error> {
    let purpose = if inputs.len() < MANY_OBJECTS {
        Purpose::FewObjects
    } else {
        Purpose::ManyObjects
    };
    let loader = Loader::new(purpose, default_cache_dir())?;
    let policies = loader.load_all(config).await.map_err(Error::Policies)?;
    crate::config::warn(
        config,
        &policies,
        crate::config::catalog(state.iter().chain(inputs)),
    );
    Ok(Pipeline::new(policies, Arc::new(NoLookups)))
}
