//! A session's downloads and uploads, for callers that do not share our disk.

use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::{
    CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS,
};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use onebrowser_sessions::Downloaded;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use tokio::fs::File;
use tokio_util::io::ReaderStream;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Failure, PREFIX, Routes, known_session, open_session};
use crate::http::body::copy_body;
use crate::server::Server;
use crate::views::Audience;

const LARGEST_UPLOAD_MB: usize = 100;
const CHUNK_BYTES: usize = 256 << 10;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list)).routes(routes!(fetch)).routes(routes!(upload))
}

pub(super) fn download_url(base_url: &str, session_id: &str, filename: &str) -> String {
    format!("{base_url}{PREFIX}/sessions/{session_id}/downloads/{}", utf8_percent_encode(filename, RESERVED))
}

/// A file's bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes a body")]
pub(super) struct Bytes(Vec<u8>);

/// A reply that a browser saves, and never shows on our origin.
pub(super) async fn attachment(file: File, filename: &str) -> Result<Response, Failure> {
    let disposition = format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(filename, RESERVED));
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".into()),
        (CONTENT_LENGTH, file.metadata().await?.len().to_string()),
        (CONTENT_DISPOSITION, disposition),
        (X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        (CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'".into()),
    ];
    Ok((headers, axum::body::Body::from_stream(ReaderStream::with_capacity(file, CHUNK_BYTES))).into_response())
}

#[derive(Serialize, ToSchema)]
struct Download {
    #[serde(flatten)]
    file: Downloaded,
    /// Where to fetch it, with the token.
    url: String,
}

#[derive(Serialize, ToSchema)]
struct DownloadList {
    downloads: Vec<Download>,
}

/// List what the session's pages have downloaded
#[utoipa::path(
    get, path = "/sessions/{id}/downloads", operation_id = "listDownloads",
    responses((status = OK, description = "Oldest first", body = DownloadList))
)]
async fn list(
    State(server): State<Arc<Server>>,
    Extension(audience): Extension<Audience>,
    Path(id): Path<String>,
) -> Result<Json<DownloadList>, Failure> {
    known_session(&server, &id).await?;
    let link = |file: Downloaded| Download { url: download_url(&audience.base_url, &id, &file.filename), file };
    Ok(Json(DownloadList { downloads: server.hub.downloads(&id).await?.into_iter().map(link).collect() }))
}

/// Fetch a download
#[utoipa::path(
    get, path = "/sessions/{id}/downloads/{name}", operation_id = "getDownload",
    responses((status = OK, description = "The file", content_type = "application/octet-stream", body = inline(Bytes)))
)]
async fn fetch(
    State(server): State<Arc<Server>>,
    Path((id, name)): Path<(String, String)>,
) -> Result<Response, Failure> {
    known_session(&server, &id).await?;
    let missing = |message| Failure::new(StatusCode::NOT_FOUND, message);
    let listed = server.hub.downloads(&id).await?.into_iter().rfind(|file| file.filename == name);
    let Downloaded { path, .. } = listed.ok_or_else(|| missing("The session has no such download."))?;
    // In a workspace, anything may have taken its place.
    if !tokio::fs::symlink_metadata(&path).await.is_ok_and(|found| found.is_file()) {
        return Err(missing("The file has been moved or deleted."));
    }
    attachment(File::open(path).await?, &name).await
}

#[derive(Serialize, ToSchema)]
struct Uploaded {
    success: bool,
    /// Give this to `browser_file_upload` or `browser_drop`.
    #[schema(value_type = String)]
    path: PathBuf,
    size: usize,
}

/// Send a file of at most 100 MB, for a page to be given
#[utoipa::path(
    put, path = "/sessions/{id}/uploads/{name}", operation_id = "uploadFile",
    request_body(content = inline(Bytes), content_type = "application/octet-stream"),
    responses((status = OK, description = "Where it is", body = Uploaded))
)]
async fn upload(
    State(server): State<Arc<Server>>,
    Path((id, name)): Path<(String, String)>,
    body: axum::body::Body,
) -> Result<Json<Uploaded>, Failure> {
    let path = server.hub.reserve_upload(&*open_session(&server, &id).await?, &name)?;
    // Removed again unless all of it arrives.
    let partial = tempfile::TempPath::try_from_path(path)?;
    let size = copy_body(body, &mut File::create(&partial).await?, LARGEST_UPLOAD_MB).await?;
    Ok(Json(Uploaded { success: true, path: partial.keep().map_err(Failure::internal)?, size }))
}
