//! The controller that gives workloads the Services they ask for.

use std::error::Error;
use std::sync::Arc;

use usher_cluster::Cluster;
use usher_controllers::services::{Controller, TYPES};

use super::election::Election;
use super::install::Error::NoCluster;
use super::source::SourceOptions;

#[derive(clap::Args)]
pub struct ServiceOptions {
    /// Keep a Service for each workload with the annotation usher.dev/service
    #[arg(long, conflicts_with = "state")]
    manage_services: bool,

    /// The types of Service that it may make
    #[arg(
        long,
        value_name = "TYPE,...",
        value_delimiter = ',',
        requires = "manage_services"
    )]
    #[arg(value_parser = TYPES, default_values = TYPES)]
    service_types: Vec<String>,
}

impl ServiceOptions {
    /// Runs the controller in the background, if it was asked for.
    pub fn start(
        &self,
        cluster: Option<&Arc<Cluster>>,
        source: &SourceOptions,
        election: &Election,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        if self.manage_services {
            let cluster = cluster.ok_or(NoCluster("--manage-services"))?;
            let leader = election.join(cluster, source);
            tokio::spawn(Controller::new(cluster, leader, &self.service_types)?.run());
        }
        Ok(())
    }
}
