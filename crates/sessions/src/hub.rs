//! The registry of sessions.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use onebrowser_cdp::{Launch, locate};
use parking_lot::Mutex;

use crate::client::Client;
use crate::error::{Error, Result, refuse};
use crate::pool::Pool;
use crate::session::{Kind, Membership, Session};

const MOST_SESSIONS: usize = 200;
/// Warming a context takes a core, which the call that has just ended may want for its next step.
const REFILL_DELAY: Duration = Duration::from_millis(100);

pub struct Hub {
    pub(crate) state_dir: PathBuf,
    pool: Pool,
    sessions: Mutex<Vec<Arc<Session>>>,
    /// Held while a workspace's session is looked up or made, so that racing clients share one.
    sharing: tokio::sync::Mutex<()>,
    contexts_taken: AtomicUsize,
}

/// A session that a client has entered, and anything that it should be told about that.
pub(crate) type Entered = (Membership, Option<String>);

impl Hub {
    /// The caller holds the state folder's lock.
    pub fn new(state_dir: &Path) -> Arc<Self> {
        Arc::new(Self {
            state_dir: state_dir.into(),
            pool: Pool::new(state_dir),
            sessions: Mutex::default(),
            sharing: tokio::sync::Mutex::default(),
            contexts_taken: AtomicUsize::new(0),
        })
    }

    /// Oldest first.
    pub fn sessions(&self) -> Vec<Arc<Session>> {
        self.sessions.lock().iter().filter(|session| session.is_open()).cloned().collect()
    }

    pub fn session(&self, id: &str) -> Option<Arc<Session>> {
        self.sessions().into_iter().find(|session| session.id == id)
    }

    /// The client's workspace first, and no other agent's isolated session.
    pub(crate) fn sessions_for(&self, client: &Client) -> Vec<Arc<Session>> {
        let mut sessions = self.sessions();
        sessions.retain(|session| session.kind != Kind::Isolated || session.has_client(client.id));
        sessions.sort_by_key(|session| session.workspace != client.settings.workspace);
        sessions
    }

    pub(crate) async fn enter_shared(&self, client: &Client) -> Result<Entered> {
        let _sharing = self.sharing.lock().await;
        let is_ours =
            |session: &Arc<Session>| session.kind == Kind::Shared && session.workspace == client.settings.workspace;
        // Under the registry's lock, so that a sweep cannot close it in between.
        let joined = self
            .sessions
            .lock()
            .iter()
            .find(|session| is_ours(session) && session.is_open())
            .map(|session| client.join(session));
        let Some(membership) = joined else { return self.open(client, Kind::Shared).await };
        let headed = membership.session.is_headed();
        let note = (headed != client.settings.display.is_some()).then(|| {
            format!(
                "You have joined this workspace's browser, which another client opened {}.",
                if headed { "with a window" } else { "headless" }
            )
        });
        Ok((membership, note))
    }

    pub(crate) async fn open(&self, client: &Client, kind: Kind) -> Result<Entered> {
        if self.sessions().len() >= MOST_SESSIONS {
            return refuse(format!("The server already has {MOST_SESSIONS} sessions. Close one first."));
        }
        let settings = &client.settings;
        let executable = locate(settings.browser.as_deref(), settings.display.is_some())?;
        let display = settings.display.clone().filter(|_| !executable.is_headless_shell());
        let mut note = (display != settings.display)
            .then(|| "The browser is headless: it is a headless shell, which has no window.".to_owned());
        let launch = Launch { executable, display };
        let context = match self.pool.take(&launch).await {
            Err(Error::Launch(error)) if launch.display.is_some() => {
                tracing::warn!(%error, "no window");
                note = Some("The browser is headless: it could not open a window on the display.".into());
                self.pool.take(&Launch { display: None, ..launch }).await?
            }
            taken => taken?,
        };
        self.contexts_taken.fetch_add(1, Ordering::Relaxed);
        let session = Arc::new(Session::new(kind, settings.workspace.clone(), &client.actor, context));
        session.context.set_files(client.files(&session));
        let membership = client.join(&session);
        self.sessions.lock().push(session);
        Ok((membership, note))
    }

    /// Call when a tool call has ended.
    pub(crate) fn refill_soon(self: &Arc<Self>) {
        if self.contexts_taken.swap(0, Ordering::Relaxed) > 0 {
            let hub = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(REFILL_DELAY).await;
                hub.pool.refill().await;
            });
        }
    }

    /// Closes what nobody uses any more. Returns whether a window is open, which keeps the server running.
    pub fn sweep(&self) -> bool {
        let mut sessions = self.sessions.lock();
        sessions
            .extract_if(.., |session| !session.is_open() || session.is_abandoned())
            .for_each(|session| session.close());
        self.pool.sweep();
        sessions.iter().any(|session| session.is_headed())
    }

    /// Returns once the browsers and their files are gone.
    pub async fn shut_down(&self) {
        self.pool.close().await;
    }
}
