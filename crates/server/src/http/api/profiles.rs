//! Profiles, and the files that they take and give.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use onebrowser_store::vault::{self, CsvFile, Imported, Owner, Profile, ProfileEdit, ProfileSummary, StateCounts};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Done, Failure, Routes};
use crate::http::body::Body;
use crate::server::Server;
use crate::views::{Audience, Caller};

const LARGEST_IMPORT_MB: usize = 16;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list, create))
        .routes(routes!(read, update, delete))
        .routes(routes!(import_credentials))
        .routes(routes!(export_state, import_state, clear_state))
}

impl From<vault::Error> for Failure {
    fn from(error: vault::Error) -> Self {
        let status = match error {
            vault::Error::Invalid(_) => StatusCode::BAD_REQUEST,
            vault::Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            vault::Error::NotFound(_) => StatusCode::NOT_FOUND,
            vault::Error::Conflict(_) => StatusCode::CONFLICT,
            vault::Error::Key(_) => StatusCode::SERVICE_UNAVAILABLE,
            vault::Error::Damaged | vault::Error::Store(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error.to_string())
    }
}

#[derive(Serialize, ToSchema)]
struct ProfileList {
    profiles: Vec<ProfileSummary>,
}

#[derive(Serialize, ToSchema)]
struct OneProfile {
    success: bool,
    profile: Profile,
}

fn one(profile: Profile) -> Result<Json<OneProfile>, Failure> {
    Ok(Json(OneProfile { success: true, profile }))
}

/// List the profiles
#[utoipa::path(
    get, path = "/profiles", operation_id = "listProfiles",
    responses((status = OK, description = "By name", body = ProfileList))
)]
async fn list(State(server): State<Arc<Server>>) -> Result<Json<ProfileList>, Failure> {
    Ok(Json(ProfileList { profiles: server.hub.profiles.vault.profiles().await? }))
}

/// Create a profile
///
/// A name that is taken gets 409.
#[utoipa::path(
    post, path = "/profiles", operation_id = "createProfile", request_body = ProfileEdit,
    responses((status = OK, description = "The new profile", body = OneProfile))
)]
async fn create(State(server): State<Arc<Server>>, Body(edit): Body<ProfileEdit>) -> Result<Json<OneProfile>, Failure> {
    one(server.hub.profiles.vault.create_profile(edit).await?)
}

/// Read a profile
#[utoipa::path(
    get, path = "/profiles/{name}", operation_id = "getProfile", params(("name" = String, Path)),
    responses((status = OK, description = "The profile, without its passwords", body = OneProfile))
)]
async fn read(State(server): State<Arc<Server>>, Path(name): Path<String>) -> Result<Json<OneProfile>, Failure> {
    one(server.hub.profiles.vault.profile(&name).await?)
}

/// Change a profile
///
/// What is left out stays, passwords too. Open sessions get new credentials at once, but keep their viewport and proxy.
#[utoipa::path(
    put, path = "/profiles/{name}", operation_id = "updateProfile", params(("name" = String, Path)),
    request_body = ProfileEdit, responses((status = OK, description = "The profile", body = OneProfile))
)]
async fn update(
    State(server): State<Arc<Server>>,
    Path(name): Path<String>,
    Body(edit): Body<ProfileEdit>,
) -> Result<Json<OneProfile>, Failure> {
    one(server.hub.profiles.vault.update_profile(&name, edit).await?)
}

/// Delete a profile
///
/// One that is in use gets 409, which names its sessions.
#[utoipa::path(
    delete, path = "/profiles/{name}", operation_id = "deleteProfile", params(("name" = String, Path)),
    responses((status = OK, description = "It is gone", body = Done))
)]
async fn delete(State(server): State<Arc<Server>>, Path(name): Path<String>) -> Result<Json<Done>, Failure> {
    server.hub.delete_profile(&name).await?;
    Ok(Done::new("The profile is deleted."))
}

/// A file, as either `text` or `base64`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ImportFile {
    text: Option<String>,
    base64: Option<String>,
    /// That of a CSV file in `base64`, if it is not UTF-8 and has no byte order mark, such as windows-1252.
    encoding: Option<String>,
}

impl ImportFile {
    fn read(self) -> Result<CsvFile, Failure> {
        match (self.text, self.base64.map(|base64| BASE64_STANDARD.decode(base64))) {
            (Some(text), None) => Ok(CsvFile { bytes: text.into(), encoding: None }),
            (None, Some(Ok(bytes))) => Ok(CsvFile { bytes, encoding: self.encoding }),
            (None, Some(Err(_))) => Err(Failure::invalid("base64", "it is not base64.")),
            _ => Err(Failure::invalid("text", "give either this or `base64`.")),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct ImportedCredentials {
    success: bool,
    #[serde(flatten)]
    counts: Imported,
}

/// Import a password manager's CSV
///
/// A file with a fault gets 400, which names its line, and nothing is imported.
#[utoipa::path(
    post, path = "/profiles/{name}/credentials", operation_id = "importCredentials", params(("name" = String, Path)),
    request_body = ImportFile, responses((status = OK, description = "What was imported", body = ImportedCredentials))
)]
async fn import_credentials(
    State(server): State<Arc<Server>>,
    Path(name): Path<String>,
    Body(file): Body<ImportFile, LARGEST_IMPORT_MB>,
) -> Result<Json<ImportedCredentials>, Failure> {
    let counts = server.hub.profiles.vault.import_credentials(&name, &file.read()?).await?;
    Ok(Json(ImportedCredentials { success: true, counts }))
}

#[derive(Serialize, ToSchema)]
struct ImportedState {
    success: bool,
    #[serde(flatten)]
    counts: StateCounts,
}

/// Import Playwright's storageState
///
/// Its entries are added to those that the profile has.
#[utoipa::path(
    post, path = "/profiles/{name}/state", operation_id = "importState", params(("name" = String, Path)),
    request_body = ImportFile, responses((status = OK, description = "What was imported", body = ImportedState))
)]
async fn import_state(
    State(server): State<Arc<Server>>,
    Path(name): Path<String>,
    Body(file): Body<ImportFile, LARGEST_IMPORT_MB>,
) -> Result<Json<ImportedState>, Failure> {
    let counts = server.hub.profiles.vault.import_state(&name, &file.read()?.bytes).await?;
    Ok(Json(ImportedState { success: true, counts }))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ExportedState {
    success: bool,
    #[schema(value_type = Object)]
    storage_state: Value,
    /// A sentence for each part that the format cannot hold.
    left_out: Vec<String>,
}

/// Export Playwright's storageState
///
/// It holds the logins in the clear, so it needs the API token.
#[utoipa::path(
    get, path = "/profiles/{name}/state", operation_id = "exportState", params(("name" = String, Path)),
    responses((status = OK, description = "The cookies and storage", body = ExportedState))
)]
async fn export_state(
    State(server): State<Arc<Server>>,
    Extension(audience): Extension<Audience>,
    Path(name): Path<String>,
) -> Result<Json<ExportedState>, Failure> {
    if !matches!(audience.caller, Caller::Token) {
        return Err(Failure::new(
            StatusCode::FORBIDDEN,
            "Exporting needs the API token. Use `onebrowser profile export`.",
        ));
    }
    server.hub.profiles.catch_up(Some(&Owner::named(&name))).await;
    let (storage_state, left_out) = server.hub.profiles.vault.export_state(&name).await?;
    Ok(Json(ExportedState { success: true, storage_state, left_out }))
}

/// Forget a profile's cookies and storage
///
/// Its credentials stay, and open sessions stay signed in until they close.
#[utoipa::path(
    delete, path = "/profiles/{name}/state", operation_id = "clearState", params(("name" = String, Path)),
    responses((status = OK, description = "They are gone", body = Done))
)]
async fn clear_state(State(server): State<Arc<Server>>, Path(name): Path<String>) -> Result<Json<Done>, Failure> {
    let owner = Owner::named(&name);
    server.hub.profiles.catch_up(Some(&owner)).await;
    server.hub.profiles.vault.clear_state(&owner).await?;
    Ok(Done::new("Its saved logins are forgotten. Open sessions keep theirs until they close."))
}
