//! The live view's page and its stream. The key in the address opens that one session, so it needs no token.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{self, WebSocket, WebSocketUpgrade};
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::get;
use onebrowser_sessions::live::{LARGEST_UPLOAD_BYTES, Message, Update, Viewer};
use tokio::time::{Instant, interval_at, timeout};

use super::assets;
use super::error::Failure;
use crate::keys::Access;
use crate::server::Server;

const PING_EVERY: Duration = Duration::from_secs(15);
/// A viewer that is silent for longer has gone, and loses control if it had it. A large upload takes a while.
const SILENCE_LIMIT: Duration = Duration::from_secs(120);
const SEND_PATIENCE: Duration = Duration::from_secs(30);
const LARGEST_LOOK_BYTES: usize = 64 << 10;
const HEADER_ROOM_BYTES: usize = 1 << 20;

type Address = Path<(String, String)>;

pub(super) fn routes() -> Router<Arc<Server>> {
    Router::new().route("/live/{id}/{key}", get(page)).route("/live/{id}/{key}/stream", get(connect))
}

fn may_act(server: &Server, id: &str, key: &str) -> Result<bool, Failure> {
    match server.keys.access(id, key) {
        Some(Access::Control) => Ok(true),
        Some(Access::View) => Ok(false),
        Some(Access::Cdp) | None => Err(Failure::new(StatusCode::UNAUTHORIZED, "This key opens no live view.")),
    }
}

async fn page(
    State(server): State<Arc<Server>>,
    Path((id, key)): Address,
    request: HeaderMap,
) -> Result<Response, Failure> {
    may_act(&server, &id, &key)?;
    let allowed = server.options.allowed_origins.iter().map(url::Origin::ascii_serialization);
    assets::file("live.html", &["'self'".into()].into_iter().chain(allowed).collect::<Vec<_>>().join(" "), &request)
}

async fn connect(
    State(server): State<Arc<Server>>,
    Path((id, key)): Address,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Failure> {
    let may_act = may_act(&server, &id, &key)?;
    let largest = if may_act { LARGEST_UPLOAD_BYTES + HEADER_ROOM_BYTES } else { LARGEST_LOOK_BYTES };
    let hold = server.holds.hold();
    Ok(upgrade?.max_message_size(largest).max_frame_size(largest).on_upgrade(async move |mut socket| {
        if let Some(session) = server.hub.session(&id) {
            relay(&mut socket, Viewer::new(server.hub.clone(), session, may_act).await).await;
        } else {
            // A browser's script is not told why a socket was refused, so this goes over it.
            let reason = server.hub.describe(&id).await.ok().flatten().and_then(|stopped| stopped.stop_reason);
            send(&mut socket, encode(&Update::Ended { reason: reason.unwrap_or_default() })).await;
        }
        send(&mut socket, ws::Message::Close(None)).await;
        drop(hold);
    }))
}

/// A picture is its width and height in CSS pixels, as two little-endian 32-bit floats, and then a JPEG.
fn encode(update: &Update) -> ws::Message {
    match update {
        Update::Picture(picture) => {
            let [width, height] = [picture.width, picture.height].map(|side| (side as f32).to_le_bytes());
            ws::Message::binary([&width[..], &height, &picture.jpeg].concat())
        }
        _ => ws::Message::text(serde_json::to_string(update).expect("updates are plain data")),
    }
}

async fn send(socket: &mut WebSocket, message: ws::Message) -> bool {
    matches!(timeout(SEND_PATIENCE, socket.send(message)).await, Ok(Ok(())))
}

async fn relay(socket: &mut WebSocket, mut viewer: Viewer) {
    let (mut pings, mut last_heard) = (interval_at(Instant::now() + PING_EVERY, PING_EVERY), Instant::now());
    let mut goes_on = true;
    while goes_on {
        tokio::select! {
            update = viewer.next() => {
                goes_on = send(socket, encode(&update)).await && !matches!(update, Update::Ended { .. });
            }
            _ = pings.tick() => {
                goes_on = last_heard.elapsed() < SILENCE_LIMIT && send(socket, ws::Message::Ping(Default::default())).await;
            }
            message = socket.recv() => {
                last_heard = Instant::now();
                match message {
                    Some(Ok(ws::Message::Ping(_) | ws::Message::Pong(_))) => {}
                    Some(Ok(ws::Message::Close(_)) | Err(_)) | None => goes_on = false,
                    Some(Ok(message)) => viewer.receive(Message::parse(&message.into_data())),
                }
            }
        }
    }
}
