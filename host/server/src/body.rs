//! Reads a request's body, up to the limit.

use axum::body::Body;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use usher_pipeline::Claim;

use crate::budget::{MemoryClaim, REQUEST_OVERHEAD};
use crate::rejection::Rejection;

/// The API server takes objects of 3 MiB, and an UPDATE carries two.
pub(crate) const LIMIT: usize = 7 << 20;
/// Most clients send all of a body before they read the answer, and would see
/// a broken connection in place of the refusal. So this much is read and dropped.
const DISCARD_LIMIT: u64 = 32 << 20;

/// `held_back` says that the client sent `Expect: 100-continue`. Memory is
/// claimed as bytes come, so a length that is only announced takes none.
pub(crate) async fn read(
    mut body: Body,
    held_back: bool,
    memory: &mut Claim,
) -> Result<Bytes, Rejection> {
    let declared = body.size_hint().lower();
    if declared > LIMIT as u64 && (held_back || declared > DISCARD_LIMIT) {
        return Err(Rejection::TooLarge);
    }
    let outcome = match declared > LIMIT as u64 {
        true => Err(Rejection::TooLarge),
        false => collect(&mut body, memory).await,
    };
    if outcome.is_err() {
        memory.settle(0);
        // The budget could not even cover this stream's bookkeeping, so it is refused without
        // draining.
        if memory.raise(REQUEST_OVERHEAD) {
            discard(body).await;
        }
    }
    outcome
}

async fn collect(body: &mut Body, memory: &mut Claim) -> Result<Bytes, Rejection> {
    memory.need(REQUEST_OVERHEAD)?;
    let first = next(body).await?.unwrap_or_default();
    if body.is_end_stream() {
        return Ok(first);
    }
    let (mut whole, mut more) = (Vec::new(), Some(first));
    while let Some(chunk) = more {
        let length = whole.len() + chunk.len();
        if length > LIMIT {
            return Err(Rejection::TooLarge);
        }
        if length > whole.capacity() {
            let capacity = LIMIT.min(length + length / 2);
            memory.need(REQUEST_OVERHEAD + capacity)?;
            whole.reserve_exact(capacity - whole.len());
        }
        whole.extend_from_slice(&chunk);
        drop(chunk);
        more = next(body).await?;
    }
    Ok(whole.into())
}

async fn next(body: &mut Body) -> Result<Option<Bytes>, Rejection> {
    let frame = body
        .frame()
        .await
        .transpose()
        .map_err(|_| Rejection::Truncated)?;
    Ok(frame.and_then(|frame| frame.into_data().ok()))
}

async fn discard(mut body: Body) {
    let mut dropped = 0;
    while dropped <= DISCARD_LIMIT
        && let Ok(Some(chunk)) = next(&mut body).await
    {
        dropped += chunk.len() as u64;
    }
}
