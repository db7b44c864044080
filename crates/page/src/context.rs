//! A browser context: one cookie jar and its tabs.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use onebrowser_cdp::Session;
use onebrowser_cdp::protocol::{runtime, target};
use parking_lot::Mutex;

use crate::emulate::DEFAULT_VIEWPORT;
use crate::{Browser, Error, Notice, Result, Tab};

/// Further tabs are closed at once, so that a page cannot open popups without end.
const MOST_TABS: usize = 100;

/// A tab's dealings with the disk.
pub trait Files: Send + Sync {
    /// Whether the page may load this `file:` URL's path.
    fn may_load(&self, path: &Path) -> bool;
    /// Moves a finished download to where it belongs. The page chose `suggested_name`.
    fn keep_download(&self, file: &Path, suggested_name: &str) -> io::Result<PathBuf>;
}

/// Dropping this closes its tabs and forgets its cookies.
pub struct Context {
    browser: Arc<Browser>,
    id: String,
    tabs: Mutex<Vec<Arc<Tab>>>,
    /// For tabs that a person opens.
    files: Mutex<Option<Arc<dyn Files>>>,
}

impl Context {
    pub(crate) fn new(browser: Arc<Browser>, id: String) -> Self {
        Self { browser, id, tabs: Mutex::default(), files: Mutex::default() }
    }

    pub fn browser(&self) -> &Arc<Browser> {
        &self.browser
    }

    pub fn set_files(&self, files: Arc<dyn Files>) {
        *self.files.lock() = Some(files);
    }

    /// Oldest first.
    pub fn tabs(&self) -> Vec<Arc<Tab>> {
        self.tabs.lock().clone()
    }

    pub(crate) fn tab(&self, target_id: &str) -> Option<Arc<Tab>> {
        self.tabs.lock().iter().find(|tab| tab.id() == target_id).cloned()
    }

    pub async fn new_tab(&self) -> Result<Arc<Tab>> {
        let blank = target::CreateTarget { url: "about:blank", browser_context_id: self.id.clone() };
        // Chromium attaches us before it answers.
        let created = self.browser.session.send(blank).await?;
        let too_many = || Error::Invalid(format!("A session holds at most {MOST_TABS} tabs. Close one first."));
        self.tab(&created.target_id).ok_or_else(too_many)
    }

    pub(crate) fn add_tab(&self, session: Session, info: target::TargetInfo) {
        let tabs = self.tabs();
        if tabs.len() >= MOST_TABS {
            session.post(runtime::Resume {});
            return self.browser.session.post(target::CloseTarget { target_id: info.target_id });
        }
        // A link opened with a modifier key names no opener.
        let opener = match &info.opener_id {
            Some(id) => self.tab(id),
            None => tabs.into_iter().find(|tab| tab.read(|state| state.awaits_popup())),
        };
        let files = opener
            .as_ref()
            .map_or_else(|| self.files.lock().clone(), |opener| opener.read(|state| state.files.clone()));
        let viewport = (!self.browser.is_headed()).then_some(DEFAULT_VIEWPORT);
        let tab = Tab::attach(session, info, opener.as_ref(), files, viewport);
        self.tabs.lock().push(tab.clone());
        if let Some(opener) = opener {
            opener.update(|state| {
                state.popup_requested = None;
                state.popups.retain(|popup| popup.strong_count() > 0);
                state.popups.push(Arc::downgrade(&tab));
                state.notify(Notice::Popup(tab));
            });
        }
    }

    pub(crate) fn remove_tab(&self, session_id: &str) {
        let removed: Vec<_> = self.tabs.lock().extract_if(.., |tab| tab.session.id() == session_id).collect();
        removed.iter().for_each(|tab| tab.mark_closed());
    }

    pub(crate) fn lose_tabs(&self) {
        let tabs = std::mem::take(&mut *self.tabs.lock());
        tabs.iter().for_each(|tab| tab.mark_closed());
    }

    /// Closes the tabs and forgets the cookies now, whoever still holds this.
    pub fn close(&self) {
        self.browser.session.post(target::DisposeBrowserContext { browser_context_id: self.id.clone() });
        self.lose_tabs();
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.close();
    }
}
