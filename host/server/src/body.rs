//! Reads a request's body, up to the limit.

use axum::body::Body;
use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use hyper::body::Body as _;

use crate::rejection::Rejection;

/// The API server takes objects of 3 MiB, and an UPDATE carries two.
pub(crate) const LIMIT: usize = 7 << 20;
/// Most clients send all of a body before they read the answer, and would see
/// a broken connection in place of the 413. So this much is read and dropped.
const DISCARD_LIMIT: u64 = 32 << 20;

/// `held_back` says that the client waits to be asked for the body.
pub(crate) async fn read(mut body: Body, held_back: bool) -> Result<Bytes, Rejection> {
    let declared = body.size_hint().lower();
    if declared > LIMIT as u64 {
        if !held_back && declared <= DISCARD_LIMIT {
            discard(body).await;
        }
        return Err(Rejection::TooLarge);
    }
    let first = next(&mut body).await?.unwrap_or_default();
    let Some(mut chunk) = next(&mut body).await? else {
        return Ok(first);
    };
    let mut whole = BytesMut::with_capacity(declared as usize);
    whole.extend_from_slice(&first);
    while whole.len() + chunk.len() <= LIMIT {
        whole.extend_from_slice(&chunk);
        match next(&mut body).await? {
            Some(more) => chunk = more,
            None => return Ok(whole.freeze()),
        }
    }
    drop(whole);
    discard(body).await;
    Err(Rejection::TooLarge)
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
