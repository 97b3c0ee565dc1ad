//! Reads the credentials in pull Secrets, which no cache of lookups holds.

use std::num::NonZero;
use std::time::{Duration, Instant};

use usher_contract::Unknown;
use usher_pipeline::{Memo, PullSecret};

use crate::api::within;
use crate::json::Object;
use crate::{Cluster, ObjectApi, Resource};

const REMEMBERED: NonZero<usize> = NonZero::new(512).expect("it is not zero");
/// A Secret that is missing may be about to be applied.
const FOUND_LIFE: Duration = Duration::from_secs(10);
const MISSING_LIFE: Duration = Duration::from_secs(1);

type Answer = Result<Option<PullSecret>, Unknown>;

/// Those that were read lately, by namespace and name.
pub(crate) struct PullSecrets(Memo<[String; 2], Answer>);

impl Default for PullSecrets {
    fn default() -> Self {
        Self(Memo::new(REMEMBERED))
    }
}

impl Cluster {
    pub(crate) async fn read_pull_secret(
        &self,
        namespace: &str,
        name: &str,
        deadline: Instant,
    ) -> Answer {
        let start = || {
            let object = ObjectApi::new(
                self.api.without_retries(),
                &Resource::namespaced("v1", "Secret", "secrets"),
                namespace,
                name,
            );
            let (limit, namespace) = (
                std::sync::Arc::clone(&self.rate_limit),
                namespace.to_owned(),
            );
            let task = tokio::spawn(async move {
                let read = async {
                    limit.wait(&namespace, deadline).await?;
                    let json = within(
                        deadline.saturating_duration_since(Instant::now()),
                        object.read(false),
                    )
                    .await;
                    let json = json.flatten().map_err(|it| it.reason())?;
                    Ok(json
                        .and_then(|it| usher_objects::pull_secret(&Object::parse(&it).ok()?.value)))
                };
                let answer: Answer = read.await;
                let life = if matches!(answer, Ok(Some(_))) {
                    FOUND_LIFE
                } else {
                    MISSING_LIFE
                };
                (answer, Instant::now() + life)
            });
            Box::pin(async {
                task.await
                    .unwrap_or_else(|_| (Err(Unknown::Unavailable), Instant::now()))
            }) as _
        };
        self.pull_secrets
            .0
            .get([namespace, name].map(str::to_owned), start)
            .await
    }
}
