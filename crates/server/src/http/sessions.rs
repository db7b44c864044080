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

pub(super) fn close_session(server: &Server, id: &str) -> Result<Value, Failure> {
    find(server, id)?.close();
    Ok(json!({ "success": true, "message": "The session was closed." }))
}

#[derive(Deserialize)]
pub(super) struct Page {
    r#type: Option<String>,
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
}

pub(super) fn read_actions(server: &Server, id: &str, Page { r#type, offset, limit }: Page) -> Result<Value, Failure> {
    let limit = limit.unwrap_or(MOST_ACTIONS).min(MOST_ACTIONS);
    Ok(json!({ "actions": find(server, id)?.actions(r#type.as_deref(), offset, limit) }))
}

pub(super) async fn list(State(server): State<Arc<Server>>) -> Json<Vec<SessionInfo>> {
    Json(server.describe_sessions().await)
}

pub(super) async fn close(State(server): State<Arc<Server>>, Path(id): Path<String>) -> Result<Json<Value>, Failure> {
    close_session(&server, &id).map(Json)
}

pub(super) async fn actions(
    State(server): State<Arc<Server>>,
    Path(id): Path<String>,
    page: Result<Query<Page>, QueryRejection>,
) -> Result<Json<Value>, Failure> {
    read_actions(&server, &id, page?.0).map(Json)
}
