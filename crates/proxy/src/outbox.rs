//! What waits to be sent to one client. Chromium's reader fills it and must never wait, so a client that falls too far
//! behind is cut off.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures::{Sink, SinkExt};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

const MOST_BYTES_QUEUED: usize = 64 << 20;
const SERVER_ERROR: i32 = -32000;
const SESSION_NOT_FOUND: i32 = -32001;

/// Names a client's command.
#[derive(Clone)]
pub(crate) struct Ticket {
    pub id: i64,
    /// Empty for the client's root.
    pub session_id: String,
}

pub(crate) struct Outbox {
    queue: UnboundedSender<String>,
    bytes: AtomicUsize,
    pub overflowed: CancellationToken,
}

/// One huge answer is no sign of a slow client.
fn weight(message: &str) -> usize {
    message.len().min(MOST_BYTES_QUEUED / 4)
}

fn address(session_id: &str) -> String {
    if session_id.is_empty() { String::new() } else { format!(r#","sessionId":{}"#, json!(session_id)) }
}

impl Outbox {
    pub fn new() -> (Self, UnboundedReceiver<String>) {
        let (queue, queued) = unbounded_channel();
        (Self { queue, bytes: AtomicUsize::new(0), overflowed: CancellationToken::new() }, queued)
    }

    fn push(&self, message: String) {
        if self.bytes.fetch_add(weight(&message), Ordering::Relaxed) > MOST_BYTES_QUEUED {
            self.overflowed.cancel();
        } else if !self.overflowed.is_cancelled() {
            let _ = self.queue.send(message);
        }
    }

    pub fn event(&self, session_id: &str, method: &str, params: &str) {
        self.push(format!(r#"{{"method":"{method}","params":{params}{}}}"#, address(session_id)));
    }

    pub fn answer(&self, ticket: &Ticket, answer: Result<&RawValue, &RawValue>) {
        match answer {
            Ok(result) => self.reply(ticket, "result", result),
            Err(error) => self.reply(ticket, "error", error),
        }
    }

    pub fn succeed(&self, ticket: &Ticket, result: &serde_json::Value) {
        self.reply(ticket, "result", result);
    }

    pub fn refuse(&self, ticket: &Ticket, message: &str) {
        self.reply(ticket, "error", json!({ "code": SERVER_ERROR, "message": message }));
    }

    /// As Chromium does it: clients know this code for an answer to drop.
    pub fn refuse_unknown_session(&self, ticket: &Ticket) {
        self.reply(
            ticket,
            "error",
            json!({ "code": SESSION_NOT_FOUND, "message": "Session with given id not found." }),
        );
    }

    fn reply(&self, Ticket { id, session_id }: &Ticket, key: &str, body: impl std::fmt::Display) {
        self.push(format!(r#"{{"id":{id},"{key}":{body}{}}}"#, address(session_id)));
    }

    /// Sends what is queued now, in one flush.
    pub async fn send_all<S: Sink<String> + Unpin>(
        &self,
        first: Option<String>,
        queued: &mut UnboundedReceiver<String>,
        sink: &mut S,
    ) -> Result<(), S::Error> {
        for message in first.into_iter().chain(std::iter::from_fn(|| queued.try_recv().ok())) {
            self.bytes.fetch_sub(weight(&message), Ordering::Relaxed);
            sink.feed(message).await?;
        }
        sink.flush().await
    }
}
