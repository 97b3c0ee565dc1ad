//! The options that say which objects to read.

use std::path::PathBuf;
use std::sync::Arc;

use usher_cluster::{Cluster, ConnectError};
use usher_inventory::Source;
use usher_kubernetes::workloads::WorkloadTypes;

use crate::sources::read_state;
use crate::style::escape;
use usher_manifest::files;
use usher_objects::ReadDumpError;

#[derive(Clone, Copy, Default, Eq, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot use --state: {}: holds no .yaml, .yml or .json files", escape(.0.display()))]
    Empty(PathBuf),
    #[error(transparent)]
    State(#[from] ReadDumpError),
}

#[derive(clap::Args)]
pub struct SourceArgs {
    /// Read a dump, such as `kubectl get -o json` prints, in place of a cluster
    #[arg(long, value_name = "FILE|DIR|-", conflicts_with_all = ["kubeconfig", "context", "cluster_policies"])]
    pub state: Vec<PathBuf>,

    /// The kubeconfig, in place of kubectl's
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,

    /// Only this namespace [default: all]
    #[arg(short, long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub namespace: Option<String>,
}

impl SourceArgs {
    /// Checks that the cluster answers, unless a dump takes its place.
    pub async fn connect(&self) -> Result<Option<Arc<Cluster>>, ConnectError> {
        if !self.state.is_empty() {
            return Ok(None);
        }
        let cluster = Cluster::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
        cluster.probe().await?;
        Ok(Some(Arc::new(cluster)))
    }

    /// The objects of the cluster that [`connect`](Self::connect) gave, or else of the dump.
    pub fn open(
        &self,
        cluster: Option<Arc<Cluster>>,
        workloads: &WorkloadTypes,
    ) -> Result<Source, OpenError> {
        if let Some(cluster) = cluster {
            return Ok(Source::live(cluster, workloads));
        }
        if let Some(folder) = self
            .state
            .iter()
            .find(|path| files::expand(path).is_empty())
        {
            return Err(OpenError::Empty(folder.clone()));
        }
        let namespace = self.namespace.as_deref().unwrap_or("default");
        let dump = read_state(&self.state, namespace, workloads)?;
        Ok(Source::dump(dump, workloads))
    }
}
