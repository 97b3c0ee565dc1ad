//! Keeps a table in step with one kind in the cluster.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::StatusCode;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::sync::watch;
use usher_contract::{KindPattern, PathSet, Unknown};

use crate::api::{ApiError, encode, next_data, parse};
use crate::changes::{Change, Outlet};
use crate::discovery::Resource;
use crate::{Cluster, ListError};
use usher_objects::Table;

/// The API server ends each watch after this long, so a longer silence is a dead connection.
const WATCH_SECONDS: u64 = 120;
const SILENCE_LIMIT: Duration = Duration::from_secs(WATCH_SECONDS + 15);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const SLOWEST_RETRY: Duration = Duration::from_secs(10);
const REFUSAL_GRACE: Duration = Duration::from_secs(5);
/// A change of policy must not wait long for a new CRD, or after an outage.
const SLOWEST_FEED_RETRY: Duration = Duration::from_secs(3);

/// What is kept of a kind.
#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Wanted {
    pub(crate) kind: KindPattern,
    pub(crate) paths: PathSet,
    pub(crate) indexes: Vec<String>,
}

/// A kind's objects, or why there are none to be had.
pub(crate) type Contents = Result<Table, Unknown>;

#[derive(Deserialize)]
struct Event {
    r#type: String,
    object: Map<String, Value>,
}

/// Where a watch carries on from.
struct Position {
    resource: Arc<Resource>,
    version: String,
}

pub(crate) struct Watcher {
    cluster: Arc<Cluster>,
    wanted: Wanted,
    contents: watch::Sender<Contents>,
    /// When the table was last known to be current.
    pub(crate) current: watch::Sender<Instant>,
    /// The failure that was logged last, so that one that goes on is logged once.
    reported: Option<ApiError>,
    refused_since: Option<Instant>,
    /// What it watches, if that is for a [`Feed`](crate::Feed) and not for lookups.
    feed: Option<Arc<Resource>>,
    /// Which objects it holds, if not all. Only a change to those is announced.
    only: Option<fn(&Value) -> bool>,
    /// Where objects go in place of the table, for [`Changes`](crate::Changes).
    outlet: Option<Outlet>,
}

impl Watcher {
    pub(crate) fn new(
        cluster: Arc<Cluster>,
        wanted: Wanted,
        contents: watch::Sender<Contents>,
    ) -> Self {
        Self {
            cluster,
            wanted,
            contents,
            current: watch::Sender::new(Instant::now()),
            reported: None,
            refused_since: None,
            feed: None,
            only: None,
            outlet: None,
        }
    }

    pub(crate) fn for_feed(
        cluster: Arc<Cluster>,
        resource: Resource,
        contents: watch::Sender<Contents>,
    ) -> Self {
        let wanted = Wanted {
            kind: resource.kind(),
            paths: PathSet::whole(),
            indexes: Vec::new(),
        };
        Self {
            feed: Some(Arc::new(resource)),
            ..Self::new(cluster, wanted, contents)
        }
    }

    /// Holds only these paths, of the objects that pass the test whole.
    pub(crate) fn narrow(mut self, paths: PathSet, only: fn(&Value) -> bool) -> Self {
        (self.wanted.paths, self.only) = (paths, Some(only));
        self
    }

    pub(crate) fn for_changes(cluster: Arc<Cluster>, outlet: Outlet) -> Self {
        let wanted = Wanted {
            kind: outlet.kind.clone(),
            paths: PathSet::whole(),
            indexes: Vec::new(),
        };
        Self {
            outlet: Some(outlet),
            ..Self::new(cluster, wanted, watch::Sender::new(Err(Unknown::NotSynced)))
        }
    }

    fn tell(&self, change: Change) {
        if let Some(outlet) = &self.outlet {
            outlet.send(change);
        }
    }

    fn namespace(&self) -> Option<&str> {
        self.outlet.as_ref()?.namespace.as_deref()
    }

    /// Lists, then watches, for ever. The table keeps answering through an outage.
    pub(crate) async fn run(mut self) {
        let mut position = None;
        let mut delay = FIRST_RETRY;
        let slowest = self
            .feed
            .as_ref()
            .map_or(SLOWEST_RETRY, |_| SLOWEST_FEED_RETRY);
        loop {
            let started = Instant::now();
            let outcome = self.advance(&mut position).await;
            if started.elapsed() > SLOWEST_RETRY {
                delay = FIRST_RETRY;
            }
            if let Err(error) = outcome {
                self.report(error);
            }
            tokio::time::sleep(jittered(delay)).await;
            delay = slowest.min(delay * 2);
        }
    }

    /// Follows one watch to its end, and leaves the position to resume from, if any.
    async fn advance(&mut self, resume: &mut Option<Position>) -> Result<(), ApiError> {
        let mut position = match resume.take() {
            Some(position) => position,
            None => self.fill().await.inspect_err(|error| {
                if error.is_refusal() && self.is_refusal_final() {
                    drop(self.contents.send_replace(Err(error.reason())));
                    self.tell(Change::Refused(ListError::new(&self.wanted.kind, error)));
                }
            })?,
        };
        self.refused_since = None;
        match self.follow(&mut position).await {
            // The version has expired, which is routine.
            Err(ApiError::Status(StatusCode::GONE)) => Ok(()),
            outcome => {
                if outcome.as_ref().err().is_none_or(is_outage) {
                    *resume = Some(position);
                }
                outcome
            }
        }
    }

    /// An API server that is starting refuses until it has read its own RBAC
    /// rules and CRDs, so a filled table outlasts a short refusal.
    fn is_refusal_final(&mut self) -> bool {
        let since = self.refused_since.get_or_insert_with(Instant::now);
        self.contents.borrow().is_err() || since.elapsed() >= REFUSAL_GRACE
    }

    /// Lists into a new table, so that no lookup sees half of one.
    async fn fill(&self) -> Result<Position, ApiError> {
        let resource = match &self.feed {
            Some(resource) => Arc::clone(resource),
            None => self.cluster.discover(&self.wanted.kind).await?,
        };
        let mut table = Table::new(resource.namespaced);
        for path in &self.wanted.indexes {
            table.index(path);
        }
        let keep = |object| match &self.outlet {
            Some(outlet) => outlet.send(Change::Put(object)),
            None if self.holds(&object) => table.insert(self.cut(object)),
            None => {}
        };
        self.tell(Change::Listing);
        let version = self
            .cluster
            .api
            .list(&resource, self.namespace(), keep)
            .await?;
        self.tell(Change::Listed);
        let objects = table.len();
        self.current.send_replace(Instant::now());
        if self.contents.send_replace(Ok(table)).is_err() {
            tracing::info!(kind = %self.wanted.kind, objects, "cache synced");
        }
        Ok(Position { resource, version })
    }

    async fn follow(&mut self, position: &mut Position) -> Result<(), ApiError> {
        let path = format!(
            "{}watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}&resourceVersion={}",
            position.resource.query(self.namespace()),
            encode(&position.version),
        );
        let mut body = self.cluster.api.open(&path).await?;
        self.current.send_replace(Instant::now());
        if self.reported.take().is_some() {
            tracing::info!(kind = %self.wanted.kind, "watching again");
            self.tell(Change::Resumed);
        }
        let mut line = Vec::new();
        while let Some(data) = next_data(&mut body, SILENCE_LIMIT).await? {
            for piece in data.split_inclusive(|&byte| byte == b'\n') {
                line.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    self.apply(parse(&std::mem::take(&mut line))?, position)?;
                }
            }
        }
        Ok(())
    }

    fn apply(&self, event: Event, position: &mut Position) -> Result<(), ApiError> {
        if event.r#type == "ERROR" {
            // After an error in the stream only a new list is safe, as after an expiry.
            let code = event.object.get("code").and_then(Value::as_u64);
            tracing::debug!(kind = %self.wanted.kind, code, "watch ended");
            return Err(ApiError::Status(StatusCode::GONE));
        }
        let metadata = event.object.get("metadata");
        let version = metadata.and_then(|metadata| metadata["resourceVersion"].as_str());
        position.version = version.ok_or(ApiError::Malformed)?.to_owned();
        // A quiet kind still gets a bookmark about once a minute.
        self.current.send_replace(Instant::now());
        let object = position.resource.receive(event.object);
        if let Some(outlet) = &self.outlet {
            outlet.event(&event.r#type, object);
            return Ok(());
        }
        let stays = event.r#type != "DELETED" && self.holds(&object);
        let object = self.cut(object);
        self.contents.send_if_modified(|contents| {
            let (Ok(table), "ADDED" | "MODIFIED" | "DELETED") = (contents, &*event.r#type) else {
                return self.only.is_none();
            };
            if self.only.is_some() && table.stored(&object).as_ref() == stays.then_some(&object) {
                return false;
            }
            match stays {
                true => table.insert(object),
                false => table.remove(&object),
            }
            true
        });
        Ok(())
    }

    fn holds(&self, object: &Value) -> bool {
        self.only.is_none_or(|only| only(object))
    }

    fn cut(&self, object: Value) -> Value {
        if self.wanted.paths.is_whole() {
            return object;
        }
        serde_json::to_value(self.wanted.paths.prune(&object)).unwrap_or(object)
    }

    fn report(&mut self, error: ApiError) {
        if self.reported.as_ref() == Some(&error) {
            return tracing::debug!(kind = %self.wanted.kind, %error, "still cannot watch");
        }
        if !error.is_refusal() || self.contents.borrow().is_ok() {
            self.tell(Change::Interrupted(error.to_string()));
        }
        let effect = match *self.contents.borrow() {
            _ if self.only.is_some() => "its changes are not acted on",
            Err(Unknown::Unavailable) if self.feed.is_some() => "waiting for its CRD",
            _ if self.feed.is_some() => "policies stay as they are",
            Ok(_) => "lookups answer from the cache",
            Err(Unknown::NotSynced) => "not ready until it has synced",
            Err(Unknown::Forbidden) => "lookups answer unknown until RBAC allows list and watch",
            Err(_) => "lookups answer unknown",
        };
        tracing::warn!(kind = %self.wanted.kind, %error, "cannot watch; {effect}");
        self.reported = Some(error);
    }
}

/// Whether the same watch is worth asking for again. A version that is ahead
/// of a restored API server's gets a 504, and needs a new list.
fn is_outage(error: &ApiError) -> bool {
    matches!(
        error,
        ApiError::Transport(_)
            | ApiError::TimedOut
            | ApiError::Status(StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE)
    )
}

/// Between half the delay and all of it, so that replicas do not retry together.
fn jittered(delay: Duration) -> Duration {
    let percent = 50 + RandomState::new().hash_one(()) % 51;
    delay * percent as u32 / 100
}
