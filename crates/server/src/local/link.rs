//! A client's end of the socket. It outlives the server: the next call starts another.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use onebrowser_chat::{Model, NoModel};
use onebrowser_sessions::{Ferry, Reply, Request, RunOptions, Settings, catalogue};
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::protocol::{Answer, Ask, Greeting, LARGEST_ASK_BYTES, PROTOCOL, line};
use super::start::{Greeted, Writer, reach, reach_or_start, reach_remote};
use crate::remote::Relay;
use crate::runs::Begun;
use crate::{Remote, StateDir, VERSION};

const STOP_TIMEOUT: Duration = Duration::from_secs(15);
const PAGES_LOST: &str =
    "The onebrowser server was stopped or killed, and its pages were lost. A new one takes its place.";

type Waiting = HashMap<u64, oneshot::Sender<Answer>>;

/// One connection.
struct Wire {
    writer: tokio::sync::Mutex<Writer>,
    /// `None` once the server has gone.
    waiting: Arc<Mutex<Option<Waiting>>>,
    was_used: AtomicBool,
}

impl Wire {
    fn new(Greeted { greeting, mut lines, writer }: Greeted) -> Result<Arc<Self>> {
        ensure!(
            greeting.protocol == PROTOCOL,
            "The running server is onebrowser {}, which cannot work with this client, {VERSION}. Run `onebrowser stop` \
             once its browsers are not needed, and try again.",
            greeting.version
        );
        let waiting = Arc::new(Mutex::new(Some(Waiting::new())));
        let wire = Self { writer: writer.into(), waiting: waiting.clone(), was_used: AtomicBool::new(false) };
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await
                && let Ok(answer) = serde_json::from_str::<Answer>(&line)
            {
                if let Some(caller) = waiting.lock().as_mut().and_then(|waiting| waiting.remove(&answer.id)) {
                    let _ = caller.send(answer);
                }
            }
            waiting.lock().take();
        });
        Ok(Arc::new(wire))
    }

    /// Whoever started the server may have had no model settings. The next ask finds out if it has gone.
    async fn offer_model(&self, insists: bool) {
        let model = Box::new(Model::from_env());
        if !matches!(*model, Err(NoModel::Unset)) {
            let _ = self.writer.lock().await.write_all(&line(&Ask::OfferModel { model, insists })).await;
        }
    }

    /// `None` if the server went before it answered.
    async fn ask(&self, ask: impl FnOnce(u64) -> Ask, cancel: &CancellationToken) -> Result<Option<Answer>> {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        let id = LAST_ID.fetch_add(1, Ordering::Relaxed);
        let message = line(&ask(id));
        ensure!(
            message.len() <= LARGEST_ASK_BYTES,
            "The arguments are too large: the limit is {} MB.",
            LARGEST_ASK_BYTES >> 20
        );
        let (sender, answer) = oneshot::channel();
        self.waiting.lock().as_mut().map(|waiting| waiting.insert(id, sender));
        if self.writer.lock().await.write_all(&message).await.is_err() {
            self.waiting.lock().take();
        }
        let Some(answer) = cancel.run_until_cancelled(answer).await else {
            let _ = self.writer.lock().await.write_all(&line(&Ask::Cancel { id })).await;
            bail!("The call was cancelled.");
        };
        Ok(answer.ok())
    }
}

pub struct Link {
    state: StateDir,
    /// `None` for this machine's server.
    remote: Option<Remote>,
    relay: Mutex<Option<Relay>>,
    leased: bool,
    wire: tokio::sync::Mutex<Option<Arc<Wire>>>,
    next_ref: AtomicU64,
    /// Set until a reply has said so.
    lost_pages: AtomicBool,
}

impl Link {
    /// A `leased` client's tab outlasts this process, for the next shell verb.
    pub fn new(state: StateDir, leased: bool) -> Self {
        Self {
            state,
            remote: None,
            relay: Mutex::default(),
            leased,
            wire: tokio::sync::Mutex::default(),
            next_ref: AtomicU64::new(0),
            lost_pages: AtomicBool::new(false),
        }
    }

    pub fn via(self, remote: Option<Remote>) -> Self {
        Self { remote, ..self }
    }

    /// A remote server is never sent this machine's model settings, which hold a key.
    pub(super) fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// A remote server may not know the name under which we reach it.
    pub(super) fn reachable(&self, url: String) -> Result<String> {
        let Some(remote) = &self.remote else { return Ok(url) };
        Ok(format!("{}{}", remote.url, &url::Url::parse(&url)?[url::Position::BeforePath..]))
    }

    /// It starts no server.
    async fn reach(&self) -> Result<Option<Greeted>> {
        match &self.remote {
            Some(remote) => reach_remote(remote).await.map(Some),
            None => reach(&self.state).await,
        }
    }

    /// Starts the server ahead of the first call, which reports any failure.
    pub async fn warm_up(&self) {
        let _ = self.wire().await;
    }

    async fn wire(&self) -> Result<Arc<Wire>> {
        let mut wire = self.wire.lock().await;
        if let Some(dead) = wire.take_if(|wire| wire.waiting.lock().is_none()) {
            self.lost_pages.fetch_or(dead.was_used.load(Ordering::Relaxed), Ordering::Relaxed);
        }
        if let Some(wire) = &*wire {
            return Ok(wire.clone());
        }
        if let Some(remote) = &self.remote {
            return Ok(wire.insert(Wire::new(reach_remote(remote).await?)?).clone());
        }
        let new = Wire::new(reach_or_start(&self.state).await?)?;
        new.offer_model(false).await;
        Ok(wire.insert(new).clone())
    }

    pub(super) async fn ask(&self, ask: impl FnOnce(u64) -> Ask) -> Result<Reply> {
        let answer = self.wire().await?.ask(ask, &CancellationToken::new()).await?;
        Ok(answer.context("The server has stopped.")?.reply)
    }

    pub async fn call(&self, settings: Settings, request: Request, cancel: CancellationToken) -> Reply {
        let mut reply = self
            .try_call(settings, request, &cancel)
            .await
            .unwrap_or_else(|error| Reply::failure(format!("{error:#}")));
        if !cancel.is_cancelled() && self.lost_pages.swap(false, Ordering::Relaxed) {
            reply.text = format!("{PAGES_LOST}\n{}", reply.text);
        }
        reply
    }

    async fn try_call(&self, settings: Settings, mut request: Request, cancel: &CancellationToken) -> Result<Reply> {
        let ferry = self.is_remote().then(|| Ferry::load(&settings, self.state.path(), &mut request));
        let ferry = ferry.transpose().map_err(anyhow::Error::msg)?;
        // The server may have died just before the call, too late for us to have heard.
        let tries = if catalogue::is_repeatable(&request.tool) { 2 } else { 1 };
        for _ in 0..tries {
            let wire = self.wire().await?;
            wire.was_used.store(true, Ordering::Relaxed);
            let next_ref = self.next_ref.load(Ordering::Relaxed);
            let call = |id| Ask::Call {
                id,
                settings: settings.clone().into(),
                request: request.clone(),
                leased: self.leased,
                next_ref,
                parcels: ferry.iter().flat_map(|ferry| ferry.parcels.clone()).collect(),
            };
            if let Some(answer) = wire.ask(call, cancel).await? {
                self.next_ref.fetch_max(answer.next_ref, Ordering::Relaxed);
                return Ok(match ferry {
                    Some(ferry) => ferry.unload(answer.reply),
                    None => answer.reply,
                });
            }
            wire.was_used.store(false, Ordering::Relaxed);
            self.lost_pages.store(true, Ordering::Relaxed);
        }
        bail!("The call was cut short, and may or may not have had its effect.")
    }

    /// A link that signs a browser in to the playground, once. Its chat takes this process's model settings.
    pub async fn sign_in_link(&self) -> Result<String> {
        if !self.is_remote() {
            self.wire().await?.offer_model(true).await;
        }
        self.reachable(self.ask(|id| Ask::SignInLink { id }).await?.text)
    }

    /// Calls a method of the API, by its name on /rpc.
    pub async fn api(&self, method: &str, params: serde_json::Value) -> Result<serde_json::Value> {
        let ask = |id| Ask::Api { id, method: method.into(), params };
        let answer = self.wire().await?.ask(ask, &CancellationToken::new()).await?;
        let Reply { text, data, .. } = answer.context("The server has stopped.")?.reply;
        data.context(text)
    }

    pub async fn begin_run(&self, options: RunOptions, hold: bool) -> Result<Begun> {
        let binary = std::env::current_exe()?;
        let Reply { text, data, .. } = self.ask(|id| Ask::BeginRun { id, options, hold, binary }).await?;
        let data = data.context(text)?;
        let Some(remote) = self.remote.clone() else { return Ok(serde_json::from_value(data)?) };
        let (relay, begun) = Relay::start(remote, &self.state, serde_json::from_value(data)?)?;
        *self.relay.lock() = Some(relay);
        Ok(begun)
    }

    /// What there is to say about the run, line by line.
    pub async fn end_run(&self) -> String {
        let Some(wire) = self.wire.lock().await.clone() else { return String::new() };
        let ended = timeout(STOP_TIMEOUT, wire.ask(|id| Ask::EndRun { id }, &CancellationToken::new())).await;
        self.relay.lock().take();
        match ended {
            Ok(Ok(Some(answer))) => answer.reply.text,
            _ => "the server was stopped or killed during the run, and its browsers with it.".into(),
        }
    }

    /// The running server, of whatever release.
    pub async fn greeting(&self) -> Result<Option<Greeting>> {
        Ok(self.reach().await?.map(|greeted| greeted.greeting))
    }

    /// Every session, as text and as data. It starts no server.
    pub async fn list(&self) -> Result<Reply> {
        let none =
            || Reply { data: Some(serde_json::json!([])), ..Reply::success(onebrowser_sessions::listing(&[], None)) };
        Ok(self.manage(|id| Ask::List { id }).await?.unwrap_or_else(none))
    }

    pub async fn close(&self, session: String) -> Result<Reply> {
        self.manage(|id| Ask::Close { id, session })
            .await?
            .context("No server is running, so there is no such session.")
    }

    async fn manage(&self, ask: impl FnOnce(u64) -> Ask) -> Result<Option<Reply>> {
        let Some(greeted) = self.reach().await? else { return Ok(None) };
        Ok(Wire::new(greeted)?.ask(ask, &CancellationToken::new()).await?.map(|answer| answer.reply))
    }
}

/// The running server, of whatever release.
pub async fn status(state: &StateDir) -> Result<Option<Greeting>> {
    Ok(reach(state).await?.map(|greeted| greeted.greeting))
}

/// Returns once the server and its browsers have gone. False if none was running.
pub async fn stop(state: &StateDir) -> Result<bool> {
    let Some(Greeted { greeting, mut lines, mut writer }) = reach(state).await? else { return Ok(false) };
    writer.write_all(&line(&Ask::Stop)).await?;
    // The connection ends last of all, with the process.
    let gone = timeout(STOP_TIMEOUT, lines.next_line()).await;
    ensure!(
        gone.is_ok(),
        "The server did not stop in {} s. Its process id is {}.",
        STOP_TIMEOUT.as_secs(),
        greeting.pid
    );
    Ok(true)
}
