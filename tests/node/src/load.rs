//! Requests through the API server and the Service, while something happens to the replicas.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use crate::cluster::Cluster;
use crate::release::Release;
use crate::shop::{Fault, Shop};

/// Between a client's requests. Without it, they would starve the replicas that are starting.
const PAUSE: Duration = Duration::from_millis(500);
const INSPECTION_PAUSE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Tally {
    pub requests: usize,
    pub failed: Vec<String>,
    pub wrong: Vec<String>,
    slowest: Duration,
}

impl Tally {
    #[track_caller]
    pub fn assert_flawless(&self) {
        assert!(self.requests >= 10, "that was no load: {self}");
        let faults = [self.failed.as_slice(), &self.wrong].concat();
        assert!(faults.is_empty(), "{self}:\n{}", faults.join("\n"));
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (failed, wrong) = (self.failed.len(), self.wrong.len());
        write!(
            f,
            "{} requests, {failed} failed, {wrong} wrong, the slowest in {:.1?}",
            self.requests, self.slowest
        )
    }
}

/// Ends the load even if the event panics.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

/// For as long as `event` takes, one client expects defaults and another a denial. Neither retries.
pub fn during(cluster: &Cluster, event: impl FnOnce()) -> Tally {
    let shop = Shop(cluster);
    let (stop, started) = (AtomicBool::new(false), Instant::now());
    let client = |request: &dyn Fn() -> Result<(), Fault>| {
        let mut outcomes = Vec::new();
        while !stop.load(SeqCst) {
            let sent = Instant::now();
            outcomes.push((request(), sent - started, sent.elapsed()));
            thread::sleep(PAUSE);
        }
        outcomes
    };
    // The API server keeps its connections, so the clients alone could miss a new replica's faults.
    let inspect = || {
        let mut found = BTreeSet::new();
        while !stop.load(SeqCst) {
            found.extend(Release(cluster).ready_too_soon());
            thread::sleep(INSPECTION_PAUSE);
        }
        found
    };
    let outcomes = thread::scope(|scope| {
        let stopper = StopOnDrop(&stop);
        let inspector = scope.spawn(inspect);
        let clients = [
            scope.spawn(|| client(&|| shop.bare_deployment_is_defaulted())),
            scope.spawn(|| client(&|| shop.untrusted_image_is_denied())),
        ];
        event();
        drop(stopper);
        let hasty = inspector.join().expect("the inspector");
        assert!(hasty.is_empty(), "ready without every policy: {hasty:?}");
        clients.map(|client| client.join().expect("a client"))
    });
    let mut tally = Tally::default();
    for (outcome, at, took) in outcomes.into_iter().flatten() {
        tally.requests += 1;
        tally.slowest = tally.slowest.max(took);
        match outcome {
            Ok(()) => {}
            Err(Fault::Failed(what)) => tally.failed.push(format!("at {at:.0?}: {what}")),
            Err(Fault::Wrong(what)) => tally.wrong.push(format!("at {at:.0?}: {what}")),
        }
    }
    tally
}
