//! The Lease, which is contested only once a feature needs a single writer.

use std::sync::OnceLock;

use usher_cluster::Cluster;
use usher_controllers::Leader;

use super::install::object_name;
use super::source::SourceOptions;

#[derive(clap::Args)]
pub struct Election {
    /// The Lease in Usher's namespace that picks one replica for background work
    #[arg(long, value_name = "NAME", default_value = "usher", value_parser = object_name)]
    lease: String,

    #[arg(skip)]
    leader: OnceLock<Leader>,
}

impl Election {
    /// The first call enters the election.
    pub fn join(&self, cluster: &Cluster, source: &SourceOptions) -> Leader {
        let start = || Leader::start(cluster, &source.namespace(cluster), &self.lease);
        self.leader.get_or_init(start).clone()
    }

    pub async fn leave(&self) {
        if let Some(leader) = self.leader.get() {
            leader.release().await;
        }
    }
}
