//! The session in which a workspace's agents work.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use onebrowser_sessions::Kind;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Done, Failure, Routes, open_session};
use crate::http::body::Body;
use crate::server::Server;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(activate_session))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Activation {
    /// The folder whose agents are meant. Default: the session's own workspace.
    #[schema(value_type = Option<String>)]
    workspace: Option<PathBuf>,
}

/// Make a session the active one: a workspace's agents move to it at their next call
#[utoipa::path(
    post, path = "/sessions/{id}/activate", operation_id = "activateSession", request_body = Activation,
    responses((status = OK, description = "Chosen", body = Done))
)]
async fn activate_session(
    State(server): State<Arc<Server>>,
    Path(id): Path<String>,
    Body(Activation { workspace }): Body<Activation>,
) -> Result<Json<Done>, Failure> {
    // A user has no workspace here, and must not learn which folders exist.
    super::owner_only(&server)?;
    let session = open_session(&server, &id).await?;
    if session.kind == Kind::Isolated {
        return Err(Failure::new(StatusCode::CONFLICT, "An isolated session is hidden from other agents."));
    }
    let folder = workspace.or(session.workspace.clone()).filter(|folder| folder.is_absolute());
    if !folder.is_some_and(|folder| server.hub.make_active(&session, &folder)) {
        let advice = "workspace: give the absolute path of a project's folder.";
        return Err(Failure::new(StatusCode::BAD_REQUEST, advice));
    }
    Ok(Done::new("The workspace's agents move to this session at their next call."))
}
