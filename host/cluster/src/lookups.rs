//! Lookups that go straight to the API server.

use std::sync::Arc;
use std::time::Instant;

use futures::future::BoxFuture;
use serde_json::Value;
use usher_contract::{AccessDecision, EVERY_NAMESPACE, Filter, KindPattern, Unknown};
use usher_objects::name_of;
use usher_pipeline::{Lookups, PullSecret};

use crate::api::{Api, within};
use crate::keyed::Keyed;
use crate::resource::is_segment;
use crate::{ApiError, Cluster, ObjectApi, access, list};

/// The latest reading of each object that is being asked for, and when it began.
pub(crate) type Readings =
    Keyed<(KindPattern, String, String), Option<(Instant, Option<Arc<Value>>)>>;

impl Cluster {
    /// Runs a lookup once the rate limit allows it, and gives up at the deadline.
    async fn limited<T>(
        &self,
        namespace: &str,
        deadline: Instant,
        lookup: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, Unknown> {
        self.rate_limit.wait(namespace, deadline).await?;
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
        let asked = Instant::now();
        let latest = self
            .readings
            .lock((kind.clone(), namespace.to_owned(), name.to_owned()));
        let mut latest = tokio::time::timeout_at(deadline.into(), latest)
            .await
            .map_err(|_| Unknown::TimedOut)?;
        // A reading that began after the question is as fresh as one of its own, so many Pods share one of their owner.
        if let Some((_, object)) = latest.as_ref().filter(|(began, _)| *began > asked) {
            return Ok(object.clone());
        }
        let lookup = async {
            let began = Instant::now();
            let resource = self.resource(&api, kind).await?;
            let json = ObjectApi::new(api, &resource, namespace, name)
                .read(false)
                .await?;
            let object = json.map(|json| resource.receive(&json)).transpose()?;
            Ok((began, object.map(|it| Arc::new(it.value))))
        };
        Ok(latest
            .insert(self.limited(namespace, deadline, lookup).await?)
            .1
            .clone())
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
        let namespace = spec["resourceAttributes"]["namespace"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        Box::pin(async move {
            self.limited(
                &namespace,
                deadline,
                access::review(&api, "subjectaccessreviews", spec),
            )
            .await
        })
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
        Box::pin(self.limited(namespace, deadline, async move {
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
