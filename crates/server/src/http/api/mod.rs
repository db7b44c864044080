//! The JSON API. A route that is declared here is also in the OpenAPI document, and a method of `/rpc`.

mod actions;
mod active;
mod chat;
mod export;
mod files;
mod management;
mod profiles;
mod recording;
mod sessions;
pub(super) mod sign_in;
mod tokens;
mod vault;

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::http::StatusCode;
use onebrowser_sessions::{Session, SessionInfo};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::{OpenApi, ToSchema};
use utoipa_axum::router::OpenApiRouter;

use super::error::{ErrorReply, Failure};
use crate::server::Server;
use crate::users::Users;

pub(super) const PREFIX: &str = "/api/browser-automation";

type Routes = OpenApiRouter<Arc<Server>>;

#[derive(OpenApi)]
#[openapi(
    info(title = "onebrowser", description = "Browser sessions, their actions and their files."),
    components(schemas(ErrorReply))
)]
struct Root;

fn guarded() -> Routes {
    let subjects = Routes::new()
        .merge(sessions::routes())
        .merge(actions::routes())
        .merge(active::routes())
        .merge(chat::routes())
        .merge(export::routes())
        .merge(files::routes())
        .merge(recording::routes())
        .merge(profiles::routes())
        .merge(vault::routes())
        .merge(tokens::routes())
        .merge(sign_in::routes());
    Routes::with_openapi(Root::openapi()).nest(PREFIX, subjects).merge(management::routes())
}

/// They expect an [`Audience`](crate::views::Audience) among the request's extensions.
pub(super) fn router() -> Router<Arc<Server>> {
    guarded().into()
}

/// The OpenAPI document.
pub static DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let mut document = json!(guarded().merge(Routes::new().nest(PREFIX, sign_in::open_routes())).into_openapi());
    document["components"]["securitySchemes"] = json!({ "token": { "type": "http", "scheme": "bearer" } });
    document["security"] = json!([{ "token": [] }]);
    let content = json!({ "application/json": { "schema": { "$ref": "#/components/schemas/ErrorReply" } } });
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|methods| methods.values_mut()) {
        operation["responses"]["default"] = json!({ "description": "An error", "content": content });
    }
    document
});

#[derive(Serialize, ToSchema)]
struct Done {
    success: bool,
    message: &'static str,
}

impl Done {
    fn new(message: &'static str) -> axum::Json<Self> {
        axum::Json(Self { success: true, message })
    }
}

/// Refuses a user.
fn owner_only(server: &Server) -> Result<&Users, Failure> {
    server.users.as_ref().ok_or_else(|| Failure::new(StatusCode::FORBIDDEN, "Only the server's owner can do this."))
}

fn no_such_session() -> Failure {
    Failure::new(StatusCode::NOT_FOUND, "There is no such session.")
}

/// An open session or a stopped one.
async fn known_session(server: &Server, id: &str) -> Result<SessionInfo, Failure> {
    server.hub.describe(id).await?.ok_or_else(no_such_session)
}

/// A stopped one is a conflict.
async fn open_session(server: &Server, id: &str) -> Result<Arc<Session>, Failure> {
    if let Some(session) = server.hub.session(id) {
        return Ok(session);
    }
    let reason = known_session(server, id).await?.stop_reason.unwrap_or_default();
    Err(Failure::new(StatusCode::CONFLICT, format!("The session has stopped. {reason}")))
}
