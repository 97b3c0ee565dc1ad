//! `usher check`: the webhook's answer for manifests, without the webhook.

mod api_server;
mod args;
pub(crate) mod render;
mod write;
mod write_rendered;

use usher_cluster::Cluster;
use usher_dry_run::{DryRun, Input, Level, Note, Place, Report, notes};

use crate::cli::{Fallible, Outcome, block_on};
use crate::set::{self, Listing, LoadedSet, Set};
use crate::sources::{self, Sources};
pub use args::Args;
use render::{Format, escape};

pub fn run(args: &Args) -> Outcome {
    let checked = block_on(check(args));
    if let (Err(error), Format::Sarif) = (&checked, args.output) {
        render::print_failure(&error.to_string());
    }
    let (mut report, listing, sources) = checked?;
    if args.write {
        write::files(&mut report);
        write_rendered::files(&mut report, &sources);
    }
    if args.quiet {
        report.notes.retain(|it| it.level != Level::Note);
    }
    args.colour.apply();
    render::print(&report, &listing, args)
        .map_err(|error| format!("cannot write the output: {error}"))?;
    Ok(report.exit_code().into())
}

async fn check(args: &Args) -> Fallible<(Report, Listing, Sources)> {
    let paths = args.inputs()?;
    let mut set = Set::read_for(&args.config, &args.cluster)?;
    let mut report = Report::default();
    let live = args.connect().await?;
    let hint = set.join(live.as_ref(), &args.cluster).await?;
    let namespace = args
        .namespace
        .as_deref()
        .or(live.as_deref().map(Cluster::default_namespace));
    let namespace = &namespace.unwrap_or("default").to_owned();
    api_server::choose_release(args.kubernetes_version, live.as_deref(), &mut report.notes).await?;
    let old = sources::read(&args.old, &args.sources, namespace, &mut report.notes)?.inputs;
    // Part of the old objects would make the others seem absent.
    if let Some(note) = report.notes.iter().find(|note| note.level == Level::Error) {
        return Err(escape(format!(
            "cannot use --old: {}: {}",
            note.source, note.message
        ))
        .into());
    }
    let dump = sources::read_state(&args.state, namespace, &set.workload_types())?;
    let dump = Some(&dump).filter(|_| !args.state.is_empty());
    let mut sources = sources::read(&paths, &args.sources, namespace, &mut report.notes)?;
    let inputs = std::mem::take(&mut sources.inputs);
    let mut loaded = set.load(inputs.len(), &set::catalog(&inputs, dump)).await?;
    loaded.stand_in_for_api_server().await?;
    (loaded.keep_to_covered(|| set::namespaces_of(&inputs, namespace))).await;
    let listing = loaded.listing(None);
    // As notes, these reach every format, and an error sets the exit code.
    let flag = Place::whole(&"--cluster-policies".into());
    let notices = listing.notices.iter();
    (report.notes).extend(notices.map(|it| Note::new(it.level, flag.clone(), &it.message)));

    if loaded.api_validation().is_none() {
        report.notes.push(notes::no_api_validation());
    }

    let cluster = usher_dry_run::Cluster {
        namespace,
        dump,
        live: live.clone().map(|cluster| cluster as _),
    };
    let user = usher_dry_run::user(&args.user, &args.groups);
    let pipeline = loaded.pipeline.clone().annotating(args.annotate);
    let mut dry_run = DryRun::new(pipeline, &inputs, cluster, user);
    dry_run.strict = args.strict;
    dry_run.keeps_manifests = args.output == Format::Yaml || args.write;
    api_server::prepare(
        &mut dry_run.api_server,
        &inputs,
        &loaded,
        live.as_deref(),
        &mut report.notes,
    )
    .await?;
    dry_run.replace(old, &inputs).await;
    judge_each(args, &mut dry_run, &loaded, inputs, &mut report).await?;
    report.mark_repeats();
    report.notes.extend(notes::without_crds(&report.results));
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
    Ok((report, listing, sources))
}

async fn judge_each(
    args: &Args,
    dry_run: &mut DryRun,
    loaded: &LoadedSet,
    inputs: Vec<Input>,
    report: &mut Report,
) -> Fallible<()> {
    let (mut inputs, mut overlay) = (inputs.into_iter(), None);
    while let Some(next) = inputs.as_slice().first() {
        if next.origin.rendered_by() != overlay.as_ref() {
            overlay = next.origin.rendered_by().cloned();
            let own = inputs
                .as_slice()
                .iter()
                .take_while(|it| overlay.is_some() && it.origin.rendered_by() == overlay.as_ref());
            dry_run.prefer(&inputs.as_slice()[..own.count()]);
        }
        let Some(input) = inputs.next() else { break };
        api_server::prepare_for(&mut dry_run.api_server, &input, loaded).await?;
        match dry_run.check(input).await {
            Ok(mut result) => {
                if !args.explain {
                    result.forget_quiet_runs();
                }
                report.notes.extend(notes::one_off(&result));
                report
                    .notes
                    .extend(notes::idle_exception(&result, dry_run.pipeline()));
                if args.write && args.namespace.is_none() && overlay.is_none() {
                    report.notes.extend(notes::assumed_namespace(&result));
                }
                report.results.push(result);
            }
            Err(note) => report.notes.push(note),
        }
    }
    Ok(())
}
