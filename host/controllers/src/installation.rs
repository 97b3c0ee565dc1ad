//! Names one Usher in a cluster, and marks the objects that its replicas make.

use serde_json::{Value, json};
use usher_cluster::{ApiError, Cluster, Resource};

use crate::reload::config_maps;

/// The longest value of a label.
const LONGEST_LABEL: usize = 63;

/// One Usher: the replicas that share a namespace and two webhook configurations.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Installation {
    pub namespace: String,
    /// The name of its webhook configurations, and of most of the chart's objects.
    pub name: String,
}

impl Installation {
    /// The key of the configured set in the chart's ConfigMap.
    pub const CONFIG_KEY: &str = "policies.yaml";

    /// The name of servers that watch Policy objects and register no webhooks. It is not
    /// the usual one, so that a server run by hand leaves the real installation's objects alone.
    pub const UNREGISTERED: &str = "usher-unregistered";

    /// Its name, cut to fit a label.
    pub(crate) fn label_value(&self) -> &str {
        let start = &self.name[..self.name.floor_char_boundary(LONGEST_LABEL)];
        start.trim_end_matches(['-', '.'])
    }

    /// The name of one of its objects.
    pub(crate) fn name_with(&self, suffix: &str) -> String {
        format!("{}-{suffix}", self.label_value())
    }

    /// The metadata of a new object. The chart's ConfigMap, if there is one, owns
    /// it, so that it goes when Usher is uninstalled.
    pub(crate) async fn metadata(&self, cluster: &Cluster, name: &str, label: &str) -> Value {
        let mut metadata = json!({"name": name, "labels": {label: self.label_value()}});
        let owner = cluster.object(&config_maps::resource(), &self.namespace, &self.name);
        if let Ok(Some(owner)) = owner.get().await {
            let uid = &owner["metadata"]["uid"];
            metadata["ownerReferences"] =
                json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": self.name, "uid": uid}]);
        }
        metadata
    }

    /// Its objects that have this label.
    pub(crate) async fn list(
        &self,
        cluster: &Cluster,
        resource: &Resource,
        label: &str,
    ) -> Result<Vec<Value>, ApiError> {
        (cluster.list_labelled(resource, &self.namespace, (label, self.label_value()))).await
    }
}

/// `namespace/name`.
impl std::fmt::Display for Installation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
