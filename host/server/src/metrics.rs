//! Prometheus metrics. No label takes its value from a request.

use std::fmt::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::encoding::{EncodeLabelSet, EncodeLabelValue, LabelValueEncoder, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};
use usher_contract::Phase;
use usher_pipeline::{Pipeline, PolicyError, Run, RunOutcome};

use crate::Handle;
use crate::series::Series;

const SECONDS: [f64; 15] = [
    0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 2.5,
    10.0,
];

type Word = (&'static str, &'static str);
type Timings<Labels> = Family<Labels, Histogram>;

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) struct PolicyName(pub(crate) Arc<str>);

impl EncodeLabelValue for PolicyName {
    fn encode(&self, encoder: &mut LabelValueEncoder<'_>) -> fmt::Result {
        // The encoder escapes nothing, and these would break the whole page.
        encoder.write_str(&self.0.replace(['"', '\\', '\n'], "_"))
    }
}

#[derive(Clone, Debug, EncodeLabelSet, Eq, Hash, PartialEq)]
pub(crate) struct ByPolicy {
    pub(crate) policy: PolicyName,
}

#[derive(Clone, Debug, EncodeLabelSet, Eq, Hash, PartialEq)]
struct ByOutcome {
    policy: PolicyName,
    outcome: &'static str,
}

#[derive(Clone, Debug, EncodeLabelSet, Eq, Hash, PartialEq)]
struct ByCause {
    policy: PolicyName,
    cause: &'static str,
}

#[derive(Clone, Debug, EncodeLabelSet, Eq, Hash, PartialEq)]
struct ByKind {
    kind: String,
}

pub(crate) struct Metrics {
    ready: Gauge,
    pub(crate) certificate_expiry: Gauge,
    pub(crate) registered: Gauge,
    requests: Family<[Word; 2], Counter>,
    request_time: Timings<[Word; 1]>,
    evaluations: Series<ByOutcome, Counter>,
    evaluation_time: Series<ByPolicy, Histogram>,
    errors: Series<ByCause, Counter>,
    shed: Family<[Word; 1], Counter>,
    dropped: Family<[Word; 1], Counter>,
    in_flight: Gauge,
    in_flight_bytes: Gauge,
    cache_age: Series<ByKind, Gauge<f64, AtomicU64>>,
    cache_objects: Series<ByKind, Gauge>,
    cache_bytes: Series<ByKind, Gauge>,
    pub(crate) reloads: crate::ReloadMetrics,
    registry: Registry,
}

pub(crate) fn add<M: Metric + Clone>(
    registry: &mut Registry,
    name: &str,
    help: &str,
    metric: M,
) -> M {
    registry.register(name, help, metric.clone());
    metric
}

fn timings<Labels: Clone + std::hash::Hash + Eq>() -> Timings<Labels> {
    Family::new_with_constructor(|| Histogram::new(SECONDS))
}

/// `rate` misses the first rise of a series that does not start at zero.
fn zeroed(reasons: &[&'static str]) -> Family<[Word; 1], Counter> {
    let family = Family::default();
    for &reason in reasons {
        drop(family.get_or_create(&[("reason", reason)]));
    }
    family
}

impl Default for Metrics {
    #[rustfmt::skip]
    fn default() -> Self {
        let mut registry = Registry::with_prefix("usher");
        let all = &mut registry;
        Self {
            ready: add(all, "ready", "Whether /readyz passes", Gauge::default()),
            certificate_expiry: add(all, "certificate_expiry_timestamp_seconds", "When the served certificate ends", Gauge::default()),
            registered: add(all, "webhook_registered", "Whether --register has put this replica's rules in place", Gauge::default()),
            requests: add(all, "requests", "Admission requests", Family::default()),
            request_time: add(all, "request_duration_seconds", "Time to answer a request", timings()),
            evaluations: Series::new(add(all, "policy_evaluations", "Requests that a policy judged", Family::default())),
            evaluation_time: Series::new(add(all, "policy_duration_seconds", "Time in a policy", timings())),
            errors: Series::new(add(all, "policy_errors", "Evaluations that failed", Family::default())),
            shed: add(all, "requests_shed", "Requests refused because of overload", zeroed(&["connections", "requests", "bytes", "policy"])),
            dropped: add(all, "connections_dropped", "Slow or quiet clients that were dropped", zeroed(&["handshake", "headers", "reply", "evicted"])),
            in_flight: add(all, "requests_in_flight", "Requests being judged or waiting for a policy", Gauge::default()),
            in_flight_bytes: add(all, "in_flight_bytes", "Memory set aside for requests, growing policies and compilation", Gauge::default()),
            cache_age: Series::new(add(all, "cache_age_seconds", "Time since a watch was last known to be current", Family::default())),
            cache_objects: Series::new(add(all, "cache_objects", "Objects in a cache", Family::default())),
            cache_bytes: Series::new(add(all, "cache_bytes", "Size of what a cache keeps of them", Family::default())),
            reloads: crate::ReloadMetrics::new(all),
            registry,
        }
    }
}

impl Metrics {
    pub(crate) fn count_request(&self, phase: Phase, outcome: &'static str, elapsed: Duration) {
        let webhook = match phase {
            Phase::Mutate => ("webhook", "mutate"),
            Phase::Validate => ("webhook", "validate"),
        };
        self.requests
            .get_or_create(&[webhook, ("outcome", outcome)])
            .inc();
        self.request_time
            .get_or_create(&[webhook])
            .observe(elapsed.as_secs_f64());
    }

    pub(crate) fn count_runs(&self, runs: &[Run]) {
        for run in runs {
            let name = || PolicyName(Arc::clone(&run.policy));
            match &run.outcome {
                RunOutcome::Skipped(_) => continue,
                RunOutcome::Failed(error) => {
                    let (policy, cause) = (name(), error.class());
                    self.errors.update(ByCause { policy, cause }, Counter::inc);
                    if matches!(error, PolicyError::Overloaded) {
                        self.count_shed("policy");
                    }
                }
                _ => {}
            }
            let (policy, outcome) = (name(), run.outcome.as_str());
            self.evaluations
                .update(ByOutcome { policy, outcome }, Counter::inc);
            let observe = |timing: &Histogram| timing.observe(run.elapsed.as_secs_f64());
            self.evaluation_time
                .update(ByPolicy { policy: name() }, observe);
        }
    }

    pub(crate) fn count_shed(&self, reason: &'static str) {
        self.shed.get_or_create(&[("reason", reason)]).inc();
    }

    pub(crate) fn count_dropped(&self, reason: &'static str) {
        self.dropped.get_or_create(&[("reason", reason)]).inc();
    }

    /// Before a scrape, reads the gauges and drops the series of policies and caches that are gone.
    pub(crate) fn refresh(&self, handle: &Handle) {
        self.in_flight.set(handle.requests.used() as i64);
        self.in_flight_bytes.set(handle.bytes.used() as i64);
        if let Some(pipeline) = handle.pipeline.load_full() {
            let is_loaded = |name: &PolicyName| {
                pipeline
                    .policies()
                    .iter()
                    .any(|policy| *policy.name() == name.0)
            };
            self.evaluations.retain(|labels| is_loaded(&labels.policy));
            self.evaluation_time
                .retain(|labels| is_loaded(&labels.policy));
            self.errors.retain(|labels| is_loaded(&labels.policy));
            self.refresh_caches(&pipeline);
        }
    }

    fn refresh_caches(&self, pipeline: &Pipeline) {
        let mut watched = Vec::new();
        for cache in pipeline.caches() {
            // A policy spells the kind, and the encoder escapes nothing.
            let kind = cache
                .kind
                .trim_start_matches("core/")
                .replace(['"', '\\', '\n'], "_");
            let kind = ByKind { kind };
            self.cache_age
                .update(kind.clone(), |age| age.set(cache.age.as_secs_f64()));
            self.cache_objects
                .update(kind.clone(), |count| count.set(cache.objects as i64));
            self.cache_bytes
                .update(kind.clone(), |size| size.set(cache.bytes as i64));
            watched.push(kind);
        }
        self.cache_age.retain(|kind| watched.contains(kind));
        self.cache_objects.retain(|kind| watched.contains(kind));
        self.cache_bytes.retain(|kind| watched.contains(kind));
    }

    pub(crate) fn encode(&self, ready: bool) -> Result<String, fmt::Error> {
        self.ready.set(ready.into());
        let mut page = String::new();
        text::encode(&mut page, &self.registry)?;
        Ok(page)
    }
}
