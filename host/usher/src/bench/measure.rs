//! Times loads and calls.

use std::num::NonZero;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Map, Value};
use usher_loader::{Loader, Purpose};
use usher_pipeline::{Pipeline, RunOutcome};

use crate::test::Error;
use crate::test::case::Case;
use crate::test::target::Target;

/// Untimed calls, which fill the instance pool and the processor's caches.
const WARM_UP: usize = 10;

/// A slow policy gets fewer calls rather than minutes for each case.
const TIME_FOR_A_CASE: Duration = Duration::from_secs(5);

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub load_ms: f64,
    pub cached_load_ms: f64,
    pub cases: Vec<Row>,
    /// Cases that the policy does not ask for, or that expect it to fail.
    pub skipped: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub name: String,
    pub outcome: &'static str,
    pub calls: usize,
    pub p50_us: f64,
    pub p99_us: f64,
    pub memory_bytes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

pub async fn measure(
    target: &Target,
    cases: impl Iterator<Item = &Case>,
    settings: Option<&Map<String, Value>>,
    calls: NonZero<usize>,
) -> Result<Report, Error> {
    // An empty cache, so that the first load compiles.
    let cache = tempfile::tempdir()?;
    let loader = Loader::new(Purpose::Serving, Some(cache.path().join("cache")))?;
    let (mut report, mut is_first) = (Report::default(), true);
    for case in cases {
        if case.expects_error() {
            report.skipped.push(case.name.clone());
            continue;
        }
        let settings = case.settings.as_ref().or(settings);
        if std::mem::take(&mut is_first) {
            for time in [&mut report.load_ms, &mut report.cached_load_ms] {
                let start = Instant::now();
                target.load(&loader, settings).await?;
                *time = start.elapsed().as_secs_f64() * 1e3;
            }
        }
        let pipeline = target
            .load(&loader, settings)
            .await?
            .with_lookups(case.lookups());
        match time_calls(&pipeline, case, calls).await {
            Some(row) => report.cases.push(row),
            None => report.skipped.push(case.name.clone()),
        }
    }
    Ok(report)
}

/// Nothing, if the pipeline's one policy does not run on the case.
async fn time_calls(pipeline: &Pipeline, case: &Case, calls: NonZero<usize>) -> Option<Row> {
    let (subject, start) = (case.subject(), Instant::now());
    let (mut times, mut memory_bytes) = (Vec::new(), 0);
    let outcome = loop {
        let run = subject.admit(pipeline).await.runs.pop()?;
        times.push(run.elapsed);
        memory_bytes = memory_bytes.max(run.memory);
        let is_enough = times.len().saturating_sub(WARM_UP) == calls.get();
        match run.outcome {
            RunOutcome::Skipped(_) => return None,
            RunOutcome::Failed(_) => break run.outcome,
            _ if is_enough || start.elapsed() > TIME_FOR_A_CASE => break run.outcome,
            _ => {}
        }
    };
    times.drain(..WARM_UP.min(times.len() - 1));
    times.sort();
    let percentile = |p: usize| times[(times.len() * p).div_ceil(100) - 1].as_secs_f64() * 1e6;
    Some(Row {
        name: case.name.clone(),
        outcome: outcome.as_str(),
        calls: times.len(),
        p50_us: percentile(50),
        p99_us: percentile(99),
        memory_bytes,
        error: match outcome {
            RunOutcome::Failed(error) => Some(error.to_string()),
            _ => None,
        },
    })
}
