//! JSON-RPC 2.0 over a WebSocket: the API's calls, and every event as a notification.

mod methods;

use std::sync::Arc;

use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use axum::{Extension, Router};
use onebrowser_sessions::Event;
use serde_json::{Value, json};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::JoinSet;

use self::methods::{Methods, Refusal};
use super::body::LARGEST_JSON_MB;
use super::error::Failure;
use super::guard::SOCKET_PROTOCOL;
use crate::server::Server;
use crate::views::{Audience, Caller};

/// Further messages wait, unread.
const MOST_RUNNING: usize = 64;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

pub(super) async fn connect(
    State((server, api)): State<(Arc<Server>, Router)>,
    Extension(audience): Extension<Audience>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Failure> {
    // Before the client hears that it is connected, so that it misses nothing from then on.
    let events = server.hub.subscribe();
    let upgrade = upgrade?.protocols([SOCKET_PROTOCOL]).max_message_size(LARGEST_JSON_MB << 20);
    Ok(upgrade.on_upgrade(async move |socket| {
        let (_hold, caller) = (server.holds.hold(), audience.caller);
        let signed_out = async {
            match caller {
                Caller::Playground(key) => server.keys.until_signed_out(key).await,
                Caller::Token => std::future::pending().await,
            }
        };
        tokio::select! {
            () = converse(&server, Methods { api, audience }, socket, events) => {}
            () = signed_out => {}
            () = server.stopping.cancelled() => {}
        }
    }))
}

/// For a caller on the local socket, who could read the token.
pub(crate) async fn call_method(server: Arc<Server>, name: &str, params: &Value) -> Result<Value, String> {
    let methods = Methods { audience: server.local_audience(), api: super::api::router().with_state(server) };
    methods.call(name, params).await.map_err(|(_, message)| message)
}

fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

fn with_urls(server: &Server, audience: &Audience, mut params: Value) -> Value {
    if let Some(Value::Object(session)) = params.get_mut("session")
        && let Value::Object(urls) = json!(server.urls(session["id"].as_str().unwrap_or_default(), audience))
    {
        session.extend(urls);
    }
    params
}

async fn converse(server: &Server, methods: Methods, mut socket: WebSocket, mut events: Receiver<Arc<Event>>) {
    let mut running = JoinSet::new();
    loop {
        let outgoing = tokio::select! {
            event = events.recv() => match event {
                Ok(event) => Some(notification(event.name, with_urls(server, &methods.audience, event.data.clone()))),
                Err(RecvError::Lagged(missed)) => Some(notification("lagged", json!({ "missed": missed }))),
                Err(RecvError::Closed) => return,
            },
            Some(answer) = running.join_next() => answer.ok().flatten(),
            message = socket.recv(), if running.len() < MOST_RUNNING => match message {
                Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => {
                    let methods = methods.clone();
                    running.spawn(async move { answer_all(&methods, &message.into_data()).await });
                    None
                }
                Some(Ok(_)) => None,
                _ => return,
            },
        };
        if let Some(outgoing) = outgoing
            && socket.send(Message::text(outgoing.to_string())).await.is_err()
        {
            return;
        }
    }
}

fn response(id: &Value, outcome: Result<Value, Refusal>) -> Value {
    match outcome {
        Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        Err((code, message)) => json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }),
    }
}

async fn answer_all(methods: &Methods, message: &[u8]) -> Option<Value> {
    match serde_json::from_slice(message) {
        Ok(Value::Array(batch)) if !batch.is_empty() => {
            let mut answers = Vec::new();
            for request in &batch {
                answers.extend(answer(methods, request).await);
            }
            (!answers.is_empty()).then(|| answers.into())
        }
        Ok(request) => answer(methods, &request).await,
        Err(error) => Some(response(&Value::Null, Err((PARSE_ERROR, error.to_string())))),
    }
}

/// `None` for a notification.
async fn answer(methods: &Methods, request: &Value) -> Option<Value> {
    let Some(method) = request["method"].as_str().filter(|_| request["jsonrpc"] == "2.0") else {
        return Some(response(
            &request["id"],
            Err((INVALID_REQUEST, "A request has `jsonrpc: \"2.0\"` and a `method`.".into())),
        ));
    };
    let outcome = methods.call(method, &request["params"]).await;
    request.get("id").map(|id| response(id, outcome))
}
