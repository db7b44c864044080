//! Finds a target's elements, and keeps an action trying while the page is not ready for it.

use std::time::Duration;

use futures::future::join_all;
use onebrowser_web::LOCATORS;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::{ENTER_FRAME, Kind, Target};
use crate::frames::World;
use crate::input::Attempt;
use crate::script::{Described, Element};
use crate::{Error, Result, Tab, text};

/// How long an element may stay covered, hidden, disabled or moving.
const OBSTACLE_PATIENCE: Duration = Duration::from_secs(5);
/// Shorter, as a target that matches nothing is most often just wrong.
const MATCH_PATIENCE: Duration = Duration::from_secs(3);
const PAUSE_STEP: Duration = Duration::from_millis(15);
const LONGEST_PAUSE: Duration = Duration::from_millis(75);
const MATCHES_LISTED: usize = 10;

#[derive(Clone, Copy)]
pub(crate) struct Try {
    /// From 0.
    pub number: usize,
    pub waited: Duration,
}

/// Matches `Matches` in web/injected/src/driver/query.ts.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Matches {
    Found(Vec<Described>),
    Invalid(String),
    NeedsLocators,
}

type Found = Vec<(World, Described)>;

fn element_of((world, described): &(World, Described)) -> Element {
    Element { world: world.serial, id: described.id }
}

impl Target {
    /// For a ref, turns the loss of its element into an error that names the ref.
    fn blame(&self, error: Error) -> Error {
        let why = match (&self.kind, &error) {
            (Kind::Ref(_), Error::ElementChanged { successor: Some(successor) }) => {
                format!("its element is now {successor}.")
            }
            (Kind::Ref(_), Error::ElementChanged { .. } | Error::Navigated) => {
                "its element is not on your tab's page. Use a ref from the latest reply, or take a browser_snapshot."
                    .into()
            }
            _ => return error,
        };
        Error::Stale { reference: self.to_string(), why }
    }

    fn looks_like_css(&self) -> bool {
        self.source.starts_with(['#', '.', ':', '>', '*'])
            || ["[", "::", ">>", ":nth", ":has", ":not"].iter().any(|mark| self.source.contains(mark))
    }

    /// "Search" and "Details" would match HTML elements too, but nobody writes a tag that way.
    fn looks_like_words(&self) -> bool {
        self.source.starts_with(char::is_uppercase)
            && self.source.chars().all(|letter| letter.is_alphanumeric() || letter == ' ')
    }
}

impl Tab {
    /// Runs `attempt` on the target's one element until nothing is in its way. `verb` completes "Cannot … it".
    pub(crate) async fn persist<T, Work>(
        &self,
        verb: &'static str,
        target: &Target,
        attempt: impl Fn(Element, Try) -> Work,
    ) -> Result<T>
    where
        Work: Future<Output = Result<Attempt<T>>>,
    {
        let began = Instant::now();
        for number in 0.. {
            self.update(|state| state.held_up = true);
            let this_try = Try { number, waited: began.elapsed() };
            let outcome = async {
                let element = self.only_element(target).await?;
                self.note_use(verb, target, element).await?;
                let obstacle = match attempt(element, this_try).await? {
                    Ok(result) => {
                        self.highlight(element).await;
                        return Ok(Some(result));
                    }
                    Err(obstacle) if obstacle.is_final() || began.elapsed() > OBSTACLE_PATIENCE => obstacle,
                    Err(_) => return Ok(None),
                };
                let described: Described = self.call(&self.world_of(element)?, "describe", [element.id]).await?;
                Err(Error::Obstructed { verb, element: described.label(), obstacle: obstacle.explain(self) })
            };
            // Once input has gone out, another try could do the action twice.
            let is_untouched = || self.read(|state| state.held_up);
            match outcome.await.map_err(|error| target.blame(error)) {
                Ok(Some(result)) => {
                    self.update(|state| state.held_up = false);
                    return Ok(result);
                }
                Ok(None) => {}
                Err(Error::NoMatch(_)) if began.elapsed() < MATCH_PATIENCE => {}
                Err(Error::ElementChanged { .. } | Error::Navigated)
                    if is_untouched() && began.elapsed() < OBSTACLE_PATIENCE => {}
                Err(error) => return Err(error),
            }
            self.update(|state| state.held_up = true);
            sleep(LONGEST_PAUSE.min(PAUSE_STEP * (number as u32 + 1))).await;
        }
        unreachable!("the tries end with their patience")
    }

    /// Whether any of the target's elements is visible now.
    pub async fn shows(&self, target: &Target) -> Result<bool> {
        for element in self.elements(target).await.map_err(|error| target.blame(error))? {
            let visible = async { self.call(&self.world_of(element)?, "isVisible", [element.id]).await };
            match visible.await.map_err(|error| target.blame(error)) {
                Ok(false) | Err(Error::ElementChanged { .. }) => {}
                result => {
                    self.note_use("read", target, element).await?;
                    return result;
                }
            }
        }
        Ok(false)
    }

    /// An attribute or, without one, the element's text or value.
    pub async fn extract(&self, target: &Target, attribute: Option<&str>) -> Result<Option<String>> {
        let read = |element, _| async move { Ok(Ok(self.read_all(&[element], attribute).await?.pop().flatten())) };
        self.persist("read", target, read).await
    }

    pub async fn extract_all(&self, target: &Target, attribute: Option<&str>) -> Result<Vec<Option<String>>> {
        let read = async {
            let elements = self.elements(target).await?;
            if let Some(first) = elements.first() {
                self.note_use("read", target, *first).await?;
            }
            self.read_all(&elements, attribute).await
        };
        read.await.map_err(|error| target.blame(error))
    }

    async fn read_all(&self, elements: &[Element], attribute: Option<&str>) -> Result<Vec<Option<String>>> {
        let mut values = Vec::new();
        for in_one_frame in elements.chunk_by(|a, b| a.world == b.world) {
            let ids: Vec<_> = in_one_frame.iter().map(|element| element.id).collect();
            values.extend(self.call::<Vec<_>>(&self.world_of(in_one_frame[0])?, "extract", (ids, attribute)).await?);
        }
        Ok(values)
    }

    async fn elements(&self, target: &Target) -> Result<Vec<Element>> {
        match target.kind {
            Kind::Ref(number) => {
                Ok(vec![self.refs.lock().element(number).ok_or(Error::ElementChanged { successor: None })?])
            }
            _ => Ok(self.search(target).await?.iter().map(element_of).collect()),
        }
    }

    async fn only_element(&self, target: &Target) -> Result<Element> {
        match target.kind {
            Kind::Ref(_) => Ok(self.elements(target).await?[0]),
            _ => self.only(target, &self.search(target).await?)?.ok_or_else(|| Error::NoMatch(target.to_string())),
        }
    }

    fn only(&self, target: &Target, found: &Found) -> Result<Option<Element>> {
        if found.len() < 2 {
            return Ok(found.first().map(element_of));
        }
        let line = |(world, described): &(World, Described)| format!("- {}", self.label_with_ref(world, described));
        let lines: Vec<_> = found.iter().take(MATCHES_LISTED).map(line).collect();
        Err(Error::Ambiguous { target: target.to_string(), count: found.len(), listing: lines.join("\n") })
    }

    async fn search(&self, target: &Target) -> Result<Found> {
        let invalid = |reason: &str| {
            Error::Invalid(format!("{target} is not a valid selector: {}", text::escape(&text::clip(reason, 300))))
        };
        if let Kind::Selector(selector) = &target.kind {
            let found = self.by_selector(target, selector).await;
            return found.map_err(|error| if let Error::Invalid(reason) = error { invalid(&reason) } else { error });
        }
        let by_words = |exact: bool| self.anywhere("byWords", (&target.source, exact));
        let mut flaw = None;
        if !target.looks_like_words() {
            match self.by_selector(target, &target.source).await {
                Ok(found) if !found.is_empty() => return Ok(found),
                Ok(_) => {}
                Err(Error::Invalid(reason)) => flaw = Some(reason),
                Err(error) => return Err(error),
            }
        }
        let mut found = by_words(true).await?;
        // `#save` that matches nothing must not settle for a sentence that mentions it.
        if found.is_empty() && !target.looks_like_css() {
            found = by_words(false).await?;
        }
        match flaw {
            Some(reason) if found.is_empty() && target.looks_like_css() => Err(invalid(&reason)),
            _ => Ok(found),
        }
    }

    async fn by_selector(&self, target: &Target, selector: &str) -> Result<Found> {
        let mut steps = selector.split(ENTER_FRAME);
        let mut found = self.anywhere("bySelector", [steps.next()]).await?;
        for step in steps {
            let Some(owner) = self.only(target, &found)? else { break };
            let frames = self.child_frames(&found[0].0).await;
            let Some((_, frame_id)) = frames.iter().find(|(element, _)| *element == owner) else {
                return Ok(Vec::new());
            };
            found = self.query(frame_id, "bySelector", &[step]).await?;
        }
        Ok(found)
    }

    /// Searches the page's own document and, if that has no match, all of its frames.
    async fn anywhere(&self, method: &str, arguments: impl Serialize + Sync) -> Result<Found> {
        let found = self.query(self.id(), method, &arguments).await?;
        if !found.is_empty() {
            return Ok(found);
        }
        let mut frames: Vec<_> = self.read(|state| {
            let inner = state.frames.iter().filter(|(id, _)| *id != self.id());
            inner.map(|(id, frame)| (frame.our_world.as_ref().map(|world| world.serial), id.clone())).collect()
        });
        frames.sort();
        let in_frames = join_all(frames.iter().map(|(_, id)| self.query(id, method, &arguments))).await;
        Ok(in_frames.into_iter().flatten().flatten().collect())
    }

    async fn query(&self, frame_id: &str, method: &str, arguments: &(impl Serialize + Sync)) -> Result<Found> {
        let world = self.world(frame_id).await?;
        self.open_closed_roots(&world).await;
        loop {
            match self.call(&world, method, arguments).await? {
                Matches::Found(found) => {
                    return Ok(found.into_iter().map(|described| (world.clone(), described)).collect());
                }
                Matches::Invalid(reason) => return Err(Error::Invalid(reason)),
                Matches::NeedsLocators => self.load_locators(&world).await?,
            }
        }
    }

    pub(super) async fn load_locators(&self, world: &World) -> Result<()> {
        self.answered(world.load(LOCATORS)).await
    }
}
