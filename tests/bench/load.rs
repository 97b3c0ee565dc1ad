//! A closed-loop load generator: each connection sends as soon as it is answered.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use tokio::task::JoinSet;
use usher_testkit::{Connection, Endpoint, PATIENCE};

use crate::Result;
use crate::scenarios::Scenario;

/// How long each request of one run took.
pub struct Timings {
    /// Sorted, and never empty.
    latencies: Vec<Duration>,
    elapsed: Duration,
}

impl Timings {
    pub fn new(elapsed: Duration, mut latencies: Vec<Duration>) -> Self {
        latencies.sort_unstable();
        Self { latencies, elapsed }
    }

    pub fn count(&self) -> usize {
        self.latencies.len()
    }

    pub fn per_second(&self) -> f64 {
        self.count() as f64 / self.elapsed.as_secs_f64()
    }

    /// By nearest rank.
    pub fn percentile(&self, percent: usize) -> Duration {
        self.latencies[(self.count() * percent).div_ceil(100) - 1]
    }
}

/// Keeps `connections` busy for `duration`. Any failed request fails the run.
pub fn run(
    endpoint: &Endpoint,
    scenario: &Scenario,
    connections: u16,
    duration: Duration,
) -> Result<Timings> {
    let bodies = scenario
        .cases
        .iter()
        .map(|case| case.review.to_string().into());
    let script = Arc::new(Script {
        path: scenario.path.clone(),
        bodies: bodies.collect(),
        connections: connections.into(),
    });
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let load = script.play(endpoint, duration);
    runtime.block_on(async { tokio::time::timeout(duration + PATIENCE, load).await? })
}

struct Script {
    path: String,
    bodies: Vec<Bytes>,
    connections: usize,
}

impl Script {
    async fn play(self: Arc<Self>, endpoint: &Endpoint, duration: Duration) -> Result<Timings> {
        let mut connections = Vec::new();
        for _ in 0..self.connections {
            connections.push(endpoint.connect().await?);
        }
        let start = Instant::now();
        let mut tasks = JoinSet::new();
        for (index, connection) in connections.into_iter().enumerate() {
            tasks.spawn(self.clone().drive(connection, index, start + duration));
        }
        let mut latencies = Vec::new();
        while let Some(finished) = tasks.join_next().await {
            latencies.extend(finished??);
        }
        Ok(Timings::new(start.elapsed(), latencies))
    }

    async fn drive(
        self: Arc<Self>,
        mut connection: Connection,
        first: usize,
        end: Instant,
    ) -> Result<Vec<Duration>> {
        let mut latencies = Vec::new();
        for body in self
            .bodies
            .iter()
            .cycle()
            .skip(first)
            .step_by(self.connections)
        {
            let request =
                http::Request::post(&self.path).header("content-type", "application/json");
            let start = Instant::now();
            let response = connection.send(request.body(body.clone())?).await?;
            latencies.push(start.elapsed());
            if !response.is_success() {
                return Err(
                    format!("HTTP {} under load: {}", response.status, response.body).into(),
                );
            }
            if start >= end {
                break;
            }
        }
        Ok(latencies)
    }
}
