//! The registry of sessions.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use onebrowser_cdp::{Launch, LaunchError};
use onebrowser_page::{Browser, Context};
use onebrowser_providers::{Provider, Providers};
use onebrowser_store::Store;
use onebrowser_store::vault::Vault;
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use crate::client::Client;
use crate::error::{Error, Result, refuse};
use crate::events::{Event, Events};
use crate::fence::Fence;
use crate::files::{Files, reaches_secrets};
use crate::history::{self, Retention};
use crate::metrics::Metrics;
use crate::pool::Pool;
use crate::profiles::{Loadout, Mode, Profiles};
use crate::session::{Kind, Membership, Opening, Session};
use crate::tenancy::{Phase, Run, Tenancy, Test};

/// Of all workspaces together, whatever each has asked for.
pub const MOST_KEPT: usize = 100;
/// Inside the state folder: downloads on their way from a remote browser.
const ARRIVING: &str = "arriving";
/// Warming a context takes a core, which the call that has just ended may want for its next step.
const REFILL_DELAY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct HubOptions {
    /// The owner's tests do not count, and are never refused.
    pub most_sessions: usize,
    pub retention: Retention,
    pub providers: onebrowser_providers::Options,
}

pub struct Hub {
    pub(crate) state_dir: PathBuf,
    pub store: Store,
    pub profiles: Profiles,
    /// Holds the logs of sessions that are to leave no trace.
    pub passing_store: Store,
    pub(crate) retention: Retention,
    /// Told when a session has left a record.
    pub(crate) has_stopped: Arc<Notify>,
    pub(crate) events: Events,
    pub(crate) metrics: Metrics,
    pub(crate) fence: Option<Arc<Fence>>,
    pool: Pool,
    pub(crate) providers: Arc<Providers>,
    most_sessions: usize,
    places: Arc<Semaphore>,
    sessions: Mutex<Vec<Arc<Session>>>,
    /// Held while a workspace's session is looked up or made, so that racing clients share one.
    sharing: tokio::sync::Mutex<()>,
    contexts_taken: AtomicUsize,
}

/// A session that a client has entered, and anything that it should be told about that.
pub(crate) type Entered = (Membership, Option<String>);

impl Hub {
    /// The caller holds the state folder's lock.
    pub async fn start(state_dir: &Path, options: HubOptions) -> onebrowser_store::Result<Arc<Self>> {
        Self::start_with(state_dir, options, None, Vault::new(state_dir), None).await
    }

    /// A user's has a fence, a vault whose key is in the owner's, and the owner's providers.
    pub async fn start_with(
        state_dir: &Path,
        options: HubOptions,
        fence: Option<Arc<Fence>>,
        vault: Vault,
        owner: Option<&Hub>,
    ) -> onebrowser_store::Result<Arc<Self>> {
        let store = Store::open(&state_dir.join("onebrowser.db"))?;
        history::recover(&store).await?;
        let events = Events::new();
        Ok(Arc::new(Self {
            state_dir: state_dir.into(),
            providers: match owner {
                Some(owner) => owner.providers.clone(),
                None => Providers::start(options.providers, store.clone(), state_dir.join(ARRIVING)).await?,
            },
            store,
            passing_store: Store::in_memory()?,
            retention: options.retention,
            has_stopped: Arc::default(),
            metrics: Metrics::new(),
            most_sessions: options.most_sessions,
            places: Arc::new(Semaphore::new(options.most_sessions)),
            pool: Pool::new(state_dir, fence.clone()),
            profiles: Profiles::new(vault, fence.clone(), events.clone()),
            fence,
            events,
            sessions: Mutex::default(),
            sharing: tokio::sync::Mutex::default(),
            contexts_taken: AtomicUsize::new(0),
        }))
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
        sessions.retain(|session| match client.settings.confined {
            true => client.settings.session.as_ref() == Some(&session.id),
            false => session.kind != Kind::Isolated || session.has_client(client.id),
        });
        sessions.sort_by_key(|session| session.workspace != client.settings.workspace);
        sessions
    }

    /// The open session that the client's first call would enter.
    pub(crate) fn home_of(&self, client: &Client) -> Option<Arc<Session>> {
        let settings = &client.settings;
        self.sessions().into_iter().find(|session| match &settings.session {
            Some(id) => session.id == *id,
            None => !settings.isolated && session.kind == Kind::Shared && session.workspace == settings.workspace,
        })
    }

    pub(crate) async fn enter_shared(&self, client: &Client) -> Result<Entered> {
        let _sharing = self.sharing.lock().await;
        let is_ours = |session: &Arc<Session>| session.is_default_of(client);
        // Under the registry's lock, so that a sweep cannot close it in between.
        let joined = self
            .sessions
            .lock()
            .iter()
            .find(|session| is_ours(session) && session.is_open())
            .map(|session| client.join(session));
        let Some(membership) = joined else { return self.open(client, Kind::Shared, Mode::Keeping).await };
        let headed = membership.session.is_headed();
        let is_local = membership.session.provider == Provider::Local;
        let note = (is_local && headed != client.settings.display.is_some()).then(|| {
            format!(
                "You have joined this workspace's browser, which another client opened {}.",
                if headed { "with a window" } else { "headless" }
            )
        });
        Ok((membership, note))
    }

    pub(crate) async fn open(&self, client: &Client, kind: Kind, mode: Mode) -> Result<Entered> {
        if client.settings.confined {
            return refuse("You work in this one session, and cannot open another.");
        }
        let place = self.reserve()?;
        let settings = &client.settings;
        let named = self.profiles.load_named(settings.profile.as_deref(), mode).await?;
        let provider = self.provider_for(&Default::default(), named.as_deref())?;
        let start = async {
            match provider {
                Provider::Local => {
                    self.local_context(settings, named.as_ref().and_then(|own| own.proxy_server())).await
                }
                _ => Ok((self.remote_context(provider, None, named.as_deref(), None, false).await?, None)),
            }
        };
        // A workspace's logins are read while the browser starts.
        let (started, own) = tokio::join!(start, self.profiles.load_workspace(client, kind));
        let (context, mut note) = started?;
        let own = own.unwrap_or_else(|error| {
            note = Some(format!("This session starts signed out, and will not keep its logins. {error}"));
            None
        });
        let profile = self.profiles.apply(named.or(own).as_deref(), &context).await?;
        let opening = Opening { kind, workspace: settings.workspace.clone(), opened_by: &client.actor };
        let mut session = Session::new(self, opening, context, Some(place)).on_profile(profile);
        session.provider = provider;
        let session = self.admit(session);
        session.context.set_files(client.files(&session));
        Ok((client.join(&session), note))
    }

    pub(crate) async fn take_context(&self, launch: &Launch, proxy: Option<String>) -> Result<Arc<Context>> {
        let context = self.pool.take(launch, proxy).await?;
        self.contexts_taken.fetch_add(1, Ordering::Relaxed);
        Ok(context)
    }

    /// One of the places that the limit on sessions allows.
    pub(crate) fn reserve(&self) -> Result<OwnedSemaphorePermit> {
        self.end_overdue();
        self.make_room();
        let full = if self.fence.is_some() { Error::OverQuota } else { Error::Full };
        self.places.clone().try_acquire_owned().map_err(|_| full(self.most_sessions))
    }

    /// A user's failed pages count toward the quota, so the least used one gives way to a new session.
    pub fn make_room(&self) {
        if self.fence.is_some() && self.is_full() {
            self.kept().pop().inspect(|(session, _)| session.close());
        }
    }

    pub(crate) fn admit(&self, session: Session) -> Arc<Session> {
        let session = Arc::new(session);
        session.context.set_files(Arc::new(self.files(&session, session.workspace.as_deref(), &[])));
        self.metrics.count_session();
        // Under the lock, so that whoever hears of it can find it.
        let mut sessions = self.sessions.lock();
        sessions.push(session.clone());
        session.open();
        session
    }

    pub(crate) fn files(&self, session: &Session, workspace: Option<&Path>, also_allowed: &[PathBuf]) -> Files {
        match self.fence {
            Some(_) => Files::fenced(&self.state_dir, session.log.clone()),
            None => Files::new(workspace, also_allowed, &self.state_dir, session.log.clone()),
        }
    }

    /// A new, empty file that the session's API and chat clients can give to a page.
    pub fn reserve_upload(&self, session: &Session, name: &str) -> std::io::Result<PathBuf> {
        self.files(session, None, &[]).reserve_upload(name)
    }

    /// In the OpenMetrics text format.
    pub fn metrics(&self) -> String {
        self.metrics.render(&self.sessions())
    }

    pub fn is_full(&self) -> bool {
        self.places.available_permits() == 0
    }

    /// For the layers above, whose events go to the same subscribers.
    pub fn publish(&self, name: &'static str, data: serde_json::Value) {
        self.events.publish(name, || data);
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
        loadout: Option<&Loadout>,
    ) -> Arc<Session> {
        let profile = loadout.map(|loadout| loadout.equip(&context));
        let counts = opening.kind != Kind::Test || self.fence.is_some();
        let place = counts.then(|| self.places.clone().try_acquire_owned().ok()).flatten();
        // Several were asked for at once, each while there was room.
        let is_over_quota = place.is_none() && self.fence.is_some();
        let beside = self.sessions().into_iter().find(|other| Arc::ptr_eq(other.context.browser(), context.browser()));
        let mut session = Session::new(self, opening, context, place).on_profile(profile);
        session.provider = beside.map(|other| other.provider).unwrap_or_default();
        *session.tenancy.lock() = Some(Tenancy { phase: Phase::Running, test, run });
        let session = self.admit(session);
        if is_over_quota {
            session.stop("It was over the quota of sessions.");
        }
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
        session.context.keep_out_of_sight(true);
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
    pub fn refill_soon(self: &Arc<Self>) {
        if self.contexts_taken.swap(0, Ordering::Relaxed) > 0 {
            let hub = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(REFILL_DELAY).await;
                hub.pool.refill().await;
            });
        }
    }

    /// Ends the sessions whose time is up or whose browser has died.
    pub(crate) fn end_overdue(&self) {
        let sessions = self.sessions.lock().clone();
        sessions.iter().for_each(|session| session.end_if_overdue());
    }

    /// Closes what nobody uses any more. Returns whether a window, an API session or a failed test's page is open,
    /// which keeps the server running.
    pub fn sweep(&self) -> bool {
        self.end_overdue();
        // Of the failed pages, only the one that was last asked for has a window.
        self.kept().iter().skip(1).for_each(|(kept, _)| kept.context.keep_out_of_sight(true));
        let mut sessions = self.sessions.lock();
        sessions
            .extract_if(.., |session| !session.is_open() || session.is_abandoned())
            .for_each(|session| session.stop("Its last client left."));
        sessions.iter().for_each(|session| session.changed());
        sessions.iter().for_each(|session| session.look_for_new_titles());
        self.pool.sweep();
        sessions
            .iter()
            .any(|session| session.is_headed() || session.kind == Kind::Api || session.phase() == Some(Phase::Kept))
    }

    /// Returns once the browsers and their files are gone.
    pub async fn shut_down(&self) {
        futures::future::join_all(self.sessions().iter().map(|session| session.flush_recording())).await;
        self.sessions().iter().for_each(|session| session.stop("The server was stopped."));
        self.profiles.catch_up(None).await;
        self.pool.close().await;
        if self.fence.is_none() {
            self.providers.shut_down().await;
        }
        self.store.flush().await;
    }
}
