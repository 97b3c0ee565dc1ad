//! Logging for work that is retried for ever.

use std::fmt::Display;

/// Logs a fault when it appears, changes or ends, and not on each attempt.
#[derive(Default)]
pub(crate) struct LastError(Option<String>);

impl LastError {
    /// "cannot TASK: CAUSE", while the fault lasts.
    pub(crate) fn message(&self) -> Option<String> {
        self.0.clone()
    }

    /// Logs "cannot TASK" or "able to TASK now" if the outcome differs from the last one.
    pub(crate) fn record<T>(&mut self, task: &str, outcome: Result<T, impl Display>) -> Option<T> {
        let error = outcome.as_ref().err().map(ToString::to_string);
        let fault = error
            .as_ref()
            .map(|error| format!("cannot {task}: {error}"));
        match error {
            _ if fault == self.0 => {}
            Some(error) => tracing::warn!(error, "cannot {task}"),
            None => tracing::info!("able to {task} now"),
        }
        self.0 = fault;
        outcome.ok()
    }
}
