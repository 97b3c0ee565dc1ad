//! Lists a kind and then watches it, for ever, as a state machine.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::StatusCode;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::watch;
use usher_contract::KindPattern;
use usher_kubernetes::kinds;

use crate::api::{Request, next_data};
use crate::json::{Object, parse};
use crate::list::{ListStep, Outline, Pager};
use crate::resource::{Scope, encode, split};
use crate::{ApiError, Backoff, Cluster, ListError, ObjectName, Resource, WatchEvent};

/// The API server ends each watch after this long, so a longer silence is a dead connection.
const WATCH_SECONDS: u64 = 120;
const SILENCE_LIMIT: Duration = Duration::from_secs(WATCH_SECONDS + 15);
/// Short, because policies and lookups are out of date until the watch is back.
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(4));
/// A watch that stayed open for this long was healthy, so the backoff starts afresh.
const HEALTHY_AFTER: Duration = Duration::from_secs(10);
/// An API server that is starting refuses requests until it has read its RBAC
/// rules and CRDs. So a kind that was listed outlasts a refusal this long.
const REFUSAL_GRACE: Duration = Duration::from_secs(5);

#[derive(Default)]
enum State {
    /// The next step discovers the kind and begins a list.
    #[default]
    Start,
    Listing(Pager),
    /// The next step opens a watch.
    Connecting(Position),
    Watching(Position, Lines),
    /// A watch has ended. The next step checks that its position is still valid.
    Resuming(Position),
    /// The next step waits, and then resumes from this position or starts again.
    BackingOff(Option<Position>),
}

/// Where a watch carries on from.
struct Position {
    resource: Arc<Resource>,
    version: String,
}

pub(crate) struct Watcher {
    cluster: Arc<Cluster>,
    pub kind: KindPattern,
    /// Set for a kind that needs no discovery.
    resource: Option<Arc<Resource>>,
    scope: Scope,
    state: State,
    backoff: Backoff,
    /// Known once the first list has begun.
    pub namespaced: bool,
    /// When the events so far were last known to be all that there are.
    pub current: watch::Sender<Instant>,
    /// Whether a list has completed since the last refusal.
    is_listed: bool,
    refused_since: Option<Instant>,
    /// The last failure and whether it was a refusal, so that one that goes on is reported once.
    reported: Option<(ApiError, bool)>,
}

type Step = (Option<WatchEvent>, State);

impl Watcher {
    pub fn of_kind(cluster: &Arc<Cluster>, kind: KindPattern, scope: Scope) -> Self {
        Self {
            cluster: Arc::clone(cluster),
            kind,
            resource: None,
            scope,
            state: State::Start,
            backoff: BACKOFF,
            namespaced: true,
            current: watch::Sender::new(Instant::now()),
            is_listed: false,
            refused_since: None,
            reported: None,
        }
    }

    pub fn of_resource(cluster: &Arc<Cluster>, resource: Resource, scope: Scope) -> Self {
        let watcher = Self::of_kind(cluster, resource.pattern(), scope);
        Self {
            resource: Some(Arc::new(resource)),
            ..watcher
        }
    }

    pub async fn next(&mut self) -> WatchEvent {
        loop {
            let state = std::mem::take(&mut self.state);
            let event;
            (event, self.state) = self.step(state).await;
            if let Some(event) = event {
                return event;
            }
        }
    }

    /// The failure behind the latest `Refused` or `Interrupted`.
    pub fn last_error(&self) -> Option<&ApiError> {
        self.reported.as_ref().map(|(error, _)| error)
    }

    async fn step(&mut self, state: State) -> Step {
        let api = self.cluster.api.clone();
        match state {
            State::Start => {
                let resource = match &self.resource {
                    Some(resource) => Ok(Arc::clone(resource)),
                    None => self.cluster.discover(&self.kind).await,
                };
                match resource {
                    Ok(resource) => {
                        self.namespaced = resource.namespaced;
                        let pager = Pager::new(resource, &self.scope);
                        (Some(WatchEvent::Listing), State::Listing(pager))
                    }
                    Err(error) => self.list_failed(error, None),
                }
            }
            State::Listing(mut pager) => match pager.next(&api).await {
                Ok(ListStep::Object(object)) => (
                    Some(WatchEvent::Put(self.accept(object))),
                    State::Listing(pager),
                ),
                Ok(ListStep::Restarted) => (Some(WatchEvent::Listing), State::Listing(pager)),
                Ok(ListStep::Done(version)) => {
                    (self.is_listed, self.refused_since) = (true, None);
                    self.current.send_replace(Instant::now());
                    let position = Position {
                        resource: pager.resource,
                        version,
                    };
                    (Some(WatchEvent::Listed), State::Connecting(position))
                }
                Err(error) => self.list_failed(error, Some(&pager.resource)),
            },
            State::Connecting(position) => {
                let path = format!(
                    "{}watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}&resourceVersion={}",
                    position.resource.query(&self.scope),
                    encode(&position.version),
                );
                match api.send(&Request::get(path)).await {
                    Ok(response) => {
                        self.current.send_replace(Instant::now());
                        let resumed = self.reported.take().map(|_| WatchEvent::Resumed);
                        (
                            resumed,
                            State::Watching(position, Lines::new(response.into_body())),
                        )
                    }
                    Err(error) => self.watch_failed(error, position),
                }
            }
            State::Watching(mut position, mut lines) => {
                let line = lines.next().await;
                if lines.opened.elapsed() > HEALTHY_AFTER {
                    self.backoff.reset();
                }
                match line.and_then(|line| {
                    line.map(|line| self.decode(&line, &mut position))
                        .transpose()
                }) {
                    Ok(Some(event)) => (event, State::Watching(position, lines)),
                    Ok(None) => (None, State::BackingOff(Some(position))),
                    Err(error) => self.watch_failed(error, position),
                }
            }
            // After etcd is restored from a backup, the API server accepts a watch from
            // a version that it has yet to reach, and sends nothing until it gets there.
            State::Resuming(position) => {
                let request = Request::get(position.resource.query(&self.scope) + "limit=1");
                match api.read(&request).await.and_then(|json| parse(&json)) {
                    Ok(Outline { metadata })
                        if is_before(&metadata.resource_version, &position.version) =>
                    {
                        tracing::warn!(kind = %self.kind, "the cluster's revision went back; listing again");
                        (None, State::Start)
                    }
                    Ok(_) => (None, State::Connecting(position)),
                    Err(error @ ApiError::Status(StatusCode::TOO_MANY_REQUESTS)) => {
                        self.watch_failed(error, position)
                    }
                    // During an outage etcd may be restored and then pass the old revision. A
                    // new list costs little more, as a restarted API server mostly demands one.
                    Err(error) => (self.report(error, false), State::BackingOff(None)),
                }
            }
            State::BackingOff(position) => {
                tokio::time::sleep(self.backoff.next_delay()).await;
                (None, position.map_or(State::Start, State::Resuming))
            }
        }
    }

    /// Moves the position past one line of a watch. A bookmark gives no event.
    fn decode(&self, line: &[u8], position: &mut Position) -> Result<Option<WatchEvent>, ApiError> {
        #[derive(Deserialize)]
        struct Line<'a> {
            r#type: &'a str,
            #[serde(borrow)]
            object: &'a RawValue,
        }
        let Line { r#type, object } = parse(line)?;
        if r#type == "ERROR" {
            // Whatever the error was, only a new list is safe, as after an expiry.
            tracing::debug!(kind = %self.kind, "watch ended");
            return Err(ApiError::Status(StatusCode::GONE));
        }
        let json = object.get().as_bytes();
        position.version = parse::<Outline>(json)?.metadata.resource_version;
        // A quiet kind still gets a bookmark about once a minute.
        self.current.send_replace(Instant::now());
        Ok(match r#type {
            "ADDED" | "MODIFIED" => Some(WatchEvent::Put(
                self.accept(position.resource.receive(json)?),
            )),
            "DELETED" => Some(WatchEvent::Deleted(position.resource.receive(json)?.value)),
            _ => None,
        })
    }

    fn accept(&self, object: Object) -> Value {
        if object.is_truncated {
            let object = ObjectName::of(&object.value);
            tracing::warn!(kind = %self.kind, %object, "nested too deeply; its deepest levels are left out");
        }
        object.value
    }

    fn list_failed(&mut self, error: ApiError, resource: Option<&Resource>) -> Step {
        let is_refused = if error.is_refusal() {
            let since = self.refused_since.get_or_insert_with(Instant::now);
            !self.is_listed || since.elapsed() >= REFUSAL_GRACE
        } else {
            // A broken aggregated API may stay so, and must not keep a server from getting ready.
            !self.is_listed && self.resource.is_none() && is_extension_down(&error, resource)
        };
        self.is_listed &= !is_refused;
        (self.report(error, is_refused), State::BackingOff(None))
    }

    fn watch_failed(&mut self, error: ApiError, position: Position) -> Step {
        match error.status() {
            // The position has expired, which is routine.
            Some(StatusCode::GONE) => (None, State::BackingOff(None)),
            // This is how some API servers answer a position that is ahead of them.
            Some(StatusCode::GATEWAY_TIMEOUT) => {
                (self.report(error, false), State::BackingOff(None))
            }
            _ => {
                let position = error.is_transient().then_some(position);
                (self.report(error, false), State::BackingOff(position))
            }
        }
    }

    fn report(&mut self, error: ApiError, is_refused: bool) -> Option<WatchEvent> {
        let failure = Some((error.clone(), is_refused));
        if std::mem::replace(&mut self.reported, failure.clone()) == failure {
            tracing::debug!(kind = %self.kind, %error, "still cannot watch");
            return None;
        }
        Some(match is_refused {
            true => WatchEvent::Refused(ListError::new(&self.kind, &error)),
            false => WatchEvent::Interrupted(error.to_string()),
        })
    }
}

/// Whether the failure is that of an API group that is not Kubernetes' own.
fn is_extension_down(error: &ApiError, listed: Option<&Resource>) -> bool {
    let group = match error {
        ApiError::Discovery { api_version, .. } => Some(split(api_version).0),
        ApiError::Status(StatusCode::SERVICE_UNAVAILABLE) => listed.map(Resource::group),
        _ => None,
    };
    group.is_some_and(|group| !kinds::is_built_in_group(group))
}

/// Versions that come from etcd are its revisions. Others cannot be compared.
fn is_before(version: &str, other: &str) -> bool {
    matches!((version.parse::<u64>(), other.parse::<u64>()), (Ok(a), Ok(b)) if a < b)
}

/// The body of a watch, which has one event a line.
struct Lines {
    body: Body,
    unread: Bytes,
    opened: Instant,
}

impl Lines {
    fn new(body: Body) -> Self {
        Self {
            body,
            unread: Bytes::new(),
            opened: Instant::now(),
        }
    }

    async fn next(&mut self) -> Result<Option<Vec<u8>>, ApiError> {
        let mut line = Vec::new();
        loop {
            if let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                line.extend_from_slice(&self.unread.split_to(end + 1));
                return Ok(Some(line));
            }
            line.extend_from_slice(&self.unread);
            match next_data(&mut self.body, SILENCE_LIMIT).await? {
                Some(data) => self.unread = data,
                None => return Ok(None),
            }
        }
    }
}
