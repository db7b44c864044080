//! One client's connection, and what it has in the browser.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::{Sink, SinkExt, Stream, StreamExt};
use onebrowser_cdp as cdp;
use onebrowser_cdp::protocol::target;
use onebrowser_page::{Bounds, Browser, Tab, TenantPage};
use onebrowser_sessions::{Editor, Hub, Loadout, Run, Session, Test, Visit};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::outbox::Outbox;

/// Chromium closes its pipe, for every client, on a message of 100 MB.
pub const LARGEST_MESSAGE_BYTES: usize = 99 << 20;
const LAST_WORDS_TIMEOUT: Duration = Duration::from_secs(1);

pub enum Role {
    /// A process under `onebrowser run`, which takes the browser for one that it has launched.
    Test { run: Arc<Run>, browser: Arc<Browser>, name: String },
    /// A client on a session's `cdpUrl`, which takes that session for the browser's default context.
    Visitor(Visit),
    /// An editor's recorder, in the session of its workspace's agents.
    Editor(Editor),
}

/// The client's own session on the browser. Detaching it detaches all its others, so kept pages hold on to it.
pub(crate) struct Root(pub cdp::Session);

impl Drop for Root {
    fn drop(&mut self) {
        self.0.connection().browser().post(target::DetachFromTarget { session_id: self.0.id().into() });
        self.0.forget();
    }
}

/// One of the client's CDP sessions.
pub(crate) struct Attachment {
    pub session: cdp::Session,
    /// As the client knows it: empty for its root.
    pub parent: String,
    pub target_id: String,
    pub context_id: String,
    pub is_browser: bool,
    /// The type of target that we attach it to, where we stand in for auto-attach.
    pub follows: Option<&'static str>,
    /// The page that the target is, or is part of.
    pub page_id: Option<String>,
    /// Set in the client's own contexts.
    pub tenant_page: Option<Arc<TenantPage>>,
    pub frames: HashSet<String>,
    /// Set-up that waits until the client acts in a page that is not its own. `None` once it has.
    pub held_back: Option<Vec<(String, Box<RawValue>)>>,
}

impl Attachment {
    pub fn new(session: cdp::Session, parent: &str, info: target::TargetInfo) -> Self {
        Self {
            session,
            parent: parent.into(),
            is_browser: info.r#type == "browser",
            follows: None,
            page_id: (info.r#type == "page").then(|| info.target_id.clone()),
            frames: HashSet::from([info.target_id.clone()]),
            target_id: info.target_id,
            context_id: info.browser_context_id,
            tenant_page: None,
            held_back: Some(Vec::new()),
        }
    }
}

#[derive(Default)]
pub(crate) struct State {
    /// By session id, the root's being empty.
    pub attachments: HashMap<String, Attachment>,
    /// The contexts that the client has made, by id.
    pub contexts: HashMap<String, Arc<Session>>,
    /// Those that it has been told of.
    pub targets: HashSet<String>,
    pub windows: HashSet<i64>,
    /// What each of its pages is told about certificate errors.
    pub certificate_wish: Option<Box<RawValue>>,
    /// Its running downloads: each one's suggested name, and whether it is in the visited session.
    pub downloads: HashMap<String, (String, bool)>,
    /// Where a visitor wants its downloads, and whether named by id.
    pub download_place: Option<(PathBuf, bool)>,
    pub test: Option<Test>,
    /// The sessions that were kept for that test.
    pub kept: Vec<Arc<Session>>,
    pub steps: crate::steps::Steps,
    pub is_paused: bool,
    pub has_ended: bool,
    pub has_left: bool,
}

pub(crate) struct Peer {
    pub id: u64,
    pub hub: Arc<Hub>,
    pub role: Role,
    /// The profile that the contexts which it makes start from.
    pub loadout: Option<Arc<Loadout>>,
    pub browser: Arc<Browser>,
    pub root: Arc<Root>,
    /// Where its windows open.
    pub place: Option<Bounds>,
    pub outbox: Outbox,
    pub state: Mutex<State>,
    /// One copy for each command that Chromium has not answered.
    pub unanswered: Arc<()>,
    pub leaving: CancellationToken,
}

/// Serves one client, one message an item, until either side goes.
pub async fn serve(
    hub: Arc<Hub>,
    role: Role,
    incoming: impl Stream<Item = impl AsRef<[u8]>>,
    outgoing: impl Sink<String>,
) {
    static LAST_ID: AtomicU64 = AtomicU64::new(0);
    let (browser, ended) = match &role {
        Role::Test { browser, .. } => (browser.clone(), CancellationToken::new()),
        Role::Visitor(Visit(session)) => (session.context.browser().clone(), session.closed.clone()),
        Role::Editor(editor) => (editor.session().context.browser().clone(), editor.evicted.clone()),
    };
    let loadout = match &role {
        Role::Test { run, .. } => hub.loadout_for_run(run).await,
        Role::Visitor(Visit(session)) => hub.loadout_beside(session).await,
        Role::Editor(_) => Ok(None),
    };
    let Ok(loadout) = loadout.inspect_err(|error| tracing::warn!(%error, "a CDP client was turned away")) else {
        return;
    };
    let place = crate::placement::place_for(&hub, &role).await;
    let Ok(attached) = browser.session.send(target::AttachToBrowser {}).await else { return };
    let (outbox, mut queued) = Outbox::new();
    let peer = Arc::new(Peer {
        id: LAST_ID.fetch_add(1, Ordering::Relaxed),
        place,
        root: Arc::new(Root(browser.session.attached(&attached.session_id))),
        hub,
        role,
        loadout,
        browser,
        outbox,
        state: Mutex::default(),
        unanswered: Arc::default(),
        leaving: ended.child_token(),
    });
    let info = target::TargetInfo { r#type: "browser".into(), ..Default::default() };
    peer.add_attachment("", Attachment::new(peer.root.0.clone(), "", info));

    let (mut incoming, mut outgoing) = (pin!(incoming), pin!(outgoing));
    let read = async {
        while let Some(message) = incoming.next().await {
            peer.take_command(message.as_ref());
        }
    };
    let write = async {
        while let first @ Some(_) = queued.recv().await
            && peer.outbox.send_all(first, &mut queued, &mut outgoing).await.is_ok()
        {}
    };
    tokio::select! {
        () = read => {}
        () = write => {}
        () = peer.leaving.cancelled() => {}
        () = peer.browser.session.connection().closed() => {}
        () = peer.browser.session.connection().interrupted() => {}
        () = peer.outbox.overflowed.cancelled() => tracing::warn!("a CDP client was cut off: it did not read its messages"),
    }
    peer.leave();
    peer.leaving.cancel();
    if let Role::Editor(editor) = &peer.role {
        editor.leave();
    }
    let last_words = async {
        peer.outbox.send_all(None, &mut queued, &mut outgoing).await?;
        outgoing.close().await
    };
    let _ = timeout(LAST_WORDS_TIMEOUT, last_words).await;
}

impl Peer {
    /// The session that a visitor or an editor is in.
    pub fn home(&self) -> Option<&Arc<Session>> {
        match &self.role {
            Role::Visitor(Visit(session)) => Some(session),
            Role::Editor(editor) => Some(editor.session()),
            Role::Test { .. } => None,
        }
    }

    pub fn is_home(&self, context_id: &str) -> bool {
        self.home().is_some_and(|home| home.context.id() == context_id)
    }

    pub fn sees_context(&self, state: &State, context_id: &str) -> bool {
        !state.has_left && (self.is_home(context_id) || state.contexts.contains_key(context_id))
    }

    /// Our own tab for a page of the visited session.
    pub fn tab_of(&self, attachment: &Attachment) -> Option<Arc<Tab>> {
        self.home()?.context.tab(attachment.page_id.as_ref()?)
    }

    /// `name` is what the client calls the session.
    pub fn add_attachment(self: &Arc<Self>, name: &str, attachment: Attachment) {
        let (peer, listened_to) = (self.clone(), name.to_owned());
        attachment.session.listen(move |event| peer.take_event(&listened_to, event));
        let wish = self.state.lock().certificate_wish.clone().filter(|_| attachment.page_id.is_some());
        wish.iter().for_each(|wish| crate::certificates::tell_page(&attachment.session, wish));
        self.state.lock().attachments.insert(name.into(), attachment);
    }

    /// Takes the session and those under it out of the client's sight. The session itself comes first.
    pub fn remove_attachment(&self, name: &str) -> Vec<Attachment> {
        let mut state = self.state.lock();
        let mut removed: Vec<_> = state.attachments.remove(name).into_iter().collect();
        for at in 0.. {
            let Some(parent) = removed.get(at).map(|attachment| attachment.session.id().to_owned()) else { break };
            removed.extend(state.attachments.extract_if(|_, child| child.parent == parent).map(|(_, child)| child));
        }
        removed
    }

    fn leave(self: &Arc<Self>) {
        let contexts: Vec<_> = self.state.lock().contexts.keys().cloned().collect();
        for context_id in contexts {
            if !self.keep_context(&context_id) {
                self.close_context(&context_id);
            }
        }
        let attachments = {
            let mut state = self.state.lock();
            state.has_left = true;
            state.steps = Default::default();
            state.attachments.extract_if(|name, _| !name.is_empty()).collect::<Vec<_>>()
        };
        attachments.iter().for_each(|(_, attachment)| attachment.session.forget());
        for tab in self.home().iter().flat_map(|home| home.context.tabs()).filter(|tab| tab.visitor() == Some(self.id))
        {
            tab.set_visitor(None);
        }
        // Kept pages keep the root attached, and it must hold up no new page. Turning auto-attach off would detach them.
        let nothing =
            r#"{"autoAttach":true,"waitForDebuggerOnStart":false,"flatten":true,"filter":[{"exclude":true}]}"#;
        let root = self.root.0.clone();
        let params = serde_json::from_str(nothing).expect("it is JSON");
        self.root.0.forward("Target.setAutoAttach", params, move |_| root.forget());
    }
}
