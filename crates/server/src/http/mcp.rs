//! MCP on Streamable HTTP. The URL's query stands in for the flags of `onebrowser mcp`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use axum::extract::Query;
use axum::http::HeaderName;
use axum::http::request::Parts;
use onebrowser_sessions::{Client, DEFAULT_BUDGET, Reply, Request, SMALLEST_BUDGET, Settings, usable_workspace};
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::{Deserialize, Deserializer};

use crate::lifetime::Hold;
use crate::mcp::{Backend, Caller, Handler};
use crate::server::Server;

pub(super) const SESSION_HEADER: HeaderName = HeaderName::from_static("mcp-session-id");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Flags {
    #[serde(default, deserialize_with = "switch")]
    headless: bool,
    #[serde(default, deserialize_with = "switch")]
    isolated: bool,
    session: Option<String>,
    profile: Option<String>,
    workspace: Option<PathBuf>,
    budget: Option<usize>,
}

/// `?isolated` alone turns it on.
fn switch<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    match String::deserialize(deserializer)?.as_str() {
        "" | "1" | "true" => Ok(true),
        "0" | "false" => Ok(false),
        _ => Err(serde::de::Error::custom("expected true or false")),
    }
}

/// Lives as long as its MCP session or, for a client that has none, for one request.
pub(super) struct InProcess {
    server: Arc<Server>,
    client: OnceLock<Client>,
    _hold: Hold,
}

impl InProcess {
    fn client(&self, caller: Caller, parts: &Parts) -> Result<Client, String> {
        let Server { hub, holds, options, .. } = &*self.server;
        let Query(flags) = Query::<Flags>::try_from_uri(&parts.uri).map_err(|error| error.body_text())?;
        let usable = |path: PathBuf| {
            if hub.fence().is_some() {
                return Err("Only the server's owner has a `workspace` on it.");
            }
            let folder = usable_workspace(&path).filter(|_| path.is_absolute());
            folder.ok_or("`workspace` in the URL must be the full path of a project's folder.")
        };
        let settings = caller.apply_to(Settings {
            workspace: flags.workspace.map(usable).transpose()?,
            display: onebrowser_platform::display().filter(|_| !flags.headless),
            browser: options.browser.clone(),
            isolated: flags.isolated,
            session: flags.session,
            profile: flags.profile,
            budget: flags.budget.unwrap_or(DEFAULT_BUDGET).max(SMALLEST_BUDGET),
            ..Settings::default()
        });
        if !parts.headers.contains_key(SESSION_HEADER) {
            return Ok(holds.leased(hub, settings));
        }
        Ok(self.client.get_or_init(|| Client::new(hub.clone(), settings.clone())).with_settings(settings))
    }
}

impl Backend for InProcess {
    async fn call(&self, caller: Caller, request: Request, context: &RequestContext<RoleServer>) -> Reply {
        let parts = context.extensions.get::<Parts>().expect("the transport adds the HTTP request");
        match self.client(caller, parts) {
            Ok(client) => client.call(request, context.ct.clone()).await,
            Err(reason) => Reply::failure(reason),
        }
    }
}

pub(super) fn service(server: &Arc<Server>) -> StreamableHttpService<Handler<InProcess>, LocalSessionManager> {
    // We never ping, so only its own silence for this long ends a client's session.
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(server.holds.lease_time);
    // Our own guard checks Host and Origin, as for every route.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_cancellation_token(server.stopping.child_token());
    let server = server.clone();
    let handler = move || {
        Ok(Handler::new(InProcess { server: server.clone(), client: OnceLock::new(), _hold: server.holds.hold() }))
    };
    StreamableHttpService::new(handler, Arc::new(sessions), config)
}
