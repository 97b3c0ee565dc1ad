//! Gives a dry run what the API server would know: its version, CRDs and validation.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use usher_cluster::{Cluster, WholeObjects};
use usher_dry_run::{ApiServer, Input, Level, Note, Place, Subject};
use usher_kubernetes::release::Release;
use usher_pipeline::GroupVersionKind;

use crate::cli::Fallible;
use crate::set::LoadedSet;

pub async fn choose_release(
    given: Option<Release>,
    live: Option<&Cluster>,
    notes: &mut Vec<Note>,
) -> Fallible<()> {
    let release = match (given, live) {
        (None, Some(cluster)) => cluster.release().await?,
        (given, _) => given.unwrap_or(Release::DEFAULT),
    };
    release.choose();
    if release != release.nearest_known() {
        let message = format!(
            "the cluster runs Kubernetes {release}, and is judged as {}, the nearest that Usher knows",
            release.nearest_known()
        );
        notes.push(Note::new(
            Level::Warning,
            Place::whole(&"--live".into()),
            message,
        ));
    }
    Ok(())
}

/// Loads only what these inputs need.
pub async fn prepare(
    server: &mut ApiServer,
    inputs: &[Input],
    loaded: &LoadedSet,
    live: Option<&Cluster>,
    notes: &mut Vec<Note>,
) -> Fallible<()> {
    let mut seen = HashSet::new();
    let kinds = Vec::from_iter(
        inputs
            .iter()
            .map(kind_of)
            .filter(|it| seen.insert(it.clone())),
    );
    if kinds
        .iter()
        .any(|it| usher_contract::WorkloadKind::find(&it.group, &it.kind).is_none())
    {
        server.other_kinds = loaded.validation_of_other_kinds().await?;
    }
    notes.extend(rival_crds(inputs, &kinds));
    for kind in kinds {
        if let Some(cluster) = live.filter(|_| server.lacks_definition(&kind)) {
            match WholeObjects::new(cluster)
                .definition(&kind.group, &kind.kind)
                .await
            {
                Ok(crd) => crd.into_iter().for_each(|it| server.define(it)),
                Err(error) => {
                    let message = format!("cannot read the CRD of {}: {error}", kind.kind);
                    notes.push(Note::new(
                        Level::Warning,
                        Place::whole(&"--live".into()),
                        message,
                    ));
                }
            }
        }
    }
    Ok(())
}

fn kind_of(input: &Input) -> GroupVersionKind {
    let review = input
        .is_review()
        .then(|| Subject::of_review(&input.value.unpack()).ok());
    review
        .flatten()
        .map_or_else(|| input.kind.clone(), |it| it.request.kind)
}

/// Loads the validation of a custom resource when it is first needed, and again if its CRD is replaced.
pub async fn prepare_for(
    server: &mut ApiServer,
    input: &Input,
    loaded: &LoadedSet,
) -> Fallible<()> {
    let kind = kind_of(input);
    if let Some(definition) = server
        .definition(&kind)
        .filter(|_| !server.custom_kinds.contains_key(&kind))
    {
        let pipeline = loaded
            .validation_by_schema(&kind, &definition.schema)
            .await?;
        server.custom_kinds.insert(kind, pipeline);
    }
    Ok(())
}

/// Of two CRDs for one kind, the one that is used may not be the one that is installed.
fn rival_crds(inputs: &[Input], kinds: &[GroupVersionKind]) -> Vec<Note> {
    let (mut latest, mut notes, hasher) = (HashMap::new(), Vec::new(), RandomState::new());
    for input in inputs
        .iter()
        .filter(|it| it.kind.kind == "CustomResourceDefinition")
    {
        let spec = &input.value.unpack()["spec"];
        let Some(kind) = kinds
            .iter()
            .find(|it| spec["group"] == it.group && spec["names"]["kind"] == it.kind)
        else {
            continue;
        };
        let hash = hasher.hash_one(&spec["versions"]);
        if let Some((_, earlier)) = latest
            .insert(kind, (hash, input.origin.start()))
            .filter(|it| it.0 != hash)
        {
            let message = format!(
                "this CRD of {} differs from the one in {earlier}, so a resource outside their overlays may be judged by either; --exclude can choose",
                kind.kind
            );
            notes.push(Note::new(Level::Warning, input.origin.start(), message));
        }
    }
    notes
}
