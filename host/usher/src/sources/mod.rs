//! Source trees: plain manifests, and what kustomizations and charts render to.

mod chart;
mod kustomization;
mod kustomize;
mod overlay;
mod plan;
mod state;
mod tool;
mod walk;

use std::path::{Path, PathBuf};

use usher_dry_run::{Input, Level, Note, Place};

pub use overlay::Overlay;
use plan::{Job, Plan};
pub use state::read_state;
use tool::Output;

#[derive(Default, clap::Args)]
#[group(id = "sources")]
pub struct Args {
    /// Skip the paths that match, written as in .gitignore
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,

    /// A values file for Helm charts
    #[arg(long, value_name = "FILE")]
    pub values: Vec<PathBuf>,

    /// The release name for Helm charts [default: the name of each chart's folder]
    #[arg(long, value_name = "NAME")]
    pub release_name: Option<String>,
}

#[derive(Default)]
pub struct Sources {
    pub inputs: Vec<Input>,
    /// The kustomizations that were rendered.
    pub overlays: Vec<Overlay>,
    /// The canonical folders of the charts that were.
    pub charts: Vec<PathBuf>,
    /// Whether a kustomization failed to render.
    pub lacks_overlays: bool,
    pub names: plan::Names,
}

/// Reads every path, and renders charts for `namespace`. What cannot be read becomes a note, and the rest goes on.
pub fn read(
    paths: &[PathBuf],
    args: &Args,
    namespace: &str,
    notes: &mut Vec<Note>,
) -> Result<Sources, walk::BadGlob> {
    let excluded = walk::Excluded::new(&args.exclude)?;
    let Plan { jobs, names } = Plan::new(paths, &excluded, notes);
    let mut sources = Sources::default();
    let mut documents = overlay::Documents::default();
    let is_render = |job: &&Job| !matches!(job, Job::File(_));
    let mut jobs = jobs.into_iter();
    let mut outputs = std::collections::VecDeque::new();
    while let Some(next) = jobs.as_slice().first() {
        if outputs.is_empty() && is_render(&next) {
            let batch = Vec::from_iter(jobs.as_slice().iter().filter(is_render).take(tool::BATCH));
            outputs.extend(tool::in_parallel(&batch, |job| match job {
                Job::Chart(folder) => chart::render(folder, args, namespace).map(|it| Output {
                    plain: Some(it),
                    traced: None,
                }),
                Job::Overlay(overlay) => overlay.render(),
                Job::File(_) => Ok(Output::default()),
            }));
        }
        let Some(job) = jobs.next() else { break };
        let mut output = || outputs.pop_front().unwrap_or(Ok(Output::default()));
        let (file, read) = match job {
            Job::File(entry) => {
                sources
                    .inputs
                    .extend(crate::inputs::read_entry(entry, notes));
                continue;
            }
            Job::Chart(folder) => {
                let is_wanted =
                    |file: &Path| !paths.iter().any(|root| excluded.has(file, root, false));
                let read = output().map(|it| {
                    chart::objects(&folder, &it.plain.unwrap_or_default(), is_wanted, notes)
                });
                sources.charts.extend(folder.canonicalize());
                (folder.join(chart::FILE), read)
            }
            Job::Overlay(overlay) => {
                let read =
                    output().and_then(|it| overlay.objects(&it, &names, &mut documents, notes));
                sources.lacks_overlays |= read.is_err();
                let file = names.of(overlay.file());
                sources.overlays.push(overlay);
                (PathBuf::from(&*file), read)
            }
        };
        match read {
            Ok(inputs) => sources.inputs.extend(inputs),
            Err(error) => notes.push(note(Level::Error, &file, error)),
        }
    }
    Ok(Sources { names, ..sources })
}

fn note(level: Level, path: &Path, message: impl std::fmt::Display) -> Note {
    Note::new(level, Place::whole(&path.to_string_lossy().into()), message)
}

/// The text of a file that a tool has read too, or none.
fn text_of(path: &Path) -> String {
    usher_manifest::files::Entry::Named(path.to_owned())
        .load()
        .unwrap_or_default()
}
