//! The server's end of the socket. Only this user can reach it, as it is in a private folder.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use interprocess::local_socket::ListenerOptions;
use interprocess::local_socket::tokio::prelude::*;
use interprocess::local_socket::tokio::{Listener, Stream};
use onebrowser_sessions::{Client, Reply, Settings, listing, next_ref, skip_refs_below};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::task::JoinSet;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::sync::CancellationToken;

use super::chat::Conversation;
use super::protocol::{Answer, Ask, Greeting, LARGEST_ASK_BYTES, PROTOCOL, line};
use crate::runs::{self, Ongoing};
use crate::server::Server;
use crate::{StateDir, VERSION};

/// Accepting fails when descriptors have run out, and would at once again.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// Further messages wait, unread.
const MOST_REMOTE_CALLS: usize = 64;

/// The caller holds the lock, so a socket that is in the way is a dead server's.
pub(crate) fn listen(state: &StateDir, name: &str) -> io::Result<Listener> {
    ListenerOptions::new().name(state.socket(name)?).try_overwrite(true).create_tokio()
}

pub(crate) async fn accept<Work>(
    listener: Listener,
    server: &Arc<Server>,
    serve: fn(Arc<Server>, Stream) -> Work,
) -> Infallible
where
    Work: Future<Output = ()> + Send + 'static,
{
    loop {
        match listener.accept().await {
            Ok(stream) => drop(tokio::spawn(serve(server.clone(), stream))),
            Err(error) => {
                tracing::warn!(%error, "could not accept a client");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

pub(crate) async fn serve_connection(server: Arc<Server>, stream: Stream) {
    Connection::new(server, false).run(stream).await;
}

pub(crate) async fn serve_remote(server: Arc<Server>, stream: DuplexStream) {
    Connection::new(server, true).run(stream).await;
}

fn reply_with(outcome: anyhow::Result<impl serde::Serialize>) -> Reply {
    let succeed = |data| Reply { data: serde_json::to_value(data).ok(), ..Reply::success(String::new()) };
    outcome.map_or_else(Reply::failure, succeed)
}

struct Connection {
    server: Arc<Server>,
    is_remote: bool,
    client: Option<Client>,
    chat: Arc<Conversation>,
    run: Option<Arc<Ongoing>>,
    running: HashMap<u64, CancellationToken>,
    calls: JoinSet<(u64, Reply)>,
}

impl Connection {
    fn new(server: Arc<Server>, is_remote: bool) -> Self {
        Self {
            server,
            is_remote,
            client: None,
            chat: Arc::default(),
            run: None,
            running: HashMap::new(),
            calls: JoinSet::new(),
        }
    }

    async fn run(mut self, stream: impl AsyncRead + AsyncWrite) {
        let _hold = self.server.holds.hold();
        if let Err(error) = self.converse(stream).await {
            tracing::debug!(%error, "a client's connection broke");
        }
        // Cancelled rather than dropped, so that each is still logged.
        self.running.values().for_each(CancellationToken::cancel);
        while self.calls.join_next().await.is_some() {}
    }

    async fn converse(&mut self, stream: impl AsyncRead + AsyncWrite) -> anyhow::Result<()> {
        let (reader, mut writer) = tokio::io::split(stream);
        let greeting = Greeting {
            protocol: PROTOCOL,
            version: VERSION.into(),
            pid: std::process::id(),
            url: if self.is_remote { self.server.local_audience().base_url } else { self.server.url.clone() },
        };
        writer.write_all(&line(&greeting)).await?;
        let mut asks = FramedRead::new(reader, LinesCodec::new_with_max_length(LARGEST_ASK_BYTES));
        loop {
            tokio::select! {
                ask = asks.next(), if !self.is_remote || self.calls.len() < MOST_REMOTE_CALLS => match ask {
                    Some(ask) => {
                        let ask: Ask = serde_json::from_str(&ask?)?;
                        let ask = if self.is_remote { ask.for_remote() } else { Some(ask) };
                        ask.into_iter().for_each(|ask| self.begin(ask));
                    }
                    None => return Ok(()),
                },
                Some(ended) = self.calls.join_next() => {
                    let (id, reply) = ended?;
                    self.running.remove(&id);
                    writer.write_all(&line(&Answer { id, reply, next_ref: next_ref() })).await?;
                }
            }
        }
    }

    fn begin(&mut self, ask: Ask) {
        match ask {
            Ask::Call { id, settings, request, leased, next_ref, parcels } => {
                skip_refs_below(next_ref);
                let client = self.client(*settings, leased);
                let cancel = self.running.entry(id).or_default().clone();
                match self.is_remote {
                    true => {
                        self.calls.spawn(async move { (id, client.call_from_afar(request, parcels, cancel).await) })
                    }
                    false => self.calls.spawn(async move { (id, client.call(request, cancel).await) }),
                };
            }
            Ask::Cancel { id } => self.running.get(&id).into_iter().for_each(CancellationToken::cancel),
            Ask::List { id } => {
                let server = self.server.clone();
                self.calls.spawn(async move {
                    let sessions = server.view_open_sessions(&server.local_audience()).await;
                    let data = serde_json::to_value(&sessions).ok();
                    let sessions: Vec<_> = sessions.into_iter().map(|session| session.info).collect();
                    (id, Reply { data, ..Reply::success(listing(&sessions, None)) })
                });
            }
            Ask::Close { id, session } => {
                let found = self.server.hub.session(&session);
                self.calls.spawn(async move {
                    let reply = match found {
                        Some(session) => {
                            session.finish().await;
                            Reply::success(format!("Closed {}.", session.id))
                        }
                        None => Reply::failure(format!(
                            "There is no session {session:?}. `onebrowser list` shows the open ones."
                        )),
                    };
                    (id, reply)
                });
            }
            Ask::OfferModel { model, insists } => self.server.chat.offer_model(*model, insists),
            Ask::Chat { id, ask } => {
                let (chat, server) = (self.chat.clone(), self.server.clone());
                let cancel = self.running.entry(id).or_default().clone();
                self.calls.spawn(async move { (id, chat.answer(&server, ask, cancel).await) });
            }
            Ask::SignInLink { id } => {
                // After the #, where no log or other site sees it.
                let link = format!("{}/#signin={}", self.server.local_audience().base_url, self.server.keys.new_link());
                self.calls.spawn(async move { (id, Reply::success(link)) });
            }
            Ask::Api { id, method, params } => {
                let server = self.server.clone();
                let succeed = |data| Reply { data: Some(data), ..Reply::success(String::new()) };
                self.calls.spawn(async move {
                    (id, crate::http::call_method(server, &method, &params).await.map_or_else(Reply::failure, succeed))
                });
            }
            Ask::BeginRun { id, options, .. } if self.is_remote => {
                let (run, ticket) = runs::begin_remote(&self.server, options);
                self.run = Some(run);
                self.calls.spawn(async move { (id, reply_with(ticket.await)) });
            }
            Ask::BeginRun { id, options, hold, binary } => {
                let (run, prepared) = runs::begin(&self.server, options, hold, binary);
                self.run = Some(run);
                self.calls.spawn(async move { (id, reply_with(prepared.await)) });
            }
            Ask::EndRun { id } => {
                let (run, server) = (self.run.take(), self.server.clone());
                self.calls.spawn(async move {
                    let Some(run) = run else { return (id, Reply::success(String::new())) };
                    (id, Reply::success(run.last_words(&server).await))
                });
            }
            Ask::Stop => self.server.stopping.cancel(),
        }
    }

    fn client(&mut self, settings: Settings, leased: bool) -> Client {
        let (Server { hub, holds, .. }, settings) = (&*self.server, self.server.with_default_browser(settings));
        if leased {
            return holds.leased(hub, settings);
        }
        self.client.get_or_insert_with(|| Client::new(hub.clone(), settings.clone())).with_settings(settings)
    }
}
