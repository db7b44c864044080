//! A session's action log: who did what, and how it ended.

use std::collections::VecDeque;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

const ACTIONS_KEPT: usize = 10_000;

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Success,
    Error,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    pub id: String,
    pub session_id: String,
    pub r#type: &'static str,
    pub target: String,
    pub status: Status,
    pub timestamp: Timestamp,
    /// In milliseconds.
    pub duration: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The tool's arguments.
    pub details: Value,
    pub actor: String,
}

#[derive(Default)]
pub(crate) struct ActionLog {
    /// The newest actions, and how many there have been in all.
    entries: Mutex<(VecDeque<Action>, usize)>,
}

impl ActionLog {
    pub fn record(&self, action: Action) {
        let (actions, count) = &mut *self.entries.lock();
        if actions.len() == ACTIONS_KEPT {
            actions.pop_front();
        }
        actions.push_back(action);
        *count += 1;
    }

    pub fn count(&self) -> usize {
        self.entries.lock().1
    }

    /// Oldest first.
    pub fn page(&self, of_type: Option<&str>, offset: usize, limit: usize) -> Vec<Action> {
        let (actions, _) = &*self.entries.lock();
        actions
            .iter()
            .filter(|action| of_type.is_none_or(|wanted| wanted == action.r#type))
            .skip(offset)
            .take(limit)
            .cloned()
            .collect()
    }
}
