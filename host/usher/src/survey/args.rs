//! The options that say which objects to read.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use usher_cluster::{Cluster, ConnectError};
use usher_inventory::Source;
use usher_objects::Dump;

use super::Progress;
use crate::style::escape;
use usher_manifest::files::{self, Entry};

#[derive(Clone, Copy, Default, Eq, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot use --state: {}: {}", escape(.0), escape(.1))]
    State(String, String),
    #[error(transparent)]
    Cluster(#[from] ConnectError),
}

#[derive(clap::Args)]
pub struct SourceArgs {
    /// Read a dump, such as `kubectl get -o json` prints, in place of a cluster
    #[arg(long, value_name = "FILE|DIR|-", conflicts_with_all = ["kubeconfig", "context"])]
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
    /// Reads the dump, or checks that the cluster answers.
    pub async fn open(&self) -> Result<Source, OpenError> {
        if !self.state.is_empty() {
            return self.read_dump().map(Source::dump);
        }
        let cluster = Cluster::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
        cluster.probe().await?;
        Ok(Source::live(Arc::new(cluster)))
    }

    fn read_dump(&self) -> Result<Dump, OpenError> {
        let mut dump = Dump::new(self.namespace.as_deref().unwrap_or("default"));
        let mut progress = Progress::new("files read");
        for path in &self.state {
            let entries = files::expand(path);
            if entries.is_empty() {
                let cause = "holds no .yaml, .yml or .json files".to_owned();
                return Err(OpenError::State(path.display().to_string(), cause));
            }
            for entry in entries {
                let name = entry.name();
                let read = match entry {
                    Entry::Stdin => dump.read_pipe(io::stdin().lock()),
                    Entry::Named(path) => dump.read_file(&path, false),
                    Entry::Found(path) => dump.read_file(&path, true),
                    Entry::Unreadable(_, error) => Err(error.into()),
                };
                read.map_err(|error| OpenError::State(name, error.to_string()))?;
                progress.tick();
            }
        }
        Ok(dump)
    }
}
