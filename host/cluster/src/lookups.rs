//! Lookups that go straight to the API server.

use std::sync::Arc;
use std::time::Instant;

use futures::future::BoxFuture;
use serde_json::Value;
use usher_contract::{AccessDecision, EVERY_NAMESPACE, Filter, KindPattern, Unknown};
use usher_objects::name_of;
use usher_pipeline::{Lookups, PullSecret};

use crate::api::{Api, within};
use crate::resource::is_segment;
use crate::{ApiError, Cluster, ObjectApi, access, list};

impl Cluster {
    /// Runs a lookup once the rate limit allows it, and gives up at the deadline.
    async fn limited<T>(
        &self,
        deadline: Instant,
        lookup: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, Unknown> {
        let wait = (self.rate_limit.book(Instant::now(), deadline)).ok_or(Unknown::TimedOut)?;
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        let left = deadline.saturating_duration_since(Instant::now());
        within(left, lookup).await.flatten().map_err(|error| {
            tracing::debug!(%error, "a lookup failed");
            error.reason()
        })
    }

    pub(crate) async fn look_up(
        &self,
        api: Api,
        kind: &KindPattern,
        (namespace, name): (&str, &str),
        deadline: Instant,
    ) -> Result<Option<Arc<Value>>, Unknown> {
        let lookup = async {
            let resource = self.resource(&api, kind).await?;
            let json = ObjectApi::new(api, &resource, namespace, name)
                .read(false)
                .await?;
            json.map(|json| Ok(Arc::new(resource.receive(&json)?.value)))
                .transpose()
        };
        self.limited(deadline, lookup).await
    }
}

impl Lookups for Cluster {
    fn pull_secret<'a>(
        &'a self,
        namespace: &'a str,
        name: &'a str,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Option<PullSecret>, Unknown>> {
        Box::pin(self.read_pull_secret(namespace, name, deadline))
    }

    fn review_access(
        &self,
        spec: Value,
        deadline: Instant,
    ) -> BoxFuture<'_, Result<AccessDecision, Unknown>> {
        let api = self.api.without_retries();
        Box::pin(self.limited(deadline, async move {
            access::review(&api, "subjectaccessreviews", spec).await
        }))
    }

    fn get<'a>(
        &'a self,
        kind: &'a KindPattern,
        namespace: &'a str,
        name: &'a str,
        _fresh: bool,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Option<Arc<Value>>, Unknown>> {
        Box::pin(self.look_up(self.api.clone(), kind, (namespace, name), deadline))
    }

    fn list<'a>(
        &'a self,
        kind: &'a KindPattern,
        namespace: &'a str,
        filter: Option<&'a Filter>,
        deadline: Instant,
    ) -> BoxFuture<'a, Result<Vec<Arc<Value>>, Unknown>> {
        Box::pin(self.limited(deadline, async move {
            let resource = self.resource(&self.api, kind).await?;
            let mut objects = Vec::new();
            let namespace = Some(namespace).filter(|it| *it != EVERY_NAMESPACE);
            if resource.namespaced && !namespace.is_none_or(is_segment) {
                return Ok(objects);
            }
            let keep = |object| {
                if filter.is_none_or(|filter| filter.keeps(&object)) {
                    objects.push(Arc::new(object));
                }
            };
            list::visit(&self.api, resource, namespace, keep).await?;
            objects.sort_by(|a, b| name_of(a).cmp(&name_of(b)));
            Ok(objects)
        }))
    }
}
