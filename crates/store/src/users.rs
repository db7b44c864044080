//! Users, and the hashes of their tokens.

use jiff::Timestamp;
use rusqlite::params;

use crate::{Result, Store};

#[derive(Clone)]
pub struct User {
    pub name: String,
    /// `None` once it is revoked.
    pub token_hash: Option<[u8; 32]>,
    pub max_sessions: Option<u16>,
    pub created_at: Timestamp,
}

impl Store {
    pub async fn users(&self) -> Result<Vec<User>> {
        let read = |row: &rusqlite::Row| {
            let created_at = Timestamp::from_millisecond(row.get(3)?).unwrap_or_default();
            Ok(User { name: row.get(0)?, token_hash: row.get(1)?, max_sessions: row.get(2)?, created_at })
        };
        self.run(move |db| Ok(db.prepare("SELECT * FROM users")?.query_map([], read)?.collect::<Result<_, _>>()?)).await
    }

    /// It is on the disk when this returns, so that no power cut brings a revoked token back.
    pub async fn save_user(&self, User { name, token_hash, max_sessions, created_at }: User) -> Result<()> {
        self.run(move |db| {
            let row = params![name, token_hash, max_sessions, created_at.as_millisecond()];
            db.execute("INSERT OR REPLACE INTO users VALUES (?, ?, ?, ?)", row)?;
            Ok(db.execute_batch("PRAGMA wal_checkpoint(FULL)")?)
        })
        .await
    }

    pub async fn delete_user(&self, name: String) -> Result<()> {
        self.run(move |db| Ok(db.execute("DELETE FROM users WHERE name = ?", [name]).map(drop)?)).await
    }
}
