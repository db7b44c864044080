//! Sessions, their actions and their downloads. Their shapes are the caller's.

use jiff::Timestamp;
use rusqlite::{Connection, Params, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Result, Store};

/// Of one session. Older ones make way.
const ACTIONS_KEPT: i64 = 20_000;

pub struct StoppedSession {
    pub id: String,
    pub stopped_at: Timestamp,
    pub log_bytes: u64,
}

/// A stretch of a log, oldest first.
pub struct ActionPage {
    pub of_type: Option<String>,
    pub offset: u32,
    pub limit: u32,
}

/// The first column of each row, read as JSON.
pub(crate) fn bodies<T: DeserializeOwned>(db: &Connection, query: &str, params: impl Params) -> Result<Vec<T>> {
    let mut query = db.prepare_cached(query)?;
    let rows = query.query_map(params, |row| row.get::<_, String>(0))?;
    rows.map(|body| Ok(serde_json::from_str(&body?)?)).collect()
}

impl Store {
    pub fn save_session(&self, id: &str, body: &impl Serialize) {
        let (id, body) = (id.to_owned(), serde_json::to_string(body));
        self.post(move |db| {
            let upsert = "INSERT INTO sessions (id, body) VALUES (?1, ?2)
                          ON CONFLICT DO UPDATE SET body = ?2 WHERE stopped_at IS NULL";
            Ok(db.prepare_cached(upsert)?.execute(params![id, body?])?)
        });
    }

    /// Its last state.
    pub fn save_stopped_session(&self, id: &str, body: &impl Serialize) {
        let (id, body) = (id.to_owned(), serde_json::to_string(body));
        self.post(move |db| {
            let update = "UPDATE sessions SET stopped_at = ?2, body = ?3,
                          log_bytes = (SELECT coalesce(sum(octet_length(body)), 0) FROM actions WHERE session_id = ?1)
                          WHERE id = ?1";
            Ok(db.execute(update, params![id, Timestamp::now().as_millisecond(), body?])?)
        });
    }

    /// With its actions and its list of downloads.
    pub fn delete_session(&self, id: &str) {
        let id = id.to_owned();
        self.post(move |db| Ok(db.prepare_cached("DELETE FROM sessions WHERE id = ?")?.execute([id])?));
    }

    pub async fn stopped_session<T: DeserializeOwned + Send + 'static>(&self, id: &str) -> Result<Option<T>> {
        let id = id.to_owned();
        let query = "SELECT body FROM sessions WHERE id = ? AND stopped_at IS NOT NULL";
        self.run(move |db| Ok(bodies(db, query, [id])?.pop())).await
    }

    /// Oldest first.
    pub async fn sessions<T: DeserializeOwned + Send + 'static>(&self, stopped: bool) -> Result<Vec<T>> {
        let query = "SELECT body FROM sessions WHERE (stopped_at IS NOT NULL) = ? ORDER BY rowid";
        self.run(move |db| bodies(db, query, [stopped])).await
    }

    /// The last to stop first.
    pub async fn stopped_sessions(&self) -> Result<Vec<StoppedSession>> {
        self.run(|db| {
            let query = "SELECT id, stopped_at, log_bytes FROM sessions WHERE stopped_at IS NOT NULL
                         ORDER BY stopped_at DESC, rowid DESC";
            let read = |row: &rusqlite::Row| {
                Ok(StoppedSession {
                    id: row.get(0)?,
                    stopped_at: Timestamp::from_millisecond(row.get(1)?).unwrap_or_default(),
                    log_bytes: row.get::<_, i64>(2)?.unsigned_abs(),
                })
            };
            Ok(db.prepare(query)?.query_map([], read)?.collect::<Result<_, _>>()?)
        })
        .await
    }

    /// Adds the action, or replaces the one at that position. Nothing happens if the session has been deleted.
    pub fn save_action<T: Serialize>(
        &self,
        session_id: &str,
        position: u32,
        body: &T,
    ) -> impl Future<Output = Result<()>> + use<T> {
        let (id, body) = (session_id.to_owned(), serde_json::to_string(body));
        self.run(move |db| {
            let upsert = "INSERT INTO actions SELECT id, ?2, ?3 FROM sessions WHERE id = ?1
                          ON CONFLICT DO UPDATE SET body = ?3";
            db.prepare_cached(upsert)?.execute(params![id, position, body?])?;
            let trim = "DELETE FROM actions WHERE session_id = ? AND position <= ?";
            db.prepare_cached(trim)?.execute(params![id, i64::from(position) - ACTIONS_KEPT])?;
            Ok(())
        })
    }

    /// The page, and how many actions of that type there are.
    pub async fn actions<T: DeserializeOwned + Send + 'static>(
        &self,
        session_id: &str,
        ActionPage { of_type, offset, limit }: ActionPage,
    ) -> Result<(Vec<T>, u32)> {
        const WANTED: &str = "FROM actions WHERE session_id = ?1 AND (?2 IS NULL OR body ->> 'type' = ?2)";
        let id = session_id.to_owned();
        self.run(move |db| {
            let page = format!("SELECT body {WANTED} ORDER BY position LIMIT ?3 OFFSET ?4");
            let total = db.query_one(&format!("SELECT count(*) {WANTED}"), params![id, of_type], |row| row.get(0))?;
            Ok((bodies(db, &page, params![id, of_type, limit, offset])?, total))
        })
        .await
    }

    /// Marks the session's running actions as failed. Returns how many actions it has had in all.
    pub async fn fail_running_actions(&self, session_id: &str, error: &'static str) -> Result<u32> {
        let id = session_id.to_owned();
        self.run(move |db| {
            let update = "UPDATE actions SET body = json_set(body, '$.status', 'error', '$.error', ?2)
                          WHERE session_id = ?1 AND body ->> 'status' = 'running'";
            db.execute(update, params![id, error])?;
            let count = "SELECT coalesce(max(position) + 1, 0) FROM actions WHERE session_id = ?";
            Ok(db.query_one(count, [id], |row| row.get(0))?)
        })
        .await
    }

    pub fn save_download(&self, session_id: &str, body: &impl Serialize) {
        let (id, body) = (session_id.to_owned(), serde_json::to_string(body));
        let insert = "INSERT INTO downloads SELECT id, ?2 FROM sessions WHERE id = ?1";
        self.post(move |db| Ok(db.execute(insert, params![id, body?])?));
    }

    /// Oldest first.
    pub async fn downloads<T: DeserializeOwned + Send + 'static>(&self, session_id: &str) -> Result<Vec<T>> {
        let id = session_id.to_owned();
        self.run(move |db| bodies(db, "SELECT body FROM downloads WHERE session_id = ? ORDER BY rowid", [id])).await
    }
}
