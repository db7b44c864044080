//! One Chromium: its contexts, and the events that belong to no single tab.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use onebrowser_cdp::protocol::{browser, runtime, target};
use onebrowser_cdp::{Event, Launch, LaunchError, Session};
use parking_lot::Mutex;
use serde_json::json;
use tokio::task::JoinHandle;

use crate::{Context, Download, Result, Tab};

pub struct Browser {
    pub(crate) session: Session,
    pub(crate) download_dir: PathBuf,
    headed: bool,
    contexts: Mutex<HashMap<String, Weak<Context>>>,
    downloads: Mutex<HashMap<String, Arc<Download>>>,
    /// Holds the process, and ends it when the connection closes.
    keeper: Mutex<Option<JoinHandle<()>>>,
}

impl Browser {
    pub async fn launch(launch: &Launch, state_dir: &Path) -> Result<Arc<Self>, LaunchError> {
        let mut process = launch.start(state_dir).await?;
        let browser = Arc::new(Self {
            session: process.connection.browser(),
            download_dir: process.scratch.join("downloads"),
            headed: launch.display.is_some(),
            contexts: Mutex::default(),
            downloads: Mutex::default(),
            keeper: Mutex::default(),
        });
        let weak = Arc::downgrade(&browser);
        browser.session.listen(move |event| {
            if let Some(browser) = weak.upgrade() {
                browser.handle(event);
            }
        });
        let pages = json!([{ "type": "page" }]);
        browser.session.post(target::SetAutoAttach {
            auto_attach: true,
            wait_for_debugger_on_start: true,
            flatten: true,
            filter: Some(pages),
        });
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

    pub fn is_headed(&self) -> bool {
        self.headed
    }

    pub fn is_alive(&self) -> bool {
        !self.session.connection().is_closed()
    }

    pub async fn new_context(self: &Arc<Self>) -> Result<Arc<Context>> {
        let id = self.session.send(target::CreateBrowserContext {}).await?.browser_context_id;
        self.session.post(browser::SetDownloadBehavior {
            behavior: "allowAndName",
            browser_context_id: id.clone(),
            download_path: self.download_dir.to_string_lossy().into(),
            events_enabled: true,
        });
        let context = Arc::new(Context::new(self.clone(), id.clone()));
        let mut contexts = self.contexts.lock();
        contexts.retain(|_, context| context.strong_count() > 0);
        contexts.insert(id, Arc::downgrade(&context));
        Ok(context)
    }

    /// Returns once the processes and their files are gone.
    pub async fn close(&self) {
        self.session.connection().close();
        let keeper = self.keeper.lock().take();
        if let Some(keeper) = keeper {
            let _ = keeper.await;
        }
    }

    fn contexts(&self) -> Vec<Arc<Context>> {
        self.contexts.lock().values().filter_map(Weak::upgrade).collect()
    }

    fn context(&self, id: &str) -> Option<Arc<Context>> {
        self.contexts.lock().get(id)?.upgrade()
    }

    fn handle(&self, event: &Event) {
        match target::Event::parse(event) {
            Some(target::Event::Attached(attached)) => self.adopt(attached),
            Some(target::Event::Detached(detached)) => {
                self.contexts().iter().for_each(|context| context.remove_tab(&detached.session_id));
            }
            None => {}
        }
        match browser::Event::parse(event) {
            Some(browser::Event::DownloadWillBegin(begun)) => self.begin_download(begun),
            Some(browser::Event::DownloadProgress(progress)) if progress.state != "inProgress" => {
                if let Some(download) = self.downloads.lock().remove(&progress.guid) {
                    download.end(progress.state == "completed", self.download_dir.join(progress.guid));
                }
            }
            _ => {}
        }
    }

    fn adopt(&self, target::Attached { session_id, target_info: info }: target::Attached) {
        let session = self.session.attached(&session_id);
        match self.context(&info.browser_context_id).filter(|_| info.subtype.is_none()) {
            Some(context) => context.add_tab(session, info),
            None => {
                session.post(runtime::Resume {});
                self.session.post(target::DetachFromTarget { session_id });
            }
        }
    }

    fn begin_download(&self, begun: browser::DownloadWillBegin) {
        let has_frame = |tab: &Arc<Tab>| tab.read(|state| state.frames.get(&begun.frame_id).is_some());
        if let Some(tab) = self.contexts().iter().flat_map(|context| context.tabs()).find(has_frame) {
            let download = tab.begin_download(begun.suggested_filename, begun.url);
            self.downloads.lock().insert(begun.guid, download);
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session.connection().close();
    }
}
