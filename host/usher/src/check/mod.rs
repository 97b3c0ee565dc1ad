//! `usher check`: the webhook's answer for manifests, without the webhook.

mod args;
pub(crate) mod render;
mod write;

use usher_cluster::Cluster;
use usher_dry_run::{DryRun, Level, Note, Place, Report, notes};
use usher_objects::Dump;

use crate::cli::{Fallible, Outcome, block_on};
use crate::inputs;
use crate::set::{self, Listing, Set};
pub use args::Args;
use render::{Format, escape};

pub fn run(args: &Args) -> Outcome {
    let (mut report, listing) = block_on(check(args))?;
    if args.write {
        write::files(&mut report);
    }
    args.colour.apply();
    render::print(&report, &listing, args.output, args.explain)
        .map_err(|error| format!("cannot write the output: {error}"))?;
    Ok(report.exit_code().into())
}

async fn check(args: &Args) -> Fallible<(Report, Listing)> {
    let paths = args.inputs()?;
    let mut set = Set::read_for(&args.config, &args.cluster)?;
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
    let hint = set.join(live.as_ref(), &args.cluster).await?;
    let namespace = args
        .namespace
        .as_deref()
        .or(live.as_deref().map(Cluster::default_namespace));
    let namespace = &namespace.unwrap_or("default").to_owned();
    let dump = Dump::read_all(&args.state, namespace, &set.workload_types())?;
    let dump = Some(&dump).filter(|_| !args.state.is_empty());
    let inputs = inputs::read(&paths, &mut report.notes);
    let mut loaded = set.load(inputs.len(), &set::catalog(&inputs, dump)).await?;
    loaded.stand_in_for_api_server().await?;
    (loaded.keep_to_covered(|| set::namespaces_of(&inputs, namespace))).await;
    let listing = loaded.listing(None);
    // As notes, these reach every format, and an error sets the exit code.
    let flag = Place::whole(&"--cluster-policies".into());
    let notices = listing.notices.iter();
    (report.notes).extend(notices.map(|it| Note::new(it.level, flag.clone(), &it.message)));

    let live = live.map(|cluster| cluster as _);
    let cluster = usher_dry_run::Cluster {
        namespace,
        dump,
        live,
    };
    let user = usher_dry_run::user(&args.user, &args.groups);
    let pipeline = loaded.pipeline.clone().annotating(args.annotate);
    let mut dry_run = DryRun::new(pipeline, &inputs, cluster, user);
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
                report
                    .notes
                    .extend(notes::idle_exception(&result, dry_run.pipeline()));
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
    hint.print("").await;
    // The process is about to end, which frees the policies sooner than dropping them does.
    std::mem::forget((dry_run, loaded));
    Ok((report, listing))
}
