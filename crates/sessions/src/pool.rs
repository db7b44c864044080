//! The running browsers, and a warm context in each for the next session.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use onebrowser_cdp::Launch;
use onebrowser_page::{Browser, Context};
use parking_lot::Mutex;

use crate::error::Result;

#[derive(Default)]
struct Slot {
    browser: Option<Arc<Browser>>,
    /// It has one blank tab, whose process is running and set up.
    spare: Option<Arc<Context>>,
}

pub(crate) struct Pool {
    state_dir: PathBuf,
    slots: Mutex<HashMap<Launch, Arc<tokio::sync::Mutex<Slot>>>>,
}

impl Pool {
    pub fn new(state_dir: &Path) -> Self {
        onebrowser_cdp::remove_leftovers(state_dir);
        Self { state_dir: state_dir.into(), slots: Mutex::default() }
    }

    fn slots(&self) -> Vec<Arc<tokio::sync::Mutex<Slot>>> {
        self.slots.lock().values().cloned().collect()
    }

    /// A context that nobody has used.
    pub async fn take(&self, launch: &Launch) -> Result<Arc<Context>> {
        let slot = self.slots.lock().entry(launch.clone()).or_default().clone();
        let mut slot = slot.lock().await;
        let browser = match slot.browser.clone().filter(|browser| browser.is_alive()) {
            Some(browser) => browser,
            None => {
                *slot = Slot::default();
                slot.browser.insert(Browser::launch(launch, &self.state_dir).await?).clone()
            }
        };
        let is_sound = |spare: &Arc<Context>| spare.tabs().iter().all(|tab| !tab.is_crashed());
        match slot.spare.take().filter(is_sound) {
            Some(spare) => Ok(spare),
            None => Ok(browser.new_context().await?),
        }
    }

    /// A headed browser gets no spare, as that would be a window.
    pub async fn refill(&self) {
        for slot in self.slots() {
            let mut slot = slot.lock().await;
            let browser = slot.browser.as_ref().filter(|browser| !browser.is_headed() && slot.spare.is_none());
            if let Some(browser) = browser
                && let Ok(context) = browser.new_context().await
                && context.new_tab().await.is_ok()
            {
                slot.spare = Some(context);
            }
        }
    }

    /// Lets go of browsers that have died, and of headed ones that no session uses.
    pub fn sweep(&self) {
        for slot in self.slots() {
            let is_spent =
                |browser: &Arc<Browser>| !browser.is_alive() || browser.is_headed() && Arc::strong_count(browser) == 1;
            if let Ok(mut slot) = slot.try_lock()
                && slot.browser.as_ref().is_some_and(is_spent)
            {
                *slot = Slot::default();
            }
        }
    }

    pub async fn close(&self) {
        for slot in self.slots() {
            // A slot that is busy may be waiting for a hung browser. That one ends when we do.
            if let Some(browser) = slot.try_lock().ok().and_then(|slot| slot.browser.clone()) {
                browser.close().await;
            }
        }
    }
}
