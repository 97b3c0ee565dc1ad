//! What manifests are compared with: a cluster, or a dump of one.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use usher_cluster::{Cluster, ConnectError, ReadError, WholeObjects};
use usher_pipeline::{GroupVersionKind, Pipeline, Request};

use crate::check::input::Input;
use crate::check::subject::Requester;
use crate::check::{lookups, old};

pub enum Target {
    Live(Arc<Cluster>),
    Dump(Vec<Input>),
}

impl Target {
    pub async fn connect(
        kubeconfig: Option<&Path>,
        context: Option<&str>,
    ) -> Result<Self, ConnectError> {
        let cluster = Cluster::connect(kubeconfig, context).await?;
        cluster.probe().await?;
        Ok(Self::Live(Arc::new(cluster)))
    }

    pub fn default_namespace(&self) -> &str {
        match self {
            Self::Live(cluster) => cluster.default_namespace(),
            Self::Dump(_) => "default",
        }
    }

    pub fn dumped(&self) -> &[Input] {
        match self {
            Self::Live(_) => &[],
            Self::Dump(objects) => objects,
        }
    }

    /// The pipeline with lookups that see the manifests, and this target behind them.
    pub fn answering(&self, pipeline: &Pipeline, inputs: &[Input], namespace: &str) -> Pipeline {
        let files = lookups::from_files(pipeline, self.dumped().iter().chain(inputs), namespace);
        let lookups = match self {
            Self::Live(cluster) => files.in_front_of(cluster.clone()),
            Self::Dump(_) => files,
        };
        pipeline.clone().with_lookups(Arc::new(lookups))
    }

    pub fn objects(&self, requester: &Requester) -> Objects<'_> {
        let keyed = |input: &Input| {
            let object = input.value.unpack();
            old::key(&object, requester.namespace_of(&object))
        };
        match self {
            Self::Live(cluster) => Objects::Live(WholeObjects::new(cluster)),
            Self::Dump(objects) => {
                let entries = (objects.iter()).filter_map(|input| Some((keyed(input)?, input)));
                Objects::Dump(entries.collect())
            }
        }
    }
}

/// A target's objects, by name.
pub enum Objects<'a> {
    Live(WholeObjects<'a>),
    Dump(HashMap<[String; 4], &'a Input>),
}

impl Objects<'_> {
    /// The object that a request is about.
    pub async fn get(&mut self, request: &Request) -> Result<Option<Value>, ReadError> {
        let (namespace, name) = (&request.namespace, &request.name);
        match self {
            Self::Live(objects) => objects.get(&request.kind, namespace, name).await,
            Self::Dump(objects) => {
                let GroupVersionKind { group, kind, .. } = &request.kind;
                let key = [group, kind, namespace, name].map(String::clone);
                Ok(objects.get(&key).map(|input| input.value.unpack()))
            }
        }
    }
}
