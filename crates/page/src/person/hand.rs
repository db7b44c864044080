//! A person's mouse and keyboard, event by event.

use std::sync::Arc;
use std::time::Duration;

use onebrowser_cdp::protocol::{Command, input};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;

use super::{Menu, Stroke, Subject};
use crate::{Button, Error, Modifiers, Point, Result, Tab};

const DRAG_START_TIMEOUT: Duration = Duration::from_secs(1);
const MOST_KEYS_HELD: usize = 16;

/// A mouse button that goes down or up.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub struct Press {
    #[serde(flatten)]
    pub point: Point,
    #[serde(default)]
    pub button: Button,
    /// 2 for the second click of a double click.
    pub count: u8,
    #[serde(default)]
    pub modifiers: Modifiers,
    #[serde(default)]
    pub mac: bool,
}

/// What input has led to that the viewer must carry out.
#[derive(Default)]
pub struct Aftermath {
    pub menu: Option<Menu>,
    pub copied: Option<String>,
}

/// The left button is down on this.
struct Grip {
    subject: Option<Subject>,
    has_moved: bool,
    /// What it carries, once it has turned into an HTML drag.
    data: Option<Value>,
}

/// Dropping it lets go of every button and key.
pub struct Hand {
    pub tab: Arc<Tab>,
    point: Point,
    buttons: Vec<Button>,
    keys: Vec<Stroke>,
    grip: Option<Grip>,
}

impl Hand {
    pub fn new(tab: Arc<Tab>) -> Self {
        Self { tab, point: Point::default(), buttons: Vec::new(), keys: Vec::new(), grip: None }
    }

    /// An event that opens a dialog or takes the page away has been handled.
    async fn until_handled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<()> {
        match self.tab.unless_blocked(self.tab.answered(work)).await {
            Ok(_) | Err(Error::Dialog(_) | Error::Navigated | Error::Closed) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn send(&self, event: impl Command) -> Result<()> {
        // Chromium would keep it, and play it after the dialog.
        if self.tab.blocker().is_some() {
            return Ok(());
        }
        let sent = self.tab.session.send(event);
        self.until_handled(async { Ok(sent.await?) }).await
    }

    fn mouse(&self, kind: &'static str, button: Option<Button>, modifiers: Modifiers) -> input::MouseEvent {
        input::MouseEvent {
            r#type: kind,
            x: self.point.x,
            y: self.point.y,
            modifiers: modifiers.0,
            button: button.map(|button| button.name_and_bit().0),
            buttons: Some(self.buttons.iter().map(|button| button.name_and_bit().1).sum()),
            force: (!self.buttons.is_empty()).then_some(0.5),
            ..Default::default()
        }
    }

    fn click(&self, kind: &'static str, press: Press) -> input::MouseEvent {
        let event = self.mouse(kind, Some(press.button), press.modifiers.sent_from(press.mac));
        input::MouseEvent { click_count: Some(press.count), ..event }
    }

    pub async fn move_to(&mut self, point: Point, modifiers: Modifiers) -> Result<()> {
        self.point = point;
        // A pointer that only rests over the view must not spoil an agent's hover or drag.
        if self.buttons.is_empty() && self.tab.is_in_action() {
            return Ok(());
        }
        if let Some(grip) = &mut self.grip {
            let kind = if grip.data.is_some() { "dragOver" } else { "dragEnter" };
            grip.has_moved = true;
            grip.data = grip.data.take().or_else(|| self.tab.read(|state| state.drag.clone()));
            if let Some(data) = grip.data.clone() {
                return self.send(input::DragEvent { r#type: kind, x: point.x, y: point.y, data }).await;
            }
        }
        self.send(self.mouse("mouseMoved", self.buttons.first().copied(), modifiers)).await
    }

    /// `subject` is what lies at the point.
    pub async fn press(&mut self, press: Press, subject: Option<&Subject>) -> Result<Aftermath> {
        self.point = press.point;
        self.buttons.retain(|button| *button != press.button);
        self.buttons.push(press.button);
        if press.button == Button::Left {
            self.tab.update(|state| state.drag = None);
            self.tab.session.post(input::SetInterceptDrags { enabled: true });
            self.grip = Some(Grip { subject: subject.cloned(), has_moved: false, data: None });
            if let Some(subject) = subject {
                self.tab.glance(self.tab.call::<()>(&subject.world, "forgetDrag", ())).await;
            }
        }
        let menu = self.holding_menu(subject, self.send(self.click("mousePressed", press))).await?;
        Ok(Aftermath { menu, copied: None })
    }

    pub async fn release(&mut self, press: Press) -> Result<()> {
        if self.buttons.extract_if(.., |button| *button == press.button).count() == 0 {
            return Ok(());
        }
        self.point = press.point;
        let Some(grip) = self.grip.take_if(|_| press.button == Button::Left) else {
            return self.send(self.click("mouseReleased", press)).await;
        };
        let released = match self.carried(grip).await {
            Some(data) => self.until_handled(self.tab.drop_data(press.point, data)).await,
            None => self.send(self.click("mouseReleased", press)).await,
        };
        self.tab.session.post(input::SetInterceptDrags { enabled: false });
        released
    }

    /// A quick drag ends before Chromium has told us of it, but the page knows.
    async fn carried(&self, Grip { subject, has_moved, data }: Grip) -> Option<Value> {
        if data.is_some() || !has_moved {
            return data;
        }
        let is_dragging = self.tab.glance(self.tab.call(&subject?.world, "isDragging", ())).await?;
        let patience = if is_dragging { DRAG_START_TIMEOUT } else { Duration::ZERO };
        timeout(patience, self.tab.wait_for(|state| state.drag.clone())).await.ok()
    }

    pub async fn wheel(&mut self, point: Point, by: Point, modifiers: Modifiers) -> Result<()> {
        self.point = point;
        let event = self.mouse("mouseWheel", None, modifiers);
        self.send(input::MouseEvent { delta_x: Some(by.x), delta_y: Some(by.y), ..event }).await
    }

    /// `subject` is what has the focus.
    pub async fn key(&mut self, stroke: Stroke, subject: Option<&Subject>) -> Result<Aftermath> {
        self.keys.retain(|held| held.code != stroke.code);
        let tab = self.tab.clone();
        if !stroke.down {
            return self.send(stroke.event()).await.map(|()| Aftermath::default());
        }
        if stroke.key == "Escape" && self.grip.as_ref().is_some_and(|grip| grip.data.is_some()) {
            self.let_go();
            return Ok(Aftermath::default());
        }
        if self.keys.len() < MOST_KEYS_HELD {
            self.keys.push(stroke.clone());
        }
        if !stroke.may_use_clipboard() {
            let menu = self.holding_menu(subject, self.send(stroke.event())).await?;
            return Ok(Aftermath { menu, copied: None });
        }
        let guard = async { tab.glance(tab.call(&subject?.world, "guardClipboard", ())).await };
        // Unguarded, it could paste what another session has copied.
        if guard.await == Some(true) || stroke.key == "Delete" {
            self.send(stroke.event()).await?;
        }
        let copied = async { tab.glance(tab.call(&subject?.world, "takeCopied", ())).await? };
        Ok(Aftermath { menu: None, copied: copied.await })
    }

    /// Gives `input` to a `<select>` without letting its popup open, and returns what that would have shown.
    async fn holding_menu(
        &self,
        subject: Option<&Subject>,
        input: impl Future<Output = Result<()>>,
    ) -> Result<Option<Menu>> {
        let Some(select) = subject.filter(|subject| subject.is_menu()) else { return input.await.map(|()| None) };
        self.tab.glance(self.tab.call::<()>(&select.world, "holdMenu", [select.spot])).await;
        input.await?;
        Ok(self.tab.glance(self.tab.take_menu(select)).await.flatten())
    }

    /// Also ends a composition.
    pub async fn insert(&self, text: String) -> Result<()> {
        self.send(input::InsertText { text }).await
    }

    /// Shows an input method's unfinished text. Empty text cancels it.
    pub async fn compose(&self, text: String) -> Result<()> {
        let end = text.encode_utf16().count();
        self.send(input::SetComposition { text, selection_start: end, selection_end: end }).await
    }

    pub async fn paste(&self, text: String, subject: Option<&Subject>) -> Result<()> {
        let offer = async { self.tab.glance(self.tab.call(&subject?.world, "offerPaste", [&text])).await };
        if offer.await == Some(false) { Ok(()) } else { self.insert(text).await }
    }

    /// Releases what is held, without a click or a drop.
    pub fn let_go(&mut self) {
        let session = &self.tab.session;
        if self.grip.take().is_some() {
            session.post(input::CancelDragging {});
            session.post(input::SetInterceptDrags { enabled: false });
        }
        while let Some(button) = self.buttons.pop() {
            session.post(self.mouse("mouseReleased", Some(button), Modifiers::default()));
        }
        for key in self.keys.drain(..).rev() {
            session.post(Stroke { down: false, repeat: false, modifiers: Modifiers::default(), ..key }.event());
        }
    }
}

impl Drop for Hand {
    fn drop(&mut self) {
        self.let_go();
    }
}
