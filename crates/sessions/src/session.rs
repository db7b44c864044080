//! A session: one cookie jar, its tabs, who drives each, and its action log.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use jiff::Timestamp;
use onebrowser_page::{Context, PageChange, PageInfo, Tab};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::events::Events;
use crate::listing::{SessionInfo, TabInfo};
use crate::log::{Action, ActionLog};
use crate::secrets::Secrets;
use crate::tenancy::{Phase, Tenancy, Test};

pub(crate) type ClientId = u64;

/// A headless session outlasts its last client by this much, so that a restarted agent finds its page.
const EMPTY_GRACE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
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
}

#[derive(Default)]
struct Presence {
    clients: HashMap<ClientId, String>,
    /// By tab id. The first is the owner; the others have switched to the tab.
    drivers: HashMap<String, Vec<ClientId>>,
    last_used_tab: String,
    empty_since: Option<Instant>,
    /// CDP clients on its `cdpUrl`.
    visitors: usize,
}

pub struct Session {
    pub id: String,
    /// Opens its `cdpUrl`, and nothing else.
    pub key: String,
    pub(crate) kind: Kind,
    pub workspace: Option<PathBuf>,
    pub context: Arc<Context>,
    pub closed: CancellationToken,
    log: ActionLog,
    pub(crate) secrets: Secrets,
    /// Held while a client takes a tab.
    pub(crate) taking: tokio::sync::Mutex<()>,
    opened_by: String,
    created_at: Timestamp,
    presence: Mutex<Presence>,
    tenancy: Mutex<Option<Tenancy>>,
    last_used: Mutex<Instant>,
    events: Events,
}

/// Who opens a session, and as what.
pub struct Opening<'a> {
    pub kind: Kind,
    pub workspace: Option<PathBuf>,
    pub opened_by: &'a str,
}

impl Session {
    pub(crate) fn new(opening: Opening, context: Arc<Context>, tenancy: Option<Tenancy>, events: Events) -> Arc<Self> {
        let session = Arc::new(Self {
            id: format!("sess_{}", Uuid::new_v4()),
            key: Uuid::new_v4().simple().to_string(),
            kind: opening.kind,
            workspace: opening.workspace,
            context,
            log: ActionLog::default(),
            secrets: Secrets::default(),
            taking: tokio::sync::Mutex::default(),
            opened_by: opening.opened_by.into(),
            created_at: Timestamp::now(),
            presence: Mutex::default(),
            tenancy: Mutex::new(tenancy),
            last_used: Mutex::new(Instant::now()),
            closed: CancellationToken::new(),
            events,
        });
        let weak = Arc::downgrade(&session);
        session.context.observe(move |change, page| {
            let name = match change {
                PageChange::Opened => "tab.opened",
                PageChange::Changed => "tab.changed",
                PageChange::Closed => "tab.closed",
            };
            if let Some(session) = weak.upgrade() {
                session.events.publish(name, || json!({ "sessionId": session.id, "tab": session.describe_tab(page) }));
            }
        });
        session.announce("session.opened");
        session
    }

    fn announce(&self, name: &'static str) {
        self.events.publish(name, || json!({ "session": self.info() }));
    }

    pub(crate) fn record(&self, action: Action) {
        self.events.publish("action", || json!({ "action": action }));
        self.log.record(action);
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
        *self.last_used.lock() = Instant::now();
        self.announce("session.changed");
    }

    /// Call before each use: it gives a tenant's pages their tabs, and wakes those of a failed test.
    pub async fn make_ready(&self) {
        *self.last_used.lock() = Instant::now();
        match self.phase() {
            Some(Phase::Kept) => self.context.take_over().await,
            Some(_) => self.context.watch().await,
            None => {}
        }
    }

    pub(crate) fn last_used(&self) -> Instant {
        *self.last_used.lock()
    }

    pub(crate) fn is_headed(&self) -> bool {
        self.context.browser().is_headed()
    }

    pub(crate) fn lost_its_browser(&self) -> bool {
        !self.context.browser().is_alive()
    }

    pub fn is_open(&self) -> bool {
        !self.closed.is_cancelled() && !self.lost_its_browser()
    }

    pub fn close(&self) {
        if !self.closed.is_cancelled() {
            self.closed.cancel();
            self.context.close();
            self.announce("session.closed");
        }
    }

    /// A window stays for as long as it is open.
    pub(crate) fn is_abandoned(&self) -> bool {
        let Presence { empty_since, visitors: 0, .. } = *self.presence.lock() else { return false };
        if let Some(Tenancy { phase, run, .. }) = self.tenancy() {
            let has_expired = run.is_some_and(|run| self.last_used().elapsed() > run.options.keep_for);
            return phase == Phase::Kept && (has_expired || self.context.pages().is_empty());
        }
        empty_since
            .is_some_and(|since| self.context.tabs().is_empty() || !self.is_headed() && since.elapsed() > EMPTY_GRACE)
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

    pub(crate) fn mark_used(&self, tab: &Tab) {
        tab.id().clone_into(&mut self.presence.lock().last_used_tab);
    }

    /// Of the tabs that are `wanted`, the one last used, else the newest.
    pub(crate) fn latest_tab(&self, wanted: impl Fn(&Tab) -> bool) -> Option<Arc<Tab>> {
        let last_used = self.presence.lock().last_used_tab.clone();
        self.context.tabs().into_iter().filter(|tab| wanted(tab)).max_by_key(|tab| tab.id() == last_used)
    }

    /// Oldest first.
    pub fn actions(&self, of_type: Option<&str>, offset: usize, limit: usize) -> Vec<Action> {
        self.log.page(of_type, offset, limit)
    }

    pub async fn describe_all(sessions: &[Arc<Self>]) -> Vec<SessionInfo> {
        join_all(sessions.iter().map(|session| session.context.refresh_titles())).await;
        sessions.iter().map(|session| session.info()).collect()
    }

    fn describe_tab(&self, page: &PageInfo) -> TabInfo {
        let PageInfo { id, mut url, mut title } = page.clone();
        self.secrets.hide(&mut url);
        self.secrets.hide(&mut title);
        TabInfo { owner: self.context.tab(&id).and_then(|tab| self.owner(&tab)), id, url, title }
    }

    fn info(&self) -> SessionInfo {
        let tabs: Vec<_> = self.context.pages().iter().map(|page| self.describe_tab(page)).collect();
        let tenancy = self.tenancy();
        let presence = self.presence.lock();
        SessionInfo {
            id: self.id.clone(),
            kind: self.kind,
            workspace: self.workspace.clone(),
            headed: self.is_headed(),
            opened_by: self.opened_by.clone(),
            created_at: self.created_at,
            current_url: tabs.iter().max_by_key(|tab| tab.id == presence.last_used_tab).map(|tab| tab.url.clone()),
            action_count: self.log.count(),
            clients: presence.clients.values().cloned().collect(),
            tabs,
            phase: tenancy.as_ref().map(|tenancy| tenancy.phase),
            test: tenancy.and_then(|tenancy| tenancy.test),
            cdp_url: None,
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
        *self.0.last_used.lock() = Instant::now();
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
