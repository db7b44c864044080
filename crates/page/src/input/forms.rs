//! Text fields, selects and checkboxes.

use onebrowser_cdp::protocol::input;
use serde::Deserialize;

use super::{Chord, Click};
use crate::script::{Described, Element};
use crate::{Error, Result, Tab, Target};

/// How the sentence about typing ends when the field does not show the text.
pub const NOT_TAKEN: &str =
    "but it does not hold that text now: the page cut, changed or refused it. `slowly` may help.";

#[derive(Debug, Clone, Copy)]
pub struct Typing {
    /// Replace what the field holds, rather than add to it.
    pub replace: bool,
    /// One key for each character, rather than all the text at once.
    pub key_by_key: bool,
}

/// Matches `Typing` in web/injected/src/driver/forms.ts.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Field {
    element: Described,
    secret: bool,
    picked: bool,
    was_empty: bool,
    keys_only: bool,
}

#[derive(Deserialize)]
struct Selection {
    element: Described,
    custom: bool,
}

impl Tab {
    /// Returns a sentence that says where the text went. `on_secret` is called before a password field gets any of it.
    pub async fn type_text(
        &self,
        target: &Target,
        text: &str,
        typing: Typing,
        on_secret: impl FnOnce(),
    ) -> Result<String> {
        let ready = |element: Element, _| async move {
            let world = self.world_of(element)?;
            Ok(self
                .attempt::<Field>(&world, "readyField", (element.id, text, typing.replace))
                .await?
                .map(|field| (world, field)))
        };
        let (world, field) = self.persist("type into", target, ready).await?;
        let label = field.element.label();
        if field.secret {
            on_secret();
        }
        if field.picked {
            return Ok(format!("Set {label}."));
        }
        if text.is_empty() && typing.replace && !field.was_empty {
            self.strike(&"Delete".parse()?).await?;
        } else if typing.key_by_key || field.keys_only {
            for character in text.chars() {
                match Chord::typing(character) {
                    Some(chord) => self.strike(&chord).await?,
                    None => self.insert(character.into()).await?,
                }
            }
            return Ok(format!("Typed into {label}."));
        } else if !text.is_empty() {
            self.insert(text.into()).await?;
        }
        Ok(match self.unless_leaving(self.call(&world, "tookText", [text])).await? {
            Some(false) => format!("Typed into {label}, {NOT_TAKEN}"),
            _ => format!("Typed into {label}."),
        })
    }

    async fn insert(&self, text: String) -> Result<()> {
        self.handled(vec![self.session.send(input::InsertText { text })]).await
    }

    /// Chooses options by label or value. Returns the element's label.
    pub async fn select_options(&self, target: &Target, options: &[String]) -> Result<String> {
        let select = |element: Element, _| async move {
            let world = self.world_of(element)?;
            // The script itself fires the events, so a dialog from here on is their outcome.
            self.update(|state| state.held_up = false);
            self.attempt::<Selection>(&world, "selectOptions", (element.id, options)).await
        };
        let selection = self.persist("select in", target, select).await?;
        for option in options.iter().filter(|_| selection.custom) {
            let option = Target::option(option);
            if !self.shows(&option).await? {
                self.click(target, Click::default()).await?;
            }
            self.click(&option, Click::default()).await?;
        }
        Ok(selection.element.label())
    }

    pub async fn set_checked(&self, target: &Target, wanted: bool) -> Result<()> {
        let is_checked = || {
            self.persist("check", target, |element, _| async move {
                self.attempt::<bool>(&self.world_of(element)?, "isChecked", [element.id]).await
            })
        };
        if is_checked().await? == wanted {
            return Ok(());
        }
        let clicked = self.click(target, Click::default()).await?;
        self.settle().await?;
        match is_checked().await {
            Ok(checked) if checked != wanted => Err(Error::Invalid(format!(
                "{clicked} But it is still {}.",
                if checked { "checked" } else { "unchecked" }
            ))),
            // Ticking an item may take it off the page.
            _ => Ok(()),
        }
    }
}
