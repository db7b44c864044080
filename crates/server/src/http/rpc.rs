//! JSON-RPC 2.0 over a WebSocket: the management calls, and every event as a notification.

use std::sync::Arc;

use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use onebrowser_sessions::Event;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use super::error::Failure;
use super::sessions::{self, Page};
use crate::server::Server;

const LARGEST_MESSAGE_BYTES: usize = 1 << 20;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;

type Refusal = (i32, String);

#[derive(Deserialize)]
struct About {
    id: String,
    #[serde(flatten)]
    page: Page,
}

pub(super) async fn connect(
    State(server): State<Arc<Server>>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Failure> {
    // Before the client hears that it is connected, so that it misses nothing from then on.
    let events = server.hub.subscribe();
    Ok(upgrade?.max_message_size(LARGEST_MESSAGE_BYTES).on_upgrade(move |socket| converse(server, socket, events)))
}

async fn converse(server: Arc<Server>, mut socket: WebSocket, mut events: Receiver<Arc<Event>>) {
    let _hold = server.holds.hold();
    let notification = |method: &str, params: &Value| json!({ "jsonrpc": "2.0", "method": method, "params": params });
    loop {
        let outgoing = tokio::select! {
            event = events.recv() => match event {
                Ok(event) => Some(notification(event.name, &event.data)),
                Err(RecvError::Lagged(missed)) => Some(notification("lagged", &json!({ "missed": missed }))),
                Err(RecvError::Closed) => return,
            },
            message = socket.recv() => match message {
                Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => answer_all(&server, &message.into_data()).await,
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

async fn answer_all(server: &Server, message: &[u8]) -> Option<Value> {
    match serde_json::from_slice(message) {
        Ok(Value::Array(batch)) if !batch.is_empty() => {
            let mut answers = Vec::new();
            for request in &batch {
                answers.extend(answer(server, request).await);
            }
            (!answers.is_empty()).then(|| answers.into())
        }
        Ok(request) => answer(server, &request).await,
        Err(error) => Some(response(&Value::Null, Err((PARSE_ERROR, error.to_string())))),
    }
}

/// `None` for a notification.
async fn answer(server: &Server, request: &Value) -> Option<Value> {
    let Some(method) = request["method"].as_str().filter(|_| request["jsonrpc"] == "2.0") else {
        return Some(response(
            &request["id"],
            Err((INVALID_REQUEST, "A request has `jsonrpc: \"2.0\"` and a `method`.".into())),
        ));
    };
    let outcome = call(server, method, &request["params"]).await;
    request.get("id").map(|id| response(id, outcome))
}

fn read<T: DeserializeOwned>(params: &Value) -> Result<T, Refusal> {
    T::deserialize(params).map_err(|error| (INVALID_PARAMS, error.to_string()))
}

async fn call(server: &Server, method: &str, params: &Value) -> Result<Value, Refusal> {
    let outcome = match method {
        "list" => Ok(json!(server.describe_sessions().await)),
        "close" => sessions::close_session(server, &read::<About>(params)?.id),
        "actions" => read(params).map(|About { id, page }| sessions::read_actions(server, &id, page))?,
        _ => return Err((METHOD_NOT_FOUND, "The methods are list, close and actions.".into())),
    };
    outcome.map_err(|failure| (failure.status.as_u16().into(), failure.message))
}
