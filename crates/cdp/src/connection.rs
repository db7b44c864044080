//! One connection to a browser: matches answers to commands, and hands events to their session's listener.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot, watch};

use crate::json;
use crate::protocol::Command;

const READ_BUFFER_BYTES: usize = 64 * 1024;
const WRITE_BATCH: usize = 64;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("the browser has gone")]
    Closed,
    #[error("the connection to the browser broke off, so it is not known whether that took effect")]
    Interrupted,
    #[error("the page has gone")]
    Detached,
    #[error("Chromium refused {method}: {message}")]
    Refused { method: &'static str, message: String },
    #[error("Chromium's answer to {method} was not understood: {reason}")]
    Unreadable { method: &'static str, reason: String },
}

pub struct Event<'a> {
    pub method: &'a str,
    /// JSON, as Chromium sent it.
    pub params: &'a str,
}

impl Event<'_> {
    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        json::parse(self.params).inspect_err(|error| tracing::warn!(self.method, %error, "unreadable event")).ok()
    }
}

/// Runs on the reader, so an event has had its effect before any later answer is seen, and no queue can grow.
type Listener = Arc<dyn Fn(&Event) + Send + Sync>;
type Answer = Result<Box<RawValue>, Error>;
type Relay = Arc<dyn Fn(&str) + Send + Sync>;
/// The messages that wait to be sent.
pub type Queue = mpsc::UnboundedReceiver<Vec<u8>>;

/// Gets the result or the error, as Chromium sent it. It runs on the reader too.
type Callback = Box<dyn FnOnce(Result<&RawValue, &RawValue>) + Send>;

enum Recipient {
    Awaiting { method: &'static str, answer: oneshot::Sender<Answer> },
    Forwarding(Callback),
}

struct Waiter {
    session: Arc<str>,
    recipient: Recipient,
}

impl Waiter {
    fn fail(self, error: Error) {
        if let Recipient::Awaiting { answer, .. } = self.recipient {
            let _ = answer.send(Err(error));
        }
    }
}

#[derive(Default)]
struct Routes {
    last_id: u32,
    waiters: HashMap<u32, Waiter>,
    /// By session id; the browser's own is empty.
    listeners: HashMap<Arc<str>, Listener>,
    relay: Option<Relay>,
}

pub struct Connection {
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    routes: Mutex<Routes>,
    closed: watch::Sender<bool>,
    interruptions: watch::Sender<()>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming<'a> {
    id: Option<u32>,
    method: Option<&'a str>,
    #[serde(default)]
    session_id: &'a str,
    #[serde(borrow, alias = "params")]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outgoing<'a, C> {
    id: u32,
    method: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    session_id: &'a str,
    params: C,
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
}

impl Connection {
    /// For a transport of the caller's own, which sends what is queued and hands what arrives to [`Self::receive`].
    pub fn without_transport() -> (Arc<Self>, Queue) {
        let (outgoing, queue) = mpsc::unbounded_channel();
        let (closed, interruptions) = Default::default();
        (Arc::new(Self { outgoing, routes: Mutex::default(), closed, interruptions }), queue)
    }

    /// Speaks Chromium's pipe protocol: JSON messages, each ended by a zero byte.
    pub fn over_pipe(
        mut writer: impl AsyncWrite + Unpin + Send + 'static,
        reader: impl AsyncRead + Unpin + Send + 'static,
    ) -> Arc<Self> {
        let (connection, mut queue) = Self::without_transport();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while queue.recv_many(&mut batch, WRITE_BATCH).await > 0 {
                let mut bytes = std::mem::take(&mut batch).join(&0);
                bytes.push(0);
                if writer.write_all(&bytes).await.and(writer.flush().await).is_err() {
                    break;
                }
            }
        });
        let receiver = connection.clone();
        tokio::spawn(async move {
            let mut messages = BufReader::with_capacity(READ_BUFFER_BYTES, reader).split(0);
            while let Ok(Some(message)) = messages.next_segment().await {
                receiver.receive(&String::from_utf8_lossy(&message));
            }
            receiver.close();
        });
        connection
    }

    pub fn browser(self: &Arc<Self>) -> Session {
        Session { connection: self.clone(), id: "".into() }
    }

    /// Fails every waiter, now and later.
    pub fn close(&self) {
        self.closed.send_replace(true);
        let routes = std::mem::take(&mut *self.routes.lock());
        drop(routes); // outside the lock, as a listener may own a `Pending`
    }

    pub fn is_closed(&self) -> bool {
        *self.closed.borrow()
    }

    pub async fn closed(&self) {
        let _ = self.closed.subscribe().wait_for(|closed| *closed).await;
    }

    /// The transport has broken, and another may take its place. Fails every waiter, and drops what was not sent.
    pub fn interrupt(&self, queue: &mut Queue) {
        let mut routes = self.routes.lock();
        let waiters = std::mem::take(&mut routes.waiters);
        while queue.try_recv().is_ok() {}
        drop(routes);
        waiters.into_values().for_each(|waiter| waiter.fail(Error::Interrupted));
        self.interruptions.send_replace(());
    }

    /// Resolves at the next interruption, which detaches every session.
    pub async fn interrupted(&self) {
        let _ = self.interruptions.subscribe().changed().await;
    }

    /// From now on, every message but the browser's own goes to `relay`, as it came.
    pub fn relay(&self, relay: impl Fn(&str) + Send + Sync + 'static) {
        self.routes.lock().relay = Some(Arc::new(relay));
    }

    /// Sends a message whose answer will go to the relay.
    pub fn send_relayed(&self, message: Vec<u8>) {
        let _ = self.outgoing.send(message);
    }

    pub fn receive(&self, message: &str) {
        let incoming: Incoming = match serde_json::from_str(message) {
            Ok(incoming) => incoming,
            Err(error) => return tracing::warn!(%error, "unreadable message from Chromium"),
        };
        let relay = self.routes.lock().relay.clone();
        if let Some(relay) = relay.filter(|_| !incoming.session_id.is_empty()) {
            return relay(message);
        }
        let body = incoming.result.unwrap_or(RawValue::NULL);
        if let Some(method) = incoming.method {
            tracing::trace!(method, "event");
            let listener = self.routes.lock().listeners.get(incoming.session_id).cloned();
            if let Some(listener) = listener {
                listener(&Event { method, params: body.get() });
            }
            return;
        }
        let waiter = incoming.id.and_then(|id| self.routes.lock().waiters.remove(&id));
        tracing::trace!(incoming.id, bytes = message.len(), "answer");
        match waiter.map(|waiter| waiter.recipient) {
            Some(Recipient::Awaiting { method, answer }) => {
                let refusal = incoming.error.map(|error| Error::Refused {
                    method,
                    message: json::parse(error.get()).map_or_else(|_| error.to_string(), |Refusal { message }| message),
                });
                let _ = answer.send(refusal.map_or_else(|| Ok(body.to_owned()), Err));
            }
            Some(Recipient::Forwarding(answered)) => answered(incoming.error.map_or(Ok(body), Err)),
            None => {}
        }
    }
}

/// The browser itself, or one target that we are attached to.
#[derive(Clone)]
pub struct Session {
    connection: Arc<Connection>,
    id: Arc<str>,
}

impl Session {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn connection(&self) -> &Arc<Connection> {
        &self.connection
    }

    pub fn attached(&self, id: &str) -> Session {
        Session { connection: self.connection.clone(), id: id.into() }
    }

    /// Sends at once, not when awaited, so several commands can be in flight in a known order.
    pub fn send<C: Command>(&self, params: C) -> Pending<C::Answer> {
        let (sender, answer) = oneshot::channel();
        let id = self.write(C::METHOD, params, Recipient::Awaiting { method: C::METHOD, answer: sender });
        Pending { connection: self.connection.clone(), id, method: C::METHOD, answer, parsed: PhantomData }
    }

    /// Sends another client's command as it is. `answered` runs in order with the events, or never if the target goes.
    pub fn forward(
        &self,
        method: &str,
        params: &RawValue,
        answered: impl FnOnce(Result<&RawValue, &RawValue>) + Send + 'static,
    ) {
        self.write(method, params, Recipient::Forwarding(Box::new(answered)));
    }

    fn write(&self, method: &str, params: impl Serialize, recipient: Recipient) -> u32 {
        let mut routes = self.connection.routes.lock();
        routes.last_id = routes.last_id % i32::MAX.unsigned_abs() + 1;
        let id = routes.last_id;
        if !self.connection.is_closed() {
            tracing::trace!(id, method, "command");
            routes.waiters.insert(id, Waiter { session: self.id.clone(), recipient });
            let message = Outgoing { id, method, session_id: &self.id, params };
            let _ = self.connection.outgoing.send(serde_json::to_vec(&message).expect("commands are plain data"));
        }
        id
    }

    /// Sends a command whose answer does not matter.
    pub fn post<C: Command>(&self, params: C) {
        drop(self.send(params));
    }

    pub fn listen(&self, listener: impl Fn(&Event) + Send + Sync + 'static) {
        let replaced = self.connection.routes.lock().listeners.insert(self.id.clone(), Arc::new(listener));
        drop(replaced); // outside the lock
    }

    /// Call when the target has detached: Chromium leaves its open commands unanswered.
    pub fn forget(&self) {
        let mut routes = self.connection.routes.lock();
        let listener = routes.listeners.remove(&self.id);
        let waiters: Vec<_> = routes.waiters.extract_if(|_, waiter| waiter.session == self.id).collect();
        drop(routes);
        drop(listener);
        waiters.into_iter().for_each(|(_, waiter)| waiter.fail(Error::Detached));
    }
}

/// The answer to a command that has been sent.
#[must_use = "use `post` for a command whose answer does not matter"]
pub struct Pending<T> {
    connection: Arc<Connection>,
    id: u32,
    method: &'static str,
    answer: oneshot::Receiver<Answer>,
    parsed: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> Future for Pending<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let body = ready!(Pin::new(&mut self.answer).poll(context)).unwrap_or(Err(Error::Closed))?;
        let method = self.method;
        Poll::Ready(json::parse(body.get()).map_err(|error| Error::Unreadable { method, reason: error.to_string() }))
    }
}

impl<T> Drop for Pending<T> {
    fn drop(&mut self) {
        self.connection.routes.lock().waiters.remove(&self.id);
    }
}
