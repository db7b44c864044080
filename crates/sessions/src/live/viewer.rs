//! One open live view: which tab it shows, what it is told, and whether it may act.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use onebrowser_page::{Film, Scene, Spectator, Tab};
use tokio::sync::{Notify, Semaphore, mpsc, watch};
use tokio::task::JoinSet;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::input::{self, Queued};
use super::journal::Journal;
use super::messages::{Barrier, Errand, Holder, Input, Look, Message, Update, View};
use crate::control::{self, ViewerId};
use crate::error::Result;
use crate::log::Entry;
use crate::{Hub, Kind, Phase, Session, Visit};

/// A viewer that has yet to draw this many gets no more, and then the newest.
const PICTURES_IN_FLIGHT: u8 = 3;
const UPDATES_QUEUED: usize = 64;
const INPUT_QUEUE_BYTES: usize = 64 << 20;
const LEAST_INPUT_BYTES: usize = 16 << 10;
const MOST_ERRANDS: usize = 16;
/// For this long after a person's input, the view does not follow an agent away, and a popup counts as theirs.
const BUSY_FOR: Duration = Duration::from_secs(5);
const UPKEEP_PAUSE: Duration = Duration::from_millis(250);

/// The part of a viewer that its tasks share.
pub(super) struct Person {
    pub hub: Arc<Hub>,
    pub session: Arc<Session>,
    pub journal: Journal,
    /// The tab that they opened last.
    pub opened: watch::Sender<Option<String>>,
    may_act: bool,
    updates: mpsc::Sender<Update>,
}

impl Person {
    pub fn barrier(&self) -> Option<Barrier> {
        match self.may_act {
            true => (self.session.phase() == Some(Phase::Running)).then_some(Barrier::TestRunning),
            false => Some(Barrier::ViewOnly),
        }
    }

    /// A failed test's page sleeps on while it is only looked at.
    pub async fn wake_page(&self) {
        if self.session.phase() == Some(Phase::Kept) {
            self.session.make_ready().await;
        }
    }

    pub fn tell(&self, update: Update) {
        let _ = self.updates.try_send(update);
    }

    pub fn refuse(&self, why: impl ToString) {
        let mut message = why.to_string();
        self.session.secrets.hide(&mut message);
        self.tell(Update::Refused { message });
    }

    pub fn finish(&self, entry: Entry, result: Result<()>) {
        drop(entry.finish(result.inspect_err(|error| self.refuse(error)).map_err(|error| error.to_string())));
    }
}

/// The tab that is on show.
struct Stage {
    spectator: Spectator,
    film: Option<Film>,
    scene: Scene,
    history: watch::Receiver<[bool; 2]>,
    /// Told when the titles or the history may have changed.
    stirred: Arc<Notify>,
    _upkeep: JoinSet<()>,
}

impl Stage {
    fn new(session: Arc<Session>, tab: Arc<Tab>) -> Self {
        let (stirred, (learned, history), mut upkeep) =
            (Arc::new(Notify::new()), watch::channel([false; 2]), JoinSet::new());
        let (stir, shown) = (stirred.clone(), tab.clone());
        // Chromium has no event for either.
        upkeep.spawn(async move {
            loop {
                session.context.refresh_titles().await;
                match shown.has_history().await {
                    Ok(now) => drop(learned.send_replace(now)),
                    Err(_) => stir.notify_one(),
                }
                tokio::time::sleep(UPKEEP_PAUSE).await;
                stir.notified().await;
            }
        });
        Self { scene: tab.scene(), spectator: Spectator::new(tab), film: None, history, stirred, _upkeep: upkeep }
    }

    /// `None` if only the view may have changed.
    async fn next(&mut self, wants_picture: bool) -> Option<Update> {
        let picture = async {
            match self.film.as_mut().filter(|_| wants_picture) {
                Some(film) => film.next().await,
                None => pending().await,
            }
        };
        let update = tokio::select! {
            Ok(()) = self.history.changed() => return None,
            picture = picture => Some(Update::Picture(picture)),
            scene = self.spectator.tab.scene_other_than(&self.scene) => {
                let earlier = std::mem::replace(&mut self.scene, scene);
                self.scene.highlight.filter(|new| Some(*new) != earlier.highlight).map(Update::Highlight)
            }
        };
        self.stirred.notify_one();
        update
    }
}

pub struct Viewer {
    id: ViewerId,
    person: Arc<Person>,
    stage: Option<Stage>,
    /// The tab that the person has picked. Without one, the view follows the action.
    picked: Option<String>,
    last_acted: Option<Instant>,
    /// The newest tab so far.
    newest: Option<String>,
    is_visible: bool,
    undrawn: u8,
    told: Option<View>,
    changes: watch::Receiver<()>,
    control: watch::Receiver<control::State>,
    opened: watch::Receiver<Option<String>>,
    updates: mpsc::Receiver<Update>,
    input: mpsc::UnboundedSender<Queued>,
    input_room: Arc<Semaphore>,
    errands: JoinSet<()>,
    picker: watch::Sender<super::picker::Question>,
    /// Dropping it gives up the navigation that is under way.
    navigation: Option<DropGuard>,
    visit: Option<Visit>,
}

impl Viewer {
    pub async fn new(hub: Arc<Hub>, session: Arc<Session>, may_act: bool) -> Self {
        static LAST_ID: AtomicU64 = AtomicU64::new(0);
        if session.phase().is_some() {
            session.context.watch().await;
        }
        let ((told, updates), (input, queue)) = (mpsc::channel(UPDATES_QUEUED), mpsc::unbounded_channel());
        let (journal, opened) = (Journal::new(session.clone()), watch::Sender::new(None));
        let person = Arc::new(Person { hub, session: session.clone(), journal, opened, may_act, updates: told });
        tokio::spawn(input::serve(person.clone(), queue));
        let (picker, questions) = watch::channel(None);
        tokio::spawn(super::picker::serve(person.clone(), questions));
        Self {
            id: LAST_ID.fetch_add(1, Ordering::Relaxed),
            stage: None,
            picked: None,
            last_acted: None,
            newest: None,
            is_visible: true,
            undrawn: 0,
            told: None,
            changes: session.context.changes.subscribe(),
            control: session.control.0.subscribe(),
            opened: person.opened.subscribe(),
            person,
            updates,
            input,
            input_room: Arc::new(Semaphore::new(INPUT_QUEUE_BYTES)),
            errands: JoinSet::new(),
            picker,
            navigation: None,
            visit: None,
        }
    }

    /// What to tell the viewer next. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Update {
        loop {
            if self.person.session.closed.is_cancelled() {
                return Update::Ended { reason: self.person.session.stop_reason() };
            }
            if self.person.barrier().is_some() {
                self.hand_back();
            }
            self.set_stage();
            let view = self.view();
            if self.told.as_ref() != Some(&view) {
                return Update::View(self.told.insert(view).clone());
            }
            let on_stage = async {
                match &mut self.stage {
                    Some(stage) => stage.next(self.undrawn < PICTURES_IN_FLIGHT).await,
                    None => pending().await,
                }
            };
            let update = tokio::select! {
                update = self.updates.recv() => update,
                update = on_stage => update,
                _ = self.changes.changed() => None,
                _ = self.control.changed() => None,
                () = self.person.session.closed.cancelled() => None,
                _ = self.opened.changed() => {
                    self.picked = self.opened.borrow().clone();
                    None
                }
            };
            if let Some(update) = update {
                self.undrawn += u8::from(matches!(update, Update::Picture(_)));
                return update;
            }
        }
    }

    fn tab(&self) -> Option<Arc<Tab>> {
        self.stage.as_ref().map(|stage| stage.spectator.tab.clone())
    }

    fn wanted_tab(&mut self) -> Option<Arc<Tab>> {
        let (session, shown) = (self.person.session.clone(), self.tab());
        let is_busy = self.last_acted.is_some_and(|at| at.elapsed() < BUSY_FOR);
        let newest = session.context.tabs().pop();
        let is_new = |tab: &Arc<Tab>| self.newest.as_deref() != Some(tab.id());
        let is_theirs = |tab: &Arc<Tab>| tab.opener().zip(shown.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(&a, b));
        let popup = newest.clone().filter(|tab| is_busy && is_new(tab) && is_theirs(tab));
        self.newest = newest.map(|tab| tab.id().into());
        let returned = shown.as_ref().filter(|tab| tab.is_closed()).and_then(|tab| tab.opener());
        if let Some(tab) = popup.or(returned.filter(|tab| !tab.is_closed() && (is_busy || self.picked.is_some()))) {
            self.picked.iter_mut().for_each(|picked| *picked = tab.id().into());
            if is_busy {
                session.mark_used(&tab);
            }
            return Some(tab);
        }
        let picked = self.picked.as_ref().and_then(|id| session.context.tab(id));
        self.picked.take_if(|_| picked.is_none());
        picked.or(shown.filter(|tab| is_busy && !tab.is_closed())).or_else(|| session.latest_tab(|_| true))
    }

    fn set_stage(&mut self) {
        let wanted = self.wanted_tab();
        if wanted.as_ref().map(|tab| tab.id()) != self.tab().as_ref().map(|tab| tab.id()) {
            self.stage = wanted.map(|tab| Stage::new(self.person.session.clone(), tab));
        }
        let Some(stage) = &mut self.stage else { return };
        if self.is_visible != stage.film.is_some() {
            stage.film = self.is_visible.then(|| stage.spectator.tab.film());
        }
        // A window keeps its own prompts until somebody uses it from here.
        if self.person.may_act && (self.last_acted.is_some() || !self.person.session.is_headed()) {
            stage.spectator.attend();
        }
    }

    fn view(&self) -> View {
        let session = &self.person.session;
        let Scene { mut url, is_loading, is_crashed, prompt, .. } =
            self.stage.as_ref().map(|stage| stage.scene.clone()).unwrap_or_default();
        session.secrets.hide(&mut url);
        let [can_go_back, can_go_forward] = self.stage.as_ref().map_or([false; 2], |stage| *stage.history.borrow());
        let control::State { holder, waiting } = *self.control.borrow();
        View {
            tabs: session.context.pages().iter().map(|page| session.describe_tab(page)).collect(),
            tab: self.tab().map(|tab| tab.id().into()),
            following: self.picked.is_none(),
            url,
            loading: is_loading,
            crashed: is_crashed,
            can_go_back,
            can_go_forward,
            prompt,
            barrier: self.person.barrier(),
            control: holder.map_or(Holder::Nobody, |id| if id == self.id { Holder::You } else { Holder::Another }),
            waiting,
        }
    }

    /// Takes a message, or the reason why it could not be read. It never waits.
    pub fn receive(&mut self, message: Result<Message, String>) {
        match (message, self.person.barrier()) {
            (Err(flaw), _) => self.person.refuse(flaw),
            (Ok(Message::Look(look)), _) => self.look(look),
            (Ok(_), Some(barrier)) => self.person.refuse(barrier),
            (Ok(Message::Do(errand)), None) => self.run(errand),
            (Ok(Message::Input(input)), None) => self.queue(input),
        }
    }

    fn look(&mut self, look: Look) {
        match look {
            Look::Drawn => self.undrawn = self.undrawn.saturating_sub(1),
            Look::Visible { visible } => self.is_visible = visible,
            Look::Pick { point, serial } => drop(self.picker.send_replace(self.tab().map(|tab| (tab, point, serial)))),
            Look::Show { tab } => {
                self.picked = tab;
                self.last_acted.iter_mut().for_each(|at| *at = at.checked_sub(BUSY_FOR).unwrap_or(*at));
            }
        }
        self.set_stage();
    }

    fn note_action(&mut self) {
        let session = self.person.session.clone();
        self.last_acted = Some(Instant::now());
        // A session that ends with its last agent must not end under a person's hands.
        if session.kind != Kind::Api && session.phase().is_none() {
            self.visit.get_or_insert_with(|| Visit::new(session.clone()));
        }
        if let Some(tab) = self.tab() {
            tab.set_visitor(None);
            session.mark_used(&tab);
        }
        self.set_stage();
    }

    fn queue(&mut self, input: Input) {
        let Some(tab) = self.tab() else { return };
        self.person.session.touch();
        if !matches!(input, Input::Move { .. } | Input::LetGo) {
            self.note_action();
        }
        let bytes = u32::try_from(input.payload_bytes() + LEAST_INPUT_BYTES).unwrap_or(u32::MAX);
        match self.input_room.clone().try_acquire_many_owned(bytes) {
            Ok(room) => drop(self.input.send(Queued { tab, input, _room: room })),
            Err(_) => self.person.refuse("The page is not keeping up, so some input was dropped."),
        }
    }

    fn run(&mut self, errand: Errand) {
        self.person.session.touch();
        self.note_action();
        if let Errand::Control { take } = errand {
            return self.set_holder(take.then_some(self.id));
        }
        while self.errands.try_join_next().is_some() {}
        if self.errands.len() >= MOST_ERRANDS {
            return self.person.refuse("The browser is not keeping up. Try again.");
        }
        let (person, tab, superseded) = (self.person.clone(), self.tab(), CancellationToken::new());
        if matches!(errand, Errand::Navigate { .. } | Errand::Go { .. }) {
            self.navigation = Some(superseded.clone().drop_guard());
        }
        let work = async move {
            person.wake_page().await;
            tab.iter().for_each(|tab| person.journal.aim(tab));
            match (errand, tab) {
                (Errand::Navigate { url }, tab) => person.navigate(tab, &url).await,
                (Errand::NewTab, _) => person.new_tab().await,
                (Errand::CloseTab { tab }, _) => person.close_tab(&tab).await,
                (Errand::Go { step }, Some(tab)) => person.go(&tab, step).await,
                (Errand::Dialog { accept, text }, Some(tab)) => person.answer_dialog(&tab, accept, text).await,
                (Errand::SignIn { credentials }, Some(tab)) => person.sign_in(&tab, credentials),
                (Errand::Control { .. }, _) | (_, None) => {}
            }
        };
        self.errands.spawn(async move { superseded.run_until_cancelled(work).await.unwrap_or_default() });
    }

    fn set_holder(&mut self, holder: Option<ViewerId>) {
        let Person { session, journal, .. } = &*self.person;
        let was_held = session.control.is_held();
        if was_held != holder.is_some() && session.is_open() {
            journal.note("control", if was_held { "handed back" } else { "taken" }, serde_json::json!({}));
        }
        session.control.0.send_modify(|state| state.holder = holder);
        session.changed();
    }

    fn hand_back(&mut self) {
        if self.control.borrow().holder == Some(self.id) {
            self.set_holder(None);
        }
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        self.hand_back();
        // What the person has asked for still happens.
        self.navigation.take().map(DropGuard::disarm);
        self.errands.detach_all();
    }
}
