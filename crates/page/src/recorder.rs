//! Acting in pages that an editor's recorder is in. The part in the page is web/injected/src/recorder.ts.

use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use onebrowser_cdp::protocol::runtime::Argument;
use onebrowser_web::RECORDER;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::frames::World;
use crate::{Context, Notice, Tab};

/// The editor may be frozen, and must not freeze an agent.
const EDITOR_PATIENCE: Duration = Duration::from_secs(6);
const DISMISSAL_PATIENCE: Duration = Duration::from_secs(3);

/// Matches `Mode` in web/preload/src/editor.ts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RecorderMode {
    #[default]
    Off,
    /// It takes every click for itself.
    Picking,
    Recording,
}

/// One for each context, shared with its tabs.
#[derive(Default)]
pub struct Recorder {
    mode: Mutex<RecorderMode>,
    /// The tab in which an agent last acted while the recorder was on. The editor may not have been shown it yet.
    pub wanted_tab: watch::Sender<String>,
}

impl Recorder {
    pub fn mode(&self) -> RecorderMode {
        *self.mode.lock()
    }

    pub fn set_mode(&self, mode: RecorderMode) {
        *self.mode.lock() = mode;
        self.wanted_tab.send_replace(String::new());
    }
}

/// An agent's action under the recorder's eyes, which ends when this is dropped.
pub struct Recorded<'a>(&'a Tab);

impl Drop for Recorded<'_> {
    fn drop(&mut self) {
        drop(self.0.tell_recorders("end"));
    }
}

fn tell(world: &World, verb: &str, detail: &str) -> impl Future<Output = ()> + use<> {
    let told = world.run(RECORDER, vec![Argument::Value(verb.into()), Argument::Value(detail.into())]);
    timeout(EDITOR_PATIENCE, told).map(drop)
}

impl Tab {
    /// The commands are sent at once.
    fn tell_recorders(&self, verb: &str) -> impl Future<Output = ()> + use<> {
        join_all(self.worlds().iter().map(|(page_world, _)| tell(page_world, verb, "")).collect::<Vec<_>>()).map(drop)
    }

    pub(crate) fn is_recorded(&self) -> bool {
        self.recorder.mode() == RecorderMode::Recording
    }

    /// Hold the result for an action. `None`, at once, unless an editor is picking or recording.
    pub async fn meet_recorder(&self) -> Option<Recorded<'_>> {
        let recorded = (self.recorder.mode() != RecorderMode::Off).then(|| Recorded(self))?;
        self.recorder.wanted_tab.send_replace(self.id().into());
        self.tell_recorders("begin").await;
        Some(recorded)
    }

    /// What the rest of this action types is left out of the recorded test.
    pub(crate) fn conceal_from_recorder(&self) {
        if self.is_recorded() {
            drop(self.tell_recorders("conceal"));
        }
    }

    /// Call after input. A recorder may hold that back for a moment, and a picker keeps it.
    pub(crate) async fn recorder_has_delivered(&self) {
        match self.recorder.mode() {
            RecorderMode::Off => {}
            RecorderMode::Recording => self.tell_recorders("delivered").await,
            RecorderMode::Picking => self.update(|state| {
                state.notices.retain(|notice| !matches!(notice, Notice::Picking));
                state.notify(Notice::Picking);
            }),
        }
    }

    /// Call once the tab has arrived where it was sent.
    pub async fn record_navigation(&self, url: &str) {
        if self.is_recorded() {
            self.recorder.wanted_tab.send_replace(self.id().into());
            let has_world = self.wait_for(|state| state.frames.main().page_world.clone());
            if let Ok(world) = timeout(EDITOR_PATIENCE, has_world).await {
                tell(&world, "navigated", url).await;
            }
        }
    }
}

impl Context {
    /// The editor has gone, and its recorder must leave the pages to others. The result says when another may come.
    pub fn dismiss_recorder(&self) -> impl Future<Output = ()> + use<> {
        self.recorder.set_mode(RecorderMode::Off);
        let dismissals: Vec<_> = self.tabs().iter().map(|tab| tab.tell_recorders("dismiss")).collect();
        timeout(DISMISSAL_PATIENCE, join_all(dismissals)).map(drop)
    }
}
