//! The server's side of `onebrowser run`.

mod app;
mod editor;
mod listener;
mod remote;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Result;
pub(crate) use listener::serve_connection;
use onebrowser_cdp::locate;
use onebrowser_sessions::{Hub, Run, RunOptions};
use parking_lot::Mutex;
pub(crate) use remote::{begin_remote, serve_remote};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use crate::server::Server;

pub(crate) const SOCKET: &str = "runs";
/// How long the end of a run waits for its last messages, and the start of one for an app to stop.
const WIND_DOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// Each of the run's connections brings it, so they work even if `run` itself is killed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Ticket {
    id: String,
    options: RunOptions,
}

impl Ticket {
    /// An editor's windows share its environment, so each workspace is a run of its own.
    fn for_folder(mut self, hub: &Hub, folder: &Path) -> Self {
        let workspace = self.options.ide.then(|| hub.workspace_of_editor(folder));
        if let Some(workspace) = workspace.filter(|workspace| *workspace != self.options.workspace) {
            self.id += &format!(" {workspace:?}");
            self.options.workspace = workspace;
        }
        self
    }
}

/// What the preloaded script is told. Matches `Run` in web/preload/src/run.ts.
#[derive(Serialize)]
struct Handover {
    ticket: Ticket,
    socket: PathBuf,
    binary: PathBuf,
    hold: bool,
    ide: bool,
    headless: Option<PathBuf>,
    full: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct Begun {
    pub preload: PathBuf,
    /// The value of `ONEBROWSER_RUN`.
    pub handover: String,
}

impl Begun {
    pub(crate) fn new(state: &crate::StateDir, handover: String) -> Result<Self> {
        Ok(Self { preload: state.publish("preload.cjs", onebrowser_web::PRELOAD.as_bytes())?, handover })
    }
}

pub(crate) struct Ongoing {
    run: Arc<Run>,
    /// Lines for its user, each said once.
    notes: Mutex<BTreeSet<String>>,
    connections: TaskTracker,
    /// The apps that it has left running.
    held: TaskTracker,
    release: CancellationToken,
}

#[derive(Default)]
pub(crate) struct Runs(Mutex<HashMap<String, Weak<Ongoing>>>);

impl Runs {
    fn join(&self, Ticket { id, options }: Ticket) -> Arc<Ongoing> {
        let mut runs = self.0.lock();
        runs.retain(|_, run| run.strong_count() > 0);
        runs.get(&id).and_then(Weak::upgrade).unwrap_or_else(|| {
            let run = Arc::new(Run { options, held_apps: AtomicUsize::new(0), loadout: Default::default() });
            let (connections, held) = (TaskTracker::new(), TaskTracker::new());
            connections.close();
            held.close();
            let ongoing = Arc::new(Ongoing {
                run,
                notes: Mutex::default(),
                connections,
                held,
                release: CancellationToken::new(),
            });
            runs.insert(id, Arc::downgrade(&ongoing));
            ongoing
        })
    }

    /// Stops the apps that earlier runs in the folder have left, which would be in the way of a new one's.
    async fn release_apps(&self, options: &RunOptions) {
        let runs: Vec<_> = self.0.lock().values().filter_map(Weak::upgrade).collect();
        for earlier in
            runs.iter().filter(|earlier| earlier.run.options.folder == options.folder && !earlier.held.is_empty())
        {
            earlier.release.cancel();
            let _ = timeout(WIND_DOWN_TIMEOUT, earlier.held.wait()).await;
        }
    }
}

/// `binary` is the client's, which is sure to exist for as long as the run lasts.
pub(crate) fn begin(
    server: &Arc<Server>,
    options: RunOptions,
    hold: bool,
    binary: PathBuf,
) -> (Arc<Ongoing>, impl Future<Output = Result<Begun>> + use<>) {
    let ticket = Ticket { id: Uuid::new_v4().to_string(), options };
    let (ongoing, server) = (server.runs.join(ticket.clone()), server.clone());
    let run = ongoing.run.clone();
    let prepare = async move {
        server.hub.loadout_for_run(&run).await?;
        // An editor starts no app by opening.
        if hold || !ticket.options.ide {
            server.runs.release_apps(&ticket.options).await;
        }
        let choice = ticket.options.browser.as_deref();
        let headless = locate(choice, false).ok();
        // A chosen headless shell cannot stand in for the full browser.
        let full = [choice, None]
            .into_iter()
            .filter_map(|choice| locate(choice, true).ok())
            .find(|found| !found.is_headless_shell());
        let [full, headless] = [full.or(headless.clone()), headless].map(|found| found.map(|found| found.path));
        let socket = onebrowser_platform::local_socket_path(server.state.path(), SOCKET)?;
        let ide = ticket.options.ide;
        let handover = serde_json::to_string(&Handover { ticket, socket, binary, hold, ide, headless, full })?;
        Begun::new(&server.state, handover)
    };
    (ongoing, prepare)
}

impl Ongoing {
    fn note(&self, line: String) {
        self.notes.lock().insert(line);
    }

    /// The lines to print once the command has ended.
    pub async fn last_words(&self, server: &Server) -> String {
        let _ = timeout(WIND_DOWN_TIMEOUT, self.connections.wait()).await;
        let mut lines: Vec<_> = self.notes.lock().iter().cloned().collect();
        let kept = server.hub.kept_by(&self.run);
        if let Some(newest) = kept.first() {
            let pages = if kept.len() == 1 { "1 failed page".into() } else { format!("{} failed pages", kept.len()) };
            let app = if self.run.held_apps.load(Ordering::Relaxed) > 0 { ", and the app" } else { "" };
            lines.push(format!(
                "kept {pages}{app}. Look with browser_list and browser_switch, or `onebrowser switch {}`.",
                newest.id
            ));
        }
        lines.join("\n")
    }
}
