//! Prometheus metrics. No label takes its value from a request.

use std::fmt::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::encoding::{EncodeLabelSet, EncodeLabelValue, LabelValueEncoder, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};
use usher_contract::Phase;
use usher_pipeline::{Run, RunOutcome};

const SECONDS: [f64; 15] = [
    0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 2.5,
    10.0,
];

type Word = (&'static str, &'static str);
type Timings<Labels> = Family<Labels, Histogram>;

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
struct PolicyName(Arc<str>);

impl EncodeLabelValue for PolicyName {
    fn encode(&self, encoder: &mut LabelValueEncoder<'_>) -> fmt::Result {
        // The encoder escapes nothing, and these would break the whole page.
        encoder.write_str(&self.0.replace(['"', '\\', '\n'], "_"))
    }
}

#[derive(Clone, Debug, EncodeLabelSet, Eq, Hash, PartialEq)]
struct ByPolicy {
    policy: PolicyName,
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

pub(crate) struct Metrics {
    ready: Gauge,
    requests: Family<[Word; 2], Counter>,
    request_time: Timings<[Word; 1]>,
    evaluations: Family<ByOutcome, Counter>,
    evaluation_time: Timings<ByPolicy>,
    errors: Family<ByCause, Counter>,
    registry: Registry,
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

fn timings<Labels: Clone + std::hash::Hash + Eq>() -> Timings<Labels> {
    Family::new_with_constructor(|| Histogram::new(SECONDS))
}

impl Default for Metrics {
    #[rustfmt::skip]
    fn default() -> Self {
        let mut registry = Registry::with_prefix("usher");
        let all = &mut registry;
        Self {
            ready: add(all, "ready", "Whether /readyz passes", Gauge::default()),
            requests: add(all, "requests", "Admission requests", Family::default()),
            request_time: add(all, "request_duration_seconds", "Time to answer a request", timings()),
            evaluations: add(all, "policy_evaluations", "Requests that a policy judged", Family::default()),
            evaluation_time: add(all, "policy_duration_seconds", "Time in a policy", timings()),
            errors: add(all, "policy_errors", "Evaluations that failed", Family::default()),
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
                    self.errors.get_or_create(&ByCause { policy, cause }).inc();
                }
                _ => {}
            }
            let (policy, outcome) = (name(), run.outcome.as_str());
            self.evaluations
                .get_or_create(&ByOutcome { policy, outcome })
                .inc();
            let timing = self
                .evaluation_time
                .get_or_create(&ByPolicy { policy: name() });
            timing.observe(run.elapsed.as_secs_f64());
        }
    }

    pub(crate) fn encode(&self, ready: bool) -> Result<String, fmt::Error> {
        self.ready.set(ready.into());
        let mut page = String::new();
        text::encode(&mut page, &self.registry)?;
        Ok(page)
    }
}
