//! A thread, and how a turn writes to it.

use std::sync::Arc;

use jiff::Timestamp;
use onebrowser_sessions::next_ref;
use onebrowser_sessions::text::clip;
use onebrowser_store::{Result, Store, ThreadChange};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::history::{Entry, History};
use crate::{Event, Feed, Usage};

const LONGEST_TITLE: usize = 80;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Thread {
    pub id: String,
    /// The start of its first message.
    pub title: String,
    /// The session that it last ran in.
    pub session_id: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub turns: u32,
    /// Of all its turns.
    pub usage: Usage,
}

impl Thread {
    pub(crate) fn new(id: &str, session_id: &str, message: &str) -> Self {
        Self {
            id: id.into(),
            title: clip(&message.split_whitespace().collect::<Vec<_>>().join(" "), LONGEST_TITLE).into(),
            session_id: session_id.into(),
            created_at: Timestamp::now(),
            updated_at: Timestamp::now(),
            turns: 0,
            usage: Usage::default(),
        }
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("threads are plain data")
}

/// Shows each event at once, and gathers what is new until it is saved.
pub(crate) struct Scribe {
    pub thread: Thread,
    pub feed: Arc<Feed>,
    store: Store,
    unsaved: ThreadChange,
    /// Pieces of text, which are saved as one event.
    spoken: String,
}

impl Scribe {
    pub fn new(thread: Thread, store: Store, feed: Arc<Feed>) -> Self {
        Self { thread, feed, store, unsaved: ThreadChange::default(), spoken: String::new() }
    }

    pub async fn load_history(&self) -> Result<History> {
        let mut history = History::default();
        self.store.thread_history(&self.thread.id).await?.into_iter().for_each(|entry| history.push(entry));
        Ok(history)
    }

    pub fn emit(&mut self, event: Event) {
        self.keep(&event);
        self.feed.push(event);
    }

    /// For the thread alone.
    pub fn keep(&mut self, event: &Event) {
        match event {
            Event::Message { content } => return self.spoken.push_str(content),
            Event::Retry { .. } => return,
            Event::Usage(usage) => self.thread.usage += *usage,
            _ => {}
        }
        self.keep_spoken();
        self.unsaved.events.push((json(event), event.bulk() > 0));
    }

    fn keep_spoken(&mut self) {
        if !self.spoken.is_empty() {
            self.unsaved.events.push((json(&Event::Message { content: std::mem::take(&mut self.spoken) }), false));
        }
    }

    pub fn append(&mut self, history: &mut History, entry: Entry) {
        self.unsaved.history.push(json(&entry));
        history.push(entry);
    }

    pub fn rewrite(&mut self, history: &History) {
        (self.unsaved.history, self.unsaved.replaces_history) = (history.entries().map(json).collect(), true);
    }

    /// The write is queued at once. The future tells when it would survive a crash, and may be dropped.
    pub fn save(&mut self) -> impl Future<Output = Result<()>> + use<> {
        self.keep_spoken();
        self.thread.updated_at = Timestamp::now();
        let Thread { id, session_id, .. } = &self.thread;
        self.store.save_thread(id, session_id, next_ref(), json(&self.thread), std::mem::take(&mut self.unsaved))
    }
}
