//! A connection to the API server, and what it has discovered.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use kube::Config;
use usher_contract::KindPattern;
use usher_kubernetes::kinds;
use usher_kubernetes::release::Release;

use crate::api::{Api, Request};
use crate::rate_limit::RateLimit;
use crate::{ApiError, ConnectError, Resource, connect, discovery};

/// How long a kind that was not found is remembered as such.
const MISSING_KIND_MEMORY: Duration = Duration::from_secs(5);
const PROBE_TIMEOUT: Duration = Duration::from_secs(15);

enum Discovered {
    Served(Arc<Resource>),
    MissingAt(Instant, ApiError),
}

/// A cluster. As `Lookups` it keeps no objects: each lookup is a request.
pub struct Cluster {
    pub(crate) api: Api,
    pub(crate) rate_limit: Arc<RateLimit>,
    pub(crate) readings: crate::lookups::Readings,
    pub(crate) pull_secrets: crate::pull_secrets::PullSecrets,
    url: String,
    default_namespace: String,
    discovered: Mutex<HashMap<KindPattern, Discovered>>,
}

impl Cluster {
    /// The cluster of a kubeconfig, by default the one that kubectl would
    /// read, and its current context. Nothing is sent yet.
    pub async fn connect(
        kubeconfig: Option<&Path>,
        context: Option<&str>,
    ) -> Result<Self, ConnectError> {
        Self::new(connect::kubeconfig::load(kubeconfig, context)?)
    }

    /// The cluster that this process runs in, if it runs in one.
    pub fn in_cluster() -> Result<Option<Self>, ConnectError> {
        let host = std::env::var_os("KUBERNETES_SERVICE_HOST").filter(|host| !host.is_empty());
        host.map(|_| Self::new(Config::incluster()?)).transpose()
    }

    fn new(config: Config) -> Result<Self, ConnectError> {
        Ok(Self {
            url: config.cluster_url.to_string(),
            default_namespace: config.default_namespace.clone(),
            api: connect::open(config)?,
            discovered: Mutex::default(),
            pull_secrets: Default::default(),
            rate_limit: RateLimit::new(Instant::now()).into(),
            readings: Default::default(),
        })
    }

    /// The API server's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The namespace of the kubeconfig's context, or of this Pod.
    pub fn default_namespace(&self) -> &str {
        &self.default_namespace
    }

    /// Checks that the API server answers and accepts the credentials.
    pub async fn probe(&self) -> Result<(), ConnectError> {
        let api = self.api.with_timeout(PROBE_TIMEOUT);
        let answer = api.read(&Request::get("/api")).await;
        answer.map(drop).map_err(|error| ConnectError::Unreachable {
            url: self.url.clone(),
            cause: error.to_string(),
        })
    }

    /// The API server's version.
    pub async fn release(&self) -> Result<Release, ConnectError> {
        let unreachable = |cause: String| ConnectError::Unreachable {
            url: self.url.clone(),
            cause: format!("cannot read its version: {cause}"),
        };
        let api = self.api.with_timeout(PROBE_TIMEOUT);
        let body = api
            .read(&Request::get("/version"))
            .await
            .map_err(|error| unreachable(error.to_string()))?;
        let info: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        let release = info["gitVersion"].as_str().and_then(Release::of_version);
        release.ok_or_else(|| unreachable("it is not one of Kubernetes 1".to_owned()))
    }

    /// Asks where a kind is served. [`ApiError::UnknownKind`] means that it is not.
    pub async fn discover(&self, kind: &KindPattern) -> Result<Arc<Resource>, ApiError> {
        self.discover_with(&self.api, kind).await
    }

    /// Where a kind is served, from an earlier discovery if there was one.
    pub(crate) async fn resource(
        &self,
        api: &Api,
        kind: &KindPattern,
    ) -> Result<Arc<Resource>, ApiError> {
        match self.discovered().get(kind) {
            Some(Discovered::Served(resource)) => return Ok(Arc::clone(resource)),
            Some(Discovered::MissingAt(then, error)) if then.elapsed() < MISSING_KIND_MEMORY => {
                return Err(error.clone());
            }
            _ => {}
        }
        self.discover_with(api, kind).await
    }

    async fn discover_with(
        &self,
        api: &Api,
        kind: &KindPattern,
    ) -> Result<Arc<Resource>, ApiError> {
        let answer = discovery::find(api, kind).await.map(Arc::new);
        let entry = match &answer {
            Ok(resource) => Discovered::Served(Arc::clone(resource)),
            Err(error @ ApiError::UnknownKind) => {
                Discovered::MissingAt(Instant::now(), error.clone())
            }
            // A kind with no group is sought in every group, which is too much for each lookup.
            Err(error @ ApiError::Discovery { .. }) if kinds::group_of(kind).is_none() => {
                Discovered::MissingAt(Instant::now(), error.clone())
            }
            Err(_) => return answer,
        };
        self.discovered().insert(kind.clone(), entry);
        answer
    }

    fn discovered(&self) -> MutexGuard<'_, HashMap<KindPattern, Discovered>> {
        self.discovered
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
