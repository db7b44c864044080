//! Gives a viewer's input to the page, in order, and names the element that each piece of it is for.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use onebrowser_page::{self as page, Aftermath, Hand, Menu, Point, Press, Spot, Stroke, Subject, Tab};
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, mpsc, watch};
use tokio::time::{sleep, timeout_at};

use super::journal::{name, pixel};
use super::messages::{File, Input, Update};
use super::viewer::Person;
use crate::error::{Error, Result, refuse};

/// A press that ends farther from where it began is a drag.
const CLICK_PIXELS: f64 = 6.0;
const CURSOR_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Queued {
    pub tab: Arc<Tab>,
    pub input: Input,
    /// Its share of the queue.
    pub _room: OwnedSemaphorePermit,
}

/// What a key does, as far as the log cares.
enum Effect {
    Types,
    /// It only moves the caret, or is part of something else.
    Unlogged,
    Acts,
}

fn effect_of(stroke: &Stroke, subject: Option<&Subject>) -> Effect {
    let (in_field, key) = (subject.is_some_and(Subject::takes_text), stroke.key.to_lowercase());
    let presses_control = key == " " && subject.is_some() && !in_field;
    match key.as_str() {
        _ if stroke.is_character() && !presses_control => Effect::Types,
        "backspace" | "delete" | "x" | "y" | "z" if in_field => Effect::Types,
        "arrowleft" | "arrowright" | "home" | "end" | "insert" | "a" | "c" | "v" if in_field => Effect::Unlogged,
        _ if stroke.repeat => Effect::Unlogged,
        _ => Effect::Acts,
    }
}

/// Of moves in a row only the last counts, and turns of the wheel add up.
fn enqueue(queue: &mut VecDeque<Queued>, next: Queued) {
    match (queue.back_mut().filter(|last| Arc::ptr_eq(&last.tab, &next.tab)).map(|last| &mut last.input), &next.input) {
        (Some(last @ Input::Move { .. }), Input::Move { .. }) => *last = next.input,
        (Some(Input::Wheel { by: sum, .. }), Input::Wheel { by, .. }) => {
            *sum = Point { x: sum.x + by.x, y: sum.y + by.y }
        }
        _ => queue.push_back(next),
    }
}

/// A person's input in one tab.
struct Hands {
    person: Arc<Person>,
    hand: Hand,
    /// The button that is down, and what it went down on.
    pressed: Option<(Press, Option<Subject>)>,
    menu: Option<(Subject, Menu)>,
}

/// Ends when the viewer has gone.
pub(super) async fn serve(person: Arc<Person>, mut incoming: mpsc::UnboundedReceiver<Queued>) {
    let (pointer, pointed) = watch::channel(None);
    tokio::spawn(follow_cursor(person.clone(), pointed));
    let (mut queue, mut hands) = (VecDeque::new(), None::<Hands>);
    loop {
        while let Ok(next) = incoming.try_recv() {
            enqueue(&mut queue, next);
        }
        let next = match (queue.pop_front(), person.journal.deadline()) {
            (Some(next), _) => Ok(Some(next)),
            (None, Some(deadline)) => timeout_at(deadline.into(), incoming.recv()).await,
            (None, None) => Ok(incoming.recv().await),
        };
        let Queued { tab, input, .. } = match next {
            Ok(Some(next)) => next,
            Ok(None) => return person.journal.close(),
            Err(_) => {
                person.journal.close();
                continue;
            }
        };
        // A paused test may have gone on since this was queued.
        if person.barrier().is_some() {
            continue;
        }
        person.wake_page().await;
        if let Input::Move { point, .. } | Input::Up(Press { point, .. }) = input {
            pointer.send_replace(Some((tab.clone(), point)));
        }
        hands.take_if(|hands| !Arc::ptr_eq(&hands.hand.tab, &tab));
        let new = || Hands { person: person.clone(), hand: Hand::new(tab), pressed: None, menu: None };
        match hands.get_or_insert_with(new).give(input).await {
            Ok(()) => {}
            Err(Error::Page(page::Error::Frozen | page::Error::StillLoading(_))) => {
                queue.clear();
                while incoming.try_recv().is_ok() {}
                person.refuse("The page is not responding. Reload it, or open another address.");
            }
            Err(error) => person.refuse(error),
        }
    }
}

async fn follow_cursor(person: Arc<Person>, mut pointed: watch::Receiver<Option<(Arc<Tab>, Point)>>) {
    let mut shown = String::new();
    while pointed.changed().await.is_ok() {
        let Some((tab, point)) = pointed.borrow_and_update().clone() else { continue };
        if let Some(cursor) = tab.cursor_at(point).await.filter(|cursor| *cursor != shown) {
            shown.clone_from(&cursor);
            person.tell(Update::Cursor { cursor });
        }
        sleep(CURSOR_PAUSE).await;
    }
}

impl Hands {
    async fn give(&mut self, input: Input) -> Result<()> {
        let tab = self.hand.tab.clone();
        match input {
            Input::Move { point, modifiers } => self.hand.move_to(point, modifiers).await?,
            Input::Down(press) => self.press(press).await?,
            Input::Up(press) => self.release(press).await?,
            Input::Wheel { point, by, modifiers } => self.hand.wheel(point, by, modifiers).await?,
            Input::Key(stroke) => self.key(stroke.translated()).await?,
            Input::Compose { text } => self.hand.compose(text).await?,
            Input::Insert { text } => {
                let field = tab.subject(Spot::Focus).await;
                self.person.journal.aim_at(&tab, field.as_ref(), false).await;
                self.person.journal.begin_typing(field.as_ref());
                self.hand.insert(text).await?;
                self.note_text(field.as_ref()).await;
            }
            Input::Paste { text } => {
                let field = tab.subject(Spot::Focus).await;
                self.person.journal.aim_at(&tab, field.as_ref(), false).await;
                self.person.journal.begin_typing(field.as_ref());
                self.hand.paste(text, field.as_ref()).await?;
                self.note_text(field.as_ref()).await;
            }
            Input::LetGo => self.hand.let_go(),
            Input::Choose { index } => self.choose(index).await?,
            Input::Upload { files } => self.upload(files).await?,
        }
        Ok(())
    }

    async fn press(&mut self, press: Press) -> Result<()> {
        let is_blocked = self.hand.tab.blocker().is_some();
        let subject = self.hand.tab.subject(Spot::At(press.point)).await;
        self.person.journal.aim_at(&self.hand.tab, subject.as_ref(), true).await;
        let aftermath = self.hand.press(press, subject.as_ref()).await?;
        // The choice in a menu is logged instead.
        self.pressed = (aftermath.menu.is_none() && !is_blocked).then(|| (press, subject.clone()));
        self.follow_up(aftermath, subject);
        Ok(())
    }

    async fn release(&mut self, release: Press) -> Result<()> {
        if let Some((press, subject)) = self.pressed.take() {
            let (start, end) = (press.point, release.point);
            if (end.x - start.x).hypot(end.y - start.y) <= CLICK_PIXELS {
                self.person.journal.click(subject, press);
            } else {
                let onto = name(self.hand.tab.subject(Spot::At(end)).await.as_ref());
                let details = json!({ "endTarget": onto, "start": pixel(start), "end": pixel(end) });
                self.person.journal.note("drag", &name(subject.as_ref()), details);
            }
        }
        Ok(self.hand.release(release).await?)
    }

    async fn key(&mut self, stroke: Stroke) -> Result<()> {
        if !stroke.down || stroke.is_modifier() || self.hand.tab.blocker().is_some() {
            return Ok(self.hand.key(stroke, None).await.map(drop)?);
        }
        let subject = self.hand.tab.subject(Spot::Focus).await;
        self.person.journal.aim_at(&self.hand.tab, subject.as_ref(), false).await;
        let (effect, chord) = (effect_of(&stroke, subject.as_ref()), stroke.chord());
        match effect {
            Effect::Types => self.person.journal.begin_typing(subject.as_ref()),
            // Enter may put a password into the address, so that must be known by then.
            Effect::Acts => self.person.journal.close(),
            Effect::Unlogged => {}
        }
        let aftermath = self.hand.key(stroke, subject.as_ref()).await?;
        match effect {
            Effect::Types => self.note_text(subject.as_ref()).await,
            Effect::Acts if aftermath.menu.is_none() => {
                self.person.journal.note(
                    "press_key",
                    &chord,
                    json!({ "key": chord, "element": name(subject.as_ref()) }),
                );
            }
            _ => {}
        }
        self.follow_up(aftermath, subject);
        Ok(())
    }

    async fn note_text(&self, field: Option<&Subject>) {
        if let Some(field) = field.filter(|field| field.takes_text())
            && let Some(text) = self.hand.tab.text_of(field).await
        {
            self.person.journal.typed(text);
        }
    }

    fn follow_up(&mut self, Aftermath { menu, copied }: Aftermath, subject: Option<Subject>) {
        if let Some((select, menu)) = subject.zip(menu) {
            self.person.tell(Update::Menu(menu.clone()));
            self.menu = Some((select, menu));
        }
        copied.into_iter().for_each(|text| self.person.tell(Update::Copied { text }));
    }

    async fn choose(&mut self, index: usize) -> Result<()> {
        let Some((select, menu)) = self.menu.take() else { return refuse("No list is open.") };
        let entry =
            self.person.journal.begin("select_option", &select.label(), json!({ "values": [menu.label(index)] }));
        self.person.finish(entry, self.hand.tab.choose_in_menu(&select, index).await.map_err(Error::from));
        Ok(())
    }

    async fn upload(&self, files: Vec<File>) -> Result<()> {
        let tab = &self.hand.tab;
        if !matches!(tab.scene().prompt, Some(page::Prompt::Files { .. })) {
            return refuse("The page no longer asks for a file.");
        }
        self.person.journal.aim(tab);
        let names: Vec<_> = files.iter().map(|file| file.name.as_str()).collect();
        let entry = self.person.journal.begin("file_upload", &names.join(", "), json!({ "paths": names }));
        let given = async {
            let mut paths = Vec::<PathBuf>::new();
            for File { name, bytes, .. } in &files {
                let failed = |source| Error::File { verb: "keep", path: name.into(), source };
                let path = self.person.hub.reserve_upload(&self.person.session, name).map_err(failed)?;
                tokio::fs::write(&path, bytes).await.map_err(failed)?;
                paths.push(path);
            }
            tab.withdraw_chooser_notice();
            match tab.unless_blocked(tab.upload(None, &paths)).await {
                Err(page::Error::Dialog(_)) => Ok(()),
                result => Ok(result?),
            }
        };
        self.person.finish(entry, given.await);
        Ok(())
    }
}
