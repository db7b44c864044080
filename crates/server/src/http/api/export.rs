//! A session's log as a Playwright test.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use onebrowser_sessions::{Excerpt, ExportError};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Failure, Routes};
use crate::server::Server;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(export))
}

#[derive(Serialize, ToSchema)]
struct Exported {
    success: bool,
    /// A test file, valid as JavaScript and as TypeScript.
    code: String,
}

/// Export the log, or a part of it, as a Playwright test
#[utoipa::path(
    get, path = "/sessions/{id}/export", operation_id = "exportTest", params(Excerpt),
    responses((status = OK, description = "The test", body = Exported))
)]
async fn export(
    State(server): State<Arc<Server>>,
    Path(id): Path<String>,
    Query(excerpt): Query<Excerpt>,
) -> Result<Json<Exported>, Failure> {
    let code = server.hub.export(&id, excerpt).await.map_err(|error| match error {
        ExportError::NoSession => Failure::new(StatusCode::NOT_FOUND, error.to_string()),
        ExportError::NoAction(_) => Failure::new(StatusCode::BAD_REQUEST, error.to_string()),
        ExportError::Empty => Failure::new(StatusCode::CONFLICT, error.to_string()),
        ExportError::Store(error) => error.into(),
    })?;
    Ok(Json(Exported { success: true, code }))
}
