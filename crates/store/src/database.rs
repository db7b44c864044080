//! The connection, on a thread of its own, and its migrations.

use std::path::Path;
use std::sync::mpsc;

use rusqlite::Connection;
use rusqlite_migration::{M, Migrations};
use tokio::sync::oneshot;

/// A released migration never changes. Add a further one.
const MIGRATIONS: &[M] = &[
    M::up(include_str!("../migrations/sessions.sql")),
    M::up(include_str!("../migrations/threads.sql")),
    M::up(include_str!("../migrations/users.sql")),
    M::up(include_str!("../migrations/leases.sql")),
];

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a newer release of onebrowser wrote the database. Upgrade, or set ONEBROWSER_HOME to another folder")]
    Newer,
    #[error("the database could not be upgraded: {0}")]
    Migration(#[from] rusqlite_migration::Error),
    #[error("the database failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("the database holds a record that cannot be read: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the database is closed")]
    Closed,
}

type Job = Box<dyn FnOnce(&mut Connection) + Send>;

/// Jobs run one at a time, in the order in which they were given, so a read sees every earlier write.
#[derive(Clone)]
pub struct Store {
    jobs: mpsc::Sender<Job>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, MIGRATIONS)
    }

    pub(crate) fn open_with(path: &Path, migrations: &[M]) -> Result<Self> {
        Self::start(Connection::open(path)?, migrations)
    }

    /// For what must never reach the disk.
    pub fn in_memory() -> Result<Self> {
        Self::start(Connection::open_in_memory()?, MIGRATIONS)
    }

    fn start(mut db: Connection, migrations: &[M]) -> Result<Self> {
        // Before anything is written.
        if db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize > migrations.len() {
            return Err(Error::Newer);
        }
        // With these, a commit survives our own death at once, and a power cut after the next checkpoint.
        db.execute_batch(
            "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
             PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;",
        )?;
        Migrations::from_slice(migrations).to_latest(&mut db)?;
        let (jobs, queue) = mpsc::channel::<Job>();
        std::thread::spawn(move || queue.into_iter().for_each(|job| job(&mut db)));
        Ok(Self { jobs })
    }

    /// Queues the job at once, not when awaited, and it runs even if the future is dropped.
    pub(crate) fn run<T, F>(&self, job: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    {
        let (sender, answer) = oneshot::channel();
        let _ = self.jobs.send(Box::new(move |db| {
            if let Err(Err(error)) = sender.send(job(db)) {
                tracing::error!(%error, "a write was lost");
            }
        }));
        async { answer.await.unwrap_or(Err(Error::Closed)) }
    }

    /// For a write that nobody waits for.
    pub(crate) fn post<T: Send + 'static>(&self, job: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static) {
        drop(self.run(job));
    }

    /// Returns once every job so far has run.
    pub async fn flush(&self) {
        let _ = self.run(|_| Ok(())).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_database_is_refused_and_left_as_it_is() {
        let file = tempfile::NamedTempFile::new().unwrap();
        Connection::open(file.path()).unwrap().pragma_update(None, "user_version", 999).unwrap();
        let before = std::fs::read(file.path()).unwrap();
        assert!(matches!(Store::open(file.path()), Err(Error::Newer)));
        assert_eq!(std::fs::read(file.path()).unwrap(), before);
    }
}
