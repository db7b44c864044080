//! What happens to sessions, tabs and actions, for whoever subscribes.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::broadcast;

/// A subscriber that is further behind than this misses the oldest, and is told how many.
const EVENTS_QUEUED: usize = 1024;

pub struct Event {
    pub name: &'static str,
    pub data: Value,
}

#[derive(Clone)]
pub(crate) struct Events(broadcast::Sender<Arc<Event>>);

impl Events {
    pub fn new() -> Self {
        Self(broadcast::Sender::new(EVENTS_QUEUED))
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Arc<Event>> {
        self.0.subscribe()
    }

    pub fn has_subscribers(&self) -> bool {
        self.0.receiver_count() > 0
    }

    pub fn publish(&self, name: &'static str, data: impl FnOnce() -> Value) {
        if self.has_subscribers() {
            let _ = self.0.send(Arc::new(Event { name, data: data() }));
        }
    }
}
