//! A connection to the API server, and lookups made straight to it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use http::StatusCode;
use kube::config::{Config, InClusterError, KubeConfigOptions, Kubeconfig, KubeconfigError};
use serde_json::Value;
use usher_contract::{Filter, KindPattern, Unknown};
use usher_pipeline::Lookups;

use crate::api::{Api, ApiError, encode, parse, within};
use crate::discovery::{Resource, discover};
use crate::rate_limit::RateLimit;
use usher_objects::name_of;

/// How long a kind that is not served is remembered as such.
const UNKNOWN_KIND_MEMORY: Duration = Duration::from_secs(5);
const PROBE_TIMEOUT: Duration = Duration::from_secs(15);

/// Why there is no connection to a cluster.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// The kubeconfig is missing, malformed or lacks the context.
    #[error("cannot use the kubeconfig {file}: {cause}")]
    Kubeconfig {
        /// The file, or where it was looked for.
        file: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The Pod has no usable ServiceAccount token.
    #[error("cannot use this Pod's ServiceAccount: {0}")]
    InCluster(#[from] InClusterError),
    /// The credentials or certificates are unusable.
    #[error("cannot set up a client for the cluster: {0}")]
    Client(Box<kube::Error>),
    /// The API server does not answer, or refuses the credentials.
    #[error("cannot read the cluster at {url}: {cause}")]
    Unreachable {
        /// The API server.
        url: String,
        /// What happened.
        cause: String,
    },
}

enum Discovered {
    Served(Arc<Resource>),
    NotServedAt(Instant),
}

/// A cluster. As [`Lookups`] it keeps no objects: each lookup is a request.
pub struct Cluster {
    pub(crate) api: Api,
    url: String,
    discovered: Mutex<HashMap<KindPattern, Discovered>>,
    rate_limit: RateLimit,
}

impl Cluster {
    /// The cluster of a kubeconfig, by default the one that kubectl would
    /// read, and its current context. Nothing is sent yet.
    pub async fn connect(
        kubeconfig: Option<&Path>,
        context: Option<&str>,
    ) -> Result<Self, ConnectError> {
        let options = KubeConfigOptions {
            context: context.map(str::to_owned),
            ..KubeConfigOptions::default()
        };
        let load = async {
            let file = kubeconfig.map_or_else(Kubeconfig::read, Kubeconfig::read_from)?;
            Config::from_custom_kubeconfig(file, &options).await
        };
        let config = load.await.map_err(|error| ConnectError::Kubeconfig {
            file: kubeconfig.map_or("in $KUBECONFIG or ~/.kube/config".into(), |path| {
                path.display().to_string()
            }),
            cause: match error {
                // The parser quotes the lines around the fault, which may hold a token.
                KubeconfigError::Parse(_) => "it is not a well-formed kubeconfig".to_owned(),
                error => error.to_string(),
            },
        })?;
        Self::new(config)
    }

    /// The cluster that this process runs in, if it runs in one.
    pub fn in_cluster() -> Result<Option<Self>, ConnectError> {
        let host = std::env::var_os("KUBERNETES_SERVICE_HOST").filter(|host| !host.is_empty());
        host.map(|_| Self::new(Config::incluster()?)).transpose()
    }

    fn new(mut config: Config) -> Result<Self, ConnectError> {
        // Watches have their own backoff, and a lookup has no time for one.
        config.default_retry = false;
        let url = config.cluster_url.to_string();
        let client =
            kube::Client::try_from(config).map_err(|error| ConnectError::Client(error.into()))?;
        Ok(Self {
            api: Api(client),
            url,
            discovered: Mutex::default(),
            rate_limit: RateLimit::new(Instant::now()),
        })
    }

    /// The client, for whatever is not a lookup.
    pub fn client(&self) -> kube::Client {
        self.api.0.clone()
    }

    /// The API server's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The namespace of the kubeconfig's context, or of this Pod.
    pub fn default_namespace(&self) -> &str {
        self.api.0.default_namespace()
    }

    /// Checks that the API server answers and accepts the credentials.
    pub async fn probe(&self) -> Result<(), ConnectError> {
        let answer = within(PROBE_TIMEOUT, self.api.read("/api")).await.flatten();
        answer.map(drop).map_err(|error| ConnectError::Unreachable {
            url: self.url.clone(),
            cause: error.to_string(),
        })
    }

    fn discovered(&self) -> MutexGuard<'_, HashMap<KindPattern, Discovered>> {
        self.discovered
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Asks where a kind is served, and remembers the answer for lookups.
    pub(crate) async fn discover(&self, kind: &KindPattern) -> Result<Arc<Resource>, ApiError> {
        let answer = discover(&self.api, kind).await.map(Arc::new);
        let entry = match &answer {
            Ok(resource) => Discovered::Served(Arc::clone(resource)),
            Err(ApiError::UnknownKind) => Discovered::NotServedAt(Instant::now()),
            Err(_) => return answer,
        };
        self.discovered().insert(kind.clone(), entry);
        answer
    }

    pub(crate) async fn resource(&self, kind: &KindPattern) -> Result<Arc<Resource>, ApiError> {
        match self.discovered().get(kind) {
            Some(Discovered::Served(resource)) => return Ok(Arc::clone(resource)),
            Some(Discovered::NotServedAt(then)) if then.elapsed() < UNKNOWN_KIND_MEMORY => {
                return Err(ApiError::UnknownKind);
            }
            _ => {}
        }
        self.discover(kind).await
    }

    /// Runs a lookup in its turn, and gives up at the deadline.
    async fn limited<T>(
        &self,
        deadline: Instant,
        lookup: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, Unknown> {
        let wait = self
            .rate_limit
            .book(Instant::now(), deadline)
            .ok_or(Unknown::TimedOut)?;
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        let left = deadline.saturating_duration_since(Instant::now());
        within(left, lookup).await.flatten().map_err(|error| {
            tracing::debug!(%error, "a lookup failed");
            error.reason()
        })
    }
}

/// Names come from policies, and so from users. One that is not a single path
/// segment names nothing, and must not reach some other endpoint.
pub(crate) fn is_segment(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '%'])
}

impl Lookups for Cluster {
    fn get<'a>(
        &'a self,
        kind: &'a KindPattern,
        namespace: &'a str,
        name: &'a str,
        _fresh: bool,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Option<Arc<Value>>, Unknown>> {
        Box::pin(self.limited(deadline, async move {
            let resource = self.resource(kind).await?;
            if !is_segment(name) || (resource.namespaced && !is_segment(namespace)) {
                return Ok(None);
            }
            let path = format!("{}/{}", resource.path(Some(namespace)), encode(name));
            match self.api.read(&path).await {
                Err(ApiError::Status(StatusCode::NOT_FOUND)) => Ok(None),
                body => Ok(Some(Arc::new(resource.receive(parse(&body?)?)))),
            }
        }))
    }

    fn list<'a>(
        &'a self,
        kind: &'a KindPattern,
        namespace: &'a str,
        filter: Option<&'a Filter>,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Vec<Arc<Value>>, Unknown>> {
        Box::pin(self.limited(deadline, async move {
            let resource = self.resource(kind).await?;
            let mut objects = Vec::new();
            if resource.namespaced && !is_segment(namespace) {
                return Ok(objects);
            }
            let keep = |object| {
                if filter.is_none_or(|filter| filter.keeps(&object)) {
                    objects.push(Arc::new(object));
                }
            };
            self.api.list(&resource, Some(namespace), keep).await?;
            objects.sort_by(|a, b| name_of(a).cmp(&name_of(b)));
            Ok(objects)
        }))
    }
}
