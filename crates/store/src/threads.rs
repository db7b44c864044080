//! Chat threads: for each, the events that a person is shown and the history that the model is sent. Their shapes are
//! the caller's.

use jiff::Timestamp;
use rusqlite::params;
use serde::de::DeserializeOwned;

use crate::sessions::bodies;
use crate::{Result, Store};

/// Of one thread's screenshots and extractions. Older ones make way.
pub const THREAD_BULK_BYTES: usize = 16 << 20;

/// What is new in a thread, as JSON. It is saved whole or not at all.
#[derive(Default)]
pub struct ThreadChange {
    /// Each with whether it may be dropped to save room.
    pub events: Vec<(String, bool)>,
    pub history: Vec<String>,
    /// The history takes the place of the earlier one.
    pub replaces_history: bool,
}

impl Store {
    pub fn save_thread(
        &self,
        id: &str,
        session_id: &str,
        next_ref: u64,
        body: String,
        change: ThreadChange,
    ) -> impl Future<Output = Result<()>> + use<> {
        const UPSERT: &str = "INSERT INTO threads VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT DO UPDATE SET session_id = ?2, changed_at = ?3, next_ref = ?4, body = ?5";
        const TRIM: &str = "DELETE FROM thread_events WHERE position IN (
            SELECT position FROM (
                SELECT position, sum(bulk) OVER (ORDER BY position DESC) - bulk AS newer
                FROM thread_events WHERE thread_id = ?1 AND bulk > 0
            ) WHERE newer > ?2)";
        let (id, session_id) = (id.to_owned(), session_id.to_owned());
        self.run(move |db| {
            let db = db.transaction()?;
            let now = Timestamp::now().as_millisecond();
            db.prepare_cached(UPSERT)?.execute(params![id, session_id, now, next_ref as i64, body])?;
            for (event, is_bulky) in &change.events {
                let bulk = if *is_bulky { event.len() as i64 } else { 0 };
                db.prepare_cached("INSERT INTO thread_events VALUES (NULL, ?, ?, ?)")?
                    .execute(params![id, bulk, event])?;
                if *is_bulky {
                    db.prepare_cached(TRIM)?.execute(params![id, THREAD_BULK_BYTES as i64])?;
                }
            }
            if change.replaces_history {
                db.execute("DELETE FROM thread_history WHERE thread_id = ?", [&id])?;
            }
            for entry in &change.history {
                db.prepare_cached("INSERT INTO thread_history VALUES (NULL, ?, ?)")?.execute([&id, entry])?;
            }
            Ok(db.commit()?)
        })
    }

    pub async fn thread<T: DeserializeOwned + Send + 'static>(&self, id: &str) -> Result<Option<T>> {
        let id = id.to_owned();
        self.run(move |db| Ok(bodies(db, "SELECT body FROM threads WHERE id = ?", [id])?.pop())).await
    }

    /// The last to change first.
    pub async fn threads<T: DeserializeOwned + Send + 'static>(
        &self,
        session_id: Option<String>,
        offset: u32,
        limit: u32,
    ) -> Result<Vec<T>> {
        let query = "SELECT body FROM threads WHERE ?1 IS NULL OR session_id = ?1
                     ORDER BY changed_at DESC, rowid DESC LIMIT ?2 OFFSET ?3";
        self.run(move |db| bodies(db, query, params![session_id, limit, offset])).await
    }

    pub async fn thread_events<T: DeserializeOwned + Send + 'static>(&self, id: &str) -> Result<Vec<T>> {
        let id = id.to_owned();
        self.run(move |db| bodies(db, "SELECT body FROM thread_events WHERE thread_id = ? ORDER BY position", [id]))
            .await
    }

    pub async fn thread_history<T: DeserializeOwned + Send + 'static>(&self, id: &str) -> Result<Vec<T>> {
        let id = id.to_owned();
        self.run(move |db| bodies(db, "SELECT body FROM thread_history WHERE thread_id = ? ORDER BY position", [id]))
            .await
    }

    /// The first ref that no thread can name.
    pub async fn next_ref_of_threads(&self) -> Result<u64> {
        let query = "SELECT coalesce(max(next_ref), 0) FROM threads";
        self.run(move |db| Ok(db.query_one(query, [], |row| row.get::<_, i64>(0))?.unsigned_abs())).await
    }

    pub async fn delete_thread(&self, id: &str) -> Result<()> {
        let id = id.to_owned();
        self.run(move |db| Ok(db.execute("DELETE FROM threads WHERE id = ?", [id]).map(drop)?)).await
    }
}
