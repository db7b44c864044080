//! A session: one cookie jar, its tabs, who drives each, and its action log.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use jiff::Timestamp;
use onebrowser_page::{Context, Tab, text};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::log::{Action, ActionLog};
use crate::secrets::Secrets;

pub(crate) type ClientId = u64;

/// A headless session outlasts its last client by this much, so that a restarted agent finds its page.
const EMPTY_GRACE: Duration = Duration::from_secs(5);
const LONGEST_TITLE: usize = 100;
const LONGEST_URL: usize = 300;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    /// The one that a workspace's clients join by default.
    Shared,
    /// Opened on request. Any client can switch to it.
    Extra,
    /// Hidden from other agents, and closed when its client leaves.
    Isolated,
}

#[derive(Default)]
struct Presence {
    clients: HashMap<ClientId, String>,
    /// By tab id. The first is the owner; the others have switched to the tab.
    drivers: HashMap<String, Vec<ClientId>>,
    last_used_tab: String,
    empty_since: Option<Instant>,
    closed: bool,
}

pub struct Session {
    pub id: String,
    pub(crate) kind: Kind,
    pub(crate) workspace: Option<PathBuf>,
    pub(crate) context: Arc<Context>,
    pub(crate) log: ActionLog,
    pub(crate) secrets: Secrets,
    /// Held while a client takes a tab.
    pub(crate) taking: tokio::sync::Mutex<()>,
    opened_by: String,
    created_at: Timestamp,
    presence: Mutex<Presence>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TabInfo {
    pub id: String,
    pub url: String,
    pub title: String,
    pub owner: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionInfo {
    pub id: String,
    pub kind: Kind,
    pub workspace: Option<PathBuf>,
    pub headed: bool,
    pub opened_by: String,
    pub created_at: Timestamp,
    pub current_url: Option<String>,
    pub action_count: usize,
    pub clients: Vec<String>,
    pub tabs: Vec<TabInfo>,
}

impl Session {
    pub(crate) fn new(kind: Kind, workspace: Option<PathBuf>, opened_by: &str, context: Arc<Context>) -> Self {
        Self {
            id: format!("sess_{}", Uuid::new_v4()),
            kind,
            workspace,
            context,
            log: ActionLog::default(),
            secrets: Secrets::default(),
            taking: tokio::sync::Mutex::default(),
            opened_by: opened_by.into(),
            created_at: Timestamp::now(),
            presence: Mutex::default(),
        }
    }

    pub(crate) fn is_headed(&self) -> bool {
        self.context.browser().is_headed()
    }

    pub(crate) fn lost_its_browser(&self) -> bool {
        !self.context.browser().is_alive()
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.presence.lock().closed && !self.lost_its_browser()
    }

    pub fn close(&self) {
        self.presence.lock().closed = true;
        self.context.close();
    }

    /// A window stays for as long as it is open.
    pub(crate) fn is_abandoned(&self) -> bool {
        let empty_since = self.presence.lock().empty_since;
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
        let owner = *self.drivers(tab).first()?;
        self.presence.lock().clients.get(&owner).cloned()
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

    pub async fn describe_all(sessions: Vec<Arc<Self>>) -> Vec<SessionInfo> {
        let tabs: Vec<_> = sessions.iter().flat_map(|session| session.context.tabs()).collect();
        join_all(tabs.iter().map(|tab| tab.refresh_title())).await;
        sessions.iter().map(|session| session.info()).collect()
    }

    fn info(&self) -> SessionInfo {
        let hidden = |mut text: String| {
            self.secrets.hide(&mut text);
            text
        };
        let describe = |tab: &Arc<Tab>| TabInfo {
            id: tab.id().into(),
            url: hidden(tab.url()),
            title: hidden(tab.title()),
            owner: self.owner(tab),
        };
        let clients = self.presence.lock().clients.values().cloned().collect();
        SessionInfo {
            id: self.id.clone(),
            kind: self.kind,
            workspace: self.workspace.clone(),
            headed: self.is_headed(),
            opened_by: self.opened_by.clone(),
            created_at: self.created_at,
            current_url: self.latest_tab(|_| true).map(|tab| hidden(tab.url())),
            action_count: self.log.count(),
            clients,
            tabs: self.context.tabs().iter().map(describe).collect(),
        }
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

/// A page's address and title on one line.
pub(crate) fn describe_page(url: &str, title: &str) -> String {
    let address = text::url(url, LONGEST_URL);
    // Chromium titles an untitled page with its address.
    if title.is_empty() || url.ends_with(title) || url.strip_suffix('/').is_some_and(|url| url.ends_with(title)) {
        return address;
    }
    format!("{address} {}", text::quote(&text::clip(title, LONGEST_TITLE)))
}

/// The sessions as people and agents read them, numbered from 1.
pub fn listing(sessions: &[SessionInfo], current: Option<&str>) -> String {
    let mut out = String::new();
    for (position, session) in (1..).zip(sessions) {
        let mark = if current == Some(&session.id) { " (current)" } else { "" };
        let kind = format!("{:?}", session.kind).to_lowercase();
        let mode = if session.headed { "headed" } else { "headless" };
        let place = session
            .workspace
            .as_ref()
            .map(|path| format!(" in {}", text::escape(&path.to_string_lossy())))
            .unwrap_or_default();
        let _ =
            writeln!(out, "{position}. {}{mark}: {kind}, {mode}, opened by {}{place}", session.id, session.opened_by);
        for tab in &session.tabs {
            let _ = writeln!(out, "   {}", describe_page(&tab.url, &tab.title));
        }
    }
    if out.is_empty() { "No browser is open.".into() } else { out.trim_end().into() }
}
