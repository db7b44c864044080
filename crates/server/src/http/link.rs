//! The two local sockets as WebSockets, for the command line on another machine.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocketUpgrade};
use axum::response::Response;
use axum::routing::{MethodRouter, get};
use tokio::io::DuplexStream;

use super::error::Failure;
use crate::remote::tunnel::{self, CHUNK_BYTES};
use crate::server::Server;
use crate::{local, runs};

pub(super) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route(&format!("/link/{}", local::SOCKET), tunnel_to(local::serve_remote))
        .route(&format!("/link/{}", runs::SOCKET), tunnel_to(runs::serve_remote))
}

fn tunnel_to<Work>(serve: fn(Arc<Server>, DuplexStream) -> Work) -> MethodRouter<Arc<Server>>
where
    Work: Future<Output = ()> + Send + 'static,
{
    get(async move |State(server): State<Arc<Server>>, upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>| {
        Ok::<Response, Failure>(upgrade?.max_message_size(2 * CHUNK_BYTES).on_upgrade(async move |socket| {
            let data = |message| if let Message::Binary(bytes) = message { Some(bytes) } else { None };
            let stopping = server.stopping.clone();
            stopping.run_until_cancelled(serve(server, tunnel::open(socket, Message::Binary, data))).await;
        }))
    })
}
