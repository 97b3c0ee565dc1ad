//! Where the server's lookups go.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use usher_cluster::{Caches, Cluster, ConnectError, State};
use usher_pipeline::{Lookups, NoLookups, Pipeline};
use usher_server::Handle;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the state {}: {cause}", file.display())]
    State { file: PathBuf, cause: String },
    #[error(transparent)]
    Cluster(#[from] ConnectError),
}

#[derive(clap::Args)]
pub struct SourceOptions {
    /// Answer lookups from this cluster [default: the one that Usher runs in, if any]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context to use
    #[arg(
        long,
        value_name = "NAME",
        requires = "kubeconfig",
        conflicts_with = "state"
    )]
    context: Option<String>,

    /// Answer lookups from the objects in this file; may be repeated
    #[arg(long, value_name = "FILE", conflicts_with = "kubeconfig")]
    state: Vec<PathBuf>,

    /// Usher's own namespace [default: the Pod's, or that of the kubeconfig's context]
    #[arg(long, value_name = "NAME", env = "POD_NAMESPACE")]
    namespace: Option<String>,
}

pub enum Source {
    Fixed(Arc<dyn Lookups>),
    Cluster(Arc<Cluster>),
}

impl SourceOptions {
    /// Usher's own namespace in this cluster.
    pub fn namespace(&self, cluster: &Cluster) -> String {
        let given = self.namespace.as_deref().filter(|name| !name.is_empty());
        given.unwrap_or(cluster.default_namespace()).to_owned()
    }

    pub async fn open(&self) -> Result<Source, Error> {
        if !self.state.is_empty() {
            let files: Vec<_> = self
                .state
                .iter()
                .map(|file| read(file))
                .collect::<Result<_, _>>()?;
            let state = State::new(files.into_iter().flatten(), "default");
            return Ok(Source::Fixed(Arc::new(state)));
        }
        let cluster = match &self.kubeconfig {
            Some(file) => Some(Cluster::connect(Some(file), self.context.as_deref()).await?),
            // A Pod that was given no token is not meant to read its cluster.
            None => Cluster::in_cluster().unwrap_or_else(|error| {
                tracing::warn!("{error}");
                None
            }),
        };
        let Some(cluster) = cluster else {
            tracing::info!("no cluster and no --state, so lookups answer unknown");
            return Ok(Source::Fixed(Arc::new(NoLookups)));
        };
        let namespace = self.namespace(&cluster);
        tracing::info!(namespace, "reading the cluster at {}", cluster.url());
        Ok(Source::Cluster(Arc::new(cluster)))
    }
}

fn read(file: &Path) -> Result<Vec<Value>, Error> {
    let objects = || -> Result<_, Box<dyn std::error::Error>> {
        let objects = usher_manifest::parse(&usher_manifest::load(File::open(file)?)?)?;
        let is_named =
            |object: &Value| object["kind"].is_string() && object["metadata"]["name"].is_string();
        match objects.iter().position(|object| !is_named(object)) {
            Some(at) => Err(format!("object {} has no kind or no metadata.name", at + 1).into()),
            None => Ok(objects),
        }
    };
    objects().map_err(|cause| Error::State {
        file: file.to_owned(),
        cause: cause.to_string(),
    })
}

impl Source {
    /// The cluster, if that is where lookups go.
    pub fn cluster(&self) -> Option<&Arc<Cluster>> {
        match self {
            Self::Cluster(cluster) => Some(cluster),
            Self::Fixed(_) => None,
        }
    }

    /// Puts a pipeline to work, and waits until its lookups can be answered.
    pub async fn feed(self, pipeline: Pipeline, server: &Handle) {
        match self {
            Self::Fixed(lookups) => server.install(pipeline.with_lookups(lookups)),
            Self::Cluster(cluster) => {
                let caches = Arc::new(Caches::start(cluster, &pipeline.lookup_needs()));
                server.install(pipeline.with_lookups(caches.clone()));
                caches.synced().await;
            }
        }
        server.set_synced();
    }
}
