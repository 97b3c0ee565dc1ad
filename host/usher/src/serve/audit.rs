//! The periodic audit.

use std::sync::Arc;
use std::time::Duration;

use usher_cluster::Cluster;
use usher_controllers::reports::Reporter;
use usher_server::Handle;

use super::election::Election;
use super::install::{Error, object_name};
use super::source::SourceOptions;

#[derive(clap::Args)]
pub struct AuditOptions {
    /// Audit the cluster this often, and write an openreports.io Report in each namespace
    #[arg(long, value_name = "DURATION", value_parser = interval, conflicts_with = "state")]
    audit_interval: Option<Duration>,

    /// The name of those Reports
    #[arg(long, value_name = "NAME", default_value = "usher", value_parser = object_name)]
    #[arg(requires = "audit_interval")]
    audit_report: String,
}

impl AuditOptions {
    pub fn start(
        &self,
        cluster: Option<&Arc<Cluster>>,
        source: &SourceOptions,
        election: &Election,
        server: &Arc<Handle>,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let Some(interval) = self.audit_interval else {
            return Ok(());
        };
        let cluster = cluster.ok_or(Error::NoCluster("--audit-interval"))?;
        let (leader, server) = (election.join(cluster, source), Arc::clone(server));
        let policies =
            move || (server.pipeline()).filter(|_| server.is_ready() && leader.is_leader());
        let reporter = Reporter {
            cluster: Arc::clone(cluster),
            name: self.audit_report.clone(),
            interval,
            policies: Box::new(policies),
        };
        Ok(reporter.start()?)
    }
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    super::install::duration(text)
        .filter(|duration| duration.as_secs() >= 1)
        .ok_or("it is not a duration of 1s or more, such as 30m or 12h")
}
