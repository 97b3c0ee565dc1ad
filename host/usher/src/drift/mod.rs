//! `usher drift`: how clusters differ from their manifests.

mod applied;
mod compare;
mod diff;
mod owned;
mod render;
mod report;
mod target;

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use usher_contract::Phase;
use usher_dry_run::Input;
use usher_lint::Catalog;

use crate::cli::{Fallible, Outcome, block_on};
use crate::inputs;
use crate::set::{self, ClusterArgs, LoadedSet, Set};
use report::{ClusterReport, Report};
use target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// Manifests, kustomizations or charts; `-` reads standard input
    #[arg(value_name = "FILE|DIR|-", required = true)]
    paths: Vec<PathBuf>,

    /// A context of the kubeconfig to compare with; repeat it for more [default: the current one]
    #[arg(long = "context", value_name = "NAME")]
    contexts: Vec<String>,

    /// A dump of one cluster to compare with, in place of the current context
    #[arg(long, value_name = "FILE|DIR|-", conflicts_with = "cluster_policies")]
    state: Vec<PathBuf>,

    /// The kubeconfig, in place of kubectl's
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The policies that default the manifests, in place of those that `usher config default` prints
    #[arg(long, value_name = "FILE|DIR|builtin:default")]
    config: Vec<PathBuf>,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[command(flatten)]
    sources: crate::sources::Args,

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
    let set = Set::read_for(&args.config, &args.cluster)?;
    let namespace = args.namespace.as_deref();
    let dump = crate::sources::read_state(
        &args.state,
        namespace.unwrap_or("default"),
        &set.workload_types(),
    )?;
    let mut notes = Vec::new();
    let mut inputs = crate::sources::read(
        &args.paths,
        &args.sources,
        namespace.unwrap_or("default"),
        &mut notes,
    )?
    .inputs;
    inputs.retain(|input| compare::is_comparable(input, &mut notes));
    let catalog = set::catalog(&inputs, Some(&dump));
    let shared = match args.cluster.cluster_policies {
        true => None,
        false => Some(set.load(inputs.len(), &catalog).await?),
    };
    let run = Run {
        args,
        set,
        shared,
        inputs,
        catalog,
    };

    let mut clusters = Vec::new();
    for context in args.contexts() {
        let name = context.unwrap_or("current context");
        clusters.push(
            match Target::connect(args.kubeconfig.as_deref(), context).await {
                Ok(target) => run.compare(name, &target).await?,
                Err(error) => ClusterReport::unreachable(name, &error),
            },
        );
    }
    if !args.state.is_empty() {
        clusters.push(run.compare("dump", &Target::Dump(dump)).await?);
    }
    let shared = run.shared.map(|set| set.listing(Some(Phase::Mutate)));
    Ok(Report {
        clusters,
        notes,
        shared,
    })
}

/// What the comparisons with all clusters have in common.
struct Run<'a> {
    args: &'a Args,
    set: Set,
    /// The policies, unless each cluster has its own.
    shared: Option<LoadedSet>,
    inputs: Vec<Input>,
    catalog: Catalog,
}

impl Run<'_> {
    async fn compare(&self, name: &str, target: &Target) -> Fallible<ClusterReport> {
        let (inputs, namespace) = (&self.inputs, self.args.namespace.as_deref());
        let mut set = self.set.clone();
        let hint = match set.join(target.live(), &self.args.cluster).await {
            Ok(hint) => hint,
            Err(error) => return Ok(ClusterReport::unreachable(name, &error)),
        };
        if let Some(shared) = &self.shared {
            let report = compare::all(name, target, inputs, &shared.pipeline, namespace).await;
            hint.print(&format!("{name}: ")).await;
            return Ok(report);
        }
        // A cluster without Usher defaults nothing, so an empty set is the right one for it.
        let mut own = set.load_quietly(inputs.len()).await?;
        own.warn(&self.catalog);
        let default = target.cluster(namespace).namespace;
        (own.keep_to_covered(|| set::namespaces_of(inputs, default))).await;
        let mut report = compare::all(name, target, inputs, &own.pipeline, namespace).await;
        report.set_policies(own.listing(Some(Phase::Mutate)));
        Ok(report)
    }
}
