//! A closed-loop load generator: each connection sends as soon as it is answered.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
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

    /// Several runs as one.
    pub fn join(runs: impl Iterator<Item = Self>) -> Self {
        let (elapsed, latencies): (Vec<_>, Vec<_>) =
            runs.map(|run| (run.elapsed, run.latencies)).unzip();
        Self::new(elapsed.iter().sum(), latencies.concat())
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

/// A scenario's requests, ready to send.
pub struct Script {
    path: String,
    bodies: Vec<Bytes>,
    connections: usize,
    /// How many have been sent, so that each run goes on from the last.
    sent: AtomicUsize,
}

impl Script {
    pub fn new(scenario: &Scenario, connections: u16) -> Arc<Self> {
        let bodies = (scenario.cases.iter()).map(|case| case.review.to_string().into());
        Arc::new(Self {
            path: scenario.path.clone(),
            bodies: bodies.collect(),
            connections: connections.into(),
            sent: AtomicUsize::new(0),
        })
    }

    /// Keeps the connections busy for `duration`. Any failed request fails the run.
    pub fn run(self: &Arc<Self>, endpoint: &Endpoint, duration: Duration) -> Result<Timings> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let load = Arc::clone(self).play(endpoint, duration);
        runtime.block_on(async { tokio::time::timeout(duration + PATIENCE, load).await? })
    }

    async fn play(self: Arc<Self>, endpoint: &Endpoint, duration: Duration) -> Result<Timings> {
        let mut connections = Vec::new();
        for _ in 0..self.connections {
            connections.push(endpoint.connect().await?);
        }
        let start = Instant::now();
        let mut tasks = JoinSet::new();
        for connection in connections {
            tasks.spawn(self.clone().drive(connection, start + duration));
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
        end: Instant,
    ) -> Result<Vec<Duration>> {
        let mut latencies = Vec::new();
        loop {
            let body = &self.bodies[self.sent.fetch_add(1, Relaxed) % self.bodies.len()];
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
                return Ok(latencies);
            }
        }
    }
}
