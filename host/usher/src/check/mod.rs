//! `usher check`: the webhook's answer for manifests, without the webhook.

mod args;
pub(crate) mod render;
mod write;

use std::sync::Arc;

use usher_cluster::Cluster;
use usher_dry_run::{DryRun, Level, Report, notes};
use usher_loader::Config;
use usher_objects::Dump;

use crate::cli::{Fallible, Outcome, block_on};
use crate::{inputs, set};
pub use args::Args;
use render::{Format, escape};

pub fn run(args: &Args) -> Outcome {
    let mut report = block_on(check(args))?;
    if args.write {
        write::files(&mut report);
    }
    args.colour.apply();
    render::print(&report, args.output, args.explain)
        .map_err(|error| format!("cannot write the output: {error}"))?;
    Ok(report.exit_code().into())
}

async fn check(args: &Args) -> Fallible<Report> {
    let paths = args.inputs()?;
    let config = Config::read(&args.config)?;
    let mut report = Report::default();
    let old = inputs::read(&args.old, &mut report.notes);
    // Part of the old objects would make the others seem absent.
    if let Some(note) = report.notes.iter().find(|note| note.level == Level::Error) {
        return Err(escape(format!(
            "cannot use --old: {}: {}",
            note.source, note.message
        ))
        .into());
    }
    let live = args.connect().await?;
    let namespace = args
        .namespace
        .as_deref()
        .or(live.as_ref().map(Cluster::default_namespace));
    let namespace = &namespace.unwrap_or("default").to_owned();
    let dump = Dump::read_all(&args.state, namespace, &config.workload_types())?;
    let dump = Some(&dump).filter(|_| !args.state.is_empty());
    let inputs = inputs::read(&paths, &mut report.notes);
    let pipeline = set::load(&config, inputs.len(), &set::catalog(&inputs, dump)).await?;

    let live = live.map(|cluster| Arc::new(cluster) as _);
    let cluster = usher_dry_run::Cluster {
        namespace,
        dump,
        live,
    };
    let user = usher_dry_run::user(&args.user, &args.groups);
    let mut dry_run = DryRun::new(pipeline.annotating(args.annotate), &inputs, cluster, user);
    dry_run.strict = args.strict;
    dry_run.keeps_manifests = args.output == Format::Yaml || args.write;
    dry_run.replace(old).await;
    for input in inputs {
        match dry_run.check(input).await {
            Ok(mut result) => {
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
    if let Some(file) = args
        .old
        .first()
        .filter(|_| !report.results.iter().any(|it| it.is_update))
    {
        report.notes.push(notes::unpaired(file));
    }
    // The process is about to end, which frees the policies sooner than dropping them does.
    std::mem::forget(dry_run);
    Ok(report)
}
