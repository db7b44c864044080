//! Puts what a person does into the action log, at the grain of an agent's actions.

use std::sync::Arc;
use std::time::{Duration, Instant};

use onebrowser_page::{Button, Point, Press, Subject, Tab};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::Session;
use crate::log::{Entry, PageFacts};
use crate::secrets::MASK;

pub(crate) const ACTOR: &str = "person";
const DOUBLE_CLICK_GAP: Duration = Duration::from_millis(500);
pub(crate) const TYPING_GAP: Duration = Duration::from_secs(2);

/// An entry that the next input may still add to.
struct Open {
    entry: Entry,
    subject: Option<Subject>,
    kind: Kind,
    last_input: Instant,
}

enum Kind {
    Click(Press),
    /// What the field holds.
    Typing(Option<String>),
}

pub(super) struct Journal {
    session: Arc<Session>,
    open: Mutex<Option<Open>>,
    /// Where the next entry takes place and, until one has, when its input came.
    aimed: Mutex<Option<(PageFacts, Option<Instant>)>>,
}

pub(super) fn name(subject: Option<&Subject>) -> String {
    subject.map_or("page".into(), Subject::label)
}

/// A scaled view gives long fractions.
pub(super) fn pixel(Point { x, y }: Point) -> Value {
    json!({ "x": x.round() as i64, "y": y.round() as i64 })
}

impl Journal {
    pub fn new(session: Arc<Session>) -> Self {
        Self { session, open: Mutex::default(), aimed: Mutex::default() }
    }

    pub fn begin(&self, r#type: &str, target: &str, details: Value) -> Entry {
        self.close();
        let (facts, began) = self.aimed.lock().as_mut().map(|(facts, began)| (facts.clone(), began.take())).unzip();
        let began = began.flatten().unwrap_or_else(Instant::now);
        let mut entry = self.session.log.begin_at(began, r#type, target, ACTOR, details);
        facts.into_iter().for_each(|facts| entry.set_page(facts));
        entry
    }

    /// Call before the page gets the input, so that what follows from it comes later in the log.
    pub fn aim(&self, tab: &Tab) {
        *self.aimed.lock() = Some((PageFacts::of(tab), Some(Instant::now())));
    }

    /// The same, for input to an element. One that is being typed into has its locator already.
    pub async fn aim_at(&self, tab: &Arc<Tab>, subject: Option<&Subject>, is_press: bool) {
        let is_typed_into = |subject: &Subject| matches!(&*self.open.lock(), Some(Open { kind: Kind::Typing(_), subject: Some(field), .. }) if field.is(subject));
        let wanted =
            |subject: &&Subject| is_press || subject.is_menu() || subject.takes_text() && !is_typed_into(subject);
        let located = match subject.filter(wanted) {
            Some(subject) => tab.locate(subject).await,
            None => None,
        };
        self.aim(tab);
        self.aimed.lock().iter_mut().for_each(|(facts, _)| facts.elements.extend(located.clone()));
    }

    pub fn note(&self, r#type: &str, target: &str, details: Value) {
        drop(self.begin(r#type, target, details).finish(Ok(())));
    }

    fn keep_open(&self, r#type: &str, subject: Option<Subject>, kind: Kind) {
        let entry = self.begin(r#type, &name(subject.as_ref()), json!({}));
        *self.open.lock() = Some(Open { entry, subject, kind, last_input: Instant::now() });
    }

    pub fn click(&self, subject: Option<Subject>, press: Press) {
        if let Some(Open { kind: Kind::Click(first), last_input, .. }) = &mut *self.open.lock()
            && (press.count, press.button) == (first.count.saturating_add(1), first.button)
        {
            return (first.count, *last_input) = (press.count, Instant::now());
        }
        self.keep_open("click", subject, Kind::Click(press));
    }

    /// Call before the field gets the input.
    pub fn begin_typing(&self, field: Option<&Subject>) {
        if let Some(Open { kind: Kind::Typing(_), subject, last_input, .. }) = &mut *self.open.lock()
            && subject.as_ref().zip(field).map_or(subject.is_none() && field.is_none(), |(known, now)| known.is(now))
        {
            return (*subject, *last_input) = (field.cloned(), Instant::now());
        }
        self.keep_open("type", field.cloned(), Kind::Typing(None));
    }

    pub fn typed(&self, text: String) {
        if let Some(Open { kind: Kind::Typing(held), .. }) = &mut *self.open.lock() {
            *held = Some(text);
        }
    }

    /// When to [`close`](Self::close), unless more input comes.
    pub fn deadline(&self) -> Option<Instant> {
        let gap = |open: &Open| if matches!(open.kind, Kind::Click(_)) { DOUBLE_CLICK_GAP } else { TYPING_GAP };
        self.open.lock().as_ref().map(|open| open.last_input + gap(open))
    }

    pub fn close(&self) {
        let Some(Open { mut entry, subject, kind, last_input }) = self.open.lock().take() else { return };
        let details = match kind {
            Kind::Click(Press { point, button, count, modifiers, .. }) => {
                let mut details = pixel(point);
                let unusual = [
                    ("button", json!(button), button != Button::Left),
                    ("doubleClick", json!(true), count > 1),
                    ("modifiers", json!(modifiers.names()), !modifiers.names().is_empty()),
                ];
                unusual.into_iter().filter(|(.., applies)| *applies).for_each(|(name, value, _)| details[name] = value);
                details
            }
            Kind::Typing(Some(text)) if !subject.as_ref().is_some_and(Subject::is_secret) => json!({ "text": text }),
            // Keys that went into no known field may be a password too.
            Kind::Typing(secret) => {
                secret.iter().for_each(|secret| self.session.secrets.add(secret));
                json!({ "text": MASK })
            }
        };
        entry.amend(&name(subject.as_ref()), details);
        entry.leave_out(last_input.elapsed());
        drop(entry.finish(Ok(())));
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.close();
    }
}
