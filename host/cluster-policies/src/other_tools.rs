//! Other tools' policies in a cluster: the API server's own, and those that an installation watches.

use serde_json::Value;
use usher_cluster::{ApiError, Cluster, ListError, Resource, Retries};
use usher_contract::KindPattern;
use usher_controllers::reload::Importing;
use usher_loader::{Config, DocumentSource, Imports};

use crate::resources::ADMISSION_GROUP;
use crate::{Notice, metadata};

/// Each kind of policy, and its plural.
pub(crate) const ADMISSION_KINDS: [(&str, &str); 2] = [
    ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicies"),
    ("MutatingAdmissionPolicy", "MutatingAdmissionPolicies"),
];

/// The objects of a kind, in the newest version that is served. With none, there are none.
pub(crate) async fn list(
    cluster: &Cluster,
    (kind, kinds): (&str, &str),
    retries: Retries,
) -> Result<Vec<Value>, ListError> {
    for version in ["v1", "v1beta1", "v1alpha1"] {
        let resource = Resource::cluster_scoped(
            &format!("{ADMISSION_GROUP}/{version}"),
            kind,
            &kinds.to_lowercase(),
        );
        match cluster.list_everywhere(&resource, None, retries).await {
            Err(ListError::NotServed(_)) => {}
            // RBAC refuses even what is not served.
            Err(ListError::Forbidden(_)) if is_unserved(cluster, kind).await => break,
            listed => return listed,
        }
    }
    Ok(Vec::new())
}

async fn is_unserved(cluster: &Cluster, kind: &str) -> bool {
    let found = cluster
        .discover(&KindPattern::exact(ADMISSION_GROUP, kind))
        .await;
    matches!(found, Err(ApiError::UnknownKind))
}

/// A number with its noun, unless it is zero.
pub(crate) fn counted(count: usize, one: &str, many: &str) -> Option<String> {
    (count > 0).then(|| format!("{count} {}", if count == 1 { one } else { many }))
}

/// The cluster's admission policies and their bindings. What cannot be read becomes a notice.
pub(crate) async fn read(cluster: &Cluster, notices: &mut Vec<Notice>) -> Imports {
    let mut imports = Imports::default();
    for (kind, kinds) in ADMISSION_KINDS {
        let (binding, bindings) = (format!("{kind}Binding"), format!("{kind}Bindings"));
        let listed = tokio::try_join!(
            list(cluster, (kind, kinds), Retries::Usual),
            list(cluster, (&binding, &bindings), Retries::Usual),
        );
        let (policies, bindings) = listed.unwrap_or_else(|error| {
            notices.push(Notice::error(format!(
                "any {kinds} that the cluster has did not run: {error}"
            )));
            Default::default()
        });
        for object in policies.iter().chain(&bindings) {
            if let Err(cause) =
                imports.add(object, DocumentSource::named(&format!("{kind} object")))
            {
                notices.push(Notice::error(format!(
                    "the {kind} {} did not run: {cause}",
                    metadata(object, "name")
                )));
            }
        }
    }
    imports
}

/// Adds the policies of Kyverno and Gatekeeper that a server with these options runs.
pub(crate) async fn import(
    cluster: &Cluster,
    options: &Importing,
    config: &mut Config,
    notices: &mut Vec<Notice>,
) {
    let (mut objects, mut listed) = (Vec::new(), Vec::new());
    while let Some(kind) = options
        .kinds(objects.iter())
        .into_iter()
        .find(|it| !listed.contains(it))
    {
        match cluster.list_kind(&kind).await {
            Ok(more) => objects.extend(more),
            Err(ListError::NotServed(_)) => {}
            Err(error) => notices.push(Notice::error(format!(
                "some policies of another tool did not run: {error}"
            ))),
        }
        listed.push(kind);
    }
    let (policies, faults) = options.policies(objects.iter(), config);
    config.policies.extend(policies);
    notices.extend(
        faults
            .iter()
            .map(|it| Notice::warning(format!("this is ignored, as it is in the cluster: {it}"))),
    );
}
