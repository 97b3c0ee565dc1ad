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
use usher_objects::Dump;

use crate::cli::{Fallible, Outcome, block_on};
use crate::{inputs, set};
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
    #[arg(long, value_name = "FILE|DIR|builtin:default")]
    config: Vec<PathBuf>,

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
    let report = block_on(drift(args))?;
    args.colour.apply();
    render::print(&report, args.output)
        .map_err(|error| format!("cannot write the output: {error}"))?;
    Ok(report.exit_code().into())
}

async fn drift(args: &Args) -> Fallible<Report> {
    inputs::stdin_once(args.paths.iter().chain(&args.state))?;
    let (config, namespace) = (Config::read(&args.config)?, args.namespace.as_deref());
    let dump = Dump::read_all(
        &args.state,
        namespace.unwrap_or("default"),
        &config.workload_types(),
    )?;
    let mut notes = Vec::new();
    let mut inputs = inputs::read(&args.paths, &mut notes);
    inputs.retain(|input| compare::is_comparable(input, &mut notes));
    let pipeline = set::load(&config, inputs.len(), &set::catalog(&inputs, Some(&dump))).await?;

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
        let dump = Target::Dump(dump);
        clusters.push(compare::all("dump", &dump, &inputs, &pipeline, namespace).await);
    }
    Ok(Report { clusters, notes })
}
