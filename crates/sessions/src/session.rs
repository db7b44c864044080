//! A session: one cookie jar, its tabs, who drives each, and its action log.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures::future::join_all;

use onebrowser_page::{Context, PageChange, PageInfo, Tab};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::{Notify, OwnedSemaphorePermit};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::clock::Clock;
use crate::control::Control;
use crate::events::Events;
use crate::listing::{SessionInfo, SessionStatus, TabInfo};
use crate::log::ActionLog;
use crate::profiles::SessionProfile;
use crate::recording::Recorder;
use crate::secrets::Secrets;
use crate::tenancy::{Phase, Tenancy, Test};
use crate::{Hub, Provider};

pub(crate) type ClientId = u64;

/// A headless session outlasts its last client by this much, so that a restarted agent finds its page.
const EMPTY_GRACE: Duration = Duration::from_secs(5);

/// How long whoever stops a remote session waits for its browser to end. That goes on afterwards.
const GIVE_BACK_PATIENCE: Duration = Duration::from_secs(5);

/// After this long without use, its status is idle.
const IDLE_AFTER: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    /// The one that a workspace's clients join by default.
    Shared,
    /// Opened on request. Any client can switch to it.
    Extra,
    /// Hidden from other agents, and closed when its client leaves.
    Isolated,
    /// Opened by a test or a script under `onebrowser run`.
    Test,
    /// Opened through the API or in the playground.
    Api,
}

impl Kind {
    /// Whether its record and its log go to the disk, and outlast it.
    fn leaves_record(self) -> bool {
        !matches!(self, Self::Isolated | Self::Test)
    }
}

#[derive(Default)]
struct Presence {
    clients: HashMap<ClientId, String>,
    /// By tab id. The first is the owner; the others have switched to the tab.
    drivers: HashMap<String, Vec<ClientId>>,
    last_used_tab: String,
    /// Outlasts the tabs.
    last_page: Option<TabInfo>,
    empty_since: Option<Instant>,
    /// CDP clients on its `cdpUrl`.
    visitors: usize,
}

pub struct Session {
    pub id: String,
    pub kind: Kind,
    pub provider: Provider,
    pub workspace: Option<PathBuf>,
    pub context: Arc<Context>,
    pub closed: CancellationToken,
    pub log: Arc<ActionLog>,
    pub recording: bool,
    pub(crate) recorder: OnceLock<Recorder>,
    pub control: Control,
    pub(crate) profile: Option<SessionProfile>,
    pub(crate) secrets: Arc<Secrets>,
    /// Held while a client takes a tab.
    pub(crate) taking: tokio::sync::Mutex<()>,
    pub(crate) tenancy: Mutex<Option<Tenancy>>,
    pub(crate) clock: Mutex<Clock>,
    pub(crate) desk: crate::editor::Desk,
    is_starting: AtomicBool,
    opened_by: String,
    presence: Mutex<Presence>,
    /// What subscribers and the store were last told.
    announced: Mutex<Option<SessionInfo>>,
    /// Its place under the limit on sessions.
    place: Mutex<Option<OwnedSemaphorePermit>>,
    events: Events,
    has_stopped: Arc<Notify>,
}

/// Who opens a session, and as what.
pub struct Opening<'a> {
    pub kind: Kind,
    pub workspace: Option<PathBuf>,
    pub opened_by: &'a str,
}

impl Session {
    pub(crate) fn new(hub: &Hub, opening: Opening, context: Arc<Context>, place: Option<OwnedSemaphorePermit>) -> Self {
        let (id, secrets) = (format!("sess_{}", Uuid::new_v4()), Arc::<Secrets>::default());
        let store = if opening.kind.leaves_record() { &hub.store } else { &hub.passing_store };
        Self {
            log: ActionLog::new(&id, store.clone(), secrets.clone(), hub.events.clone(), hub.metrics.clone()),
            id,
            kind: opening.kind,
            provider: Provider::Local,
            workspace: opening.workspace,
            context,
            recording: false,
            recorder: OnceLock::new(),
            control: Control::default(),
            profile: None,
            secrets,
            taking: tokio::sync::Mutex::default(),
            opened_by: opening.opened_by.into(),
            clock: Mutex::new(Clock::start()),
            desk: Default::default(),
            is_starting: AtomicBool::new(opening.kind == Kind::Api),
            presence: Mutex::default(),
            tenancy: Mutex::default(),
            announced: Mutex::default(),
            place: Mutex::new(place),
            closed: CancellationToken::new(),
            events: hub.events.clone(),
            has_stopped: hub.has_stopped.clone(),
        }
    }

    pub(crate) fn on_profile(self, profile: Option<SessionProfile>) -> Self {
        profile.iter().for_each(|profile| self.secrets.include(profile.filled.clone()));
        Self { profile, ..self }
    }

    /// Call once, when it has its place in the registry.
    pub(crate) fn open(self: &Arc<Self>) {
        let weak = Arc::downgrade(self);
        self.context.observe(move |change, page| {
            let name = match change {
                PageChange::Opened => "tab.opened",
                PageChange::Changed => "tab.changed",
                PageChange::Closed => "tab.closed",
            };
            if let Some(session) = weak.upgrade().filter(|session| !session.closed.is_cancelled()) {
                session.events.publish(name, || json!({ "sessionId": session.id, "tab": session.describe_tab(page) }));
            }
        });
        self.changed();
    }

    /// Tells subscribers and the store of its state, if that is new. A sweep would, a little later.
    pub fn changed(&self) {
        let mut announced = self.announced.lock();
        let info = self.info();
        let is_known = |known: &SessionInfo| {
            known.has_ended() || SessionInfo { duration: known.duration, ..info.clone() } == *known
        };
        if !announced.as_ref().is_some_and(is_known) {
            self.log.store.save_session(&self.id, &info);
            let name = if announced.is_none() { "session.opened" } else { "session.changed" };
            self.events.publish(name, || json!({ "session": info }));
            *announced = Some(info);
        }
    }

    pub fn finish_starting(&self) {
        self.is_starting.store(false, Ordering::Relaxed);
        self.touch();
        self.changed();
    }

    /// It is being used, so it is not idle.
    pub fn touch(&self) {
        self.clock.lock().last_used = Instant::now();
    }

    /// Moves its maximum duration out. False if it has none.
    pub fn extend(&self, by: Duration) -> bool {
        let extended = self.clock.lock().limits.as_mut().map(|limits| limits.max_duration += by).is_some();
        self.touch();
        self.changed();
        extended
    }

    pub(crate) fn tenancy(&self) -> Option<Tenancy> {
        self.tenancy.lock().clone()
    }

    /// `None` for a session of our own.
    pub fn phase(&self) -> Option<Phase> {
        self.tenancy.lock().as_ref().map(|tenancy| tenancy.phase)
    }

    /// Whether a test or a script is still driving it.
    pub fn has_tenant(&self) -> bool {
        self.phase().is_some_and(|phase| phase != Phase::Kept)
    }

    pub fn update_tenancy(&self, phase: Phase, test: Option<Test>) {
        let mut tenancy = self.tenancy.lock();
        let Some(known) = tenancy.as_mut().filter(|known| (known.phase, &known.test) != (phase, &test)) else { return };
        (known.phase, known.test) = (phase, test);
        drop(tenancy);
        self.desk.note_use();
        self.context.changes.send_replace(());
        self.touch();
        self.changed();
    }

    /// Call before each use: it gives a tenant's pages their tabs, and wakes those of a failed test.
    pub async fn make_ready(&self) {
        self.touch();
        self.context.browser().reachable().await;
        self.context.keep_out_of_sight(false);
        match self.phase() {
            Some(Phase::Kept) => self.context.take_over().await,
            Some(_) => self.context.watch().await,
            None => {}
        }
    }

    pub(crate) fn last_used(&self) -> Instant {
        self.clock.lock().last_used
    }

    pub(crate) fn is_headed(&self) -> bool {
        self.context.browser().is_headed()
    }

    pub(crate) fn lost_its_browser(&self) -> bool {
        self.context.browser().loss().is_some()
    }

    pub fn is_open(&self) -> bool {
        !self.closed.is_cancelled() && !self.lost_its_browser()
    }

    pub fn close(&self) {
        self.stop("It was closed.");
    }

    /// Closes it, once its recording has the page as it is now.
    pub async fn finish(&self) {
        self.flush_recording().await;
        self.close();
        if let Some(remote) = self.context.browser().remote.as_ref().filter(|remote| remote.is_for(self.context.id())) {
            let _ = tokio::time::timeout(GIVE_BACK_PATIENCE, remote.given_back.cancelled()).await;
        }
    }

    /// `reason` is a whole sentence. Only the first counts.
    pub fn stop(&self, reason: &str) {
        let mut announced = self.announced.lock();
        if self.closed.is_cancelled() {
            return;
        }
        let mut info = self.info();
        // Now, as its pages may stay a moment longer for its profile's sake.
        for tab in &info.tabs {
            self.events.publish("tab.closed", || json!({ "sessionId": self.id, "tab": tab }));
        }
        match self.context.browser().loss() {
            Some(loss) => info.end(SessionStatus::Error, loss),
            None => info.end(SessionStatus::Stopped, reason),
        }
        // First, so that it is never missing from both the open and the stopped ones.
        match self.kind.leaves_record() {
            true => self.log.store.save_stopped_session(&self.id, &info),
            false => self.log.store.delete_session(&self.id),
        }
        self.closed.cancel();
        self.place.lock().take();
        match &self.profile {
            Some(profile) => profile.close(&self.context),
            None => self.context.close(),
        }
        self.events.publish("session.closed", || json!({ "session": info }));
        match self.kind.leaves_record() {
            true => self.has_stopped.notify_one(),
            false => self.events.publish("session.removed", || json!({ "id": self.id })),
        }
        *announced = Some(info);
    }

    /// Empty until it has stopped.
    pub(crate) fn stop_reason(&self) -> String {
        self.announced.lock().as_ref().and_then(|info| info.stop_reason.clone()).unwrap_or_default()
    }

    pub(crate) fn end_if_overdue(&self) {
        if self.is_in_use() && !self.has_tenant() {
            self.touch();
        }
        let overdue = self.clock.lock().overdue();
        if overdue.is_some() || self.lost_its_browser() {
            self.stop(&overdue.unwrap_or_default());
        }
    }

    /// A window stays for as long as it is open.
    pub(crate) fn is_abandoned(&self) -> bool {
        let Presence { empty_since, visitors: 0, .. } = *self.presence.lock() else { return false };
        if let Some(Tenancy { phase, run, .. }) = self.tenancy() {
            let has_expired = run.is_some_and(|run| self.last_used().elapsed() > run.options.keep_for);
            return phase == Phase::Kept && (has_expired || self.context.pages().is_empty());
        }
        self.kind != Kind::Api
            && empty_since.is_some_and(|since| {
                self.context.tabs().is_empty() || !self.is_headed() && since.elapsed() > EMPTY_GRACE
            })
    }

    pub(crate) fn has_client(&self, client: ClientId) -> bool {
        self.presence.lock().clients.contains_key(&client)
    }

    /// A popup that nobody has claimed belongs with its opener.
    fn drivers(&self, tab: &Tab) -> Vec<ClientId> {
        let own = self.presence.lock().drivers.get(tab.id()).cloned();
        own.or_else(|| Some(self.drivers(&*tab.opener()?))).unwrap_or_default()
    }

    pub(crate) fn is_driven_by(&self, tab: &Tab, client: ClientId) -> bool {
        self.drivers(tab).contains(&client)
    }

    /// The name of the client that owns the tab.
    pub(crate) fn owner(&self, tab: &Tab) -> Option<String> {
        match self.drivers(tab).first() {
            Some(owner) => self.presence.lock().clients.get(owner).cloned(),
            None => tab.visitor().map(|_| "a CDP client".into()),
        }
    }

    pub(crate) fn claim(&self, tab: &Tab, client: ClientId) {
        self.desk.note_use();
        let mut drivers = self.drivers(tab);
        if !drivers.contains(&client) {
            drivers.push(client);
        }
        let tabs = self.context.tabs();
        let mut presence = self.presence.lock();
        presence.drivers.retain(|id, _| tabs.iter().any(|tab| tab.id() == id));
        presence.drivers.insert(tab.id().into(), drivers);
        tab.intercept_choosers(true);
    }

    /// Viewers and the recorder follow it there.
    pub fn mark_used(&self, tab: &Tab) {
        self.desk.note_use();
        tab.id().clone_into(&mut self.presence.lock().last_used_tab);
        self.context.changes.send_replace(());
    }

    /// Of the tabs that are `wanted`, the one last used, else the newest.
    pub(crate) fn latest_tab(&self, wanted: impl Fn(&Tab) -> bool) -> Option<Arc<Tab>> {
        let last_used = self.presence.lock().last_used_tab.clone();
        self.context.tabs().into_iter().filter(|tab| wanted(tab)).max_by_key(|tab| tab.id() == last_used)
    }

    pub async fn describe_all(sessions: &[Arc<Self>]) -> Vec<SessionInfo> {
        join_all(sessions.iter().map(|session| session.context.refresh_titles())).await;
        sessions.iter().map(|session| session.info()).collect()
    }

    /// Chromium announces no new title, so subscribers would never hear of one. Idle sessions and tests are left alone.
    pub(crate) fn look_for_new_titles(&self) {
        if self.events.has_subscribers() && self.status() == SessionStatus::Running && !self.has_tenant() {
            let context = self.context.clone();
            tokio::spawn(async move { context.refresh_titles().await });
        }
    }

    pub(crate) fn describe_tab(&self, page: &PageInfo) -> TabInfo {
        let PageInfo { id, mut url, mut title } = page.clone();
        self.secrets.hide(&mut url);
        self.secrets.hide(&mut title);
        TabInfo { owner: self.context.tab(&id).and_then(|tab| self.owner(&tab)), id, url, title }
    }

    fn status(&self) -> SessionStatus {
        if self.is_starting.load(Ordering::Relaxed) {
            SessionStatus::Starting
        } else if self.is_in_use() || self.phase().is_none() && self.last_used().elapsed() < IDLE_AFTER {
            SessionStatus::Running
        } else {
            SessionStatus::Idle
        }
    }

    fn is_in_use(&self) -> bool {
        self.log.is_busy() || self.has_tenant() || self.presence.lock().visitors > 0
    }

    pub fn info(&self) -> SessionInfo {
        let tabs: Vec<_> = self.context.pages().iter().map(|page| self.describe_tab(page)).collect();
        let (tenancy, status) = (self.tenancy(), self.status());
        let clock = *self.clock.lock();
        let mut presence = self.presence.lock();
        if let Some(current) = tabs.iter().max_by_key(|tab| tab.id == presence.last_used_tab) {
            presence.last_page = Some(current.clone());
        }
        SessionInfo {
            id: self.id.clone(),
            status,
            kind: self.kind,
            provider: self.provider,
            workspace: self.workspace.clone(),
            headed: self.is_headed(),
            opened_by: self.opened_by.clone(),
            created_at: clock.created_at,
            duration: clock.began.elapsed().as_secs(),
            current_url: presence.last_page.as_ref().map(|page| page.url.clone()),
            current_title: presence.last_page.as_ref().map(|page| page.title.clone()),

            profile_name: self.profile_name().map(String::from),
            action_count: self.log.count(),
            clients: presence.clients.values().cloned().collect(),
            tabs,
            phase: tenancy.as_ref().map(|tenancy| tenancy.phase),
            test: tenancy.and_then(|tenancy| tenancy.test),
            recording: self.recording,
            controlled: self.control.is_held(),
            expiry: clock.expiry(),
            active_in: self.desk.active_in(),
            stop_reason: None,
            error: None,
        }
    }
}

/// A CDP client's presence in a session, which keeps it open.
pub struct Visit(pub Arc<Session>);

impl Visit {
    pub fn new(session: Arc<Session>) -> Self {
        session.presence.lock().visitors += 1;
        Self(session)
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let mut presence = self.0.presence.lock();
        presence.visitors -= 1;
        presence.empty_since = presence.empty_since.map(|_| Instant::now());
        drop(presence);
        self.0.touch();
    }
}

/// A client's presence in a session. Dropping it frees the client's tabs for others.
pub(crate) struct Membership {
    pub session: Arc<Session>,
    client: ClientId,
}

impl Membership {
    pub fn new(session: Arc<Session>, client: ClientId, actor: &str) -> Self {
        let mut presence = session.presence.lock();
        presence.clients.insert(client, actor.into());
        presence.empty_since = None;
        drop(presence);
        Self { session, client }
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        let mut presence = self.session.presence.lock();
        presence.clients.remove(&self.client);
        presence.drivers.values_mut().for_each(|drivers| drivers.retain(|driver| *driver != self.client));
        presence.empty_since = presence.clients.is_empty().then(Instant::now);
        drop(presence);
        if self.session.kind == Kind::Isolated {
            return self.session.close();
        }
        for tab in self.session.context.tabs().iter().filter(|tab| self.session.owner(tab).is_none()) {
            tab.intercept_choosers(false);
        }
    }
}
