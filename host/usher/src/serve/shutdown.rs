//! Stopping without failing a request.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use usher_server::{Server, Unready};

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// SIGTERM: the API server may not know yet that this replica is going.
    Terminate,
    /// SIGINT: someone at a terminal is waiting.
    Interrupt,
}

pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    pub async fn next(&mut self) -> Stop {
        tokio::select! {
            _ = self.terminate.recv() => Stop::Terminate,
            _ = self.interrupt.recv() => Stop::Interrupt,
        }
    }

    /// Goes unready, serves for `delay`, then drains. Each further signal skips a step.
    pub async fn shut_down(mut self, server: Server, delay: Duration) {
        server.handle().readiness().set(Unready::ShuttingDown);
        if !delay.is_zero() {
            tracing::info!("shutting down: unready, and serving for another {delay:?}");
            let _ = tokio::time::timeout(delay, self.next()).await;
        }
        tracing::info!("shutting down: finishing the requests in flight");
        tokio::select! {
            () = server.drain() => tracing::info!("stopped"),
            _ = self.next() => tracing::warn!("stopped without waiting for them"),
        }
    }
}
