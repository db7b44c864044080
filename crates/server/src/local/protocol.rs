//! What crosses the socket: one JSON value a line. The server's greeting comes first.

use onebrowser_chat::{Model, NoModel};
use onebrowser_sessions::{Parcel, Reply, Request, RunOptions, Settings};
use serde::{Deserialize, Serialize};

use super::chat::ChatAsk;

/// Raise it when an older peer would misread a message. [`Greeting`] and [`Ask::Stop`] never change, so that any two
/// releases can tell that they differ, and the newer can stop the older.
pub(super) const PROTOCOL: u32 = 1;
pub(crate) const LARGEST_ASK_BYTES: usize = 16 << 20;
/// All users share one counter of refs, which none may run out.
const LARGEST_REMOTE_REF: u64 = 1 << 30;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: u32,
    pub version: String,
    pub pid: u32,
    pub url: String,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Ask {
    Call {
        id: u64,
        settings: Box<Settings>,
        request: Request,
        /// The client's tab is to outlast this connection.
        leased: bool,
        /// The client may still hold refs below this one from an earlier server.
        next_ref: u64,
        /// The files that a client on another machine uploads.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        parcels: Vec<Parcel>,
    },
    Cancel {
        id: u64,
    },
    List {
        id: u64,
    },
    Close {
        id: u64,
        session: String,
    },
    /// The client's model settings, for chats that bring none. It gets no answer.
    OfferModel {
        model: Box<Result<Model, NoModel>>,
        /// They are to replace settings that work.
        insists: bool,
    },
    Chat {
        id: u64,
        ask: ChatAsk,
    },
    SignInLink {
        id: u64,
    },
    /// A method of the API, as on /rpc.
    Api {
        id: u64,
        method: String,
        params: serde_json::Value,
    },
    /// The run lasts as long as the connection.
    BeginRun {
        id: u64,
        options: RunOptions,
        hold: bool,
        binary: std::path::PathBuf,
    },
    EndRun {
        id: u64,
    },
    Stop,
}

impl Ask {
    /// What is left of it when it comes from another machine. Each kind is named, so that a new one needs a decision.
    pub fn for_remote(mut self) -> Option<Self> {
        match &mut self {
            Self::Call { settings, request, next_ref, .. } => {
                **settings = settings.clone().without_machine();
                request.base_dir = None;
                *next_ref = LARGEST_REMOTE_REF.min(*next_ref);
            }
            Self::Chat { ask: ChatAsk::Send(sent), .. } => {
                sent.0 = sent.0.clone().without_machine();
                // Its URL would have the server make a request for the client.
                sent.1.model = Err(NoModel::Unset);
            }
            Self::OfferModel { .. } | Self::Stop => return None,
            Self::Chat { .. }
            | Self::Cancel { .. }
            | Self::List { .. }
            | Self::Close { .. }
            | Self::SignInLink { .. }
            | Self::Api { .. }
            | Self::BeginRun { .. }
            | Self::EndRun { .. } => {}
        }
        Some(self)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Answer {
    pub id: u64,
    pub reply: Reply,
    pub next_ref: u64,
}

pub(crate) fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("messages are plain data");
    line.push(b'\n');
    line
}
