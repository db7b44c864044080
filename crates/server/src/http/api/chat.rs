//! The chat agent: its turns as server-sent events, and its threads.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt};
use onebrowser_chat::{self as chat, Command, Event, Message, NoModel, Provider, Thread};
use onebrowser_sessions::{Client, Settings};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Done, Failure, Routes, known_session, open_session};
use crate::http::body::Body;
use crate::server::Server;

const MOST_THREADS: u32 = 200;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(setup))
        .routes(routes!(send, follow, stop))
        .routes(routes!(resume))
        .routes(routes!(threads))
        .routes(routes!(read, delete))
}

impl From<chat::Error> for Failure {
    fn from(error: chat::Error) -> Self {
        let status = match error {
            chat::Error::BadMessage => StatusCode::BAD_REQUEST,
            chat::Error::Busy(_) => StatusCode::CONFLICT,
            chat::Error::NoThread => StatusCode::NOT_FOUND,
            chat::Error::Store(error) => return error.into(),
            chat::Error::Vault(error) => return error.into(),
        };
        Self::new(status, error.to_string())
    }
}

fn stream(events: impl Stream<Item = Arc<Event>> + Send + 'static) -> Response {
    let frames = events.map(|event| {
        let event = json!(event);
        sse::Event::default().event(event["event"].as_str().unwrap_or_default()).json_data(&event["data"])
    });
    Sse::new(frames).keep_alive(KeepAlive::default()).into_response()
}

#[derive(Serialize, ToSchema)]
struct ChatModel {
    provider: Provider,
    name: String,
}

#[derive(Serialize, ToSchema)]
struct ChatSetup {
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<ChatModel>,
    /// What is wrong with the model's settings, if some are given.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
    commands: Vec<Command>,
}

/// Name the chat's model and its slash commands
#[utoipa::path(get, path = "/chat", operation_id = "getChatSetup", responses((status = OK, description = "Never a key", body = ChatSetup)))]
async fn setup(State(server): State<Arc<Server>>) -> Json<ChatSetup> {
    let model = server.chat.model();
    Json(ChatSetup {
        problem: model.as_ref().err().filter(|error| **error != NoModel::Unset).map(NoModel::to_string),
        model: model.ok().map(|model| ChatModel { provider: model.provider, name: model.name }),
        commands: chat::commands(),
    })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ChatMessage {
    /// A task, or a slash command.
    #[schema(min_length = 1, max_length = 20_000, example = "/help")]
    message: String,
    /// A thread to continue, from any session. By default a new one.
    thread_id: Option<String>,
    /// Let the turn go on if the caller hangs up.
    #[serde(default)]
    keep_running: bool,
}

/// One server-sent event.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
struct ServerSentEvent {
    /// Such as `message`, `action_start` or `done`.
    event: String,
    /// JSON, as the schema `ChatEvent` has it for this event.
    data: String,
}

/// Send the chat agent a message
#[utoipa::path(
    post, path = "/sessions/{id}/chat", operation_id = "chat", request_body = ChatMessage,
    responses((status = OK, description = "The turn's events", content_type = "text/event-stream", body = ServerSentEvent))
)]
async fn send(
    State(server): State<Arc<Server>>,
    Path(id): Path<String>,
    Body(ChatMessage { message, thread_id, keep_running }): Body<ChatMessage>,
) -> Result<Response, Failure> {
    let session = open_session(&server, &id).await?;
    let client = Client::new(server.hub.clone(), Settings { name: chat::ACTOR.into(), ..Settings::default() });
    let message = Message { text: message, thread_id, model: Err(NoModel::Unset) };
    let feed = server.chat.send(session, &client, message).await?;
    Ok(stream(feed.follow_as_sender(keep_running)))
}

/// Follow the session's running turn, from its start
#[utoipa::path(
    get, path = "/sessions/{id}/chat", operation_id = "followChat",
    responses(
        (status = OK, description = "The turn's events", content_type = "text/event-stream", body = ServerSentEvent),
        (status = NO_CONTENT, description = "No turn is running")
    )
)]
async fn follow(State(server): State<Arc<Server>>, Path(id): Path<String>) -> Result<Response, Failure> {
    known_session(&server, &id).await?;
    Ok(server.chat.turn_in(&id).map_or(StatusCode::NO_CONTENT.into_response(), |feed| stream(feed.follow())))
}

/// Stop the session's running turn
#[utoipa::path(
    delete, path = "/sessions/{id}/chat", operation_id = "stopChat",
    responses((status = OK, description = "The thread can go on", body = Done))
)]
async fn stop(State(server): State<Arc<Server>>, Path(id): Path<String>) -> Result<Json<Done>, Failure> {
    known_session(&server, &id).await?;
    let Some(feed) = server.chat.turn_in(&id) else { return Ok(Done::new("No turn was running.")) };
    feed.stop().await;
    Ok(Done::new("The turn has stopped."))
}

/// Tell the agent that the person has done what it asked
#[utoipa::path(
    post, path = "/sessions/{id}/chat/resume", operation_id = "resumeChat",
    responses((status = OK, description = "Also if it was not waiting", body = Done))
)]
async fn resume(State(server): State<Arc<Server>>, Path(id): Path<String>) -> Result<Json<Done>, Failure> {
    open_session(&server, &id).await?;
    server.chat.turn_in(&id).inspect(|feed| feed.resume());
    Ok(Done::new("The agent is not waiting any more."))
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
struct ThreadFilter {
    /// Only those that last ran in this session.
    session_id: Option<String>,
    /// How many to skip.
    offset: Option<u32>,
    /// By default, and at most, 200.
    limit: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct ThreadList {
    threads: Vec<Thread>,
}

/// List chat threads
#[utoipa::path(
    get, path = "/threads", operation_id = "listThreads", params(ThreadFilter),
    responses((status = OK, description = "The last to change first", body = ThreadList))
)]
async fn threads(
    State(server): State<Arc<Server>>,
    Query(ThreadFilter { session_id, offset, limit }): Query<ThreadFilter>,
) -> Result<Json<ThreadList>, Failure> {
    let limit = limit.unwrap_or(MOST_THREADS).min(MOST_THREADS);
    Ok(Json(ThreadList { threads: server.chat.threads(session_id, offset.unwrap_or_default(), limit).await? }))
}

#[derive(Serialize, ToSchema)]
struct ThreadReply {
    success: bool,
    thread: Thread,
    /// Of all its turns. One that lacks its `done` is running, or was cut short by a crash.
    events: Vec<Event>,
}

/// Read a thread
#[utoipa::path(
    get, path = "/threads/{id}", operation_id = "getThread",
    responses((status = OK, description = "The thread", body = ThreadReply))
)]
async fn read(State(server): State<Arc<Server>>, Path(id): Path<String>) -> Result<Json<ThreadReply>, Failure> {
    let (thread, events) = server.chat.read(&id).await?;
    Ok(Json(ThreadReply { success: true, thread, events }))
}

/// Delete a thread, and stop any turn that is running in it
#[utoipa::path(
    delete, path = "/threads/{id}", operation_id = "deleteThread",
    responses((status = OK, description = "It is gone", body = Done))
)]
async fn delete(State(server): State<Arc<Server>>, Path(id): Path<String>) -> Result<Json<Done>, Failure> {
    server.chat.delete(&id).await?;
    Ok(Done::new("The thread has been deleted."))
}
