//! The playground's sign-in. Its key lives in its own origin's storage: a cookie would go to every port on localhost.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Done, Failure, Routes};
use crate::http::body::Body;
use crate::server::Server;
use crate::views::{Audience, Caller};

/// These need no token.
pub(in crate::http) fn open_routes() -> Routes {
    Routes::new().routes(routes!(sign_in))
}

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(sign_out))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SignIn {
    /// From the link that `onebrowser open` prints. A user's token serves too.
    code: String,
}

#[derive(Serialize, ToSchema)]
struct SignedIn {
    success: bool,
    /// Serves in place of the token, but gets no `cdpUrl`.
    key: String,
}

/// Trade a sign-in link's code for a key, once
#[utoipa::path(
    post, path = "/sign-in", operation_id = "signIn", security(), request_body = SignIn,
    responses((status = OK, description = "Signed in", body = SignedIn))
)]
async fn sign_in(State(server): State<Arc<Server>>, Body(body): Body<SignIn>) -> Result<Json<SignedIn>, Failure> {
    let spent = "This sign-in link has been used, or has run out. `onebrowser open` prints a new one.";
    let refusal = if body.code.contains("ob_") { "This is no user's token, or it has been revoked." } else { spent };
    let server = server.realm_of(&body.code).await.map_err(Failure::internal)?.map_or(server, |realm| realm.server);
    let key = server.keys.sign_in(&body.code).await?.ok_or_else(|| Failure::new(StatusCode::UNAUTHORIZED, refusal))?;
    Ok(Json(SignedIn { success: true, key }))
}

/// End the caller's sign-in
#[utoipa::path(
    delete, path = "/sign-in", operation_id = "signOut",
    responses((status = OK, description = "Signed out", body = Done))
)]
async fn sign_out(
    State(server): State<Arc<Server>>,
    Extension(audience): Extension<Audience>,
) -> Result<Json<Done>, Failure> {
    let Caller::Playground(key) = audience.caller else {
        return Err(Failure::new(StatusCode::CONFLICT, "The token is no sign-in, and cannot be signed out."));
    };
    server.keys.sign_out(key).await?;
    Ok(Done::new("Signed out."))
}
