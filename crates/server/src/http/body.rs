//! Request bodies: bounded, and refused with the name of the field that is wrong.

use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use futures::StreamExt;
use onebrowser_sessions::catalogue::without_value;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use super::error::Failure;

pub(super) const LARGEST_JSON_MB: usize = 2;
/// A client that is still sending would see a broken connection instead of our refusal.
const DRAIN_TIME: Duration = Duration::from_secs(1);

/// A JSON object of at most `MB` megabytes. No body counts as an empty one.
pub(crate) struct Body<T, const MB: usize = LARGEST_JSON_MB>(pub T);

/// Returns how many bytes there were.
pub(crate) async fn copy_body(
    body: axum::body::Body,
    to: &mut (impl AsyncWrite + Unpin),
    most_mb: usize,
) -> Result<usize, Failure> {
    let (mut chunks, mut size) = (body.into_data_stream(), 0);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Failure::new(StatusCode::BAD_REQUEST, "The body was cut short."))?;
        size += chunk.len();
        if size > most_mb << 20 {
            let _ = timeout(DRAIN_TIME, async { while let Some(Ok(_)) = chunks.next().await {} }).await;
            return Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, format!("The body is larger than {most_mb} MB.")));
        }
        to.write_all(&chunk).await?;
    }
    to.flush().await?;
    Ok(size)
}

impl<T: DeserializeOwned, S: Sync, const MB: usize> FromRequest<S> for Body<T, MB> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &S) -> Result<Self, Failure> {
        let refuse = |message| Failure::new(StatusCode::BAD_REQUEST, message);
        let mut bytes = Vec::new();
        let fields = match copy_body(request.into_body(), &mut bytes, MB).await? {
            0 => Map::new(),
            _ => serde_json::from_slice(&bytes)
                .map_err(|error| refuse(format!("The body is not a JSON object: {}.", without_value(&error))))?,
        };
        serde_path_to_error::deserialize(Value::Object(fields)).map(Self).map_err(|error| {
            let reason = format!("{}.", without_value(error.inner()));
            match error.path().to_string().as_str() {
                "." => refuse(format!("Invalid body: {reason}")),
                path => Failure::invalid(path, reason),
            }
        })
    }
}
