//! What a turn shows of itself, on every interface.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = TokenUsage)]
pub struct Usage {
    /// With the cached ones.
    pub input_tokens: u64,
    /// Read from the provider's cache.
    pub cached_tokens: u64,
    pub output_tokens: u64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens += more.input_tokens;
        self.cached_tokens += more.cached_tokens;
        self.output_tokens += more.output_tokens;
    }
}

/// In a stream of server-sent events, `event` and `data` are the fields of those names.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "event", content = "data", rename_all = "snake_case")]
#[schema(as = ChatEvent)]
pub enum Event {
    /// The person's message, which begins a turn. Its sender is not sent it.
    #[serde(rename_all = "camelCase")]
    Start {
        thread_id: String,
        /// How many turns the thread had before.
        turn: u32,
        message: String,
    },
    /// The next piece of the model's Markdown.
    Message {
        content: String,
    },
    ActionStart {
        id: String,
        r#type: String,
        target: String,
        /// What the target stands for, if it is a ref.
        #[serde(skip_serializing_if = "Option::is_none")]
        label: Option<String>,
    },
    ActionComplete {
        id: String,
        r#type: String,
        target: String,
        /// In milliseconds.
        duration: u64,
        success: bool,
    },
    ActionError {
        id: String,
        r#type: String,
        error: String,
    },
    #[serde(rename_all = "camelCase")]
    Screenshot {
        base64: String,
        mime_type: String,
    },
    Extraction {
        data: Value,
    },
    /// A file that an action has saved in the session's folder.
    #[serde(rename_all = "camelCase")]
    Download {
        session_id: String,
        filename: String,
        path: String,
    },
    /// Of one model call.
    Usage(Usage),
    /// The model's server is busy, and will be asked again.
    Retry {
        message: String,
        /// In milliseconds.
        delay: u64,
    },
    /// Why the turn ends early.
    Error {
        message: String,
    },
    /// Always last.
    #[serde(rename_all = "camelCase")]
    Done {
        thread_id: String,
        /// The person stopped the turn.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        stopped: bool,
    },
}

impl Event {
    /// Roughly its size, if it is of a kind that may be dropped to save room.
    pub(crate) fn bulk(&self) -> usize {
        match self {
            Self::Screenshot { base64, .. } => base64.len(),
            Self::Extraction { data } => data.to_string().len(),
            _ => 0,
        }
    }
}
