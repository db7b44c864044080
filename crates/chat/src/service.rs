//! The threads of a server, and the turns that are running in them.

use std::collections::HashMap;
use std::sync::Arc;

use onebrowser_sessions::{Client, DEFAULT_BUDGET, Hub, Kind, Session, skip_refs_below};
use onebrowser_store::Store;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use crate::prompt::Briefing;
use crate::thread::Scribe;
use crate::turn::Turn;
use crate::{Event, Feed, Model, NoModel, Thread};

/// The name of a chat's client.
pub const ACTOR: &str = "chat";
const LONGEST_MESSAGE: usize = 20_000;
/// A request's budget is to hold at least this many pages.
const PAGES_IN_BUDGET: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`message` must have 1 to {LONGEST_MESSAGE} characters.")]
    BadMessage,
    #[error("A turn is already running in this {0}. Stop it, or wait for it to end.")]
    Busy(&'static str),
    #[error("There is no such thread.")]
    NoThread,
    #[error("The thread is out of reach: {0}.")]
    Store(#[from] onebrowser_store::Error),
    #[error(transparent)]
    Vault(#[from] onebrowser_store::vault::Error),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub text: String,
    /// `None` for a new thread.
    pub thread_id: Option<String>,
    /// The sender's own, if it has one. Otherwise the server's serves.
    pub model: Result<Model, NoModel>,
}

pub struct Chat {
    hub: Arc<Hub>,
    model: Mutex<Result<Model, NoModel>>,
    /// By session.
    running: Mutex<HashMap<String, Arc<Feed>>>,
}

/// A turn's hold on its session and its thread, which ends with the turn however that ends.
struct Claim {
    chat: Arc<Chat>,
    session_id: String,
    feed: Arc<Feed>,
    last_event: Option<Event>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        // First, so that whoever has seen `done` can send the next message.
        self.chat.running.lock().remove(&self.session_id);
        let done = Event::Done { thread_id: self.feed.thread_id.clone(), stopped: false };
        self.feed.push(self.last_event.take().unwrap_or(done));
        self.feed.end();
    }
}

impl Chat {
    /// Call before any page is read: the refs in an earlier server's threads must not come to name other elements.
    pub async fn start(hub: Arc<Hub>, model: Result<Model, NoModel>) -> Result<Arc<Self>, Error> {
        skip_refs_below(hub.store.next_ref_of_threads().await?);
        Ok(Arc::new(Self { hub, model: model.into(), running: Mutex::default() }))
    }

    pub fn model(&self) -> Result<Model, NoModel> {
        self.model.lock().clone()
    }

    /// Takes a client's settings if it has none that work, or if the client insists and its own do.
    pub fn offer_model(&self, offered: Result<Model, NoModel>, insists: bool) {
        let mut model = self.model.lock();
        if model.is_err() && !matches!(offered, Err(NoModel::Unset)) || insists && offered.is_ok() {
            *model = offered;
            self.hub.publish("chat.model", json!({}));
        }
    }

    /// Begins a turn once the message is saved. Whatever `client` could do, here it is kept to the session and its files.
    pub async fn send(
        self: &Arc<Self>,
        session: Arc<Session>,
        client: &Client,
        message: Message,
    ) -> Result<Arc<Feed>, Error> {
        let Message { text, thread_id, model } = message;
        if text.trim().is_empty() || text.chars().count() > LONGEST_MESSAGE {
            return Err(Error::BadMessage);
        }
        let model = if let Err(NoModel::Unset) = model { self.model() } else { model };
        let feed = Feed::new(thread_id.clone().unwrap_or_else(|| format!("thread_{}", Uuid::new_v4())));
        let mut claim = self.claim(&session, &feed)?;
        let (store, thread) = match thread_id {
            Some(id) => self.find(&id).await?,
            None => (self.store_for(&session, &feed.thread_id), Thread::new(&feed.thread_id, &session.id, &text)),
        };
        let scribe = Scribe::new(thread, store.clone(), feed.clone());
        let page_budget = model.as_ref().map_or(DEFAULT_BUDGET, |model| model.budget / PAGES_IN_BUDGET);
        let mut turn = Turn {
            client: client.confined_to(&session, page_budget),
            history: scribe.load_history().await?,
            briefing: Briefing::new(&session.credential_labels().await?),
            scribe,
            session,
        };
        turn.open(&text).await?;
        self.hub.publish("chat.started", json!({ "sessionId": claim.session_id, "threadId": feed.thread_id }));
        tokio::spawn(async move {
            let claim = &mut claim;
            claim.last_event = Some(turn.run(text, model).await);
        });
        Ok(feed)
    }

    fn claim(self: &Arc<Self>, session: &Session, feed: &Arc<Feed>) -> Result<Claim, Error> {
        let mut running = self.running.lock();
        if running.contains_key(&session.id) {
            return Err(Error::Busy("session"));
        }
        if running.values().any(|other| other.thread_id == feed.thread_id) {
            return Err(Error::Busy("thread"));
        }
        running.insert(session.id.clone(), feed.clone());
        Ok(Claim { chat: self.clone(), session_id: session.id.clone(), feed: feed.clone(), last_event: None })
    }

    /// An isolated session keeps nothing, so a thread that begins there stays in memory and ends with it.
    fn store_for(self: &Arc<Self>, session: &Session, thread_id: &str) -> &Store {
        if session.kind != Kind::Isolated {
            return &self.hub.store;
        }
        let (chat, closed, id) = (self.clone(), session.closed.clone(), thread_id.to_owned());
        tokio::spawn(async move {
            closed.cancelled().await;
            let _ = chat.delete(&id).await;
        });
        &self.hub.passing_store
    }

    async fn find(&self, id: &str) -> Result<(&Store, Thread), Error> {
        for store in [&self.hub.store, &self.hub.passing_store] {
            if let Some(thread) = store.thread(id).await? {
                return Ok((store, thread));
            }
        }
        Err(Error::NoThread)
    }

    pub fn turn_in(&self, session_id: &str) -> Option<Arc<Feed>> {
        self.running.lock().get(session_id).cloned()
    }

    pub fn is_busy(&self) -> bool {
        !self.running.lock().is_empty()
    }

    /// The last to change first. Those of an isolated session are listed only for that session.
    pub async fn threads(&self, session_id: Option<String>, offset: u32, limit: u32) -> Result<Vec<Thread>, Error> {
        let session = session_id.as_ref().and_then(|id| self.hub.session(id));
        let is_isolated = session.is_some_and(|session| session.kind == Kind::Isolated);
        let store = if is_isolated { &self.hub.passing_store } else { &self.hub.store };
        Ok(store.threads(session_id, offset, limit).await?)
    }

    pub async fn read(&self, id: &str) -> Result<(Thread, Vec<Event>), Error> {
        let (store, thread) = self.find(id).await?;
        Ok((thread, store.thread_events(id).await?))
    }

    /// Stops its turn first, which would otherwise write it again.
    pub async fn delete(&self, id: &str) -> Result<(), Error> {
        let turn = self.running.lock().values().find(|feed| feed.thread_id == id).cloned();
        if let Some(turn) = turn {
            turn.stop().await;
        }
        Ok(self.find(id).await?.0.delete_thread(id).await?)
    }

    /// Returns once every thread is saved.
    pub async fn shut_down(&self) {
        let stopped: Vec<_> = self.running.lock().values().map(|feed| feed.stop()).collect();
        futures::future::join_all(stopped).await;
    }
}
