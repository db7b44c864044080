//! The registry of sessions.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use onebrowser_cdp::{Launch, LaunchError, locate};
use onebrowser_page::{Browser, Context};
use parking_lot::Mutex;

use crate::client::Client;
use crate::error::{Error, Result, refuse};
use crate::events::{Event, Events};
use crate::files::{Files, reaches_secrets};
use crate::pool::Pool;
use crate::session::{Kind, Membership, Opening, Session};
use crate::tenancy::{Phase, Run, Tenancy, Test};

const MOST_SESSIONS: usize = 200;
/// Of all workspaces together, whatever each has asked for.
pub const MOST_KEPT: usize = 100;
/// Warming a context takes a core, which the call that has just ended may want for its next step.
const REFILL_DELAY: Duration = Duration::from_millis(100);

pub struct Hub {
    pub(crate) state_dir: PathBuf,
    pool: Pool,
    events: Events,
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
            events: Events::new(),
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
        if self.is_full() {
            return refuse(format!("The server already has {MOST_SESSIONS} sessions. Close one first."));
        }
        let settings = &client.settings;
        let executable = locate(settings.browser.as_deref(), settings.display.is_some())?;
        let display = settings.display.clone().filter(|_| !executable.is_headless_shell());
        let mut note = (display != settings.display)
            .then(|| "The browser is headless: it is a headless shell, which has no window.".to_owned());
        let launch = Launch { executable, display, custom: None };
        let context = match self.pool.take(&launch).await {
            Err(Error::Launch(error)) if launch.display.is_some() => {
                tracing::warn!(%error, "no window");
                note = Some("The browser is headless: it could not open a window on the display.".into());
                self.pool.take(&Launch { display: None, ..launch }).await?
            }
            taken => taken?,
        };
        self.contexts_taken.fetch_add(1, Ordering::Relaxed);
        let opening = Opening { kind, workspace: settings.workspace.clone(), opened_by: &client.actor };
        let session = Session::new(opening, context, None, self.events.clone());
        session.context.set_files(client.files(&session));
        let membership = client.join(&session);
        self.sessions.lock().push(session);
        Ok((membership, note))
    }

    /// Tests do not count, and are never refused.
    pub fn is_full(&self) -> bool {
        self.sessions().iter().filter(|session| session.kind != Kind::Test).count() >= MOST_SESSIONS
    }

    pub fn subscribe(&self) -> tokio::sync::broadcast::Receiver<Arc<Event>> {
        self.events.subscribe()
    }

    pub fn reaches_secrets(&self, path: &Path) -> bool {
        reaches_secrets(&self.state_dir, path)
    }

    /// The running browser that was started this way, or else a new one.
    pub async fn browser(&self, launch: &Launch) -> Result<Arc<Browser>, LaunchError> {
        self.pool.browser(launch).await
    }

    /// A session for a context that a CDP client has made.
    pub fn admit_tenant(
        &self,
        opening: Opening,
        context: Arc<Context>,
        run: Option<Arc<Run>>,
        test: Option<Test>,
    ) -> Arc<Session> {
        let session =
            Session::new(opening, context, Some(Tenancy { phase: Phase::Running, test, run }), self.events.clone());
        session.context.set_files(Arc::new(Files::new(
            session.workspace.as_deref(),
            &[],
            &self.state_dir,
            &session.id,
        )));
        self.sessions.lock().push(session.clone());
        session
    }

    /// The kept sessions, the one last used first.
    fn kept(&self) -> Vec<(Arc<Session>, Tenancy)> {
        let with_tenancy = |session: Arc<Session>| session.tenancy().map(|tenancy| (session, tenancy));
        let mut kept: Vec<_> = self.sessions().into_iter().filter_map(with_tenancy).collect();
        kept.retain(|(_, tenancy)| tenancy.phase == Phase::Kept);
        kept.sort_by_cached_key(|(session, _)| std::cmp::Reverse(session.last_used()));
        kept
    }

    pub fn kept_by(&self, run: &Arc<Run>) -> Vec<Arc<Session>> {
        let is_ours = |tenancy: &Tenancy| tenancy.run.as_ref().is_some_and(|own| Arc::ptr_eq(own, run));
        self.kept().into_iter().filter(|(_, tenancy)| is_ours(tenancy)).map(|(session, _)| session).collect()
    }

    /// Keeps a failed test's session, and closes the least used of those over the cap.
    pub fn keep(&self, session: &Arc<Session>, run: &Run, test: Test) {
        session.update_tenancy(Phase::Kept, Some(test));
        session.context.put_to_sleep();
        let in_workspace = self.kept().into_iter().filter(|(kept, _)| kept.workspace == session.workspace);
        in_workspace.skip(run.options.keep).for_each(|(kept, _)| kept.close());
        self.kept().into_iter().skip(MOST_KEPT).for_each(|(kept, _)| kept.close());
    }

    /// The test is running again, which outdates the pages of its last failure.
    pub fn forget_failure(&self, test: &Test) {
        let is_same =
            |tenancy: &Tenancy| tenancy.test.as_ref().is_some_and(|own| own.id == test.id && own.file == test.file);
        self.kept().into_iter().filter(|(_, tenancy)| is_same(tenancy)).for_each(|(session, _)| session.close());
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

    /// Closes what nobody uses any more. Returns whether a window or a failed test's page is open, which keeps
    /// the server running.
    pub fn sweep(&self) -> bool {
        let mut sessions = self.sessions.lock();
        sessions
            .extract_if(.., |session| !session.is_open() || session.is_abandoned())
            .for_each(|session| session.close());
        self.pool.sweep();
        sessions.iter().any(|session| session.is_headed() || session.phase() == Some(Phase::Kept))
    }

    /// Returns once the browsers and their files are gone.
    pub async fn shut_down(&self) {
        self.pool.close().await;
    }
}
