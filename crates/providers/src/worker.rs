//! `onebrowser worker`: one Chromium on its pipe, for the one server that has the key.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use clap::Args;
use futures::{SinkExt, StreamExt};
use onebrowser_cdp::protocol::target;
use onebrowser_cdp::{Launch, Session, locate};
use serde_json::value::{RawValue, to_raw_value};
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::seconds;
use crate::socket::{LARGEST_MESSAGE_BYTES, WRITE_BATCH};

pub(crate) const PORT: u16 = 9333;
/// A server that falls further behind is cut off, and reconnects.
const MOST_QUEUED: usize = 100_000;

#[derive(Args)]
pub struct WorkerFlags {
    /// The address to listen on
    #[arg(long, env = "ONEBROWSER_WORKER_HOST", default_value = "127.0.0.1")]
    host: IpAddr,
    #[arg(long, default_value_t = PORT)]
    port: u16,
    /// The SHA-256 of the server's key, in hex
    #[arg(long, value_name = "HASH", env = "ONEBROWSER_WORKER_KEY_HASH")]
    key_hash: String,
    /// How long it waits for the server's first connection
    #[arg(long, value_name = "SECONDS", env = "ONEBROWSER_WORKER_WAIT", default_value = "600", value_parser = seconds)]
    wait: Duration,
    /// How long it waits for the server to come back
    #[arg(long, value_name = "SECONDS", env = "ONEBROWSER_WORKER_LINGER", default_value = "45", value_parser = seconds)]
    linger: Duration,
}

pub(crate) fn key_hash(key: &str) -> String {
    format!("{:x}", Sha256::digest(key))
}

type Door = (String, mpsc::Sender<WebSocket>);

/// Runs until `stop`, until its server has gone, or until Chromium has.
pub async fn run(
    flags: WorkerFlags,
    browser: Option<&std::path::Path>,
    stop: impl Future<Output = ()>,
) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let launch = Launch { executable: locate(browser, false)?, display: None, custom: None };
    let mut process = launch.start("worker".as_ref()).await?;
    // Only now, so that whoever finds the port open finds a browser.
    let listener = TcpListener::bind((flags.host, flags.port)).await?.tap_io(|stream| drop(stream.set_nodelay(true)));
    let (door, arrivals) = mpsc::channel(1);
    let routes = Router::new().route("/healthz", get(async || "ok")).route("/cdp", get(admit));
    let serve = axum::serve(listener, routes.with_state((flags.key_hash.to_lowercase(), door)));
    let browser = process.connection.browser();
    let result = tokio::select! {
        served = serve => served.map_err(Into::into),
        () = process.gone() => Err("Chromium crashed or was killed.".into()),
        attended = attend(&browser, arrivals, &flags) => attended.map_err(Into::into),
        () = stop => Ok(()),
    };
    process.end().await;
    result
}

async fn admit(
    State((wanted, door)): State<Door>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    let key = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    // Timing could tell only of the hash, which is no secret.
    if key.map(key_hash) != Some(wanted) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let accept = |upgrade: WebSocketUpgrade| {
        let upgrade = upgrade.max_message_size(LARGEST_MESSAGE_BYTES).max_frame_size(LARGEST_MESSAGE_BYTES);
        upgrade.on_upgrade(async move |socket| drop(door.send(socket).await))
    };
    upgrade.map(accept).into_response()
}

/// One connection at a time. A new one takes the place of the last, whose end we may not have heard of.
async fn attend(
    browser: &Session,
    mut arrivals: mpsc::Receiver<WebSocket>,
    flags: &WorkerFlags,
) -> Result<(), onebrowser_cdp::Error> {
    let mut next = timeout(flags.wait, arrivals.recv()).await.ok().flatten();
    while let Some(socket) = next.take() {
        // A session of its own makes each connection begin as one to a debugging port does, with nothing attached.
        let root = browser.attached(&browser.send(target::AttachToBrowser {}).await?.session_id);
        tokio::select! {
            () = relay(&root, socket) => {}
            newer = arrivals.recv() => next = newer,
        }
        browser.send(target::DetachFromTarget { session_id: root.id().into() }).await?;
        if next.is_none() {
            next = timeout(flags.linger, arrivals.recv()).await.ok().flatten();
        }
    }
    Ok(())
}

async fn relay(root: &Session, socket: WebSocket) {
    let (sender, mut queue) = mpsc::channel(MOST_QUEUED);
    let overflowed = CancellationToken::new();
    // Chromium puts it last.
    let (root_mark, overflow) = (format!(r#","sessionId":"{}"}}"#, root.id()), overflowed.clone());
    root.connection().relay(move |message| {
        let message = message.strip_suffix(&root_mark).map_or_else(|| message.into(), |rest| format!("{rest}}}"));
        if sender.try_send(message).is_err() {
            overflow.cancel();
        }
    });
    let (mut outgoing, mut incoming) = socket.split();
    let write = async {
        let mut batch: Vec<String> = Vec::new();
        while queue.recv_many(&mut batch, WRITE_BATCH).await > 0 {
            for message in batch.drain(..) {
                outgoing.feed(Message::text(message)).await?;
            }
            outgoing.flush().await?;
        }
        Ok::<_, axum::Error>(())
    };
    let root_id = to_raw_value(root.id()).expect("it is text");
    let read = async {
        while let Some(Ok(message)) = incoming.next().await {
            let bytes = message.into_data();
            if let Ok(mut command) = serde_json::from_slice::<BTreeMap<&str, &RawValue>>(&bytes) {
                command.entry("sessionId").or_insert(&root_id);
                root.connection().send_relayed(serde_json::to_vec(&command).expect("it was JSON"));
            }
        }
    };
    tokio::select! {
        _ = write => {}
        () = read => {}
        () = overflowed.cancelled() => {}
    }
}
