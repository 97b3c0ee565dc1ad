//! What a running server shares with whoever runs it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwapOption;
use usher_pipeline::{Capacity, Load, Pipeline};

use crate::Options;
use crate::budget::Budget;
use crate::metrics::Metrics;

/// Steers a running [`Server`](crate::Server).
pub struct Handle {
    pub(crate) options: Options,
    pub(crate) requests: Arc<Budget>,
    pub(crate) bytes: Arc<Budget>,
    pub(crate) capacity: Capacity,
    pub(crate) pipeline: ArcSwapOption<Pipeline>,
    pub(crate) metrics: Metrics,
    synced: AtomicBool,
    leaving: AtomicBool,
}

impl Handle {
    /// A handle with no pipeline yet.
    pub fn new(options: Options) -> Self {
        Self {
            options,
            requests: Budget::new(options.requests),
            bytes: Budget::new(options.bytes),
            capacity: Capacity::new(Load {
                // Over HTTP/1.1 each waiting request holds a connection too.
                requests: options.requests.min(options.connections),
                bytes: options.bytes,
            }),
            pipeline: ArcSwapOption::empty(),
            metrics: Metrics::default(),
            synced: AtomicBool::new(false),
            leaving: AtomicBool::new(false),
        }
    }

    /// Judges new requests with this pipeline. Those in flight keep theirs.
    pub fn install(&self, pipeline: Pipeline) {
        let pipeline = pipeline.annotating(self.options.annotate);
        self.pipeline.store(Some(pipeline.into()));
    }

    /// The pipeline that judges new requests, once there is one.
    pub fn pipeline(&self) -> Option<Arc<Pipeline>> {
        self.pipeline.load_full()
    }

    /// The metrics of loading policies.
    pub fn reloads(&self) -> &crate::ReloadMetrics {
        &self.metrics.reloads
    }

    /// Says that the pipeline's lookups can be answered.
    pub fn set_synced(&self) {
        self.synced.store(true, Ordering::Relaxed);
    }

    /// Goes unready for good, and keeps answering.
    pub fn set_leaving(&self) {
        self.leaving.store(true, Ordering::Relaxed);
    }

    /// Says when the served certificate ends. Without one the server is unready.
    pub fn set_certificate_expiry(&self, seconds: Option<i64>) {
        self.metrics.certificate_expiry.set(seconds.unwrap_or(0));
    }

    /// Says whether the webhook configurations cover this server's policies.
    pub fn set_registered(&self, registered: bool) {
        self.metrics.registered.set(registered.into());
    }

    /// Whether `/readyz` passes.
    pub fn is_ready(&self) -> bool {
        self.why_unready().is_none()
    }

    /// Whether it is shutting down.
    pub fn is_leaving(&self) -> bool {
        self.leaving.load(Ordering::Relaxed)
    }

    /// Why requests should go elsewhere, if they should.
    pub(crate) fn why_unready(&self) -> Option<&'static str> {
        if self.is_leaving() {
            Some("shutting down")
        } else if self.pipeline.load().is_none() {
            Some("loading policies")
        } else if self.metrics.certificate_expiry.get() == 0 {
            Some("waiting for a certificate")
        } else if !self.synced.load(Ordering::Relaxed) {
            Some("waiting for caches to sync")
        } else {
            None
        }
    }
}
