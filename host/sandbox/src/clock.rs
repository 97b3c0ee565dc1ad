//! The tick that interrupts running guests. It stops while none run.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

pub(crate) const TICK: Duration = Duration::from_millis(2);

#[derive(Default)]
struct Shared {
    running: AtomicUsize,
    /// A guest has started since the last tick.
    busy: AtomicBool,
    stopped: AtomicBool,
}

pub(crate) struct Clock {
    shared: Arc<Shared>,
    thread: Thread,
}

/// Keeps the clock ticking.
pub(crate) struct Ticking(Arc<Shared>);

impl Clock {
    pub fn start(engine: Engine) -> std::io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let state = Arc::clone(&shared);
        let thread = thread::Builder::new()
            .name("usher-clock".to_owned())
            .spawn(move || {
                while !state.stopped.load(SeqCst) {
                    if state.busy.swap(false, SeqCst) || state.running.load(SeqCst) > 0 {
                        thread::sleep(TICK);
                        engine.increment_epoch();
                    } else {
                        thread::park();
                    }
                }
            })?;
        Ok(Self {
            shared,
            thread: thread.thread().clone(),
        })
    }

    pub fn tick(&self) -> Ticking {
        self.shared.running.fetch_add(1, SeqCst);
        if !self.shared.busy.swap(true, SeqCst) {
            self.thread.unpark();
        }
        Ticking(Arc::clone(&self.shared))
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        self.shared.stopped.store(true, SeqCst);
        self.thread.unpark();
    }
}
