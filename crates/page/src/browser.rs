//! One Chromium: its contexts, and the events that belong to no single tab.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use onebrowser_cdp::protocol::{browser, fetch, runtime, target};
use onebrowser_cdp::{Connection, Event, Launch, LaunchError, Session};
use parking_lot::Mutex;
use serde_json::json;
use tokio::task::JoinHandle;

use crate::context::Presence;
use crate::unseen::Unseen;
use crate::{Context, Download, PageChange, Remote, Result};

pub const NO_PROXY_BYPASS: &str = "<-loopback>";

type RunningDownload = (Arc<Download>, Weak<Context>);

pub struct Browser {
    pub session: Session,
    /// Downloads arrive here, each named by its id.
    pub(crate) download_dir: PathBuf,
    /// `None` for a process of our own.
    pub remote: Option<Remote>,
    headed: bool,
    contexts: Mutex<HashMap<String, Weak<Context>>>,
    downloads: Mutex<HashMap<String, RunningDownload>>,
    pub(crate) unseen: Mutex<Unseen>,
    /// Holds the process, and ends it when the connection closes.
    keeper: Mutex<Option<JoinHandle<()>>>,
}

impl Browser {
    pub async fn launch(launch: &Launch, state_dir: &Path) -> Result<Arc<Self>, LaunchError> {
        let mut process = launch.start(state_dir).await?;
        let browser = Self::new(&process.connection, process.scratch.join("downloads"), launch.display.is_some(), None);
        browser.follow_pages();
        let weak = Arc::downgrade(&browser);
        *browser.keeper.lock() = Some(tokio::spawn(async move {
            process.gone().await;
            process.connection.close();
            for context in weak.upgrade().map(|browser| browser.contexts()).unwrap_or_default() {
                context.lose_tabs();
            }
            process.end().await;
        }));
        Ok(browser)
    }

    pub(crate) fn new(
        connection: &Arc<Connection>,
        download_dir: PathBuf,
        headed: bool,
        remote: Option<Remote>,
    ) -> Arc<Self> {
        let browser = Arc::new(Self {
            session: connection.browser(),
            download_dir,
            remote,
            headed,
            contexts: Mutex::default(),
            downloads: Mutex::default(),
            unseen: Mutex::default(),
            keeper: Mutex::default(),
        });
        let weak = Arc::downgrade(&browser);
        browser.session.listen(move |event| {
            if let Some(browser) = weak.upgrade() {
                browser.handle(event);
            }
        });
        browser
    }

    pub(crate) fn follow_pages(&self) {
        let pages = json!([{ "type": "page" }]);
        self.session.post(target::SetDiscoverTargets { discover: true, filter: Some(pages.clone()) });
        // That would hold up every new page, whoever opens it.
        if !self.is_guest() {
            self.session.post(target::SetAutoAttach {
                auto_attach: true,
                wait_for_debugger_on_start: true,
                flatten: true,
                filter: Some(pages),
            });
        }
    }

    /// From now on no page of any context can load a `file:` URL, whoever drives it.
    pub async fn forbid_files(&self) -> Result<()> {
        let patterns = json!([{ "urlPattern": "file:*" }]);
        Ok(self.session.send(fetch::Enable { patterns, handle_auth_requests: false }).await.map(drop)?)
    }

    pub fn is_headed(&self) -> bool {
        self.headed
    }

    pub fn is_alive(&self) -> bool {
        !self.session.connection().is_closed()
    }

    /// Why the browser has gone, in whole sentences, unless it is still there or we have let go of it.
    pub fn loss(&self) -> Option<&str> {
        match &self.remote {
            Some(remote) => remote.loss(),
            None => (!self.is_alive()).then_some("Its browser crashed or was killed."),
        }
    }

    /// With a proxy, no request goes direct, not even one to loopback.
    pub async fn new_context(self: &Arc<Self>, proxy_server: Option<String>) -> Result<Arc<Context>> {
        let proxy_bypass_list = proxy_server.is_some().then_some(NO_PROXY_BYPASS);
        let id = self
            .session
            .send(target::CreateBrowserContext { proxy_server, proxy_bypass_list })
            .await?
            .browser_context_id;
        self.direct_downloads(&id);
        Ok(self.register(id, Presence::Driving))
    }

    /// A context that another CDP client has just made, and will drive.
    pub fn tenant_context(self: &Arc<Self>, id: String) -> Arc<Context> {
        self.register(id, Presence::Absent)
    }

    pub(crate) fn register(self: &Arc<Self>, id: String, presence: Presence) -> Arc<Context> {
        let context = Arc::new(Context::new(self.clone(), id.clone(), presence));
        let mut contexts = self.contexts.lock();
        contexts.retain(|_, context| context.strong_count() > 0);
        contexts.insert(id, Arc::downgrade(&context));
        context
    }

    /// Our folder for downloads, on the browser's own machine.
    pub fn download_path(&self) -> String {
        self.remote.as_ref().map_or_else(|| self.download_dir.to_string_lossy().into(), Remote::download_dir)
    }

    /// The command that sends a context's downloads to our folder.
    pub fn download_behavior(&self, context_id: &str) -> browser::SetDownloadBehavior {
        browser::SetDownloadBehavior {
            behavior: "allowAndName",
            browser_context_id: self.name_of(context_id),
            download_path: self.download_path(),
            events_enabled: true,
        }
    }

    pub(crate) fn direct_downloads(&self, context_id: &str) {
        self.session.post(self.download_behavior(context_id));
    }

    /// Returns once the processes and their files are gone.
    pub async fn close(&self) {
        self.session.connection().close();
        let keeper = self.keeper.lock().take();
        if let Some(keeper) = keeper {
            let _ = keeper.await;
        }
    }

    /// Whether another CDP client drives the context, and so resumes its new targets.
    pub fn has_tenant(&self, context_id: &str) -> bool {
        self.context(context_id).is_some_and(|context| context.has_tenant())
    }

    pub(crate) fn contexts(&self) -> Vec<Arc<Context>> {
        self.contexts.lock().values().filter_map(Weak::upgrade).collect()
    }

    pub(crate) fn context(&self, id: &str) -> Option<Arc<Context>> {
        self.contexts.lock().get(id)?.upgrade()
    }

    fn handle(&self, event: &Event) {
        match target::Event::parse(event) {
            Some(target::Event::Attached(attached)) if attached.target_info.r#type == "page" => self.adopt(attached),
            Some(target::Event::Detached(detached)) => {
                self.contexts().iter().for_each(|context| context.remove_tab(&detached.session_id));
            }
            Some(target::Event::Created(created)) => {
                self.attach_as_guest(&created.target_info);
                self.note_page(PageChange::Opened, created.target_info);
            }
            Some(target::Event::InfoChanged(changed)) => self.note_page(PageChange::Changed, changed.target_info),
            Some(target::Event::Destroyed(target::Destroyed { target_id })) => {
                self.unseen.lock().targets.remove(&target_id);
                let info = target::TargetInfo { target_id, ..Default::default() };
                self.contexts().iter().for_each(|context| context.note_page(PageChange::Closed, info.clone()));
            }
            _ => {}
        }
        if let Some(fetch::Event::Paused(paused)) = fetch::Event::parse(event) {
            self.session.post(fetch::Fail { request_id: paused.request_id, error_reason: "AccessDenied" });
        }
        match browser::Event::parse(event) {
            Some(browser::Event::DownloadWillBegin(begun)) => self.begin_download(begun),
            Some(browser::Event::DownloadProgress(progress)) if progress.state != "inProgress" => {
                let ended = self.downloads.lock().remove(&progress.guid);
                if let Some((download, context)) = ended {
                    tokio::spawn(download.end(context.upgrade(), progress));
                }
            }
            _ => {}
        }
    }

    /// A page with a subtype, such as a prerendered one, is no tab.
    pub(crate) fn context_of(&self, info: &target::TargetInfo) -> Option<Arc<Context>> {
        self.context(&info.browser_context_id).filter(|_| info.subtype.is_none() && !self.is_unseen(info))
    }

    fn note_page(&self, change: PageChange, info: target::TargetInfo) {
        if let Some(context) = self.context_of(&info) {
            context.note_page(change, info);
        }
    }

    fn adopt(&self, attached: target::Attached) {
        let session = self.session.attached(&attached.session_id);
        if !attached.waiting_for_debugger && self.is_unseen(&attached.target_info) {
            return;
        }
        let waits_for_us = attached.waits_for_every_session();
        match self.context_of(&attached.target_info) {
            Some(context) if context.adopt_aide(&session, &attached) => return,
            Some(context) if context.add_tab(session.clone(), attached) => return,
            Some(_) if !waits_for_us => {}
            _ => session.post(runtime::Resume {}),
        }
        self.session.post(target::DetachFromTarget { session_id: session.id().into() });
    }

    fn begin_download(&self, begun: browser::DownloadWillBegin) {
        for context in self.contexts() {
            let holder = context.tabs().into_iter().find(|tab| tab.has_frame(&begun.frame_id));
            if let Some(tab) = holder.or_else(|| context.tab(&self.remote.as_ref()?.opener_of(&begun.frame_id)?))
                && !tab.is_anothers()
            {
                let download = tab.begin_download(begun.suggested_filename, begun.url);
                return drop(self.downloads.lock().insert(begun.guid, (download, Arc::downgrade(&context))));
            }
        }
    }

    /// We will not hear how they end.
    pub(crate) fn lose_downloads(&self) {
        let lost = std::mem::take(&mut *self.downloads.lock());
        lost.values().for_each(|(download, _)| download.fail("the connection to the browser broke off"));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session.connection().close();
    }
}
