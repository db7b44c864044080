//! The running browsers, and a warm context in each for the next session.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use onebrowser_cdp::{Launch, LaunchError};
use onebrowser_page::{Browser, Context};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::error::Result;
use crate::fence::Fence;

/// A test runner's browser stays for its next run.
const WARM_FOR: Duration = Duration::from_secs(600);
const MOST_WARM: usize = 3;

#[derive(Default)]
struct Slot {
    browser: Option<Arc<Browser>>,
    /// It has one blank tab, whose process is running and set up.
    spare: Option<Arc<Context>>,
    /// Not for a headed browser, where a spare would be a window, nor for a test runner's, which makes its own.
    wants_spare: bool,
    unused_since: Option<Instant>,
}

pub(crate) struct Pool {
    state_dir: PathBuf,
    fence: Option<Arc<Fence>>,
    slots: Mutex<HashMap<Launch, Arc<tokio::sync::Mutex<Slot>>>>,
}

impl Pool {
    pub fn new(state_dir: &Path, fence: Option<Arc<Fence>>) -> Self {
        onebrowser_cdp::remove_leftovers(state_dir);
        Self { state_dir: state_dir.into(), fence, slots: Mutex::default() }
    }

    fn slots(&self) -> Vec<Arc<tokio::sync::Mutex<Slot>>> {
        self.slots.lock().values().cloned().collect()
    }

    /// The slot, with a browser that is running.
    async fn started(&self, launch: &Launch) -> Result<(OwnedMutexGuard<Slot>, Arc<Browser>), LaunchError> {
        let slot = self.slots.lock().entry(launch.clone()).or_default().clone();
        let mut slot = slot.lock_owned().await;
        let browser = match slot.browser.clone().filter(|browser| browser.is_alive()) {
            Some(browser) => browser,
            None => {
                *slot = Slot::default();
                let browser = match &self.fence {
                    Some(fence) => fence.launch(&self.state_dir).await?,
                    None => Browser::launch(launch, &self.state_dir).await?,
                };
                slot.browser.insert(browser).clone()
            }
        };
        slot.unused_since = None;
        Ok((slot, browser))
    }

    pub async fn browser(&self, launch: &Launch) -> Result<Arc<Browser>, LaunchError> {
        Ok(self.started(launch).await?.1)
    }

    /// A context that nobody has used. A spare has no proxy.
    pub async fn take(&self, launch: &Launch, proxy: Option<String>) -> Result<Arc<Context>> {
        let (mut slot, browser) = self.started(launch).await?;
        // A spare would keep each user's browser running for good.
        slot.wants_spare = !browser.is_headed() && self.fence.is_none();
        let is_sound = |spare: &Arc<Context>| spare.tabs().iter().all(|tab| !tab.is_crashed());
        match slot.spare.take_if(|_| proxy.is_none()).filter(is_sound) {
            Some(spare) => Ok(spare),
            None => Ok(browser.new_context(proxy).await?),
        }
    }

    pub async fn refill(&self) {
        for slot in self.slots() {
            let mut slot = slot.lock().await;
            let browser = slot.browser.as_ref().filter(|_| slot.wants_spare && slot.spare.is_none());
            if let Some(browser) = browser
                && let Ok(context) = browser.new_context(None).await
                && context.new_tab().await.is_ok()
            {
                slot.spare = Some(context);
            }
        }
    }

    /// Lets go of browsers that have died, of headed ones that nothing uses, and of all but a few recent others.
    pub fn sweep(&self) {
        let mut unused: Vec<_> = self.slots().into_iter().filter_map(|slot| slot.try_lock_owned().ok()).collect();
        unused.retain_mut(|slot| {
            let is_used =
                slot.browser.as_ref().is_some_and(|browser| browser.is_alive() && Arc::strong_count(browser) > 1);
            slot.unused_since = slot.unused_since.or_else(|| Some(Instant::now())).filter(|_| !is_used);
            !is_used
        });
        unused.sort_by_key(|slot| std::cmp::Reverse(slot.unused_since));
        let mut warm = 0;
        for mut slot in unused {
            let is_recent = slot.unused_since.is_some_and(|since| since.elapsed() < WARM_FOR);
            if is_recent
                && warm < MOST_WARM
                && slot.browser.as_ref().is_some_and(|browser| browser.is_alive() && !browser.is_headed())
            {
                warm += 1;
            } else {
                *slot = Slot::default();
            }
        }
        let is_empty = |slot: &tokio::sync::Mutex<Slot>| slot.try_lock().is_ok_and(|slot| slot.browser.is_none());
        self.slots.lock().retain(|_, slot| Arc::strong_count(slot) > 1 || !is_empty(slot));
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
