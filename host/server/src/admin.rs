//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::{StatusCode, header};

use crate::Handle;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) fn routes(handle: Arc<Handle>) -> Router {
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .fallback((
            StatusCode::NOT_FOUND,
            "this address serves /healthz, /readyz and /metrics\n",
        ))
        .with_state(handle)
}

async fn ready(State(handle): State<Arc<Handle>>) -> Response {
    match handle.readiness().why_unready() {
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")).into_response(),
        None => "ok\n".into_response(),
    }
}

async fn metrics(State(handle): State<Arc<Handle>>) -> Response {
    handle.metrics.refresh(&handle);
    match handle.metrics.encode(handle.is_ready()) {
        Ok(text) => ([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}
