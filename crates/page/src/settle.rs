//! Waits for the work that an action caused, and for nothing else.
//!
//! The tracker in the page (web/injected/src/tracker) follows timers, requests and messages. Chromium's events tell of
//! what it cannot see: navigations, and scripts and styles on their way.

use std::time::Duration;

use futures::future::join_all;
use serde_json::Value;
use tokio::time::{Instant, timeout};

use crate::frames::World;
use crate::tab::State;
use crate::{Error, Readiness, Result, Tab, text};

const SETTLE_TIMEOUT: Duration = Duration::from_secs(5);
/// A page that is still busy after settling has this long to say with what.
const LAST_WORD_TIMEOUT: Duration = Duration::from_secs(3);
/// Some waits end by time alone, with no event.
const RECHECK: Duration = Duration::from_millis(100);
/// One animation may start the next, but a page that animates all the time is not waited for.
const ANIMATION_ROUNDS: u8 = 2;
const PENDING_LISTED: usize = 3;
const LONGEST_LABEL: usize = 150;

/// What the browser is still fetching for the action.
fn loading(state: &State) -> Vec<String> {
    let since = state.action_began;
    let frames = state.frames.iter().filter_map(|(_, frame)| match frame.navigation() {
        Some(navigation) if navigation.since >= since => Some(format!("the navigation to {}", navigation.url)),
        _ if frame.committed >= Some(since) && frame.reached < Some(Readiness::Load) => {
            Some(format!("the load of {}", frame.url))
        }
        _ => None,
    });
    // A request of a document that has been replaced is never reported finished.
    let is_current = |request: &&crate::Request| {
        state.frames.get(&request.frame_id).is_some_and(|frame| frame.committed < Some(request.began))
    };
    let resources = (state.network.newest_first().take_while(|request| request.began >= since))
        .filter(|request| !request.finished && matches!(request.kind.as_str(), "Script" | "Stylesheet"))
        .filter(is_current)
        .map(|request| format!("a request to {}", request.sent.url));
    frames.chain(resources).chain(state.awaits_popup().then(|| "a new tab".into())).collect()
}

impl Tab {
    /// From here on, what the page starts is the action's doing, unless earlier work started it.
    pub fn begin_action(&self) {
        self.update(|state| (state.action_began, state.held_up, state.visitor) = (Instant::now(), false, None));
        for (page_world, _) in self.worlds() {
            drop(page_world.run("() => this.__onebrowserWork?.beginAction()", Vec::new()));
        }
    }

    /// Returns what is still pending after five seconds: nothing, as a rule.
    pub async fn settle(&self) -> Result<Vec<String>> {
        if timeout(SETTLE_TIMEOUT, self.quiet()).await.is_ok() {
            return Ok(Vec::new());
        }
        if let Some(url) = self.awaited_url() {
            return Err(Error::StillLoading(url));
        }
        let ask = |(world, _): (World, World)| async move {
            self.unless_stuck(&world.session, || world.run("() => this.__onebrowserWork?.pendingLabels()", Vec::new()))
                .await
        };
        let answers = timeout(LAST_WORD_TIMEOUT, join_all(self.worlds().into_iter().map(ask)))
            .await
            .map_err(|_| Error::Frozen)?;
        let in_page = answers.iter().flatten().filter_map(Value::as_str).flat_map(str::lines).map(String::from);
        let pending = self.read(loading).into_iter().chain(in_page).take(PENDING_LISTED);
        Ok(pending.map(|label| text::escape(&text::clip(&label, LONGEST_LABEL))).collect())
    }

    /// Each document's two worlds: the page's, and ours.
    pub(crate) fn worlds(&self) -> Vec<(World, World)> {
        self.read(|state| {
            state.frames.iter().filter_map(|(_, frame)| frame.page_world.clone().zip(frame.our_world.clone())).collect()
        })
    }

    async fn quiet(&self) {
        let mut previous = Vec::new();
        let mut stuck = Vec::new();
        let mut animation_rounds = ANIMATION_ROUNDS;
        loop {
            while timeout(RECHECK, self.wait_for(|state| loading(state).is_empty().then_some(()))).await.is_err() {}
            let round_began = Instant::now();
            let mut worlds = self.worlds();
            worlds.retain(|(world, _)| !stuck.contains(&world.serial));
            let rounds = join_all(worlds.iter().map(|worlds| self.idle(worlds, animation_rounds > 0))).await;

            let mut again = false;
            let mut callbacks = Vec::new();
            for ((world, _), round) in worlds.iter().zip(rounds) {
                match round {
                    Ok((count, animated)) => {
                        callbacks.push((world.serial, count));
                        again |= animated;
                    }
                    Err(error) => {
                        again |= matches!(error, Error::Navigated);
                        stuck.push(world.serial);
                    }
                }
            }
            animation_rounds = animation_rounds.saturating_sub(again.into());
            // Frames pass work to each other, so all must be idle in the same round.
            callbacks.sort_unstable();
            again |= worlds.len() > 1 && callbacks != previous;
            previous = callbacks;
            again |= self.read(|state| {
                !loading(state).is_empty()
                    || state.frames.iter().any(|(_, frame)| frame.committed >= Some(round_began))
                    || state
                        .network
                        .newest_first()
                        .take_while(|request| request.began >= round_began)
                        .any(|request| request.kind == "Script")
            });
            if !again {
                return;
            }
        }
    }

    /// Waits until one document is idle. Returns how many callbacks it has run, and whether it was animating.
    async fn idle(&self, (page_world, our_world): &(World, World), await_animations: bool) -> Result<(u64, bool)> {
        let settled = || page_world.run("() => this.__onebrowserWork?.settled()", Vec::new());
        let callbacks = self.unless_stuck(&page_world.session, settled).await?.as_u64().unwrap_or_default();
        let since_ms = self.read(|state| state.action_began.elapsed().as_millis() as u64);
        Ok((callbacks, await_animations && self.call(our_world, "finishAnimations", [since_ms]).await?))
    }
}
