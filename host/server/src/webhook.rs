//! `/mutate` and `/validate`.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::Request as HttpRequest;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use http::{HeaderValue, StatusCode, Version, header};
use usher_contract::Phase;
use usher_pipeline::{Request, Verdict};

use crate::rejection::Rejection;
use crate::{Handle, body, deadline, record, reply};

pub(crate) fn routes(handle: Arc<Handle>) -> Router {
    let route = |phase| {
        let handle = Arc::clone(&handle);
        post(move |http| respond(handle, phase, http))
    };
    Router::new()
        .route("/mutate", route(Phase::Mutate))
        .route("/validate", route(Phase::Validate))
        .fallback((
            StatusCode::NOT_FOUND,
            "this address serves POST /mutate and POST /validate\n",
        ))
        // Builds each handler's service now rather than for each request.
        .with_state(())
}

async fn respond(handle: Arc<Handle>, phase: Phase, http: HttpRequest) -> Response {
    let arrived = Instant::now();
    let version = http.version();
    let (outcome, mut response) = match judge(&handle, phase, http, arrived).await {
        Ok((request, verdict)) => {
            record::log(&request, &verdict);
            handle.metrics.count_runs(&verdict.runs);
            (
                outcome(&verdict),
                json(reply::encode(&request.uid, &verdict)),
            )
        }
        Err(rejection) => {
            tracing::warn!(
                status = rejection.status().as_u16(),
                "request rejected: {rejection}"
            );
            (rejection.outcome(), rejection.into_response())
        }
    };
    // The client then reconnects, to another replica, with no request lost.
    if version == Version::HTTP_11 && handle.is_leaving() {
        let close = HeaderValue::from_static("close");
        response.headers_mut().insert(header::CONNECTION, close);
    }
    handle
        .metrics
        .count_request(phase, outcome, arrived.elapsed());
    response
}

async fn judge(
    handle: &Handle,
    phase: Phase,
    http: HttpRequest,
    arrived: Instant,
) -> Result<(Request, Verdict), Rejection> {
    let deadline = arrived + deadline::budget(http.uri().query())?;
    let request = read(http, deadline).await?;
    let pipeline = handle.pipeline.load_full().ok_or(Rejection::Loading)?;
    let verdict = match phase {
        Phase::Mutate => pipeline.mutate(&request, deadline).await,
        Phase::Validate => pipeline.validate(&request, deadline).await,
    };
    Ok((request, verdict))
}

async fn read(http: HttpRequest, deadline: Instant) -> Result<Request, Rejection> {
    let held_back = http.headers().contains_key(header::EXPECT);
    let bytes = tokio::time::timeout_at(deadline.into(), body::read(http.into_body(), held_back));
    Ok(Request::from_review(
        &bytes.await.map_err(|_| Rejection::Slow)??,
    )?)
}

fn outcome(verdict: &Verdict) -> &'static str {
    match (verdict.allowed(), verdict.patch.is_empty()) {
        (false, _) => "denied",
        (true, false) => "mutated",
        (true, true) => "allowed",
    }
}

fn json(body: Vec<u8>) -> Response {
    let mut response = Response::new(Body::from(body));
    let json = HeaderValue::from_static("application/json");
    response.headers_mut().insert(header::CONTENT_TYPE, json);
    response
}
