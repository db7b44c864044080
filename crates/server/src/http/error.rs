//! Every error has one shape.

use axum::Json;
use axum::body::to_bytes;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

const LONGEST_REJECTION_BYTES: usize = 1 << 20;

pub(crate) struct Failure {
    pub status: StatusCode,
    pub message: String,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ErrorDetail {
    /// The status in words, such as `not_found`.
    pub code: String,
    pub message: String,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ErrorReply {
    success: bool,
    error: ErrorDetail,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    /// A 400 that names the field.
    pub fn invalid(field: &str, reason: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, format!("`{field}`: {reason}"))
    }

    /// A fault of ours, or of the machine.
    pub fn internal(error: impl std::fmt::Display) -> Self {
        tracing::error!(%error, "a request failed");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("The server failed: {error}."))
    }
}

impl From<onebrowser_store::Error> for Failure {
    fn from(error: onebrowser_store::Error) -> Self {
        Self::internal(error)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::internal(error)
    }
}

impl From<WebSocketUpgradeRejection> for Failure {
    fn from(rejection: WebSocketUpgradeRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let code = self.status.canonical_reason().unwrap_or_default().to_lowercase().replace(' ', "_");
        let error = ErrorDetail { code, message: self.message };
        (self.status, Json(ErrorReply { success: false, error })).into_response()
    }
}

/// Axum's own extractors refuse in plain text.
pub(super) async fn reshape_rejection(response: Response) -> Response {
    let is_text = response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/plain"));
    let status = response.status();
    if !status.is_client_error() || !is_text {
        return response;
    }
    let message = to_bytes(response.into_body(), LONGEST_REJECTION_BYTES).await.unwrap_or_default();
    Failure::new(status, String::from_utf8_lossy(&message)).into_response()
}
