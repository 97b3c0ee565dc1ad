//! The cluster's policies that are not Usher's. They are counted, and not run.

use usher_cluster::{Cluster, ListError, Resource, Retries};

use crate::Notice;
use crate::resources::ADMISSION_GROUP;

/// A kind of policy that another tool enforces.
pub(crate) struct OtherKind {
    kind: &'static str,
    /// The kind in the plural.
    kinds: &'static str,
    /// Those that a cluster may serve, the newest first.
    versions: &'static [&'static str],
}

pub(crate) const OTHER_KINDS: [OtherKind; 2] = [
    OtherKind {
        kind: "ValidatingAdmissionPolicy",
        kinds: "ValidatingAdmissionPolicies",
        versions: &["v1", "v1beta1"],
    },
    OtherKind {
        kind: "MutatingAdmissionPolicy",
        kinds: "MutatingAdmissionPolicies",
        versions: &["v1", "v1beta1", "v1alpha1"],
    },
];

impl OtherKind {
    /// Such as `2 ValidatingAdmissionPolicies`, if the cluster has any.
    pub async fn count(
        &self,
        cluster: &Cluster,
        retries: Retries,
    ) -> Result<Option<String>, ListError> {
        for version in self.versions {
            let api_version = format!("{ADMISSION_GROUP}/{version}");
            let resource =
                Resource::cluster_scoped(&api_version, self.kind, &self.kinds.to_lowercase());
            match cluster.list_everywhere(&resource, None, retries).await {
                Err(ListError::NotServed(_)) => {}
                listed => return Ok(counted(listed?.len(), self.kind, self.kinds)),
            }
        }
        Ok(None)
    }
}

/// A number with its noun, unless it is zero.
pub(crate) fn counted(count: usize, one: &str, many: &str) -> Option<String> {
    (count > 0).then(|| format!("{count} {}", if count == 1 { one } else { many }))
}

/// One notice for each kind that the cluster has, or may have.
pub(crate) async fn notices(cluster: &Cluster) -> Vec<Notice> {
    let mut notices = Vec::new();
    for kind in &OTHER_KINDS {
        notices.extend(match kind.count(cluster, Retries::Usual).await {
            Ok(found) => found.map(|found| {
                Notice::warning(format!(
                    "left out the cluster's {found}: Usher cannot run that kind"
                ))
            }),
            Err(error) => Some(Notice::note(format!(
                "left out any {} that the cluster has ({error})",
                kind.kinds
            ))),
        });
    }
    notices
}
