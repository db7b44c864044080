//! A browser context: one cookie jar and its tabs.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::join_all;
use onebrowser_cdp::Session;
use onebrowser_cdp::protocol::{browser, runtime, target};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::emulate::DEFAULT_VIEWPORT;
use crate::tab::Beginning;
use crate::{Browser, Error, Notice, Outfit, Result, Tab, TenantPage};

/// Further tabs are closed at once, so that a page cannot open popups without end.
const MOST_TABS: usize = 100;
const BROWSER_PATIENCE: Duration = Duration::from_secs(1);

/// A tab's dealings with the disk.
pub trait Files: Send + Sync {
    /// Whether the page may load this `file:` URL's path.
    fn may_load(&self, path: &Path) -> bool;
    /// Moves a finished download to where it belongs. The page chose its suggested name.
    fn keep_download(&self, file: &Path, download: &crate::Download) -> io::Result<PathBuf>;
}

/// What the browser itself knows of a tab, whether we are attached to it or not.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PageInfo {
    pub id: String,
    pub url: String,
    pub title: String,
}

#[derive(Debug, Clone, Copy)]
pub enum PageChange {
    Opened,
    Changed,
    Closed,
}

/// How far our own driver is in a context.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    /// A tenant drives it, and we are attached to none of its pages.
    Absent,
    /// A tenant drives it, and our tabs change nothing that it could notice.
    Watching,
    Driving,
}

type Observer = Box<dyn Fn(PageChange, &PageInfo) + Send + Sync>;

/// Dropping this closes its tabs and forgets its cookies.
pub struct Context {
    browser: Arc<Browser>,
    id: String,
    presence: Mutex<Presence>,
    pages: Mutex<Vec<PageInfo>>,
    tabs: Mutex<Vec<Arc<Tab>>>,
    /// By target id.
    tenant_pages: Mutex<HashMap<String, Arc<TenantPage>>>,
    pub(crate) outfit: Arc<OnceLock<Outfit>>,
    /// For tabs that a person opens.
    files: Mutex<Option<Arc<dyn Files>>>,
    observer: OnceLock<Observer>,
    /// Told when its pages or its tabs change.
    pub changes: watch::Sender<()>,
    pub recorder: Arc<crate::Recorder>,
    pub(crate) out_of_sight: AtomicBool,
    /// Each as it was before.
    pub(crate) hidden_windows: tokio::sync::Mutex<Vec<browser::Window>>,
}

impl Context {
    pub(crate) fn new(browser: Arc<Browser>, id: String, presence: Presence) -> Self {
        Self {
            browser,
            id,
            presence: Mutex::new(presence),
            pages: Mutex::default(),
            tabs: Mutex::default(),
            tenant_pages: Mutex::default(),
            outfit: Arc::default(),
            files: Mutex::default(),
            observer: OnceLock::new(),
            changes: watch::Sender::new(()),
            recorder: Arc::default(),
            out_of_sight: AtomicBool::new(false),
            hidden_windows: tokio::sync::Mutex::default(),
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its id as commands give it.
    pub fn name(&self) -> Option<String> {
        self.browser.name_of(&self.id)
    }

    pub fn browser(&self) -> &Arc<Browser> {
        &self.browser
    }

    pub fn set_files(&self, files: Arc<dyn Files>) {
        *self.files.lock() = Some(files);
    }

    pub(crate) fn has_tenant(&self) -> bool {
        *self.presence.lock() != Presence::Driving
    }

    /// Only the first observer counts.
    pub fn observe(&self, observer: impl Fn(PageChange, &PageInfo) + Send + Sync + 'static) {
        let _ = self.observer.set(Box::new(observer));
    }

    /// Oldest first.
    pub fn pages(&self) -> Vec<PageInfo> {
        self.pages.lock().clone()
    }

    /// Oldest first. A tenant's context has none until it is [watched](Self::watch).
    pub fn tabs(&self) -> Vec<Arc<Tab>> {
        self.tabs.lock().clone()
    }

    pub fn tab(&self, target_id: &str) -> Option<Arc<Tab>> {
        self.tabs.lock().iter().find(|tab| tab.id() == target_id).cloned()
    }

    pub fn title_of(&self, tab: &Tab) -> String {
        self.pages.lock().iter().find(|page| page.id == tab.id()).map(|page| page.title.clone()).unwrap_or_default()
    }

    /// Chromium sends no event when only a title changes. No page is asked, so none can hold this up.
    pub async fn refresh_titles(&self) {
        let describe = |page: PageInfo| self.browser.session.send(target::GetTargetInfo { target_id: page.id });
        let described = timeout(BROWSER_PATIENCE, join_all(self.pages().into_iter().map(describe))).await;
        for described in described.into_iter().flatten().flatten() {
            self.note_page(PageChange::Changed, described.target_info);
        }
    }

    pub(crate) fn note_page(&self, change: PageChange, info: target::TargetInfo) {
        let mut page = PageInfo { id: info.target_id, url: info.url, title: info.title };
        let mut pages = self.pages.lock();
        match (change, pages.iter().position(|known| known.id == page.id)) {
            (PageChange::Opened, None) => pages.push(page.clone()),
            (PageChange::Changed, Some(at)) if pages[at] != page => pages[at] = page.clone(),
            (PageChange::Closed, Some(at)) => page = pages.remove(at),
            _ => return,
        }
        drop(pages);
        self.changes.send_replace(());
        self.observer.get().iter().for_each(|observer| observer(change, &page));
    }

    pub async fn new_tab(&self) -> Result<Arc<Tab>> {
        let blank = target::CreateTarget { url: "about:blank", browser_context_id: self.name(), hidden: None };
        // Chromium attaches us before it answers.
        let created = self.browser.session.send(blank).await?;
        self.browser.finish_attaching().await?;
        let too_many = || Error::Invalid(format!("A session holds at most {MOST_TABS} tabs. Close one first."));
        self.tab(&created.target_id).ok_or_else(too_many)
    }

    pub fn add_tenant_page(&self, target_id: &str, page: Arc<TenantPage>) {
        self.tenant_pages.lock().insert(target_id.into(), page);
    }

    pub fn remove_tenant_page(&self, target_id: &str) {
        let removed = self.tenant_pages.lock().remove(target_id);
        drop(removed);
    }

    /// Gives a tenant's pages their tabs, now and as they open.
    pub async fn watch(&self) {
        {
            let mut presence = self.presence.lock();
            if *presence == Presence::Absent {
                *presence = Presence::Watching;
            }
        }
        let unattached = self.pages().into_iter().filter(|page| self.tab(&page.id).is_none());
        let attach =
            |page: PageInfo| self.browser.session.send(target::AttachToTarget { target_id: page.id, flatten: true });
        let _ = timeout(BROWSER_PATIENCE, join_all(unattached.map(attach))).await;
    }

    /// The tenant has gone. Unless somebody is looking, its pages' scripts stop, unnoticed by them, so that they stay as
    /// they were left and cannot disturb later tests.
    pub fn put_to_sleep(&self) {
        if *self.presence.lock() == Presence::Absent {
            self.tenant_pages.lock().values().for_each(|page| page.put_to_sleep());
        }
    }

    /// Drives the pages of a tenant that has gone, as if they were our own.
    pub async fn take_over(&self) {
        if std::mem::replace(&mut *self.presence.lock(), Presence::Driving) != Presence::Driving {
            self.browser.direct_downloads(&self.id);
            let pages: Vec<_> = self.tenant_pages.lock().values().cloned().collect();
            pages.iter().for_each(|page| page.wake());
            self.tabs().iter().for_each(|tab| tab.take_over());
        }
        self.watch().await;
    }

    /// Chromium has attached us to one of the context's pages. False if that session is not wanted.
    pub(crate) fn add_tab(&self, session: Session, attached: target::Attached) -> bool {
        let has_no_opener_access = attached.waits_for_every_session();
        let target::Attached { target_info: info, waiting_for_debugger, .. } = attached;
        let (presence, tabs) = (*self.presence.lock(), self.tabs());
        if presence == Presence::Absent || self.tab(&info.target_id).is_some() {
            return false;
        }
        if presence == Presence::Watching && waiting_for_debugger {
            // This session would hold the page up until we resume it, and that would be too early for its tenant.
            self.browser.session.post(target::AttachToTarget { target_id: info.target_id, flatten: true });
            return false;
        }
        if presence == Presence::Driving && tabs.len() >= MOST_TABS {
            session.post(runtime::Resume {});
            self.browser.session.post(target::CloseTarget { target_id: info.target_id });
            return false;
        }
        // A link opened with a modifier key names no opener.
        let opener = match &info.opener_id {
            Some(id) => self.tab(id),
            None => tabs.into_iter().find(|tab| tab.read(|state| state.awaits_popup())),
        };
        let tenant = self.tenant_pages.lock().get(&info.target_id).cloned();
        let is_new = tenant.is_none() && presence == Presence::Driving;
        let tab = Tab::attach(
            session,
            info.target_id,
            Beginning {
                files: opener
                    .as_ref()
                    .map_or_else(|| self.files.lock().clone(), |opener| opener.read(|state| state.files.clone())),
                viewport: (self.outfit.get().and_then(|outfit| outfit.viewport))
                    .or((!self.browser.is_headed()).then_some(DEFAULT_VIEWPORT))
                    .filter(|_| is_new),
                outfit: self.outfit.clone(),
                watching: presence == Presence::Watching,
                opener: opener.clone(),
                recorder: self.recorder.clone(),
                tenant,
                is_remote: self.browser.remote.is_some(),
            },
        );
        tab.update(|state| state.expects_page = has_no_opener_access);
        self.tabs.lock().push(tab.clone());
        self.changes.send_replace(());
        if let Some(opener) = opener {
            opener.update(|state| {
                state.popup_requested = None;
                state.popups.retain(|popup| popup.strong_count() > 0);
                state.popups.push(Arc::downgrade(&tab));
                if is_new && state.visitor.is_none() {
                    state.notify(Notice::Popup(tab));
                }
            });
        }
        true
    }

    pub(crate) fn remove_tab(&self, session_id: &str) {
        self.outfit.get().iter().for_each(|outfit| outfit.forget_session(session_id));
        let removed: Vec<_> = self.tabs.lock().extract_if(.., |tab| tab.session.id() == session_id).collect();
        for tab in removed {
            tab.mark_closed();
            self.changes.send_replace(());
        }
    }

    /// Our sessions on its pages have ended, though the pages may still be there.
    pub(crate) fn drop_tabs(&self) {
        self.outfit.get().iter().for_each(|outfit| outfit.forget_aides());
        let tabs = std::mem::take(&mut *self.tabs.lock());
        tabs.iter().for_each(|tab| tab.mark_closed());
    }

    pub(crate) fn lose_tabs(&self) {
        self.drop_tabs();
        self.lose_pages(|_| true);
    }

    pub(crate) fn lose_pages(&self, is_gone: impl Fn(&PageInfo) -> bool) {
        for page in self.pages().into_iter().filter(is_gone) {
            self.note_page(PageChange::Closed, target::TargetInfo { target_id: page.id, ..Default::default() });
        }
    }

    /// Closes the tabs and forgets the cookies now, whoever still holds this.
    pub fn close(&self) {
        match self.browser.remote.as_ref().filter(|remote| remote.is_for(&self.id)) {
            Some(remote) => remote.release(),
            None => self.browser.session.post(target::DisposeBrowserContext { browser_context_id: self.id.clone() }),
        }
        self.lose_tabs();
        let pages = std::mem::take(&mut *self.tenant_pages.lock());
        drop(pages);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.close();
    }
}
