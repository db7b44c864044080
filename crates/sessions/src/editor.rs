//! The editor's place in a workspace, and the session that a person has made the active one there.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use onebrowser_page::{Bounds, Tab};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

use crate::files::{usable_workspace, workspace_of};
use crate::seat::Seat;
use crate::session::{Kind, Membership, Session};
use crate::{Client, Hub, Phase, Run, Settings};

/// Counts the choices of an active session.
static LAST_CHOICE: AtomicU64 = AtomicU64::new(0);

/// What a session has to do with editors.
#[derive(Default)]
pub(crate) struct Desk {
    /// Two recorders in one page would answer each other's calls, so the newer editor sends the older away.
    occupied: Arc<tokio::sync::Mutex<()>>,
    occupant: Mutex<CancellationToken>,
    /// The workspaces in which it is the active one, each with the number of that choice.
    choices: Mutex<Vec<(PathBuf, u64)>>,
    /// Listing the sessions, or switching away, is no use of a tab.
    tab_used_at: Mutex<Option<Instant>>,
}

impl Desk {
    /// A client has entered or used one of its tabs, or its test has moved on.
    pub fn note_use(&self) {
        *self.tab_used_at.lock() = Some(Instant::now());
    }

    fn last_use(&self) -> Option<Instant> {
        *self.tab_used_at.lock()
    }

    pub fn active_in(&self) -> Vec<PathBuf> {
        self.choices.lock().iter().map(|(workspace, _)| workspace.clone()).collect()
    }
}

/// An editor's presence in a session. It owns no tab.
pub struct Editor {
    membership: Membership,
    /// The session has closed, or another editor wants it.
    pub evicted: CancellationToken,
    occupied: Mutex<Option<OwnedMutexGuard<()>>>,
}

impl Editor {
    pub fn session(&self) -> &Arc<Session> {
        &self.membership.session
    }

    /// The tab that was last used, or a new one that the next agent will take.
    pub async fn first_tab(&self) -> onebrowser_page::Result<Arc<Tab>> {
        let session = self.session();
        let _taking = session.taking.lock().await;
        match session.latest_tab(|_| true) {
            Some(tab) => Ok(tab),
            None => session.context.new_tab().await,
        }
    }

    /// Leaves the pages as if it had never been there.
    pub fn leave(&self) {
        let (dismissed, occupied) = (self.session().context.dismiss_recorder(), self.occupied.lock().take());
        tokio::spawn(async move {
            dismissed.await;
            drop(occupied);
        });
    }
}

impl Hub {
    fn shared_in(&self, workspace: Option<&Path>) -> Option<Arc<Session>> {
        let is_shared = |session: &Arc<Session>| session.kind == Kind::Shared;
        let shared = self.sessions().into_iter().filter(is_shared);
        shared.filter(|session| session.workspace.as_deref() == workspace).max_by_key(|session| session.last_used())
    }

    /// The session that was chosen, and the number of that choice.
    fn chosen_in(&self, workspace: Option<&Path>) -> Option<(Arc<Session>, u64)> {
        self.sessions().into_iter().find_map(|session| {
            let number = session.desk.choices.lock().iter().find(|(own, _)| Some(&**own) == workspace)?.1;
            Some((session, number))
        })
    }

    /// Where the workspace's agents are, as far as an editor may follow them.
    fn active_in(&self, workspace: Option<&Path>) -> Option<Arc<Session>> {
        let chosen = self.chosen_in(workspace).map(|(session, _)| session);
        chosen.filter(|session| !session.has_tenant()).or_else(|| self.shared_in(workspace))
    }

    /// An editor's agents give its folder as their root, and a terminal's give the git root around it.
    pub fn workspace_of_editor(&self, folder: &Path) -> Option<PathBuf> {
        usable_workspace(folder).filter(|own| self.shared_in(Some(own)).is_some()).or_else(|| workspace_of(folder))
    }

    /// Sends the agents that work in `folder` to the session. False if that is no workspace.
    pub fn make_active(&self, session: &Arc<Session>, folder: &Path) -> bool {
        // A user of a team's server has no folders on its machine.
        let Some(own) = self.fence.is_none().then(|| usable_workspace(folder)).flatten() else { return false };
        let mut workspaces: Vec<_> = [own].into_iter().chain(workspace_of(folder)).collect();
        workspaces.dedup();
        let number = LAST_CHOICE.load(Ordering::Relaxed) + 1;
        for other in self.sessions() {
            let mut choices = other.desk.choices.lock();
            choices.retain(|(workspace, _)| !workspaces.contains(workspace));
            if Arc::ptr_eq(&other, session) {
                choices.extend(workspaces.iter().map(|workspace| (workspace.clone(), number)));
            }
            drop(choices);
            other.changed();
        }
        LAST_CHOICE.fetch_add(1, Ordering::Relaxed);
        true
    }

    pub async fn seat_editor(self: &Arc<Self>, settings: Settings) -> Result<Editor, String> {
        let client = Client::new(self.clone(), settings);
        let membership = match self.active_in(client.settings.workspace.as_deref()) {
            Some(session) => client.join(&session),
            None => self.enter_shared(&client).await.map_err(|error| error.to_string())?.0,
        };
        let session = membership.session.clone();
        let evicted = session.closed.child_token();
        std::mem::replace(&mut *session.desk.occupant.lock(), evicted.clone()).cancel();
        let occupied = Mutex::new(Some(session.desk.occupied.clone().lock_owned().await));
        session.make_ready().await;
        Ok(Editor { membership, evicted, occupied })
    }

    /// Whether the editor still shows the page of one of the run's tests, and no agent has worked elsewhere since.
    pub fn shows_newer_page(&self, run: &Arc<Run>) -> bool {
        let agents = self.active_in(run.options.workspace.as_deref()).filter(|own| !own.context.pages().is_empty());
        self.sessions().iter().any(|session| {
            session.tenancy().is_some_and(|own| {
                own.phase == Phase::Shown && own.run.is_some_and(|its_run| Arc::ptr_eq(&its_run, run))
            }) && !session.context.pages().is_empty()
                && agents.as_ref().is_none_or(|agents| agents.desk.last_use() < session.desk.last_use())
        })
    }

    /// Where the workspace's own window is, if it has one.
    pub async fn window_of(&self, workspace: Option<&Path>) -> Option<Bounds> {
        self.shared_in(workspace)?.context.window_bounds().await
    }
}

impl Seat {
    /// Moves the client, once, to the session that has been made the active one since its last call.
    pub async fn follow_choice(&mut self, client: &Client) {
        let seen = std::mem::replace(&mut self.last_choice, LAST_CHOICE.load(Ordering::Relaxed));
        let Settings { workspace, isolated, session, .. } = &client.settings;
        if seen == self.last_choice || *isolated || session.is_some() {
            return;
        }
        let Some((chosen, number)) = client.hub.chosen_in(workspace.as_deref()) else { return };
        let is_there = match self.current_session() {
            Some(current) => Arc::ptr_eq(&current, &chosen),
            None => chosen.is_default_of(client),
        };
        if number <= seen || is_there {
            return;
        }
        let is_open = chosen.is_open_to(client);
        let next =
            if is_open { "so you are there now" } else { "which is on a profile: ask to enter it with browser_switch" };
        self.news.push(format!("The user has made {} the active browser, {next}.", chosen.id));
        if is_open {
            self.switch(client, chosen).await;
        }
    }
}
