//! Whether an installation is working, as far as its cluster shows.

mod policies;
mod webhooks;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use usher_cluster::{ApiError, Cluster, ListError, Resource};

pub use policies::PolicyHealth;
pub use webhooks::{Reachability, WebhookHealth, registered};

use crate::Installation;
use crate::reload::config_maps;
use crate::replicas::{self, ReplicaReport};

const EXPIRES_SOON: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Something that had to be read could not be.
#[derive(Debug, thiserror::Error)]
pub enum HealthError {
    #[error("cannot read {0}: {1}")]
    Read(String, ApiError),
    #[error(transparent)]
    List(#[from] ListError),
}

fn reading(what: impl Into<String>) -> impl FnOnce(ApiError) -> HealthError {
    |cause| HealthError::Read(what.into(), cause)
}

/// The state of an installation.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub replicas: Vec<ReplicaHealth>,
    /// The Deployment's count, if the webhooks call its Service.
    pub wanted_replicas: Option<u64>,
    pub reachability: Reachability,
    /// When the first of the replicas' certificates ends.
    pub certificate_expires: Option<String>,
    pub webhooks: Vec<WebhookHealth>,
    pub policies: Vec<PolicyHealth>,
    #[serde(flatten)]
    pub findings: Findings,
}

#[derive(Serialize)]
pub struct ReplicaHealth {
    pub name: String,
    pub version: String,
    /// Why it is not ready.
    pub unready: Option<String>,
}

/// Each stands once, however many replicas have it.
#[derive(Default, Serialize)]
pub struct Findings {
    /// What is wrong.
    pub problems: Vec<String>,
    /// What is worth knowing, or could not be looked at.
    pub notes: Vec<String>,
}

impl Findings {
    fn problem(&mut self, text: impl Into<String>) {
        add_once(&mut self.problems, text.into());
    }

    fn note(&mut self, text: impl Into<String>) {
        add_once(&mut self.notes, text.into());
    }
}

fn add_once(all: &mut Vec<String>, text: String) {
    if !all.contains(&text) {
        all.push(text);
    }
}

impl Health {
    /// Reads the cluster, and sends the canary's dry runs.
    pub async fn of(cluster: &Cluster, installation: &Installation) -> Result<Self, HealthError> {
        let leases = reading(format!("the Leases in {}", installation.namespace));
        let mut reports = replicas::running(cluster, installation)
            .await
            .map_err(leases)?;
        reports.retain(|report| !report.is_stopping);
        reports.sort_by(|one, other| one.name.cmp(&other.name));
        let configurations = webhooks::read(cluster, installation).await?;
        let wanted_replicas = match configurations.call_a_service() {
            true => wanted_replicas(cluster, installation).await?,
            false => None,
        };

        let mut findings = Findings::default();
        check_replicas(&reports, wanted_replicas, installation, &mut findings);
        check_configuration(cluster, installation, &reports, &mut findings).await;
        let reachability = configurations
            .probe(cluster, installation, &mut findings)
            .await;
        check_registration(&reports, &reachability, &mut findings);
        Ok(Self {
            certificate_expires: certificate(&reports, &mut findings),
            webhooks: configurations.describe(installation, &mut findings),
            policies: policies::of(cluster, &reports, &mut findings).await?,
            replicas: Vec::from_iter(reports.into_iter().map(|it| ReplicaHealth {
                name: it.name,
                version: it.version,
                unready: it.unready,
            })),
            wanted_replicas,
            reachability,
            findings,
        })
    }

    /// None if nothing wrong was found, but whether Usher can be reached was not tested.
    pub fn is_working(&self) -> Option<bool> {
        match (self.findings.problems.is_empty(), &self.reachability) {
            (true, Reachability::NotTested(_)) => None,
            (is_working, _) => Some(is_working),
        }
    }

    pub fn ready_replicas(&self) -> usize {
        self.replicas
            .iter()
            .filter(|it| it.unready.is_none())
            .count()
    }
}

async fn wanted_replicas(
    cluster: &Cluster,
    installation: &Installation,
) -> Result<Option<u64>, HealthError> {
    let resource = Resource::namespaced("apps/v1", "Deployment", "deployments");
    let object =
        cluster.object_with_retries(&resource, &installation.namespace, &installation.name);
    let found = object
        .get()
        .await
        .map_err(reading(format!("the Deployment {installation}")))?;
    Ok(found.and_then(|deployment| deployment["spec"]["replicas"].as_u64()))
}

fn check_replicas(
    reports: &[ReplicaReport],
    wanted: Option<u64>,
    installation: &Installation,
    findings: &mut Findings,
) {
    let look = format!("see `kubectl -n {} describe pods`", installation.namespace);
    match (reports.len() as u64, wanted) {
        (0, _) => findings.problem(format!(
            "no replica is running, or none may write its Lease; {look}"
        )),
        (running, Some(wanted)) if running < wanted => {
            findings.problem(format!(
                "only {running} of {wanted} replicas are running; {look}"
            ));
        }
        _ => {}
    }
    for report in reports {
        let faults = [
            (
                format!("replica {} is not ready", report.name),
                &report.unready,
            ),
            (
                "the last good configuration runs in place of the current one".into(),
                &report.config_error,
            ),
            (
                "the Policy objects cannot be listed".into(),
                &report.objects_error,
            ),
            (
                "last good versions are not being stored".into(),
                &report.last_good_error,
            ),
        ];
        for (what, cause) in faults {
            if let Some(cause) = cause {
                findings.problem(format!("{what}: {cause}"));
            }
        }
    }
}

/// The kubelet takes a while to bring the chart's values to a replica.
async fn check_configuration(
    cluster: &Cluster,
    installation: &Installation,
    reports: &[ReplicaReport],
    findings: &mut Findings,
) {
    let object = cluster.object_with_retries(
        &config_maps::resource(),
        &installation.namespace,
        &installation.name,
    );
    let found = match object.get().await {
        Ok(found) => found.unwrap_or_default(),
        Err(error) => return findings.note(format!(
            "the replicas' policies were not compared with the ConfigMap {installation}: {error}"
        )),
    };
    let Some(wanted) = found["data"][Installation::CONFIG_KEY]
        .as_str()
        .map(replicas::digest)
    else {
        return;
    };
    for report in reports
        .iter()
        .filter(|it| it.config_digest.as_ref().is_some_and(|it| *it != wanted))
    {
        findings.problem(format!("replica {} has yet to load the policies of the ConfigMap {installation}; that can take two minutes", report.name));
    }
}

/// What the ready replicas say of the webhooks. It would only repeat that they cannot be reached.
fn check_registration(
    reports: &[ReplicaReport],
    reachability: &Reachability,
    findings: &mut Findings,
) {
    if !matches!(reachability, Reachability::Unreachable(_)) {
        let ready = reports.iter().filter(|it| it.unready.is_none());
        for error in ready.filter_map(|it| it.registration_error.as_ref()) {
            findings.problem(format!("Usher {error}"));
        }
    }
}

fn certificate(reports: &[ReplicaReport], findings: &mut Findings) -> Option<String> {
    let first = reports
        .iter()
        .filter_map(|it| it.certificate_expiry)
        .min()?;
    let expires = Timestamp::from_second(first).ok()?;
    match expires.duration_since(Timestamp::now()) {
        left if left.is_negative() => {
            findings.problem(format!("a replica's certificate expired at {expires}"))
        }
        left if left < EXPIRES_SOON => {
            findings.note("a replica's certificate has under a week left")
        }
        _ => {}
    }
    Some(expires.to_string())
}
