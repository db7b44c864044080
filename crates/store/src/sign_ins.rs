//! The keys of signed-in playgrounds. Only their hashes are kept.

use jiff::Timestamp;
use rusqlite::params;

use crate::{Result, Store};

impl Store {
    pub async fn save_sign_in(&self, key_hash: [u8; 32], expires_at: Timestamp) -> Result<()> {
        self.run(move |db| {
            db.execute("DELETE FROM sign_ins WHERE expires_at < ?", [Timestamp::now().as_millisecond()])?;
            db.execute("INSERT INTO sign_ins VALUES (?, ?)", params![key_hash, expires_at.as_millisecond()])?;
            Ok(())
        })
        .await
    }

    pub async fn is_signed_in(&self, key_hash: [u8; 32]) -> Result<bool> {
        let query = "SELECT 1 FROM sign_ins WHERE key_hash = ? AND expires_at >= ?";
        self.run(move |db| {
            Ok(db.prepare_cached(query)?.exists(params![key_hash, Timestamp::now().as_millisecond()])?)
        })
        .await
    }

    pub async fn delete_sign_in(&self, key_hash: [u8; 32]) -> Result<()> {
        self.run(move |db| Ok(db.execute("DELETE FROM sign_ins WHERE key_hash = ?", [key_hash]).map(drop)?)).await
    }
}
