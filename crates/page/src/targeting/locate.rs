//! The other way round: from an element to the Playwright locator that a test would use for it.

use serde::{Deserialize, Serialize};

use super::{ENTER_FRAME, Kind, Target};
use crate::script::Element;
use crate::{Error, Result, Tab};

/// Of one action.
const MOST_LOCATED: usize = 500;

/// An element that an action used.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Located {
    /// As the action named it. Empty for one that it used along the way.
    pub target: String,
    /// What was done, such as "click".
    pub verb: String,
    /// Code that follows `page.`.
    pub locator: String,
    pub tag: String,
    /// The options that a `<select>` was given, as Playwright would name them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chosen: Vec<String>,
}

/// Matches `Located` in web/injected/src/driver/locate.ts.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Answer {
    Found { locator: String, tag: String },
    OutOfReach,
    NeedsLocators,
}

#[derive(Clone, Copy)]
pub(crate) enum Wording<'a> {
    /// Unique, and cheap to find.
    Quick,
    /// What Playwright's own generator says.
    Best,
    /// For an assertion: the selector that found it, if one did, which may match others too.
    Read(Option<&'a str>),
}

impl Tab {
    /// In its own document.
    async fn own_locator(&self, element: Element, wording: Wording<'_>) -> Result<Option<(String, String)>> {
        let world = self.world_of(element)?;
        let (selector, purpose) = match wording {
            Wording::Quick => (None, "use"),
            Wording::Best => (None, "best"),
            Wording::Read(selector) => (selector, "read"),
        };
        loop {
            match self.call(&world, "locate", (element.id, selector, purpose)).await? {
                Answer::Found { locator, tag } => return Ok(Some((locator, tag))),
                Answer::OutOfReach => return Ok(None),
                Answer::NeedsLocators => self.load_locators(&world).await?,
            }
        }
    }

    /// The locator and the tag. `None` where Playwright cannot reach, as in a closed shadow root.
    pub(crate) async fn locator(&self, element: Element, wording: Wording<'_>) -> Result<Option<(String, String)>> {
        let Some((mut locator, tag)) = self.own_locator(element, wording).await? else { return Ok(None) };
        let mut inner = element;
        while let Some(owner) = self.owner_of(&self.world_of(inner)?.frame_id).await? {
            let Some((frame, _)) = self.own_locator(owner, Wording::Best).await? else { return Ok(None) };
            (locator, inner) = (format!("{frame}.contentFrame().{locator}"), owner);
        }
        Ok(Some((locator, tag)))
    }

    /// Call before the action, which may take the element away. Only a page that does not answer is an error.
    pub(crate) async fn note_use(&self, verb: &str, target: &Target, element: Element) -> Result<()> {
        let wording = match &target.kind {
            // A locator by its own text would make an assertion about that text circular.
            Kind::Selector(selector) if verb == "read" => Wording::Read(selector.rsplit(ENTER_FRAME).next()),
            Kind::CssOrWords if verb == "read" => Wording::Read(Some(&target.source)),
            _ if verb == "read" => Wording::Read(None),
            _ => Wording::Quick,
        };
        let is_noted = |(known, located): &(Element, Located)| *known == element && located.verb == verb;
        if verb == "capture" || self.read(|state| state.used.len() >= MOST_LOCATED || state.used.iter().any(is_noted)) {
            return Ok(());
        }
        match self.locator(element, wording).await {
            Ok(Some((locator, tag))) => {
                let located =
                    Located { target: target.source.clone(), verb: verb.into(), locator, tag, chosen: Vec::new() };
                self.update(|state| state.used.push((element, located)));
            }
            Err(stuck @ (Error::Frozen | Error::StillLoading(_))) => return Err(stuck),
            Ok(None) | Err(_) => {}
        }
        Ok(())
    }

    /// Of the `<select>` that was used last.
    pub(crate) fn note_choice(&self, chosen: Vec<String>) {
        self.update(|state| state.used.last_mut().map(|(_, select)| select.chosen = chosen));
    }

    /// The elements that actions have used since this was last called, in order.
    pub fn take_used(&self) -> Vec<Located> {
        self.update(|state| std::mem::take(&mut state.used)).into_iter().map(|(_, located)| located).collect()
    }
}
