//! What a viewer is shown beside the picture: the tab's questions, and the element that an agent acts on.

use std::sync::Arc;

use serde::Serialize;
use tokio::time::Instant;

use super::sign_in::Challenge;
use crate::screenshot::Rect;
use crate::script::Element;
use crate::{Notice, Readiness, Tab, text};

const LONGEST_TEXT: usize = 8000;

#[derive(Default)]
pub(crate) struct Audience {
    spectators: usize,
    /// Those of them who can answer a question.
    pub attendants: usize,
    pub(super) challenge: Option<Challenge>,
    highlight: Option<Highlight>,
    /// The element that was last highlighted, and when that action began.
    highlighted: Option<(Element, Instant)>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Prompt {
    Dialog { r#type: String, message: String, suggestion: String },
    Files { multiple: bool },
    SignIn { origin: String, realm: String, was_refused: bool },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Highlight {
    /// Tells two actions on one element apart.
    serial: u32,
    #[serde(flatten)]
    rect: Rect,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Scene {
    pub url: String,
    pub is_loading: bool,
    pub is_crashed: bool,
    pub prompt: Option<Prompt>,
    pub highlight: Option<Highlight>,
}

/// Somebody is looking at the tab.
pub struct Spectator {
    pub tab: Arc<Tab>,
    attends: bool,
}

impl Spectator {
    pub fn new(tab: Arc<Tab>) -> Self {
        tab.update(|state| state.audience.spectators += 1);
        Self { tab, attends: false }
    }

    /// From now on, file choosers and sign-in prompts wait for this person.
    pub fn attend(&mut self) {
        if !std::mem::replace(&mut self.attends, true) {
            self.tab.update(|state| state.audience.attendants += 1);
            self.tab.redirect_prompts();
        }
    }
}

impl Drop for Spectator {
    fn drop(&mut self) {
        let attendants = self.tab.update(|state| {
            state.audience.spectators -= 1;
            state.audience.attendants -= usize::from(self.attends);
            state.audience.attendants
        });
        if self.attends && attendants == 0 {
            self.tab.answer_sign_in(None);
            self.tab.redirect_prompts();
        }
    }
}

impl Tab {
    fn redirect_prompts(&self) {
        for session in self.document_sessions() {
            self.read(|state| (!state.watching).then(|| state.intercept(&session)));
        }
    }

    pub fn scene(self: &Arc<Self>) -> Scene {
        let clip = |words: &str| text::clip(words, LONGEST_TEXT).into();
        let dialog = self.dialog().map(|(_, dialog)| Prompt::Dialog {
            message: clip(&dialog.opening.message),
            suggestion: clip(&dialog.opening.default_prompt),
            r#type: dialog.opening.r#type,
        });
        self.read(|state| {
            let main = state.frames.main();
            let chooser = state.chooser.as_ref().map(|chooser| Prompt::Files { multiple: chooser.multiple });
            Scene {
                url: clip(&main.url),
                is_loading: main.navigation().is_some_and(|navigation| navigation.loader_id.is_some())
                    || main.committed.is_some() && main.reached < Some(Readiness::Load),
                is_crashed: state.crashed,
                prompt: dialog
                    .or_else(|| state.open_challenge().map(Challenge::prompt))
                    .or(chooser)
                    .filter(|_| !state.watching),
                highlight: state.audience.highlight,
            }
        })
    }

    pub async fn scene_other_than(self: &Arc<Self>, shown: &Scene) -> Scene {
        self.wait_until(|| Some(self.scene()).filter(|scene| scene != shown)).await
    }

    /// A person has answered the chooser, so no agent should be asked to.
    pub fn withdraw_chooser_notice(&self) {
        self.update(|state| state.notices.retain(|notice| !matches!(notice, Notice::FileChooser { .. })));
    }

    /// Shows spectators where an action lands, once for each action. Without any, it asks nothing of the page.
    pub(crate) async fn highlight(&self, element: Element) {
        let is_news = self.read(|state| {
            state.audience.spectators > 0 && state.audience.highlighted != Some((element, state.action_began))
        });
        if !is_news {
            return;
        }
        let measure = async {
            let world = self.world_of(element)?;
            match self.call(&world, "shownBox", [element.id]).await? {
                Some(rect) => self.on_screen(world, rect).await.map(Some),
                None => Ok(None),
            }
        };
        if let Ok(Some(Some(rect))) = self.unless_leaving(measure).await {
            self.update(|state| {
                let serial = state.audience.highlight.map_or(0, |last| last.serial.wrapping_add(1));
                state.audience.highlight = Some(Highlight { serial, rect });
                state.audience.highlighted = Some((element, state.action_began));
            });
        }
    }
}
