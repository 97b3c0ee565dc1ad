//! What manifests are compared with: a cluster, or a dump of one.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use usher_cluster::{Cluster, ConnectError, ReadError, WholeObjects};
use usher_objects::Dump;
use usher_pipeline::Request;

pub enum Target {
    Live(Arc<Cluster>),
    Dump(Dump),
}

impl Target {
    pub async fn connect(
        kubeconfig: Option<&Path>,
        context: Option<&str>,
    ) -> Result<Self, ConnectError> {
        let cluster = Cluster::connect(kubeconfig, context).await?;
        cluster.probe().await?;
        Ok(Self::Live(Arc::new(cluster)))
    }

    /// What a dry run needs to know of it. `namespace` overrides the context's.
    pub fn cluster<'a>(&'a self, namespace: Option<&'a str>) -> usher_dry_run::Cluster<'a> {
        let (own, dump, live) = match self {
            Self::Live(cluster) => (
                cluster.default_namespace(),
                None,
                Some(cluster.clone() as _),
            ),
            Self::Dump(dump) => ("default", Some(dump), None),
        };
        let namespace = namespace.unwrap_or(own);
        usher_dry_run::Cluster {
            namespace,
            dump,
            live,
        }
    }

    pub fn live(&self) -> Option<&Arc<Cluster>> {
        match self {
            Self::Live(cluster) => Some(cluster),
            Self::Dump(_) => None,
        }
    }

    pub fn objects(&self) -> Objects<'_> {
        match self {
            Self::Live(cluster) => Objects::Live(WholeObjects::new(cluster)),
            Self::Dump(dump) => Objects::Dump(dump),
        }
    }
}

/// A target's objects, by name.
pub enum Objects<'a> {
    Live(WholeObjects<'a>),
    Dump(&'a Dump),
}

impl Objects<'_> {
    /// The object that a request is about.
    pub async fn get(&mut self, request: &Request) -> Result<Option<Value>, ReadError> {
        let (namespace, name) = (stored_in(request), &request.name);
        match self {
            Self::Live(objects) => objects.get(&request.kind, namespace, name).await,
            Self::Dump(dump) => Ok(dump.get(&request.kind, namespace, name)),
        }
    }
}

/// The namespace that holds a request's object. A request for a Namespace names that as its own.
pub fn stored_in(request: &Request) -> &str {
    if request.is_core("Namespace") {
        ""
    } else {
        &request.namespace
    }
}
