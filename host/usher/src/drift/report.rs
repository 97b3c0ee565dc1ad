//! Everything that a comparison found out. It serializes as in `-o json`.

use serde::Serialize;

use super::diff::Difference;
use crate::cli::FAILED;
use crate::set::{Listed, Listing};
use usher_dry_run::{Identity, Level, Note, Place};

pub struct Report {
    pub clusters: Vec<ClusterReport>,
    /// What concerns the files rather than a cluster.
    pub notes: Vec<Note>,
    /// The policies, unless each cluster has its own.
    pub shared: Option<Listing>,
}

impl Report {
    /// The policies of all clusters, each once.
    pub fn policies(&self) -> Vec<&Listed> {
        let own = self.clusters.iter().filter_map(|it| it.listing.as_ref());
        let mut all = Vec::new();
        for policy in self.shared.iter().chain(own).flat_map(|it| &it.policies) {
            if !all.contains(&policy) {
                all.push(policy);
            }
        }
        all
    }

    /// Whether part of the job was not done.
    pub fn is_partial(&self) -> bool {
        self.clusters.iter().any(|cluster| cluster.partial)
            || self.notes.iter().any(|note| note.level == Level::Error)
    }

    pub fn count(&self, status: Status) -> usize {
        let results = self.clusters.iter().flat_map(|cluster| &cluster.results);
        results.filter(|result| result.status == status).count()
    }

    /// As for `kubectl diff`. A partial result cannot promise that nothing drifted.
    pub fn exit_code(&self) -> u8 {
        if self.is_partial() {
            return FAILED;
        }
        u8::from(self.count(Status::Missing) + self.count(Status::Differing) > 0)
    }
}

#[derive(Serialize)]
pub struct ClusterReport {
    pub name: String,
    partial: bool,
    /// What could not be read, and why.
    pub gaps: Vec<String>,
    /// One for each manifest, in input order. None if the cluster was not reached.
    pub results: Vec<Compared>,
    /// Its own policies, with `--cluster-policies`.
    #[serde(flatten)]
    pub listing: Option<Listing>,
}

impl ClusterReport {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            partial: false,
            gaps: Vec::new(),
            results: Vec::new(),
            listing: None,
        }
    }

    pub fn unreachable(name: &str, error: &dyn std::error::Error) -> Self {
        let mut report = Self::new(name);
        report.gap(error.to_string());
        report
    }

    /// A policy that could not be read may have made a default, so each is a gap.
    pub fn set_policies(&mut self, mut listing: Listing) {
        for unread in listing
            .notices
            .extract_if(.., |it| it.level == Level::Error)
        {
            self.gap(unread.message);
        }
        self.listing = Some(listing);
    }

    pub fn gap(&mut self, cause: String) {
        self.partial = true;
        if !self.gaps.contains(&cause) {
            self.gaps.push(cause);
        }
    }
}

/// One manifest against one cluster.
#[derive(Serialize)]
pub struct Compared {
    pub source: Place,
    #[serde(rename = "renderedBy", skip_serializing_if = "Option::is_none")]
    pub rendered_by: Option<std::sync::Arc<str>>,
    #[serde(flatten)]
    pub identity: Identity,
    pub status: Status,
    pub differences: Vec<Difference>,
}

#[derive(Clone, Copy, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Equivalent,
    Differing,
    Missing,
    /// It could not be read.
    Unknown,
}

impl Status {
    pub const ALL: [Self; 4] = [
        Self::Equivalent,
        Self::Differing,
        Self::Missing,
        Self::Unknown,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Equivalent => "equivalent",
            Self::Differing => "differing",
            Self::Missing => "missing",
            Self::Unknown => "unknown",
        }
    }
}
