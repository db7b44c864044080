//! Opening, reading, extending and stopping sessions.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use onebrowser_sessions::{
    CdpUrl, CreateError, NewSession, Placement, Provider, Session, SessionStatus, TimeLimits, address,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio_util::sync::CancellationToken;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Done, Failure, Routes, actions, known_session, open_session};
use crate::http::body::Body;
use crate::server::Server;
use crate::views::{Audience, Caller, SessionView};

const MAX_DURATION: Duration = Duration::from_mins(20);
const IDLE_TIMEOUT: Duration = Duration::from_mins(5);
const MOST_MINUTES: f64 = 7.0 * 24.0 * 60.0;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(create, list)).routes(routes!(read, stop)).routes(routes!(extend))
}

/// Above 0 and at most 10080, a week. Fractions are kept to the second.
#[derive(Deserialize, ToSchema, Clone, Copy)]
#[serde(try_from = "f64")]
#[schema(value_type = f64)]
struct Minutes(Duration);

impl TryFrom<f64> for Minutes {
    type Error = String;

    fn try_from(minutes: f64) -> Result<Self, String> {
        if minutes > 0.0 && minutes <= MOST_MINUTES {
            return Ok(Self(Duration::from_secs_f64((minutes * 60.0).round().max(1.0))));
        }
        Err(format!("expected minutes above 0 and at most {MOST_MINUTES}"))
    }
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Timeouts {
    /// By default 20.
    max_duration: Option<Minutes>,
    /// By default 5.
    idle_timeout: Option<Minutes>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct SessionConfig {
    timeout: Option<Timeouts>,
    /// On by default.
    recording: Option<bool>,
    /// For the provider `cdp`, which it implies.
    cdp_url: Option<CdpUrl>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct CreateSession {
    /// It starts with the profile's logins, and saves its own there.
    profile_name: Option<String>,
    /// The scheme may be left out.
    initial_url: Option<String>,
    /// By default the server's.
    provider: Option<Provider>,
    config: Option<SessionConfig>,
}

#[derive(Serialize, ToSchema)]
struct OneSession {
    success: bool,
    session: SessionView,
}

async fn one(server: &Server, id: &str, audience: &Audience) -> Result<Json<OneSession>, Failure> {
    Ok(Json(OneSession { success: true, session: server.view(known_session(server, id).await?, audience) }))
}

impl From<CreateError> for Failure {
    fn from(error: CreateError) -> Self {
        match error {
            CreateError::Profile(error) => error.into(),
            CreateError::NoProvider(message) => Self::invalid("provider", message),
            CreateError::Forbidden(message) => Self::new(StatusCode::FORBIDDEN, message),
            CreateError::Full(message) => Self::new(StatusCode::TOO_MANY_REQUESTS, message),
            CreateError::NoBrowser(message) => Self::new(StatusCode::SERVICE_UNAVAILABLE, message),
        }
    }
}

async fn start(server: Arc<Server>, caller: Caller, body: CreateSession) -> Result<Arc<Session>, Failure> {
    let SessionConfig { timeout, recording, cdp_url } = body.config.unwrap_or_default();
    let provider = body.provider.or(cdp_url.as_ref().map(|_| Provider::Cdp));
    if cdp_url.is_some() && provider != Some(Provider::Cdp) {
        return Err(Failure::invalid("config.cdpUrl", "it goes only with the provider `cdp`"));
    }
    let Timeouts { max_duration, idle_timeout } = timeout.unwrap_or_default();
    let or = |given: Option<Minutes>, default| given.map_or(default, |minutes| minutes.0);
    let session = server.hub.create(NewSession {
        opened_by: actions::actor_name(caller),
        browser: server.options.browser.clone(),
        limits: TimeLimits {
            max_duration: or(max_duration, MAX_DURATION),
            idle_timeout: or(idle_timeout, IDLE_TIMEOUT),
        },
        recording: recording.unwrap_or(true),
        profile: body.profile_name,
        placement: Placement { provider, cdp_url },
    });
    let session = session.await?;
    match body.initial_url {
        Some(url) => {
            let (args, cancel) = (json!({ "url": url }), CancellationToken::new());
            let reply = actions::call(&server, &session.id, caller, "browser_navigate".into(), args, cancel).await;
            if !reply.success && session.is_open() {
                session.stop("Its first page could not be opened.");
                server.hub.forget(&session.id).await;
                return Err(Failure::invalid("initialUrl", reply.text));
            }
        }
        None => server.hub.refill_soon(),
    }
    session.finish_starting();
    Ok(session)
}

/// Open a session
///
/// It answers once `initialUrl` has loaded. If that cannot be opened, no session is left behind.
#[utoipa::path(
    post, path = "/sessions", operation_id = "createSession", request_body = CreateSession,
    responses((status = OK, description = "The new session", body = OneSession))
)]
async fn create(
    State(server): State<Arc<Server>>,
    Extension(audience): Extension<Audience>,
    Body(body): Body<CreateSession>,
) -> Result<Json<OneSession>, Failure> {
    body.initial_url.as_deref().map(address::check).transpose().map_err(|why| Failure::invalid("initialUrl", why))?;
    // On its own task, or a caller that hangs up would leave it starting for good.
    let session = tokio::spawn(start(server.clone(), audience.caller, body)).await.map_err(Failure::internal)??;
    one(&server, &session.id, &audience).await
}

#[derive(Deserialize, IntoParams)]
struct Filter {
    /// Only sessions in this state.
    status: Option<SessionStatus>,
}

#[derive(Serialize, ToSchema)]
struct SessionList {
    sessions: Vec<SessionView>,
    count: usize,
}

/// List the open and the stopped sessions
#[utoipa::path(
    get, path = "/sessions", operation_id = "listSessions", params(Filter),
    responses((status = OK, description = "Oldest first", body = SessionList))
)]
async fn list(
    State(server): State<Arc<Server>>,
    Extension(audience): Extension<Audience>,
    Query(filter): Query<Filter>,
) -> Result<Json<SessionList>, Failure> {
    let mut all = server.hub.describe_all().await?;
    all.retain(|info| filter.status.is_none_or(|status| status == info.status));
    Ok(Json(SessionList {
        count: all.len(),
        sessions: all.into_iter().map(|info| server.view(info, &audience)).collect(),
    }))
}

/// Read a session
#[utoipa::path(
    get, path = "/sessions/{id}", operation_id = "getSession",
    responses((status = OK, description = "The session", body = OneSession))
)]
async fn read(
    State(server): State<Arc<Server>>,
    Extension(audience): Extension<Audience>,
    Path(id): Path<String>,
) -> Result<Json<OneSession>, Failure> {
    one(&server, &id, &audience).await
}

#[derive(Deserialize, IntoParams)]
struct Stopping {
    /// Also remove its record, log, recording and files. The session may have stopped already.
    purge: Option<bool>,
}

/// Stop a session
#[utoipa::path(
    delete, path = "/sessions/{id}", operation_id = "deleteSession", params(Stopping),
    responses((status = OK, description = "Stopped", body = Done))
)]
async fn stop(
    State(server): State<Arc<Server>>,
    Path(id): Path<String>,
    Query(Stopping { purge }): Query<Stopping>,
) -> Result<Json<Done>, Failure> {
    if purge != Some(true) {
        open_session(&server, &id).await?.finish().await;
        server.hub.store.flush().await;
        return Ok(Done::new("The session was stopped."));
    }
    known_session(&server, &id).await?;
    server.hub.session(&id).iter().for_each(|session| session.close());
    server.hub.forget(&id).await;
    Ok(Done::new("The session was removed."))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Extend {
    /// Added to `maxDuration`. By default 20.
    minutes: Option<Minutes>,
}

/// Give a session more time
///
/// Its idle time starts anew too.
#[utoipa::path(
    post, path = "/sessions/{id}/extend", operation_id = "extendSession", request_body = Extend,
    responses((status = OK, description = "The session", body = OneSession))
)]
async fn extend(
    State(server): State<Arc<Server>>,
    Extension(audience): Extension<Audience>,
    Path(id): Path<String>,
    Body(Extend { minutes }): Body<Extend>,
) -> Result<Json<OneSession>, Failure> {
    let session = open_session(&server, &id).await?;
    if session.provider == Provider::Anchor {
        return Err(Failure::new(StatusCode::CONFLICT, "Anchor Browser fixes a session's time when it starts."));
    }
    if !session.extend(minutes.map_or(MAX_DURATION, |minutes| minutes.0)) {
        return Err(Failure::new(StatusCode::CONFLICT, "This session has no time limit."));
    }
    one(&server, &id, &audience).await
}
