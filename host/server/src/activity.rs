//! What one connection is doing, and the watchdog that drops a slow client.
//!
//! Requests only touch counters. One timer for the connection reads them.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::Options;

/// How often the watchdog looks within one client timeout.
const TICKS: u32 = 10;

pub(crate) struct Activity {
    opened: Instant,
    /// Microseconds from `opened` to the latest request. Zero before the first.
    last_request: AtomicU64,
    /// Bytes have arrived since the last answer, so a request has begun.
    has_input: AtomicBool,
    /// Requests in each [`Stage`]. Replies have two counters, used in turn.
    counts: [AtomicUsize; 4],
    turn: AtomicUsize,
}

#[derive(Clone, Copy)]
pub(crate) enum Stage {
    /// From its headers until it has an answer.
    Open,
    /// The part of `Open` in which the server is at work and the client is waiting.
    Judging,
    /// Until the answer has been written.
    Replying,
}

/// Counts a request in a stage until it is dropped.
pub(crate) struct InStage(Arc<Activity>, usize);

impl Drop for InStage {
    fn drop(&mut self) {
        if self.1 == Stage::Open as usize {
            self.0.has_input.store(false, Relaxed);
        }
        self.0.counts[self.1].fetch_sub(1, Relaxed);
    }
}

/// When a request arrived, and on which connection. HTTP/2 queues it before it is handled.
#[derive(Clone)]
pub(crate) struct Arrival {
    pub(crate) at: Instant,
    pub(crate) connection: Arc<Activity>,
}

/// Why a connection should end.
pub(crate) enum CloseReason {
    Idle,
    /// The client is too slow with this part of the exchange.
    Slow(&'static str),
}

impl Activity {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            opened: Instant::now(),
            last_request: AtomicU64::new(0),
            has_input: AtomicBool::new(false),
            counts: Default::default(),
            turn: AtomicUsize::new(0),
        })
    }

    pub(crate) fn arrive(self: &Arc<Self>) -> Arrival {
        let (at, connection) = (Instant::now(), Arc::clone(self));
        (self.last_request).store((at - self.opened).as_micros() as u64 + 1, Relaxed);
        Arrival { at, connection }
    }

    pub(crate) fn enter(self: &Arc<Self>, stage: Stage) -> InStage {
        let index = match stage {
            Stage::Replying => stage as usize + self.turn.load(Relaxed),
            _ => stage as usize,
        };
        self.counts[index].fetch_add(1, Relaxed);
        InStage(Arc::clone(self), index)
    }

    fn any(&self, index: usize) -> bool {
        self.counts[index].load(Relaxed) > 0
    }

    pub(crate) fn has_had_request(&self) -> bool {
        self.last_request.load(Relaxed) > 0
    }

    /// When it last began a request, unless the server owes it an answer.
    pub(crate) fn quiet_since(&self) -> Option<Instant> {
        let owed = (Stage::Judging as usize..self.counts.len()).any(|index| self.any(index));
        (!owed).then(|| self.opened + Duration::from_micros(self.last_request.load(Relaxed)))
    }

    /// Returns once the connection should end. It counts ticks and not time, so
    /// a client is not blamed for a pause of this process.
    pub(crate) async fn watch(&self, options: &Options) -> CloseReason {
        let tick = options.client_timeout / TICKS;
        let (mut last, mut quiet, mut partial) = (0, 0, 0);
        loop {
            for _ in 0..TICKS {
                tokio::time::sleep(tick).await;
                let last_request = self.last_request.load(Relaxed);
                if std::mem::replace(&mut last, last_request) != last_request
                    || self.any(Stage::Open as usize)
                {
                    (quiet, partial) = (0, 0);
                    continue;
                }
                quiet += 1;
                partial += u32::from(last_request == 0 || self.has_input.load(Relaxed));
                if partial >= TICKS {
                    return CloseReason::Slow("headers");
                } else if tick * quiet >= options.idle_timeout {
                    return CloseReason::Idle;
                }
            }
            // A reply that is still in the other counter has gone unread for a whole client
            // timeout.
            let next = 1 - self.turn.load(Relaxed);
            if self.any(Stage::Replying as usize + next) {
                return CloseReason::Slow("reply");
            }
            self.turn.store(next, Relaxed);
        }
    }
}

/// An HTTP/1.1 stream that notes when a request begins. hyper's own header
/// timeout cannot tell that from an idle connection.
pub(crate) struct ActivityStream<S>(pub(crate) S, pub(crate) Arc<Activity>);

impl<S: AsyncRead + Unpin> AsyncRead for ActivityStream<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.0).poll_read(cx, buffer);
        if poll.is_ready() {
            self.1.has_input.store(true, Relaxed);
        }
        poll
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for ActivityStream<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.0.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
