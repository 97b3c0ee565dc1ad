//! A policy's questions about images: which it may ask, with whose credentials, and how it waits.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use serde_json::{Map, Value};
use usher_contract::image::Image;
use usher_contract::{ImageAnswer, ImageQuery, KindPattern, LookupNeed, Unknown};

use crate::lookups::is_addressable;
use crate::{Lookups, PolicyError, any_glob};

/// What the host reads of a workload to find its credentials.
pub(crate) const READS: [&str; 2] = [
    "template:/spec/imagePullSecrets",
    "template:/spec/serviceAccountName",
];

const MAX_QUERIES: usize = 16;
const MAX_IMAGES: usize = ImageQuery::MOST_IMAGES;
const MAX_SECRETS: usize = 32;

/// A pull Secret's credentials, by registry. It must never reach a guest or a log.
pub type PullSecret = Arc<Map<String, Value>>;

/// Where images are asked about, with one policy's keys.
pub trait Registries: Send + Sync {
    /// It answers by the deadline, and at once if it knows.
    fn inspect<'a>(
        &'a self,
        image: &'a Image,
        signed: bool,
        secrets: &'a [PullSecret],
        deadline: Instant,
    ) -> BoxFuture<'a, ImageAnswer>;
}

pub(crate) fn service_accounts() -> LookupNeed {
    LookupNeed::kind("core/ServiceAccount").reads(["/imagePullSecrets"])
}

/// One policy's questions during one request. They outlast an instance, which
/// is given up while a registry answers, so that a slow one holds none.
pub(crate) struct Inquiry {
    pub registries: Arc<dyn Registries>,
    pub granted: Vec<String>,
    pub lookups: Arc<dyn Lookups>,
    pub namespace: Arc<str>,
    pub owner: Credentials,
    pub deadline: Instant,
    pub progress: Mutex<Progress>,
}

/// Where a pod spec says that its credentials are.
#[derive(Default)]
pub(crate) struct Credentials {
    secrets: Vec<String>,
    account: Option<String>,
}

#[derive(Default)]
pub(crate) struct Progress {
    answered: Vec<(String, String)>,
    awaited: Option<(String, BoxFuture<'static, String>)>,
}

fn names(list: &Value) -> Vec<String> {
    let names = list
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|it| it["name"].as_str());
    names
        .filter(|it| is_addressable(it))
        .take(MAX_SECRETS)
        .map(str::to_owned)
        .collect()
}

impl Credentials {
    /// A Pod that lists no Secrets gets those of its ServiceAccount.
    pub fn of(pod_spec: &Value) -> Self {
        let secrets = names(&pod_spec["imagePullSecrets"]);
        let account = pod_spec["serviceAccountName"]
            .as_str()
            .filter(|it| !it.is_empty())
            .unwrap_or("default");
        Self {
            account: (secrets.is_empty() && is_addressable(account)).then(|| account.to_owned()),
            secrets,
        }
    }
}

impl Inquiry {
    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Answers `usher:registry/images`, or ends the evaluation until it can.
    pub fn ask(self: &Arc<Self>, text: String) -> Result<String, PolicyError> {
        let mut progress = self.progress();
        if let Some((_, answer)) = progress.answered.iter().find(|(asked, _)| *asked == text) {
            return Ok(answer.clone());
        }
        let query: ImageQuery =
            serde_json::from_str(&text).map_err(|it| PolicyError::BadLookup(it.to_string()))?;
        if progress.answered.len() >= MAX_QUERIES || query.images.len() > MAX_IMAGES {
            return Err(PolicyError::BadLookup(format!(
                "more than {MAX_QUERIES} questions to registries, or {MAX_IMAGES} images in one"
            )));
        }
        let mut answer = Arc::clone(self).answer(query).boxed();
        match (&mut answer).now_or_never() {
            Some(answer) => {
                progress.answered.push((text, answer.clone()));
                Ok(answer)
            }
            None => {
                progress.awaited = Some((text, answer));
                Err(PolicyError::Deadline)
            }
        }
    }

    /// Waits for the answer that the last evaluation lacked, and says whether there was one.
    pub async fn catch_up(&self) -> bool {
        let Some((query, answer)) = self.progress().awaited.take() else {
            return false;
        };
        let answer = answer.await;
        self.progress().answered.push((query, answer));
        true
    }

    async fn answer(self: Arc<Self>, query: ImageQuery) -> String {
        let (secrets, unread) = self.secrets().await;
        let one = async |reference: &String| {
            let Some(image) = Image::parse(reference).filter(Image::is_valid) else {
                return ImageAnswer::Unknown("it is not an image reference".to_owned());
            };
            if !any_glob(&self.granted, &image.registry.to_ascii_lowercase()) {
                return ImageAnswer::Unknown(format!(
                    "the Policy does not grant {} under lookups.registries",
                    image.registry
                ));
            }
            match (
                self.registries
                    .inspect(&image, query.signed, &secrets, self.deadline)
                    .await,
                &unread,
            ) {
                (ImageAnswer::Unknown(cause), Some(reason)) => {
                    ImageAnswer::Unknown(format!("{cause} (a pull secret was not read: {reason})"))
                }
                (answer, _) => answer,
            }
        };
        serde_json::json!(join_all(query.images.iter().map(one)).await).to_string()
    }

    /// The workload's pull Secrets, and why one could not be read.
    async fn secrets(&self) -> (Vec<PullSecret>, Option<String>) {
        let (mut names, mut unread) = (self.owner.secrets.clone(), None);
        let mut note = |reason| unread = unread.or((reason != Unknown::NoSource).then_some(reason));
        if let Some(name) = &self.owner.account {
            let kind = KindPattern::exact("", "ServiceAccount");
            match self
                .lookups
                .get(&kind, &self.namespace, name, false, self.deadline)
                .await
            {
                Ok(account) => names.extend(
                    account
                        .iter()
                        .flat_map(|it| self::names(&it["imagePullSecrets"])),
                ),
                Err(reason) => note(reason),
            }
        }
        let all = join_all(names.iter().map(|name| {
            self.lookups
                .pull_secret(&self.namespace, name, self.deadline)
        }))
        .await;
        let absent = names.iter().zip(&all).find(|it| matches!(it.1, Ok(None)));
        let absent = absent.map(|(name, _)| format!("there is no pull Secret {name:?}"));
        let secrets = all
            .into_iter()
            .filter_map(|it| it.map_err(&mut note).ok()?)
            .collect();
        (secrets, unread.map(|it| it.to_string()).or(absent))
    }
}
