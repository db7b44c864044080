//! One agent or shell: its settings, and its calls, which run one at a time.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::Hub;
use crate::call::{Call, Reply};
use crate::error::Error;
use crate::files::Files;
use crate::seat::Seat;
use crate::session::{ClientId, Membership, Session};

pub const DEFAULT_BUDGET: usize = 6000;
pub const SMALLEST_BUDGET: usize = 200;
const LONGEST_NAME: usize = 40;

/// What a client brings with it. Whoever started the server may have had another display, browser or folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub name: String,
    pub workspace: Option<PathBuf>,
    /// Folders beside the workspace that its files may be in.
    pub allowed_paths: Vec<PathBuf>,
    /// `None` for headless.
    pub display: Option<Vec<(String, String)>>,
    pub browser: Option<PathBuf>,
    pub isolated: bool,
    /// The named profile that its sessions are on.
    pub profile: Option<String>,
    /// The session to start in.
    pub session: Option<String>,
    /// It can neither see nor enter any session but that one.
    pub confined: bool,
    /// Tokens for the page in one reply.
    pub budget: usize,
    /// False for a shell, which gets a screenshot as a file.
    pub shows_images: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            name: "agent".into(),
            workspace: None,
            allowed_paths: Vec::new(),
            display: None,
            browser: None,
            isolated: false,
            profile: None,
            session: None,
            confined: false,
            budget: DEFAULT_BUDGET,
            shows_images: true,
        }
    }
}

impl Settings {
    /// Without what names the client's own machine, which may not be the server's.
    pub fn without_machine(self) -> Self {
        Self { workspace: None, allowed_paths: Vec::new(), display: None, browser: None, ..self }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub tool: String,
    pub args: Value,
    /// Where relative paths start, if not at the workspace's root.
    pub base_dir: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Client {
    pub(crate) hub: Arc<Hub>,
    pub(crate) id: ClientId,
    /// How logs and other clients speak of it.
    pub actor: String,
    pub(crate) settings: Settings,
    seat: Arc<tokio::sync::Mutex<Seat>>,
}

impl Client {
    /// No browser starts before a call needs one.
    pub fn new(hub: Arc<Hub>, settings: Settings) -> Self {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let id = LAST_ID.fetch_add(1, Ordering::Relaxed) + 1;
        let is_plain = |character: &char| character.is_alphanumeric() || " ._-".contains(*character);
        let name: String = settings.name.chars().filter(is_plain).take(LONGEST_NAME).collect();
        Self { settings: hub.permitted(settings), hub, id, actor: format!("{name}#{id}"), seat: Arc::default() }
    }

    /// The same client, in the same tab, as it connects again with other settings.
    pub fn with_settings(&self, settings: Settings) -> Self {
        Self { settings: self.hub.permitted(settings), ..self.clone() }
    }

    /// The same client, which now reaches only this session and the files in its folder.
    pub fn confined_to(&self, session: &Session, budget: usize) -> Self {
        self.with_settings(Settings {
            workspace: None,
            allowed_paths: Vec::new(),
            session: Some(session.id.clone()),
            confined: true,
            budget: budget.min(self.settings.budget),
            ..self.settings.clone()
        })
    }

    /// The session that its next call would run in, which it enters or opens now.
    pub async fn enter(&self) -> Result<Arc<Session>, String> {
        let mut seat = self.seat.lock().await;
        seat.catch_up(self);
        seat.place(self).await.map(|place| place.session).map_err(|error| error.to_string())
    }

    /// Its next action is to reply with the whole page, not a diff.
    pub async fn forget_page(&self) {
        self.seat.lock().await.seen = None;
    }

    /// Whether another copy of it exists, as one does during a call.
    pub fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.seat) > 1
    }

    /// Whether it has no tab to come back to.
    pub fn is_unseated(&self) -> bool {
        self.seat.try_lock().is_ok_and(|seat| !seat.has_tabs(self) && !seat.awaits_approval)
    }

    pub async fn call(&self, request: Request, cancel: CancellationToken) -> Reply {
        let Some(mut seat) = cancel.run_until_cancelled(self.seat.lock()).await else {
            return Reply::failure(Error::Cancelled);
        };
        let reply = Call::new(self, &mut seat, request.base_dir, cancel).answer(&request.tool, request.args).await;
        self.hub.refill_soon();
        reply
    }

    pub(crate) fn join(&self, session: &Arc<Session>) -> Membership {
        Membership::new(session.clone(), self.id, &self.actor)
    }

    pub(crate) fn files(&self, session: &Session) -> Arc<Files> {
        let files = self.hub.files(session, self.settings.workspace.as_deref(), &self.settings.allowed_paths);
        Arc::new(files.taking_flag(!self.settings.confined))
    }
}
