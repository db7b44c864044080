//! The open sessions, in the manner of Chromium's own `/json` routes, and the metrics.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use utoipa_axum::routes;

use super::{Done, Failure, Routes, no_such_session};
use crate::server::Server;
use crate::views::{Audience, SessionView};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list)).routes(routes!(close)).routes(routes!(metrics))
}

/// List the open sessions, each with its tabs
#[utoipa::path(get, path = "/json/list", responses((status = OK, description = "Oldest first", body = Vec<SessionView>)))]
async fn list(State(server): State<Arc<Server>>, Extension(audience): Extension<Audience>) -> Json<Vec<SessionView>> {
    Json(server.view_open_sessions(&audience).await)
}

/// Close an open session
#[utoipa::path(delete, path = "/json/browser/{id}", responses((status = OK, description = "Closed", body = Done)))]
async fn close(State(server): State<Arc<Server>>, Path(id): Path<String>) -> Result<Json<Done>, Failure> {
    server.hub.session(&id).ok_or_else(no_such_session)?.finish().await;
    Ok(Done::new("The session was closed."))
}

/// Read the metrics, for Prometheus
#[utoipa::path(
    get, path = "/metrics",
    responses((status = OK, description = "OpenMetrics text", content_type = "application/openmetrics-text", body = String))
)]
async fn metrics(State(server): State<Arc<Server>>) -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], server.hub.metrics())
}
