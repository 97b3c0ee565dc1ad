//! The state that a running server shares with its controllers.

use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwapOption;
use usher_pipeline::{Budget, Capacity, Load, Pipeline};

use crate::metrics::Metrics;
use crate::{ObjectCheck, Options, Readiness, Unready};

/// Steers a running [`Server`](crate::Server).
pub struct Handle {
    pub(crate) options: Options,
    pub(crate) requests: Arc<Budget>,
    pub(crate) bytes: Arc<Budget>,
    pub(crate) capacity: Capacity,
    pub(crate) pipeline: ArcSwapOption<Pipeline>,
    pub(crate) metrics: Metrics,
    pub(crate) object_check: OnceLock<ObjectCheck>,
    pub(crate) object_check_token: ArcSwapOption<String>,
    readiness: Readiness,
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
            object_check: OnceLock::new(),
            object_check_token: ArcSwapOption::empty(),
            readiness: Readiness::starting(),
        }
    }

    /// The memory for work in flight.
    pub fn memory(&self) -> Arc<Budget> {
        Arc::clone(&self.bytes)
    }

    /// Judges new requests with this pipeline. Those in flight keep theirs.
    pub fn install(&self, pipeline: Pipeline) {
        let pipeline = pipeline.annotating(self.options.annotate);
        self.pipeline.store(Some(pipeline.into()));
        self.readiness.clear(Unready::LoadingPolicies);
    }

    /// The pipeline that judges new requests, once there is one.
    pub fn pipeline(&self) -> Option<Arc<Pipeline>> {
        self.pipeline.load_full()
    }

    /// Checks Policy objects with this as they are applied. Only the first call counts.
    pub fn check_own_objects(&self, check: ObjectCheck) {
        self.object_check.get_or_init(|| check);
    }

    pub fn checks_own_objects(&self) -> bool {
        self.object_check.get().is_some()
    }

    /// Sets the last segment of the path at which it does that.
    pub fn set_own_objects_token(&self, token: &str) {
        self.object_check_token.store(Some(token.to_owned().into()));
    }

    /// The metrics of loading policies.
    pub fn reloads(&self) -> &crate::ReloadMetrics {
        &self.metrics.reloads
    }

    /// What the server is waiting for. It keeps answering requests while it is unready.
    pub fn readiness(&self) -> &Readiness {
        &self.readiness
    }

    /// Says when the served certificate ends. Without one the server is unready.
    pub fn set_certificate_expiry(&self, seconds: Option<i64>) {
        self.metrics.certificate_expiry.set(seconds.unwrap_or(0));
        match seconds {
            Some(_) => self.readiness.clear(Unready::NoCertificate),
            None => self.readiness.set(Unready::NoCertificate),
        }
    }

    /// When the served certificate ends, in seconds since the epoch.
    pub fn certificate_expiry(&self) -> Option<i64> {
        Some(self.metrics.certificate_expiry.get()).filter(|seconds| *seconds != 0)
    }

    /// Says whether the webhook configurations cover this server's policies.
    pub fn set_registered(&self, registered: bool) {
        self.metrics.registered.set(registered.into());
    }

    /// Whether `/readyz` passes.
    pub fn is_ready(&self) -> bool {
        self.readiness.why_unready().is_none()
    }

    /// Whether it is shutting down.
    pub fn is_shutting_down(&self) -> bool {
        self.readiness.holds(Unready::ShuttingDown)
    }
}
