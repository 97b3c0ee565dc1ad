//! The routes that the API server calls.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::Request as HttpRequest;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use bytes::Bytes;
use http::{HeaderValue, StatusCode, Version, header};
use usher_contract::Phase;
use usher_pipeline::{Claim, Share, Verdict};

use crate::activity::{Arrival, InStage, Stage};
use crate::budget::MemoryClaim;
use crate::rejection::Rejection;
use crate::{Handle, OWN_OBJECTS_PATH, audit, body, canary, deadline, own_objects, record, reply};

/// The one outcome that the metrics leave out.
const CANARY: &str = "canary";
const NOT_FOUND: (StatusCode, &str) = (
    StatusCode::NOT_FOUND,
    "this address serves POST /mutate and POST /validate\n",
);

pub(crate) fn routes(handle: Arc<Handle>) -> Router {
    let route = |phase| {
        let handle = Arc::clone(&handle);
        post(move |http| respond(handle, phase, http))
    };
    Router::new()
        .route("/mutate", route(Phase::Mutate))
        .route("/validate", route(Phase::Validate))
        .route(
            &format!("{OWN_OBJECTS_PATH}/{{token}}"),
            post(move |http| respond_on_own_object(handle, http)),
        )
        .fallback(NOT_FOUND)
        // Builds each handler's service now rather than for each request.
        .with_state(())
}

/// A reply counts against the memory budget and its connection until it is written.
struct Unsent {
    json: Vec<u8>,
    _memory: Claim,
    _stage: InStage,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.json
    }
}

async fn respond(handle: Arc<Handle>, phase: Phase, mut http: HttpRequest) -> Response {
    let arrival = take_arrival(&mut http);
    let version = http.version();
    let mut memory = handle.bytes.claim();
    let (outcome, mut response) = match judge(&handle, phase, http, &arrival, &mut memory).await {
        Ok((outcome, reply)) => {
            memory.settle(reply.capacity());
            let unsent = Unsent {
                json: reply,
                _memory: memory,
                _stage: arrival.connection.enter(Stage::Replying),
            };
            (outcome, json(Bytes::from_owner(unsent)))
        }
        Err(rejection) => {
            note(&handle, &rejection);
            (rejection.outcome(), rejection.into_response())
        }
    };
    // The client then reconnects, to another replica, with no request lost.
    if version == Version::HTTP_11 && handle.is_shutting_down() {
        let close = HeaderValue::from_static("close");
        response.headers_mut().insert(header::CONNECTION, close);
    }
    if outcome != CANARY {
        (handle.metrics).count_request(phase, outcome, arrival.at.elapsed());
    }
    response
}

async fn respond_on_own_object(handle: Arc<Handle>, mut http: HttpRequest) -> Response {
    let arrival = take_arrival(&mut http);
    let Some(check) = own_objects::check_at(&handle, http.uri().path()) else {
        return NOT_FOUND.into_response();
    };
    let mut memory = handle.bytes.claim();
    let reply = async {
        let (body, deadline) = receive(&handle, http, &arrival, &mut memory).await?;
        let _judging = arrival.connection.enter(Stage::Judging);
        memory.need_to_judge(&body, Phase::Mutate)?;
        own_objects::judge(&handle, check, &body, deadline).await
    };
    let reply = reply
        .await
        .inspect_err(|rejection| note(&handle, rejection));
    reply.map(|reply| json(reply.into())).into_response()
}

fn take_arrival(http: &mut HttpRequest) -> Arrival {
    (http.extensions_mut().remove()).expect("the listener notes each arrival")
}

/// A request's body, and when it must be answered.
async fn receive(
    handle: &Handle,
    http: HttpRequest,
    arrival: &Arrival,
    memory: &mut Claim,
) -> Result<(Bytes, Instant), Rejection> {
    let deadline = arrival.at + deadline::budget(http.uri().query())?;
    let read_by = deadline.min(arrival.at + handle.options.client_timeout);
    let held_back = http.headers().contains_key(header::EXPECT);
    let reading = body::read(http.into_body(), held_back, memory);
    let body = tokio::time::timeout_at(read_by.into(), reading).await;
    Ok((body.map_err(|_| Rejection::Slow)??, deadline))
}

/// The outcome, for metrics, and the reply.
async fn judge(
    handle: &Handle,
    phase: Phase,
    http: HttpRequest,
    arrival: &Arrival,
    memory: &mut Claim,
) -> Result<(&'static str, Vec<u8>), Rejection> {
    let (body, deadline) = receive(handle, http, arrival, memory).await?;
    // The request slot is taken once the body is in, so that a slow client does not hold one.
    let mut place = handle.requests.claim();
    if !place.raise(1) {
        return Err(Rejection::OutOfRequests);
    }
    let _judging = arrival.connection.enter(Stage::Judging);
    let share = Share {
        capacity: &handle.capacity,
        bytes: memory.need_to_judge(&body, phase)?,
    };
    let pipeline = handle.pipeline.load_full().ok_or(Rejection::Loading)?;
    let request = pipeline.read(phase, &body)?;
    drop(body);
    if let Some(reply) = canary::answer(&request) {
        return Ok((CANARY, reply));
    }
    let verdict = pipeline.run(phase, &request, deadline, Some(share)).await;

    record::log(&request, &verdict);
    handle.metrics.count_runs(&verdict.runs);
    let annotations = audit::annotations(&pipeline, &verdict);
    Ok((
        outcome(&verdict),
        reply::encode(&request.uid, phase, &verdict, annotations),
    ))
}

/// Shedding is only counted: a line for each request would add to the load.
fn note(handle: &Handle, rejection: &Rejection) {
    match rejection {
        Rejection::OutOfRequests => handle.metrics.count_shed("requests"),
        Rejection::OutOfBytes => handle.metrics.count_shed("bytes"),
        _ => tracing::warn!(
            status = rejection.status().as_u16(),
            "request rejected: {rejection}"
        ),
    }
}

fn outcome(verdict: &Verdict) -> &'static str {
    match (verdict.allowed(), verdict.patch.is_empty()) {
        (false, _) => "denied",
        (true, false) => "mutated",
        (true, true) => "allowed",
    }
}

fn json(body: Bytes) -> Response {
    let mut response = Response::new(Body::from(body));
    let json = HeaderValue::from_static("application/json");
    response.headers_mut().insert(header::CONTENT_TYPE, json);
    response
}
