//! Where the server's lookups go.

use std::path::PathBuf;
use std::sync::Arc;

use usher_cluster::{Cluster, ConnectError};
pub use usher_controllers::reload::Source;
use usher_controllers::reload::{StateError, StateFiles};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    State(#[from] StateError),
    #[error(transparent)]
    Cluster(#[from] ConnectError),
    #[error(
        "--watch-kyverno and --watch-gatekeeper need a cluster: run in one, or give --kubeconfig"
    )]
    NothingToImport,
    #[error("--watch-policies needs a cluster: run in one, or give --kubeconfig")]
    NoCluster,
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

impl SourceOptions {
    /// Usher's own namespace in this cluster.
    pub fn namespace(&self, cluster: &Cluster) -> String {
        let given = self.namespace.as_deref().filter(|name| !name.is_empty());
        given.unwrap_or(cluster.default_namespace()).to_owned()
    }

    pub async fn open(&self) -> Result<Source, Error> {
        if !self.state.is_empty() {
            return Ok(Source::State(StateFiles::open(&self.state).await?));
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
            return Ok(Source::Nowhere);
        };
        let namespace = self.namespace(&cluster);
        tracing::info!(namespace, "reading the cluster at {}", cluster.url());
        Ok(Source::Cluster(Arc::new(cluster)))
    }
}
