//! The server's run, from taking the lock to giving it up.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::OptionFuture;
use onebrowser_chat::{Chat, Model};
use onebrowser_sessions::{AddressRule, Hub, HubOptions, Settings};
use tokio::net::TcpListener;
use tokio::time::{Instant, MissedTickBehavior, interval};
use tokio_util::sync::CancellationToken;

use crate::keys::Keys;
use crate::lifetime::Holds;
use crate::runs::{self, Runs};
use crate::state::{Discovery, Identity};
use crate::users::Users;
use crate::{StateDir, VERSION, http, local};

const SWEEP_EVERY: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    UntilStopped,
    WithParent,
    /// For a server that a client started.
    WhileNeeded,
}

#[derive(Clone)]
pub struct Options {
    pub host: String,
    /// `None` for the last one, if that is free.
    pub port: Option<u16>,
    pub allowed_origins: Vec<url::Origin>,
    /// Where a reverse proxy offers the server.
    pub public_url: Option<url::Origin>,
    /// What users' pages may reach.
    pub address_rule: AddressRule,
    /// The quota of a user who has none of their own.
    pub user_sessions: u16,
    pub lifetime: Lifetime,
    /// How long a server that nothing needs waits before it exits.
    pub grace: Duration,
    /// How long the tab of a shell or an HTTP client is kept after its last use.
    pub lease_time: Duration,
    pub browser: Option<PathBuf>,
    pub hub: HubOptions,
}

#[derive(Debug, thiserror::Error)]
#[error("A server is already running. `onebrowser status` shows it, and `onebrowser stop` ends it.")]
pub struct AlreadyRunning;

/// What every edge shares. The owner has one, and so has each user.
pub(crate) struct Server {
    pub hub: Arc<Hub>,
    pub chat: Arc<Chat>,
    pub holds: Holds,
    pub runs: Runs,
    pub state: StateDir,
    pub options: Options,
    pub url: String,
    pub keys: Keys,
    /// Only the owner's has them.
    pub users: Option<Users>,
    pub stopping: CancellationToken,
}

/// Runs until the server is stopped. `on_ready` gets its URL.
pub async fn serve(state: StateDir, options: Options, on_ready: impl FnOnce(&str)) -> Result<()> {
    let parent_exit = onebrowser_platform::parent_exit();
    let signal = onebrowser_platform::shutdown_signal()?;
    let _lock = state.lock().context("Could not lock the state folder")?.ok_or(AlreadyRunning)?;
    let Identity { token, port: last_port } = state.identity();
    let tcp = match options.port {
        Some(port) => bind(&options.host, port).await?,
        None => match bind(&options.host, last_port).await {
            Ok(tcp) => tcp,
            Err(_) => bind(&options.host, 0).await?,
        },
    };
    let address = tcp.local_addr()?;
    let hub = Hub::start(state.path(), options.hub.clone()).await;
    let hub = hub.with_context(|| format!("Could not open the database in {:?}", state.path()))?;
    tokio::spawn(hub.clone().keep_pruning());
    let server = Arc::new(Server {
        keys: Keys::new(token.clone(), hub.store.clone(), options.lease_time),
        chat: Chat::start(hub.clone(), Model::from_env()).await?,
        users: Some(Users::load(hub.store.clone()).await?),
        hub,
        holds: Holds::new(options.lease_time),
        url: if address.ip().is_unspecified() {
            format!("http://127.0.0.1:{}", address.port())
        } else {
            format!("http://{address}")
        },
        runs: Runs::default(),
        state: state.clone(),
        options,
        stopping: CancellationToken::new(),
    });
    let discovery = Discovery { url: &server.url, token: &token, pid: std::process::id(), version: VERSION };
    let identity = Identity { token: token.clone(), port: address.port() };
    state.announce(&identity, &discovery).with_context(|| format!("Could not write to {:?}", state.path()))?;

    let result = async {
        let listen = |name| local::listen(&state, name).context("Could not open a local socket");
        let (for_runs, for_clients) = (listen(runs::SOCKET)?, listen(local::SOCKET)?);
        tracing::info!(url = server.url, version = VERSION, pid = std::process::id(), "server started");
        on_ready(&server.url);
        let reason = tokio::select! {
            never = local::accept(for_clients, &server, local::serve_connection) => match never {},
            never = local::accept(for_runs, &server, runs::serve_connection) => match never {},
            served = http::serve(tcp, server.clone()) => served.map(|()| "HTTP ended")?,
            () = signal => "signal",
            () = parent_exit, if server.options.lifetime == Lifetime::WithParent => "its parent ended",
            () = server.stopping.cancelled() => "asked to",
            () = server.sweep_until_unneeded() => "nothing needs it",
        };
        tracing::info!(reason, "server stopping");
        Ok(())
    }
    .await;
    server.stopping.cancel();
    state.withdraw();
    tokio::join!(server.shut_down(), OptionFuture::from(server.users.as_ref().map(Users::shut_down)));
    result
}

async fn bind(host: &str, port: u16) -> Result<TcpListener> {
    TcpListener::bind((host, port)).await.with_context(|| format!("Could not listen on {host}, port {port}"))
}

impl Server {
    pub fn with_default_browser(&self, mut settings: Settings) -> Settings {
        // The browser of whichever client came first is no choice for the others.
        if settings.browser.is_none() && self.options.lifetime != Lifetime::WhileNeeded {
            settings.browser.clone_from(&self.options.browser);
        }
        settings
    }

    /// Returns whether anything still needs it.
    pub fn sweep(&self) -> bool {
        let users = self.users.as_ref().is_some_and(Users::sweep);
        [self.holds.sweep(), self.hub.sweep(), self.keys.sweep(), self.chat.is_busy(), users].contains(&true)
    }

    pub async fn shut_down(&self) {
        self.stopping.cancel();
        self.chat.shut_down().await;
        self.hub.shut_down().await;
    }

    /// The URL to give out.
    pub fn public_url(&self) -> Option<String> {
        self.options.public_url.as_ref().map(url::Origin::ascii_serialization)
    }

    async fn sweep_until_unneeded(&self) {
        let mut last_needed = Instant::now();
        let mut ticks = interval(SWEEP_EVERY);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let _ = self.state.trim_log();
            if self.sweep() || self.options.lifetime != Lifetime::WhileNeeded {
                last_needed = Instant::now();
            } else if last_needed.elapsed() > self.options.grace {
                return;
            }
        }
    }
}
