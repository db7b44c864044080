//! A session's `cdpUrl`. Its key opens that one session, so it needs no token.

use std::sync::Arc;

use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocketUpgrade};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use futures::future::ready;
use futures::{SinkExt, StreamExt};
use onebrowser_proxy::{LARGEST_MESSAGE_BYTES, Role};
use onebrowser_sessions::Visit;

use super::error::Failure;
use crate::keys::Access;
use crate::server::Server;

pub(super) async fn connect(
    State(server): State<Arc<Server>>,
    Path((id, key)): Path<(String, String)>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Failure> {
    let session = server.hub.session(&id).filter(|_| server.keys.access(&id, &key) == Some(Access::Cdp));
    let session = session.ok_or_else(|| Failure::new(StatusCode::UNAUTHORIZED, "This key opens no session."))?;
    if session.has_tenant() {
        return Err(Failure::new(
            StatusCode::CONFLICT,
            "A test or a script is driving this session, and a second client would disturb it.",
        ));
    }
    let (visit, hold) = (Visit::new(session), server.holds.hold());
    let upgrade = upgrade?.max_message_size(LARGEST_MESSAGE_BYTES).max_frame_size(LARGEST_MESSAGE_BYTES);
    Ok(upgrade.on_upgrade(async move |socket| {
        visit.0.make_ready().await;
        let (outgoing, incoming) = socket.split();
        let outgoing = outgoing.with(|text: String| ready(Ok::<_, axum::Error>(Message::text(text))));
        let incoming = incoming.take_while(|message| ready(message.is_ok())).filter_map(|message| {
            ready(
                message
                    .ok()
                    .filter(|message| matches!(message, Message::Text(_) | Message::Binary(_)))
                    .map(Message::into_data),
            )
        });
        onebrowser_proxy::serve(server.hub.clone(), Role::Visitor(visit), incoming, outgoing).await;
        drop(hold);
    }))
}
