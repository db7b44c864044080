//! One tab, and what we know of it. The other modules each add one ability to [`Tab`].

use std::collections::VecDeque;
use std::fmt;
use std::pin::pin;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, SystemTime};

use onebrowser_cdp::Session;
use onebrowser_cdp::protocol::{page, target};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::console::ConsoleLog;
use crate::credentials::Circle;
use crate::emulate::{Media, Viewport};
use crate::frames::Frames;
use crate::input::{FileChooser, Point};
use crate::navigate::Attempt;
use crate::network::NetworkLog;
use crate::person::Audience;
use crate::screencast::Screencast;
use crate::snapshot::Refs;
use crate::{Download, Error, Files, Outfit, Result, TenantPage, text};

const NOTICES_KEPT: usize = 50;
const POPUP_PATIENCE: Duration = Duration::from_millis(1000);
const LONGEST_DIALOG_TEXT: usize = 1000;

/// Something that happened beside the page's content, which the agent has not been told yet.
pub enum Notice {
    Popup(Arc<Tab>),
    Download(Arc<Download>),
    PageError(String),
    FileChooser {
        multiple: bool,
    },
    /// An editor's Pick Locator has taken the input.
    Picking,
}

#[derive(Debug, Clone)]
pub struct Dialog {
    pub(crate) opening: page::DialogOpening,
    pub(crate) in_popup: bool,
}

impl fmt::Display for Dialog {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let page::DialogOpening { r#type: kind, message, default_prompt } = &self.opening;
        let quote = |words| text::quote(&text::clip(words, LONGEST_DIALOG_TEXT));
        let place = if self.in_popup { " in a related tab" } else { "" };
        write!(formatter, "A dialog ({kind}) is open{place}: ")?;
        match kind.as_str() {
            "beforeunload" => write!(formatter, "leave this page, and lose unsaved changes?"),
            _ if default_prompt.is_empty() => write!(formatter, "{}.", quote(message)),
            _ => write!(formatter, "{}, suggesting {}.", quote(message), quote(default_prompt)),
        }
    }
}

pub(crate) struct State {
    pub frames: Frames,
    /// The sessions of frames in other processes, and of workers.
    pub children: Vec<Session>,
    /// A tenant drives the page, and we change nothing that it could notice.
    pub watching: bool,
    /// The CDP client that acted in the tab last, unless an agent did. Dialogs and downloads are its own.
    pub visitor: Option<u64>,
    pub resumed_by_visitor: bool,
    pub has_proxy_login: bool,
    /// We are taking the tab to another page, and the old one's dialogs are dismissed.
    pub leaving: bool,
    /// A file that the browser could show, such as a PDF, is to be saved instead.
    pub wants_download: bool,
    /// What password fields have held, until that is taken.
    pub secrets: Vec<String>,
    /// The documents with fields whose text has yet to be checked.
    pub typed_in: Vec<crate::frames::World>,
    /// The elements that actions have used, until that is taken.
    pub used: Vec<(crate::script::Element, crate::Located)>,
    /// The storage key of its document.
    pub site: Option<String>,
    /// No opener can write into it, so it would not have been opened to stay blank.
    pub expects_page: bool,
    pub closed: bool,
    pub crashed: bool,
    pub dialog: Option<page::DialogOpening>,
    pub chooser: Option<FileChooser>,
    pub intercepts_choosers: bool,
    pub drag: Option<Value>,
    pub pointer: Point,
    pub media: Media,
    pub files: Option<Arc<dyn Files>>,
    pub attempt: Option<Attempt>,
    pub action_began: Instant,
    /// The action is still waiting for its element, so the page has had none of its input.
    pub held_up: bool,
    pub popup_requested: Option<Instant>,
    pub popups: Vec<Weak<Tab>>,
    pub last_download: Option<Arc<Download>>,
    pub notices: VecDeque<Notice>,
    pub console: ConsoleLog,
    pub network: NetworkLog,
    pub audience: Audience,
}

impl State {
    pub fn notify(&mut self, notice: Notice) {
        // A flood of errors must not push out a download.
        if self.notices.len() < NOTICES_KEPT || !matches!(notice, Notice::PageError(_)) {
            self.notices.push_back(notice);
        }
        if self.notices.len() > 2 * NOTICES_KEPT {
            self.notices.pop_front();
        }
    }

    pub fn awaits_popup(&self) -> bool {
        self.popup_requested.is_some_and(|since| since.elapsed() < POPUP_PATIENCE)
    }
}

/// What a tab starts with.
pub(crate) struct Beginning {
    pub opener: Option<Arc<Tab>>,
    pub files: Option<Arc<dyn Files>>,
    pub viewport: Option<Viewport>,
    pub outfit: Arc<OnceLock<Outfit>>,
    pub watching: bool,
    pub tenant: Option<Arc<TenantPage>>,
    pub is_remote: bool,
    pub recorder: Arc<crate::Recorder>,
}

pub struct Tab {
    id: String,
    pub(crate) session: Session,
    opener: Weak<Tab>,
    pub opened_at: SystemTime,
    pub(crate) tenant: Option<Arc<TenantPage>>,
    /// Its browser cannot see our files.
    pub(crate) is_remote: bool,
    /// Its context's.
    pub(crate) outfit: Arc<OnceLock<Outfit>>,
    pub(crate) circle: Arc<Circle>,
    state: Mutex<State>,
    /// Shared with the tab's opener and popups: a dialog in one stops the script of all.
    changed: Arc<Notify>,
    pub(crate) refs: Mutex<Refs>,
    pub(crate) screencast: Screencast,
    pub(crate) recorder: Arc<crate::Recorder>,
    turn: tokio::sync::Mutex<()>,
}

impl Tab {
    pub(crate) fn attach(session: Session, id: String, beginning: Beginning) -> Arc<Self> {
        let Beginning { opener, files, viewport, outfit, watching, tenant, is_remote, recorder } = beginning;
        let opener = opener.as_ref();
        let state = State {
            frames: Frames::new(&id, &session),
            children: Vec::new(),
            watching,
            visitor: opener.and_then(|opener| opener.visitor()),
            resumed_by_visitor: false,
            has_proxy_login: outfit.get().is_some_and(Outfit::has_login),
            leaving: false,
            wants_download: opener.is_some_and(|opener| opener.read(|state| state.wants_download)),
            secrets: Vec::new(),
            typed_in: Vec::new(),
            used: Vec::new(),
            site: None,
            expects_page: false,
            closed: false,
            crashed: false,
            dialog: None,
            chooser: None,
            intercepts_choosers: opener.is_some_and(|opener| opener.read(|state| state.intercepts_choosers)),
            drag: None,
            pointer: Point::default(),
            media: Media::default(),
            files,
            attempt: None,
            action_began: Instant::now(),
            held_up: false,
            popup_requested: None,
            popups: Vec::new(),
            last_download: None,
            notices: VecDeque::new(),
            console: ConsoleLog::default(),
            network: NetworkLog::default(),
            audience: Audience::default(),
        };
        let tab = Arc::new(Self {
            id,
            tenant,
            is_remote,
            session,
            opened_at: SystemTime::now(),
            opener: opener.map(Arc::downgrade).unwrap_or_default(),
            outfit,
            circle: opener.map(|opener| opener.circle.clone()).unwrap_or_default(),
            state: Mutex::new(state),
            changed: opener.map(|opener| opener.changed.clone()).unwrap_or_default(),
            refs: Mutex::default(),
            screencast: Screencast::default(),
            recorder,
            turn: tokio::sync::Mutex::default(),
        });
        if let Some(viewport) = viewport {
            tab.session.post(viewport.command());
        }
        tab.circle.admit(&tab);
        tab.take_in_history();
        tab.set_up(&tab.session, true);
        tab
    }

    /// Also the id of the main frame.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn opener(&self) -> Option<Arc<Tab>> {
        self.opener.upgrade()
    }

    pub fn url(&self) -> String {
        self.read(|state| state.frames.main().url.clone())
    }

    /// The URL that it is going to, or else showing.
    pub fn destination(&self) -> String {
        self.read(|state| state.frames.main().navigation().map(|navigation| navigation.url.clone()))
            .unwrap_or_else(|| self.url())
    }

    pub fn is_blank(&self) -> bool {
        self.url() == "about:blank"
    }

    pub fn has_frame(&self, frame_id: &str) -> bool {
        self.read(|state| state.frames.get(frame_id).is_some())
    }

    pub fn has_inner_frames(&self) -> bool {
        self.read(|state| state.frames.iter().nth(1).is_some())
    }

    pub fn is_closed(&self) -> bool {
        self.read(|state| state.closed)
    }

    pub fn is_crashed(&self) -> bool {
        self.read(|state| state.crashed)
    }

    /// Whether an action that has just been cut short had not touched the page yet.
    pub fn was_held_up(&self) -> bool {
        self.read(|state| state.held_up)
    }

    /// Hold this for an action, so that two clients in one tab never mix their input.
    pub async fn turn(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.turn.lock().await
    }

    pub(crate) fn is_in_action(&self) -> bool {
        self.turn.try_lock().is_err()
    }

    pub fn take_notices(&self) -> VecDeque<Notice> {
        self.update(|state| std::mem::take(&mut state.notices))
    }

    pub fn take_secrets(&self) -> Vec<String> {
        self.update(|state| std::mem::take(&mut state.secrets))
    }

    pub fn set_files(&self, files: Arc<dyn Files>) {
        self.update(|state| state.files = Some(files));
    }

    /// The session that holds the page's emulation. Another's would undo it.
    pub(crate) fn steward(&self) -> &Session {
        self.tenant.as_ref().map_or(&self.session, |tenant| &tenant.session)
    }

    pub fn visitor(&self) -> Option<u64> {
        self.read(|state| state.visitor)
    }

    pub fn set_visitor(&self, visitor: Option<u64>) {
        self.update(|state| state.visitor = visitor);
    }

    /// The visitor that opened this popup has set it up.
    pub fn visitor_is_ready(&self) {
        self.update(|state| state.resumed_by_visitor = true);
    }

    /// Whether an agent or a test has a stake in how the page is set up.
    pub fn is_spoken_for(&self) -> bool {
        self.tenant.is_some() || self.read(|state| state.intercepts_choosers)
    }

    pub(crate) fn is_anothers(&self) -> bool {
        self.read(|state| state.watching || state.visitor.is_some())
    }

    pub fn bring_to_front(&self) {
        if !self.read(|state| state.watching) {
            self.session.post(page::BringToFront {});
        }
    }

    pub async fn close(&self) {
        self.session.connection().browser().post(target::CloseTarget { target_id: self.id.clone() });
        self.wait_for(|state| state.closed.then_some(())).await;
    }

    pub(crate) fn mark_closed(&self) {
        let children = self.update(|state| {
            state.closed = true;
            state.dialog = None;
            std::mem::take(&mut state.children)
        });
        children.iter().chain([&self.session]).for_each(Session::forget);
    }

    /// This tab first, then its opener and popups.
    fn family(self: &Arc<Self>) -> Vec<Arc<Tab>> {
        let popups = self.read(|state| state.popups.iter().filter_map(Weak::upgrade).collect::<Vec<_>>());
        [self.clone()].into_iter().chain(self.opener()).chain(popups).collect()
    }

    /// The dialog that blocks this tab, and the tab that shows it.
    pub fn dialog(self: &Arc<Self>) -> Option<(Arc<Tab>, Dialog)> {
        self.family().into_iter().find_map(|tab| {
            let opening = tab.read(|state| state.dialog.clone())?;
            let in_popup = !Arc::ptr_eq(self, &tab);
            Some((tab, Dialog { opening, in_popup }))
        })
    }

    pub async fn answer_dialog(&self, accept: bool, prompt_text: Option<String>) -> Result<()> {
        // Taken first, as the page may open its next dialog before Chromium answers.
        let suggested = self.update(|state| state.dialog.take()).map(|dialog| dialog.default_prompt);
        self.steward().send(page::HandleDialog { accept, prompt_text: prompt_text.or(suggested) }).await?;
        Ok(())
    }

    /// Why no command can reach the page now.
    pub fn blocker(self: &Arc<Self>) -> Option<Error> {
        let dead =
            self.read(|state| if state.closed { Some(Error::Closed) } else { state.crashed.then_some(Error::Crashed) });
        dead.or_else(|| self.dialog().map(|(_, dialog)| Error::Dialog(dialog)))
    }

    /// Runs `work` until a dialog opens or the tab dies, either of which would leave it waiting for good.
    pub async fn unless_blocked<T>(self: &Arc<Self>, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            blocker = self.wait_until(|| self.blocker()) => Err(blocker),
            result = work => result.map_err(|error| self.blocker().unwrap_or(error)),
        }
    }

    pub(crate) fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.state.lock())
    }

    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.changed.notify_waiters();
        result
    }

    pub(crate) async fn wait_for<T>(&self, found: impl Fn(&State) -> Option<T>) -> T {
        self.wait_until(|| self.read(&found)).await
    }

    pub(crate) async fn wait_until<T>(&self, found: impl Fn() -> Option<T>) -> T {
        loop {
            let mut changed = pin!(self.changed.notified());
            changed.as_mut().enable();
            if let Some(value) = found() {
                return value;
            }
            changed.await;
        }
    }
}
