//! Running tools in a session, and reading its log.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use base64::prelude::{BASE64_STANDARD, Engine};
use onebrowser_sessions::{Action, Reply, Request, Settings, catalogue};
use onebrowser_store::ActionPage;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Failure, Routes, files, known_session, open_session};
use crate::http::body::Body;
use crate::http::error::ErrorDetail;
use crate::server::Server;
use crate::views::{Audience, Caller};

const MOST_ACTIONS: u32 = 1000;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(run, list)).routes(routes!(tools))
}

pub(super) fn actor_name(caller: Caller) -> &'static str {
    match caller {
        Caller::Token => "api",
        Caller::Playground(_) => "playground",
    }
}

/// A caller's calls in one session share a tab, and run one at a time.
pub(super) async fn call(
    server: &Server,
    session_id: &str,
    caller: Caller,
    tool: String,
    args: Value,
    cancel: CancellationToken,
) -> Reply {
    let session = Some(session_id.into());
    let settings = Settings { name: actor_name(caller).into(), session, confined: true, ..Settings::default() };
    server.holds.leased(&server.hub, settings).call(Request { tool, args, base_dir: None }, cancel).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RunAction {
    /// A name from `GET /tools`.
    #[schema(example = "browser_snapshot")]
    tool: String,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    args: Option<Map<String, Value>>,
}

#[derive(Serialize, ToSchema)]
struct ActionResult {
    /// False if the tool could not do what was asked.
    success: bool,
    /// What an MCP client would be told.
    text: String,
    /// `{base64, mimeType}` for a screenshot, the value or list for an extraction, `{filename, path, url}` for a
    /// download.
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ErrorDetail>,
}

/// A picture or a PDF has been saved on our disk, which the caller may not share.
async fn add_contents(saved: &mut Value) -> std::io::Result<()> {
    let Some(path) = saved["path"].as_str() else { return Ok(()) };
    let bytes = tokio::fs::read(path).await?;
    saved["mimeType"] = match bytes[..] {
        [b'%', ..] => "application/pdf",
        [b'R', ..] => "image/webp",
        [0xff, ..] => "image/jpeg",
        _ => "image/png",
    }
    .into();
    saved["base64"] = BASE64_STANDARD.encode(bytes).into();
    Ok(())
}

/// Run a tool
///
/// A caller that hangs up cancels it.
#[utoipa::path(
    post, path = "/sessions/{id}/actions", operation_id = "runAction", request_body = RunAction,
    responses((status = OK, description = "Its outcome", body = ActionResult))
)]
async fn run(
    State(server): State<Arc<Server>>,
    Extension(audience): Extension<Audience>,
    Path(id): Path<String>,
    Body(RunAction { tool, args }): Body<RunAction>,
) -> Result<Json<ActionResult>, Failure> {
    open_session(&server, &id).await?;
    let args = args.unwrap_or_default().into();
    catalogue::check(&tool, &args).map_err(|why| match catalogue::find(&tool) {
        Some(_) => Failure::new(StatusCode::BAD_REQUEST, why),
        None => Failure::invalid("tool", why),
    })?;
    let is_download = tool == "browser_download";
    let is_picture = tool.ends_with("screenshot") || tool == "browser_pdf_save";
    // Cancelled rather than dropped, so that it lets go of keys and buttons.
    let cancel = CancellationToken::new();
    let (_hang_up, own, session_id) = (cancel.clone().drop_guard(), server.clone(), id.clone());
    let called = tokio::spawn(async move { call(&own, &session_id, audience.caller, tool, args, cancel).await });
    let Reply { success, text, mut data, mut images, .. } = called.await.map_err(Failure::internal)?;
    if !success {
        // If it has stopped meanwhile, that is the reason.
        open_session(&server, &id).await?;
    }
    if let Some(saved) = data.as_mut().filter(|_| is_picture) {
        add_contents(saved).await?;
    }
    if let Some(download) = data.as_mut().filter(|data| is_download && data["path"].is_string()) {
        let url = files::download_url(&audience.base_url, &id, download["filename"].as_str().unwrap_or_default());
        download["sourceUrl"] = std::mem::replace(&mut download["url"], url.into());
    }
    Ok(Json(ActionResult {
        error: (!success).then(|| ErrorDetail { code: "action_failed".into(), message: text.clone() }),
        data: images.pop().map(|image| json!(image)).or(data),
        success,
        text,
    }))
}

#[derive(Deserialize, IntoParams)]
struct Paging {
    /// Only actions of this type.
    r#type: Option<String>,
    /// How many to skip.
    offset: Option<u32>,
    /// By default, and at most, 1000.
    limit: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct ActionList {
    actions: Vec<Action>,
    /// How many there are on all pages together.
    total: u32,
}

/// Read a session's log
#[utoipa::path(
    get, path = "/sessions/{id}/actions", operation_id = "listActions", params(Paging),
    responses((status = OK, description = "Oldest first", body = ActionList))
)]
async fn list(
    State(server): State<Arc<Server>>,
    Path(id): Path<String>,
    Query(Paging { r#type, offset, limit }): Query<Paging>,
) -> Result<Json<ActionList>, Failure> {
    known_session(&server, &id).await?;
    let limit = limit.unwrap_or(MOST_ACTIONS).min(MOST_ACTIONS);
    let page = ActionPage { of_type: r#type, offset: offset.unwrap_or_default(), limit };
    let (actions, total) = server.hub.actions(&id, page).await?;
    Ok(Json(ActionList { actions, total }))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Tool {
    name: &'static str,
    description: String,
    /// A JSON Schema.
    #[schema(value_type = HashMap<String, Value>)]
    input_schema: Map<String, Value>,
    /// The arguments that its shell verb takes without a flag, in order.
    positional: Vec<&'static str>,
}

#[derive(Serialize, ToSchema)]
struct ToolList {
    tools: Vec<Tool>,
}

/// List the tools and their arguments
#[utoipa::path(
    get, path = "/tools", operation_id = "listTools",
    responses((status = OK, description = "The catalogue", body = ToolList))
)]
async fn tools() -> Json<ToolList> {
    let describe = |entry: &catalogue::Entry| {
        let (description, input_schema) = entry.describe();
        Tool { name: entry.name, description, input_schema, positional: entry.positional.into() }
    };
    Json(ToolList { tools: catalogue::ALL.iter().map(describe).collect() })
}
