//! One address's open connections. At the limit the one idle longest is closed, so
//! that clients who send nothing cannot keep out those who do.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::AbortHandle;

use crate::activity::Activity;

/// A connection that was opened or used this recently is never closed to make room.
const GRACE: Duration = Duration::from_millis(250);

pub(crate) struct OpenConnections {
    limit: usize,
    open: Vec<(Arc<Activity>, AbortHandle)>,
}

pub(crate) enum Room {
    Free,
    /// Another connection was closed for it.
    Made,
    Full,
}

impl OpenConnections {
    pub(crate) fn new(limit: usize) -> Self {
        let open = Vec::new();
        Self { limit, open }
    }

    pub(crate) fn add(&mut self, activity: Arc<Activity>, task: AbortHandle) {
        self.open.push((activity, task));
    }

    /// Finds room for one more.
    pub(crate) async fn make_room(&mut self) -> Room {
        loop {
            if self.open.len() >= self.limit {
                self.open.retain(|(_, task)| !task.is_finished());
            }
            if self.open.len() < self.limit {
                return Room::Free;
            }
            let quiet = (self.open.iter().enumerate()).filter_map(|(index, (activity, _))| {
                Some((activity.quiet_since()? + GRACE, index))
            });
            match quiet.min() {
                Some((due, index)) if due <= Instant::now() => {
                    self.open.swap_remove(index).1.abort();
                    return Room::Made;
                }
                // Some connection is too new to tell whether it will send a request.
                Some((due, _)) if self.open.iter().any(|it| !it.0.has_had_request()) => {
                    tokio::time::sleep_until(due.into()).await;
                }
                _ => return Room::Full,
            }
        }
    }
}
