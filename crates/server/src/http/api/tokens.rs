//! Users' tokens. Only the owner's own token manages them.

use std::num::NonZeroU16;
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::{Json, middleware};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Done, Failure, Routes, owner_only};
use crate::http::body::Body;
use crate::http::guard::refuse_playground;
use crate::server::Server;
use crate::users::{UserError, UserInfo};

pub(super) fn routes() -> Routes {
    let routes = Routes::new().routes(routes!(create, list)).routes(routes!(revoke));
    routes.route_layer(middleware::from_fn(refuse_playground))
}

impl From<UserError> for Failure {
    fn from(error: UserError) -> Self {
        match error {
            UserError::BadName => Self::invalid("name", error),
            UserError::Taken(_) => Self::new(StatusCode::CONFLICT, error.to_string()),
            UserError::Unknown => Self::new(StatusCode::NOT_FOUND, error.to_string()),
            UserError::Store(_) | UserError::Disk(_) => Self::internal(error),
        }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct CreateToken {
    /// The user's.
    #[schema(pattern = "^[a-z0-9][a-z0-9_-]{0,31}$")]
    name: String,
    /// How many sessions the user may have open. By default, the server's `--user-sessions`.
    #[schema(value_type = Option<u16>, minimum = 1, maximum = 65535)]
    max_sessions: Option<NonZeroU16>,
}

#[derive(Serialize, ToSchema)]
struct NewToken {
    success: bool,
    name: String,
    /// It cannot be shown again.
    token: String,
}

/// Give a user a token
#[utoipa::path(
    post, path = "/tokens", operation_id = "createToken", request_body = CreateToken,
    responses((status = OK, description = "The token", body = NewToken))
)]
async fn create(
    State(server): State<Arc<Server>>,
    Body(CreateToken { name, max_sessions }): Body<CreateToken>,
) -> Result<Json<NewToken>, Failure> {
    // On its own task, so that a caller that hangs up cannot leave it half done.
    let created = tokio::spawn(async move {
        let token = owner_only(&server)?.create(name.clone(), max_sessions.map(u16::from)).await?;
        Ok(Json(NewToken { success: true, name, token }))
    });
    created.await.map_err(Failure::internal)?
}

#[derive(Serialize, ToSchema)]
struct TokenList {
    tokens: Vec<UserInfo>,
}

/// List the users
#[utoipa::path(
    get, path = "/tokens", operation_id = "listTokens",
    responses((status = OK, description = "By name, and never a token", body = TokenList))
)]
async fn list(State(server): State<Arc<Server>>) -> Result<Json<TokenList>, Failure> {
    Ok(Json(TokenList { tokens: owner_only(&server)?.list(&server.options) }))
}

#[derive(Deserialize, IntoParams)]
struct Revoking {
    /// Also delete the user's profiles, threads, history and files. The token may have been revoked already.
    purge: Option<bool>,
}

/// Revoke a user's token
///
/// It ends the user's connections, sessions and sign-ins.
#[utoipa::path(
    delete, path = "/tokens/{name}", operation_id = "revokeToken", params(("name" = String, Path), Revoking),
    responses((status = OK, description = "Revoked", body = Done))
)]
async fn revoke(
    State(server): State<Arc<Server>>,
    Path(name): Path<String>,
    Query(Revoking { purge }): Query<Revoking>,
) -> Result<Json<Done>, Failure> {
    let purge = purge == Some(true);
    let revoked = tokio::spawn(async move {
        owner_only(&server)?.revoke(&server.state, &name, purge).await?;
        Ok(Done::new(match purge {
            true => "The token is revoked, and all that was the user's is deleted.",
            false => "The token is revoked. A new one for this name finds the user's profiles and history.",
        }))
    });
    revoked.await.map_err(Failure::internal)?
}
