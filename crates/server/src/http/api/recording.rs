//! A session's recording: its frames, and a video of them.

use std::io::{BufWriter, Seek, Write};
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use serde::Serialize;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::files::{Bytes, attachment};
use super::{Failure, Routes, known_session};
use crate::server::Server;

/// Each takes a core, which sessions need more.
static ENCODERS: Semaphore = Semaphore::const_new(1);

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(index)).routes(routes!(frame)).routes(routes!(video))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Recording {
    started_at: Timestamp,
    /// In milliseconds.
    duration: u64,
    /// When each frame appears, in milliseconds from the start. It stays until the next.
    frames: Vec<u64>,
}

async fn find(server: &Server, id: &str) -> Result<Recording, Failure> {
    let session = known_session(server, id).await?;
    if !session.recording {
        return Err(Failure::new(StatusCode::NOT_FOUND, "This session is not recorded."));
    }
    let recording = server.hub.recording(id);
    let frames = spawn_blocking(move || recording.frames()).await.map_err(Failure::internal)?;
    let duration = (session.duration * 1000).max(frames.last().copied().unwrap_or_default());
    Ok(Recording { started_at: session.created_at, duration, frames })
}

/// List the frames of a session's recording
#[utoipa::path(
    get, path = "/sessions/{id}/recording", operation_id = "getRecording",
    responses((status = OK, description = "As far as it goes", body = Recording))
)]
async fn index(State(server): State<Arc<Server>>, Path(id): Path<String>) -> Result<Json<Recording>, Failure> {
    find(&server, &id).await.map(Json)
}

/// Fetch one frame, by its time in the list
#[utoipa::path(
    get, path = "/sessions/{id}/recording/frames/{at}", operation_id = "getRecordingFrame",
    responses((status = OK, description = "The picture", content_type = "image/jpeg", body = inline(Bytes)))
)]
async fn frame(State(server): State<Arc<Server>>, Path((id, at)): Path<(String, u64)>) -> Result<Response, Failure> {
    if server.hub.session(&id).is_none() {
        known_session(&server, &id).await?;
    }
    let missing = |_| Failure::new(StatusCode::NOT_FOUND, "The recording has no such frame.");
    let jpeg = tokio::fs::read(server.hub.recording(&id).path_of(at)).await.map_err(missing)?;
    let headers = [(CONTENT_TYPE, "image/jpeg"), (X_CONTENT_TYPE_OPTIONS, "nosniff"), (CACHE_CONTROL, "no-store")];
    Ok((headers, jpeg).into_response())
}

/// Fetch the recording as a video
///
/// H.264 in MP4. It is encoded on request.
#[utoipa::path(
    get, path = "/sessions/{id}/recording/video", operation_id = "getRecordingVideo",
    responses((status = OK, description = "The video", content_type = "video/mp4", body = inline(Bytes)))
)]
async fn video(State(server): State<Arc<Server>>, Path(id): Path<String>) -> Result<Response, Failure> {
    if let Some(session) = server.hub.session(&id) {
        session.flush_recording().await;
    }
    let Recording { duration, frames, .. } = find(&server, &id).await?;
    if frames.is_empty() {
        return Err(Failure::new(StatusCode::NOT_FOUND, "The recording has no frames."));
    }
    let (turn, recording, cancel) = (ENCODERS.acquire().await, server.hub.recording(&id), CancellationToken::new());
    let _unless_caller_leaves = cancel.clone().drop_guard();
    let encode = move || {
        let (_turn, mut file) = (turn, BufWriter::new(tempfile::tempfile()?));
        recording
            .write_video(&frames, Duration::from_millis(duration), &mut file, &cancel)
            .map_err(Failure::internal)?;
        file.flush()?;
        file.rewind()?;
        Ok::<_, Failure>(file.into_parts().0)
    };
    let file = spawn_blocking(encode).await.map_err(Failure::internal)??;
    let mut response = attachment(file.into(), &format!("{id}.mp4")).await?;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("video/mp4"));
    Ok(response)
}
