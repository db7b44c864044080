//! Finds the element that a person means: the one at a point, or the one with the focus, in whichever frame.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::frames::World;
use crate::screenshot::Rect;
use crate::script::{Described, Element};
use crate::targeting::Wording;
use crate::{Error, Located, Point, Result, Tab};

/// A page that takes longer over a question gets the input without it.
const LOOK_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Spot {
    At(Point),
    Focus,
}

/// Matches `Subject` in web/injected/src/driver/person/subject.ts.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Found {
    element: Described,
    takes_text: bool,
    is_secret: bool,
    is_menu: bool,
}

#[derive(Clone)]
pub struct Subject {
    pub(crate) world: World,
    /// As its own frame sees it.
    pub(super) spot: Spot,
    found: Found,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InFrame {
    owner_id: u32,
    spot: Spot,
}

/// The popup of a `<select>`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Menu {
    anchor: Rect,
    options: Vec<MenuOption>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct MenuOption {
    index: usize,
    label: String,
    group: String,
    disabled: bool,
    selected: bool,
}

impl Menu {
    pub fn label(&self, index: usize) -> Option<&str> {
        self.options.get(index).map(|option| option.label.as_str())
    }
}

impl Subject {
    pub(crate) fn element(&self) -> Element {
        Element { world: self.world.serial, id: self.found.element.id }
    }

    pub fn is(&self, other: &Self) -> bool {
        self.element() == other.element()
    }

    /// Its role and name, as in `button "Save"`.
    pub fn label(&self) -> String {
        self.found.element.label()
    }

    pub fn takes_text(&self) -> bool {
        self.found.takes_text
    }

    pub fn is_secret(&self) -> bool {
        self.found.is_secret
    }

    pub fn is_menu(&self) -> bool {
        self.found.is_menu
    }
}

impl Tab {
    /// Asks the page something that input must not wait long for, nor fail over.
    pub(super) async fn glance<T>(self: &Arc<Self>, question: impl Future<Output = Result<T>>) -> Option<T> {
        timeout(LOOK_PATIENCE, self.unless_blocked(self.unless_leaving(question))).await.ok()?.ok()?
    }

    /// The innermost document at the spot, and the spot as that sees it.
    async fn document_in(&self, mut spot: Spot, open_roots: bool) -> Result<(World, Spot)> {
        let mut world = self.world(self.id()).await?;
        loop {
            if open_roots {
                self.open_closed_roots(&world).await;
            }
            let is_parent = |state: &crate::tab::State| {
                state.frames.iter().any(|(_, frame)| frame.parent.as_ref() == Some(&world.frame_id))
            };
            let inner: Option<InFrame> =
                if self.read(is_parent) { self.call(&world, "frameIn", [spot]).await? } else { None };
            let Some(inner) = inner else { return Ok((world, spot)) };
            let frames = self.child_frames(&world).await;
            let Some((_, frame_id)) = frames.iter().find(|(owner, _)| owner.id == inner.owner_id) else {
                return Ok((world, spot));
            };
            (world, spot) = (self.world(frame_id).await?, inner.spot);
        }
    }

    /// `None` if the page cannot say now. It changes nothing there.
    pub async fn subject(self: &Arc<Self>, spot: Spot) -> Option<Subject> {
        let find = async |open_roots| {
            let (world, spot) = self.document_in(spot, open_roots).await?;
            let found: Option<Found> = self.call(&world, "subjectIn", [spot]).await?;
            Ok(found.map(|found| Subject { world, spot, found }))
        };
        // Keys into a field, which should be quickest, do without the search for closed shadow roots.
        if let Spot::Focus = spot
            && let field @ Some(_) = self.glance(find(false)).await?.filter(Subject::takes_text)
        {
            return field;
        }
        self.glance(find(true)).await?
    }

    /// For the log. `None` if the page cannot say now, or Playwright could not reach it.
    pub async fn locate(self: &Arc<Self>, subject: &Subject) -> Option<Located> {
        let (locator, tag) = self.glance(self.locator(subject.element(), Wording::Quick)).await??;
        Some(Located { target: subject.label(), verb: "use".into(), locator, tag, chosen: Vec::new() })
    }

    /// The best locator for the element at the point, and its box.
    pub async fn pick(self: &Arc<Self>, point: Point) -> Option<(String, Rect)> {
        let subject = self.subject(Spot::At(point)).await?;
        let describe = async {
            let located = self.locator(subject.element(), Wording::Best).await?;
            let shown: Option<Rect> = self.call(&subject.world, "shownBox", [subject.element().id]).await?;
            let Some(((locator, _), shown)) = located.zip(shown) else { return Ok(None) };
            Ok(Some((locator, self.on_screen(subject.world.clone(), shown).await?)))
        };
        self.glance(describe).await?
    }

    /// What the field that was last found holds now.
    pub async fn text_of(self: &Arc<Self>, field: &Subject) -> Option<String> {
        self.glance(self.call(&field.world, "subjectText", ())).await?
    }

    /// A CSS keyword.
    pub async fn cursor_at(self: Arc<Self>, point: Point) -> Option<String> {
        self.glance(async {
            let (world, spot) = self.document_in(Spot::At(point), false).await?;
            self.call(&world, "cursorIn", [spot]).await
        })
        .await
    }

    /// Whether a field has the focus, and so a caret blinks.
    pub async fn has_caret(self: &Arc<Self>) -> bool {
        let ask = async { self.call(&self.document_in(Spot::Focus, false).await?.0, "hasCaret", ()).await };
        self.glance(ask).await.unwrap_or_default()
    }

    /// Turns a box on a frame's screen into one on the tab's.
    pub(super) async fn on_screen(&self, mut world: World, mut rect: Rect) -> Result<Rect> {
        while let Some(owner) = self.owner_of(&world.frame_id).await? {
            world = self.world_of(owner)?;
            rect = self.call(&world, "shownThroughFrame", (owner.id, rect)).await?;
        }
        Ok(rect)
    }

    pub(super) async fn take_menu(&self, select: &Subject) -> Result<Option<Menu>> {
        let Some(menu) = self.call::<Option<Menu>>(&select.world, "takeMenu", ()).await? else { return Ok(None) };
        Ok(Some(Menu { anchor: self.on_screen(select.world.clone(), menu.anchor).await?, ..menu }))
    }

    pub async fn choose_in_menu(self: &Arc<Self>, select: &Subject, index: usize) -> Result<()> {
        match self.unless_blocked(self.unless_leaving(self.call(&select.world, "chooseInMenu", [index]))).await {
            Ok(Some(false)) => Err(Error::Invalid("That option is no longer on offer.".into())),
            Ok(_) | Err(Error::Dialog(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }
}
