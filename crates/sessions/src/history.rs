//! Stopped sessions: their records, logs and files, until age or size pushes them out.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use jiff::Timestamp;
use onebrowser_store::{ActionPage, Result, Store};
use serde_json::json;
use tokio::task::spawn_blocking;
use walkdir::WalkDir;

use crate::files::SESSION_FILES;
use crate::log::CUT_SHORT;
use crate::{Action, Downloaded, Hub, Session, SessionInfo, SessionStatus};

const MOST_STOPPED: usize = 500;
/// Inside the state folder: what we keep of a session beside its log, out of every page's reach.
const PRIVATE_FILES: &str = "sessions";
/// The files of a session that left no record stay this long, as its client may still want them.
const STRAY_FILES_KEPT: Duration = Duration::from_hours(24);
const PRUNE_PAUSE: Duration = Duration::from_secs(1);
const PRUNE_AT_LEAST_EVERY: Duration = Duration::from_hours(1);

/// How much of stopped sessions is kept.
#[derive(Debug, Clone, Copy)]
pub struct Retention {
    pub age: Duration,
    pub bytes: u64,
}

/// Ends the records that an earlier server left running.
pub(crate) async fn recover(store: &Store) -> Result<()> {
    for mut info in store.sessions::<SessionInfo>(false).await? {
        info.action_count = store.fail_running_actions(&info.id, CUT_SHORT).await?;
        info.end(SessionStatus::Error, "The server was killed or crashed while it ran.");
        store.save_stopped_session(&info.id, &info);
    }
    Ok(())
}

fn bytes_in(folder: &Path) -> u64 {
    WalkDir::new(folder).into_iter().filter_map(|entry| entry.ok()?.metadata().ok()).map(|file| file.len()).sum()
}

fn remove(folder: &Path) {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => tracing::warn!(%error, ?folder, "not removed"),
        _ => {}
    }
}

impl Hub {
    /// A folder that goes when the session's record does. It is not created.
    pub fn session_dir(&self, id: &str) -> PathBuf {
        self.state_dir.join(PRIVATE_FILES).join(id)
    }

    fn folders(&self, id: &str) -> [PathBuf; 2] {
        [self.session_dir(id), self.state_dir.join(SESSION_FILES).join(id)]
    }

    /// An open session or a stopped one.
    pub async fn describe(&self, id: &str) -> Result<Option<SessionInfo>> {
        self.end_overdue();
        match self.session(id) {
            Some(session) => Ok(Session::describe_all(&[session]).await.pop()),
            None => self.store.stopped_session(id).await,
        }
    }

    /// Open and stopped sessions, oldest first.
    pub async fn describe_all(&self) -> Result<Vec<SessionInfo>> {
        self.end_overdue();
        let mut open = Session::describe_all(&self.sessions()).await;
        let mut all: Vec<SessionInfo> = self.store.sessions(true).await?;
        open.retain(|info| all.iter().all(|stopped| stopped.id != info.id));
        all.extend(open);
        all.sort_by_key(|info| info.created_at);
        Ok(all)
    }

    fn store_of(&self, id: &str) -> Store {
        self.session(id).map_or_else(|| self.store.clone(), |session| session.log.store.clone())
    }

    /// The page, and how many actions there are to page through.
    pub async fn actions(&self, id: &str, page: ActionPage) -> Result<(Vec<Action>, u32)> {
        self.store_of(id).actions(id, page).await
    }

    pub async fn downloads(&self, id: &str) -> Result<Vec<Downloaded>> {
        self.store_of(id).downloads(id).await
    }

    /// Removes all that is kept of a stopped session.
    pub async fn forget(&self, id: &str) {
        self.store.delete_session(id);
        self.events.publish("session.removed", || json!({ "id": id }));
        let folders = self.folders(id);
        let _ = spawn_blocking(move || folders.iter().for_each(|folder| remove(folder))).await;
    }

    async fn prune(&self) -> Result<()> {
        let mut known: HashSet<_> = self.sessions().iter().map(|session| session.id.clone()).collect();
        let (stopped, mut bytes) = (self.store.stopped_sessions().await?, 0);
        let folders: Vec<_> = stopped.iter().map(|session| self.folders(&session.id)).collect();
        let measure = move || folders.iter().map(|own| own.iter().map(|folder| bytes_in(folder)).sum()).collect();
        let sizes: Vec<u64> = spawn_blocking(measure).await.unwrap_or_default();
        for (newer, (session, file_bytes)) in stopped.into_iter().zip(sizes).enumerate() {
            bytes += session.log_bytes + file_bytes;
            let age = Timestamp::now().duration_since(session.stopped_at).try_into().unwrap_or(Duration::ZERO);
            if newer >= MOST_STOPPED || bytes > self.retention.bytes || age > self.retention.age {
                self.forget(&session.id).await;
            } else {
                known.insert(session.id);
            }
        }
        let parents = self.folders("");
        let _ = spawn_blocking(move || {
            for entry in parents.iter().flat_map(fs::read_dir).flatten().flatten() {
                let age = entry.metadata().and_then(|folder| folder.modified()).ok().and_then(|at| at.elapsed().ok());
                if age > Some(STRAY_FILES_KEPT) && !known.contains(&*entry.file_name().to_string_lossy()) {
                    remove(&entry.path());
                }
            }
        })
        .await;
        Ok(())
    }

    /// Prunes soon after the start, whenever a session has stopped, and as they age.
    pub async fn keep_pruning(self: Arc<Self>) {
        loop {
            tokio::time::sleep(PRUNE_PAUSE).await;
            if let Err(error) = self.prune().await {
                tracing::warn!(%error, "could not prune stopped sessions");
            }
            let _ =
                tokio::time::timeout(PRUNE_AT_LEAST_EVERY.min(self.retention.age), self.has_stopped.notified()).await;
        }
    }
}
