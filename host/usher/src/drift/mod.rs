//! `usher drift`: how clusters differ from their manifests.

mod compare;
mod diff;
mod owned;
mod render;
mod report;
mod target;

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use usher_loader::Config;

use crate::check::input::{self, Input};
use crate::check::{self, Error, lookups};
use crate::cli::Outcome;
use report::{ClusterReport, Report};
use target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// Manifests; `-` reads standard input
    #[arg(value_name = "FILE|DIR|-", required = true)]
    paths: Vec<PathBuf>,

    /// A context of the kubeconfig to compare with; repeat it for more [default: the current one]
    #[arg(long = "context", value_name = "NAME")]
    contexts: Vec<String>,

    /// A dump of one cluster to compare with, in place of the current context
    #[arg(long, value_name = "FILE|DIR")]
    state: Vec<PathBuf>,

    /// The kubeconfig, in place of kubectl's
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The policies that default the manifests, in place of those that `usher config default` prints
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The namespace of objects that name none [default: each context's, or `default`]
    #[arg(short, long, value_parser = NonEmptyStringValueParser::new())]
    namespace: Option<String>,

    /// What to print
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: crate::survey::Format,

    #[command(flatten)]
    colour: crate::style::Colour,
}

impl Args {
    /// None stands for the current context.
    fn contexts(&self) -> Vec<Option<&str>> {
        if self.contexts.is_empty() && self.state.is_empty() {
            return vec![None];
        }
        let names = self.contexts.iter();
        names.map(|name| Some(name.as_str())).collect()
    }
}

pub fn run(args: &Args) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let report = runtime.block_on(drift(args))?;
    args.colour.apply();
    render::print(&report, args.output).map_err(Error::Output)?;
    Ok(report.exit_code().into())
}

async fn drift(args: &Args) -> Result<Report, Error> {
    let paths = args.paths.iter().chain(&args.state);
    if paths
        .filter(|path| usher_manifest::files::is_stdin(path))
        .count()
        > 1
    {
        return Err(Error::StdinTwice);
    }
    let config = Config::read(args.config.as_slice())?;
    let mut notes = Vec::new();
    let state = lookups::read_all("--state", &args.state, &mut notes)?;
    let mut inputs: Vec<Input> = input::read(&args.paths, &mut notes);
    inputs.retain(|input| compare::is_comparable(input, &mut notes));
    let pipeline = check::load(&config, &inputs, &state).await?;

    let namespace = args.namespace.as_deref();
    let mut clusters = Vec::new();
    for context in args.contexts() {
        let name = context.unwrap_or("current context");
        clusters.push(
            match Target::connect(args.kubeconfig.as_deref(), context).await {
                Ok(target) => compare::all(name, &target, &inputs, &pipeline, namespace).await,
                Err(error) => ClusterReport::unreachable(name, &error),
            },
        );
    }
    if !args.state.is_empty() {
        let dump = Target::Dump(state);
        clusters.push(compare::all("dump", &dump, &inputs, &pipeline, namespace).await);
    }
    Ok(Report { clusters, notes })
}
