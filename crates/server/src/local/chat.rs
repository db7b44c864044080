//! `onebrowser chat` over the socket. The client asks for each event of its turn, which ends with the connection.

use std::sync::Arc;

use anyhow::{Context, Result};
use futures::StreamExt;
use futures::stream::BoxStream;
use onebrowser_chat::{Event, Feed, Message, Thread};
use onebrowser_sessions::{Reply, Settings};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Link;
use super::protocol::Ask;
use crate::server::Server;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum ChatAsk {
    Send(Box<(Settings, Message)>),
    NextEvent,
    Stop,
    Resume,
    Threads { limit: u32 },
    Delete(String),
}

/// The server's side of one connection's chat.
#[derive(Default)]
pub(super) struct Conversation {
    feed: parking_lot::Mutex<Option<Arc<Feed>>>,
    events: tokio::sync::Mutex<Option<BoxStream<'static, Arc<Event>>>>,
}

impl Conversation {
    pub async fn answer(&self, server: &Server, ask: ChatAsk, cancel: CancellationToken) -> Reply {
        match cancel.run_until_cancelled(self.attempt(server, ask)).await.unwrap_or(Ok(Value::Null)) {
            Ok(data) => Reply { data: Some(data), ..Reply::success(String::new()) },
            Err(error) => Reply::failure(error),
        }
    }

    async fn attempt(&self, server: &Server, ask: ChatAsk) -> Result<Value> {
        let feed = self.feed.lock().clone();
        Ok(match ask {
            ChatAsk::Send(sent) => {
                let (settings, message) = *sent;
                // Leased, so that the next `onebrowser chat` finds the page.
                let client = server.holds.leased(&server.hub, server.with_default_browser(settings));
                let session = client.enter().await.map_err(anyhow::Error::msg)?;
                let live_view_url = server.urls(&session.id, &server.local_audience()).live_view_url;
                let feed = server.chat.send(session, &client, message).await?;
                *self.events.lock().await = Some(feed.follow_as_sender(false).boxed());
                *self.feed.lock() = Some(feed);
                json!(live_view_url)
            }
            ChatAsk::NextEvent => json!(self.events.lock().await.as_mut().context("No turn has begun.")?.next().await),
            ChatAsk::Stop => json!(feed.map(|feed| drop(feed.stop()))),
            ChatAsk::Resume => json!(feed.map(|feed| feed.resume())),
            ChatAsk::Threads { limit } => json!(server.chat.threads(None, 0, limit).await?),
            ChatAsk::Delete(id) => json!(server.chat.delete(&id).await?),
        })
    }
}

impl Link {
    /// Begins a turn. Returns the URL of its session's live view.
    pub async fn chat(&self, settings: Settings, mut message: Message) -> Result<String> {
        if self.is_remote() {
            message.model = Err(onebrowser_chat::NoModel::Unset);
        }
        self.reachable(self.ask_chat(ChatAsk::Send(Box::new((settings, message)))).await?)
    }

    pub async fn next_chat_event(&self) -> Result<Event> {
        self.ask_chat(ChatAsk::NextEvent).await
    }

    pub async fn stop_chat(&self) -> Result<()> {
        self.ask_chat(ChatAsk::Stop).await
    }

    pub async fn resume_chat(&self) -> Result<()> {
        self.ask_chat(ChatAsk::Resume).await
    }

    /// The last to change first.
    pub async fn threads(&self, limit: u32) -> Result<Vec<Thread>> {
        self.ask_chat(ChatAsk::Threads { limit }).await
    }

    pub async fn delete_thread(&self, id: String) -> Result<()> {
        self.ask_chat(ChatAsk::Delete(id)).await
    }

    async fn ask_chat<T: DeserializeOwned>(&self, ask: ChatAsk) -> Result<T> {
        let Reply { success, text, data, .. } = self.ask(|id| Ask::Chat { id, ask }).await?;
        anyhow::ensure!(success, text);
        Ok(serde_json::from_value(data.unwrap_or_default())?)
    }
}
