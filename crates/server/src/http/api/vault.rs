//! The vault's key, the workspaces' own logins, and what a person must approve.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use onebrowser_sessions::Approval;
use onebrowser_store::vault::{KeyStatus, Owner};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Done, Failure, Routes, owner_only};
use crate::http::body::Body;
use crate::server::Server;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(key_status, rotate_key))
        .routes(routes!(forget_workspace))
        .routes(routes!(approvals))
        .routes(routes!(answer))
}

#[derive(Serialize, ToSchema)]
struct VaultKey {
    success: bool,
    key: KeyStatus,
}

/// Say where the vault's key is
///
/// It is made if there is none yet. One that is missing or wrong gets 503.
#[utoipa::path(
    get, path = "/vault/key", operation_id = "getVaultKey",
    responses((status = OK, description = "Its place, and never the key", body = VaultKey))
)]
async fn key_status(State(server): State<Arc<Server>>) -> Result<Json<VaultKey>, Failure> {
    owner_only(&server)?;
    Ok(Json(VaultKey { success: true, key: server.hub.profiles.vault.key_status().await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Rotation {
    /// A key that you will keep in ONEBROWSER_VAULT_KEY from now on. Without it, one is made and stored.
    new_key: Option<String>,
}

/// Encrypt everything again with a new key
#[utoipa::path(
    post, path = "/vault/key", operation_id = "rotateVaultKey", request_body = Rotation,
    responses((status = OK, description = "The new key's place", body = VaultKey))
)]
async fn rotate_key(State(server): State<Arc<Server>>, Body(body): Body<Rotation>) -> Result<Json<VaultKey>, Failure> {
    owner_only(&server)?;
    // On its own task, so that a caller that hangs up cannot leave it half done.
    let rotated = tokio::spawn(async move { server.hub.profiles.vault.rotate_key(body.new_key).await });
    Ok(Json(VaultKey { success: true, key: rotated.await.map_err(Failure::internal)?? }))
}

#[derive(Deserialize, IntoParams)]
struct Workspaces {
    /// Its full path. Without it, the logins of clients that have no workspace.
    #[param(value_type = Option<String>)]
    workspace: Option<PathBuf>,
    /// Those of every workspace.
    all: Option<bool>,
}

/// Forget the logins that a workspace's default session has kept
#[utoipa::path(
    delete, path = "/vault/workspace-logins", operation_id = "forgetWorkspaceLogins", params(Workspaces),
    responses((status = OK, description = "They are gone", body = Done))
)]
async fn forget_workspace(
    State(server): State<Arc<Server>>,
    Query(chosen): Query<Workspaces>,
) -> Result<Json<Done>, Failure> {
    let profiles = &server.hub.profiles;
    profiles.catch_up(None).await;
    let owners = match chosen.all {
        Some(true) => profiles.vault.workspaces().await?,
        _ => vec![Owner::workspace(chosen.workspace.as_deref())],
    };
    for owner in owners {
        profiles.vault.clear_state(&owner).await?;
    }
    Ok(Done::new("The saved logins are forgotten. Open sessions keep theirs until they close."))
}

#[derive(Serialize, ToSchema)]
struct ApprovalList {
    approvals: Vec<Approval>,
}

/// List what agents are waiting for a person to allow
#[utoipa::path(
    get, path = "/approvals", operation_id = "listApprovals",
    responses((status = OK, description = "Oldest first", body = ApprovalList))
)]
async fn approvals(State(server): State<Arc<Server>>) -> Json<ApprovalList> {
    Json(ApprovalList { approvals: server.hub.approvals() })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Verdict {
    allow: bool,
}

#[derive(Serialize, ToSchema)]
struct AnsweredApproval {
    success: bool,
    approval: Approval,
}

/// Allow or deny a request
#[utoipa::path(
    post, path = "/approvals/{id}", operation_id = "answerApproval", params(("id" = String, Path)),
    request_body = Verdict, responses((status = OK, description = "The request", body = AnsweredApproval))
)]
async fn answer(
    State(server): State<Arc<Server>>,
    Path(id): Path<String>,
    Body(Verdict { allow }): Body<Verdict>,
) -> Result<Json<AnsweredApproval>, Failure> {
    let approval = server.hub.answer_approval(&id, allow).await?;
    let approval = approval.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "No such request is waiting."))?;
    Ok(Json(AnsweredApproval { success: true, approval }))
}
