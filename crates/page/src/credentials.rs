//! Types a credential, and keeps it and an agent's script apart.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures::future::join_all;
use parking_lot::Mutex;
use serde::Deserialize;
use url::Url;

use crate::frames::World;
use crate::script::{Described, Element};
use crate::storage::site_of;
use crate::{Error, Result, Tab, Target};

/// A shorter secret in a page's text may well be an ordinary word.
const SHORTEST_TELLING: usize = 8;
const PICTURES_LAG: Duration = Duration::from_secs(2);

/// Finds the secrets in a text, in whatever form they stand there.
pub type Finder<'a> = &'a (dyn Fn(&str) -> Vec<String> + Sync);

/// A tab with its popups and its opener. Script in one can reach the others' documents of its own site.
#[derive(Default)]
pub(crate) struct Circle(Mutex<Marks>);

#[derive(Default)]
struct Marks {
    tabs: Vec<Weak<Tab>>,
    /// The tabs in which an agent has run script since they last loaded a page, and the sites that it could reach.
    scripted_tabs: HashSet<String>,
    scripted_sites: HashSet<String>,
    /// The documents that were given a secret. Their scripts may have it for as long as they last.
    filled: Vec<u64>,
    covered_at: Option<Instant>,
}

impl Marks {
    fn tabs(&self) -> Vec<Arc<Tab>> {
        self.tabs.iter().filter_map(Weak::upgrade).filter(|tab| !tab.is_closed()).collect()
    }
}

/// The sites of a tab's documents. One without an address, such as about:blank, could be of any.
fn sites(tab: &Tab) -> Vec<Option<String>> {
    tab.read(|state| {
        state.frames.iter().map(|(_, frame)| Url::parse(&frame.url).ok().as_ref().and_then(site_of)).collect()
    })
}

impl Circle {
    pub fn admit(&self, tab: &Arc<Tab>) {
        let tabs = &mut self.0.lock().tabs;
        tabs.retain(|tab| tab.strong_count() > 0);
        tabs.push(Arc::downgrade(tab));
    }

    /// The tab has a new page. Script lives on only where a related tab could have taken it in.
    pub fn turn_page(&self, turned: &Tab) {
        let mut marks = self.0.lock();
        marks.scripted_tabs.remove(turned.id());
        if !marks.scripted_sites.is_empty() {
            let others: Vec<_> =
                marks.tabs().iter().filter(|tab| tab.id() != turned.id()).flat_map(|tab| sites(tab)).collect();
            marks
                .scripted_sites
                .retain(|site| others.iter().any(|other| other.as_ref().is_none_or(|other| other == site)));
        }
    }
}

/// A field that is ready for a credential.
pub struct CredentialField {
    /// That of the field's own document. `None` for a sandboxed one, or one that is no web page.
    pub origin: Option<Url>,
    pub label: String,
    world: World,
    id: u32,
}

#[derive(Deserialize)]
struct Ready {
    element: Described,
    origin: String,
}

#[derive(Deserialize)]
struct Contents {
    text: String,
    fields: String,
    /// What only a script could get at.
    hidden: String,
}

fn holds_secret() -> Error {
    Error::Invalid(
        "This tab still holds a password or code from the vault, so no script may run in it. Use browser_extract, or \
         go on to another page first."
            .into(),
    )
}

impl Tab {
    pub async fn credential_field(&self, target: &Target, for_password: bool) -> Result<CredentialField> {
        let ready = |element: Element, _| async move {
            let world = self.world_of(element)?;
            let ready =
                self.attempt_in_open_frame::<Ready>(&world, "credentialField", (element.id, for_password)).await?;
            Ok(ready.map(|Ready { element: described, origin }| CredentialField {
                origin: Url::parse(&origin).ok().filter(|origin| site_of(origin).is_some()),
                label: described.label(),
                world,
                id: element.id,
            }))
        };
        self.persist("fill", target, ready).await
    }

    /// `text` goes to the field's document alone, even if the tab has moved on in the meantime.
    pub async fn fill_credential(&self, field: &CredentialField, text: &str, is_secret: bool) -> Result<()> {
        {
            let mut marks = self.circle.0.lock();
            let site = field.origin.as_ref().and_then(site_of).unwrap_or_default();
            if marks.scripted_tabs.contains(self.id()) || marks.scripted_sites.contains(&site) {
                let others = if marks.tabs().len() > 1 { "Close its popups or opener, reload" } else { "Reload" };
                return Err(Error::Invalid(format!(
                    "An agent has run script in this page, which could read what is filled. {others} it with \
                     browser_navigate, and fill again."
                )));
            }
            if is_secret && !marks.filled.contains(&field.world.serial) {
                marks.filled.push(field.world.serial);
            }
        }
        if is_secret {
            self.conceal_from_recorder();
        }
        if self.call(&field.world, "fillCredential", (field.id, text, is_secret)).await? {
            return Ok(());
        }
        Err(Error::Invalid(format!("The page cut, changed or refused what was typed into {}.", field.label)))
    }

    /// Call before an agent's script runs.
    pub(crate) fn admit_script(&self) -> Result<()> {
        let mut marks = self.circle.0.lock();
        let tabs = marks.tabs();
        marks
            .filled
            .retain(|serial| tabs.iter().any(|tab| tab.read(|state| state.frames.our_world(*serial).is_some())));
        if !marks.filled.is_empty() {
            return Err(holds_secret());
        }
        marks.scripted_tabs.insert(self.id().into());
        marks.scripted_sites.extend(tabs.iter().flat_map(|tab| sites(tab)).flatten());
        Ok(())
    }

    /// Those of frames that do not answer are left out, but the page's own must be there.
    async fn contents(&self, with_hidden: bool) -> Result<Vec<(World, Contents)>> {
        let frames: Vec<_> = self.read(|state| state.frames.iter().map(|(id, _)| id.clone()).collect());
        let read = |id: String| async move {
            let contents = async {
                let world = self.world(&id).await?;
                self.call(&world, "contents", [with_hidden]).await.map(|contents| (world, contents))
            };
            Some(contents.await).filter(|read| read.is_ok() || id == self.id())
        };
        join_all(frames.into_iter().map(read)).await.into_iter().flatten().collect()
    }

    /// Fails if a later page has been handed a secret again, as in a form that came back with an error.
    pub async fn check_holds_none(&self, find: Finder<'_>) -> Result<()> {
        let tabs = self.circle.0.lock().tabs();
        for tab in tabs {
            for (_, Contents { fields, hidden, .. }) in tab.contents(true).await? {
                if !find(&fields).is_empty() || find(&hidden).iter().any(|found| found.len() >= SHORTEST_TELLING) {
                    return Err(holds_secret());
                }
            }
        }
        Ok(())
    }

    /// Covers the secrets that the page shows. No document is told of one that it does not have already. Returns
    /// whether any stands outside a field.
    pub async fn conceal(&self, find: Finder<'_>) -> Result<bool> {
        let mut is_in_text = false;
        for (world, Contents { text, fields, .. }) in self.contents(false).await? {
            let in_text = find(&text);
            is_in_text |= !in_text.is_empty();
            let found = [in_text, find(&fields)].concat();
            if !found.is_empty() && self.call(&world, "conceal", [found]).await? {
                self.circle.0.lock().covered_at = Some(Instant::now());
                self.call::<()>(&world, "drawn", ()).await?;
            }
        }
        Ok(is_in_text)
    }

    /// Whether a recent picture may be from before a secret was covered.
    pub fn was_just_covered(&self) -> bool {
        self.circle.0.lock().covered_at.is_some_and(|at| at.elapsed() < PICTURES_LAG)
    }
}
