//! Text fields, selects and checkboxes.

use onebrowser_cdp::protocol::input;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Attempt, Chord, Click};
use crate::frames::World;
use crate::script::{Described, Element};
use crate::{Error, Result, Tab, Target};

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

/// Matches `Selection` in web/injected/src/driver/options.ts.
#[derive(Deserialize)]
struct Selection {
    element: Described,
    outcome: Outcome,
    chosen: Vec<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
enum Outcome {
    Chosen,
    Undone,
    Scripted,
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
            let arguments = (element.id, text, typing.replace, typing.key_by_key);
            Ok(self.attempt_in_open_frame::<Field>(&world, "readyField", arguments).await?.map(|field| (world, field)))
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
        } else if !text.is_empty() {
            self.insert(text.into()).await?;
        }
        self.update(|state| state.typed_in.push(world));
        Ok(format!("Typed into {label}."))
    }

    /// A sentence for each field that does not hold what was typed into it. Ask once the page has settled.
    pub async fn typing_warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let mut worlds = self.update(|state| std::mem::take(&mut state.typed_in));
        worlds.dedup_by_key(|world| world.serial);
        for world in worlds {
            let untaken = self.unless_leaving(self.call::<Vec<Described>>(&world, "untaken", ())).await;
            warnings.extend(untaken.ok().flatten().into_iter().flatten().map(|field| {
                format!("But {} does not hold that text now: the page cut, changed or refused it.", field.label())
            }));
        }
        warnings
    }

    /// As `attempt`, unless a backdrop lies over one of the frames around `world`.
    pub(crate) async fn attempt_in_open_frame<T: DeserializeOwned>(
        &self,
        world: &World,
        method: &str,
        arguments: impl Serialize,
    ) -> Result<Attempt<T>> {
        let mut inner = world.clone();
        while let Some(owner) = self.owner_of(&inner.frame_id).await? {
            inner = self.world_of(owner)?;
            if let Err(obstacle) = self.attempt::<()>(&inner, "frameIsOpen", [owner.id]).await? {
                return Ok(Err(obstacle));
            }
        }
        self.attempt(world, method, arguments).await
    }

    async fn insert(&self, text: String) -> Result<()> {
        self.handled(vec![self.session.send(input::InsertText { text })]).await
    }

    /// Chooses options by label or value. Returns a sentence that says so, and whether the choice has stayed.
    pub async fn select_options(&self, target: &Target, options: &[String]) -> Result<(String, bool)> {
        let select = |element: Element, _| async move {
            let world = self.world_of(element)?;
            // The script itself fires the events, so a dialog from here on is their outcome.
            self.update(|state| state.held_up = false);
            self.attempt_in_open_frame::<Selection>(&world, "selectOptions", (element.id, options)).await
        };
        let Selection { element, outcome, chosen } = self.persist("select in", target, select).await?;
        self.note_choice(chosen);
        for option in options.iter().filter(|_| outcome == Outcome::Scripted) {
            self.click_option(target, option).await?;
        }
        let undone = if outcome == Outcome::Undone { " But the page at once changed the choice again." } else { "" };
        Ok((format!("Selected in {}.{undone}", element.label()), outcome != Outcome::Undone))
    }

    async fn click_option(&self, list: &Target, name: &str) -> Result<()> {
        let is_open = |element: Element, _| async move {
            Ok(Ok((element, self.call::<bool>(&self.world_of(element)?, "isListOpen", [element.id]).await?)))
        };
        let (control, is_open) = self.persist("select in", list, is_open).await?;
        // An open list may hide its own control from a selector.
        let list = &self.target_for(control);
        if !is_open {
            self.click(list, Click::default()).await?;
        }
        let find = |element: Element, _| async move {
            self.attempt::<Option<u32>>(&self.world_of(element)?, "optionToClick", (element.id, name)).await
        };
        if let Some(id) = self.persist("select in", list, find).await? {
            self.click(&self.target_for(Element { id, ..control }), Click::default()).await?;
        }
        Ok(())
    }

    pub async fn set_checked(&self, target: &Target, wanted: bool) -> Result<()> {
        let is_checked = || {
            self.persist("check", target, |element, _| async move {
                self.attempt::<Option<bool>>(&self.world_of(element)?, "isChecked", [element.id]).await
            })
        };
        let mut state = is_checked().await?;
        if state.is_none() {
            // A click ticks a mixed box or clears it, as the page likes.
            self.click(target, Click::default()).await?;
            state = is_checked().await?;
        }
        if state == Some(wanted) {
            return Ok(());
        }
        let clicked = self.click(target, Click::default()).await?;
        self.settle().await?;
        match is_checked().await {
            Ok(Some(checked)) if checked != wanted => Err(Error::Invalid(format!(
                "{clicked} But it is still {}.",
                if checked { "checked" } else { "unchecked" }
            ))),
            // Ticking an item may take it off the page.
            _ => Ok(()),
        }
    }
}
