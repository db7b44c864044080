//! Listing and closing sessions, and reading their logs.

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use onebrowser_sessions::{Session, SessionInfo};
use serde::Deserialize;
use serde_json::{Value, json};

use super::error::Failure;
use crate::server::Server;

const MOST_ACTIONS: usize = 1000;

fn find(server: &Server, id: &str) -> Result<Arc<Session>, Failure> {
    server.hub.session(id).ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "There is no such session."))
}

pub(super) async fn list(State(server): State<Arc<Server>>) -> Json<Vec<SessionInfo>> {
    Json(Session::describe_all(server.hub.sessions()).await)
}

pub(super) async fn close(State(server): State<Arc<Server>>, Path(id): Path<String>) -> Result<Json<Value>, Failure> {
    find(&server, &id)?.close();
    Ok(Json(json!({ "success": true, "message": "The session was closed." })))
}

#[derive(Deserialize)]
pub(super) struct Page {
    r#type: Option<String>,
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
}

pub(super) async fn actions(
    State(server): State<Arc<Server>>,
    Path(id): Path<String>,
    page: Result<Query<Page>, QueryRejection>,
) -> Result<Json<Value>, Failure> {
    let Query(Page { r#type, offset, limit }) = page?;
    let actions =
        find(&server, &id)?.actions(r#type.as_deref(), offset, limit.unwrap_or(MOST_ACTIONS).min(MOST_ACTIONS));
    Ok(Json(json!({ "actions": actions })))
}
