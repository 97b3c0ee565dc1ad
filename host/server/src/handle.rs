//! What a running server shares with whoever runs it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwapOption;
use usher_pipeline::Pipeline;

use crate::metrics::Metrics;

/// Steers a running [`Server`](crate::Server).
#[derive(Default)]
pub struct Handle {
    pub(crate) pipeline: ArcSwapOption<Pipeline>,
    pub(crate) metrics: Metrics,
    synced: AtomicBool,
    leaving: AtomicBool,
}

impl Handle {
    /// Judges new requests with this pipeline. Those in flight keep theirs.
    pub fn install(&self, pipeline: Pipeline) {
        self.pipeline.store(Some(pipeline.into()));
    }

    /// The pipeline that judges new requests, once there is one.
    pub fn pipeline(&self) -> Option<Arc<Pipeline>> {
        self.pipeline.load_full()
    }

    /// Says that the pipeline's lookups can be answered.
    pub fn set_synced(&self) {
        self.synced.store(true, Ordering::Relaxed);
    }

    /// Goes unready for good, and keeps answering.
    pub fn set_leaving(&self) {
        self.leaving.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.leaving.load(Ordering::Relaxed)
    }

    /// Why requests should go elsewhere, if they should.
    pub(crate) fn why_unready(&self) -> Option<&'static str> {
        if self.is_leaving() {
            Some("shutting down")
        } else if self.pipeline.load().is_none() {
            Some("loading policies")
        } else if !self.synced.load(Ordering::Relaxed) {
            Some("waiting for caches to sync")
        } else {
            None
        }
    }
}
