//! What the server holds on other machines. After a crash, the next one ends these.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Result, Store};

/// By then it has ended by itself, or its browser is never coming back.
const KEPT: Duration = Duration::from_hours(14 * 24);

impl Store {
    pub async fn save_lease(&self, lease: &impl Serialize) -> Result<()> {
        let (body, now) = (serde_json::to_string(lease)?, Timestamp::now().as_millisecond());
        self.run(move |db| {
            Ok(db.execute("INSERT OR REPLACE INTO leases VALUES (?, ?)", params![body, now]).map(drop)?)
        })
        .await
    }

    pub fn delete_lease(&self, lease: &impl Serialize) {
        let body = serde_json::to_string(lease);
        self.post(move |db| Ok(db.execute("DELETE FROM leases WHERE body = ?", [body?])?));
    }

    pub async fn leases<T: DeserializeOwned + Send + 'static>(&self) -> Result<Vec<T>> {
        self.run(|db| {
            db.execute("DELETE FROM leases WHERE created_at < ?", [(Timestamp::now() - KEPT).as_millisecond()])?;
            let mut query = db.prepare("SELECT body FROM leases")?;
            let bodies = query.query_map([], |row| row.get::<_, String>(0))?;
            bodies.map(|body| Ok(serde_json::from_str(&body?)?)).collect()
        })
        .await
    }
}
