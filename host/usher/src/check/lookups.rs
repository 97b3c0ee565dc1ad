//! What policies can look up during a check.

use std::path::PathBuf;
use std::sync::Arc;

use usher_cluster::Cluster;
use usher_contract::KindPattern;
use usher_objects::State;
use usher_pipeline::{GroupVersionKind, Pipeline};

use super::input::{self, Input};
use super::report::{Level, Note};
use super::{Error, render};

/// Part of a state, or of the old objects, would make objects seem absent, so any error is fatal.
pub fn read_all(
    option: &'static str,
    paths: &[PathBuf],
    notes: &mut Vec<Note>,
) -> Result<Vec<Input>, Error> {
    let state = input::read(paths, notes);
    match notes.iter().find(|note| note.level == Level::Error) {
        Some(note) => Err(Error::Incomplete(
            option,
            render::escape(format!("{}: {}", note.source, note.message)),
        )),
        None => Ok(state),
    }
}

/// Copies only the kinds that the policies look up, and the CRDs that give their scope.
pub fn from_files<'a>(
    pipeline: &Pipeline,
    known: impl Iterator<Item = &'a Input>,
    namespace: &str,
) -> State {
    let needs = pipeline.lookup_needs();
    let wanted: Vec<KindPattern> = needs
        .iter()
        .filter_map(|need| need.kind.parse().ok())
        .collect();
    let objects = known.filter(|input| {
        let GroupVersionKind { group, kind, .. } = &input.kind;
        kind == "CustomResourceDefinition"
            || wanted.iter().any(|pattern| pattern.matches(group, kind))
    });
    State::new(objects.map(|input| input.value.unpack()), namespace)
}

/// Decides what a miss means. The inputs alone are not the whole cluster.
pub fn complete(files: State, has_state: bool, cluster: Option<Cluster>) -> State {
    match cluster {
        Some(cluster) => files.in_front_of(Arc::new(cluster)),
        None if has_state => files,
        None => files.partial(),
    }
}
