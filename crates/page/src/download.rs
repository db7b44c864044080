//! A file that a page downloads.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use onebrowser_cdp::protocol::{browser, target};
use tokio::sync::watch;

use crate::{Context, Files, Notice, Tab};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    Running,
    Saved(PathBuf),
    Failed(String),
}

pub struct Download {
    pub suggested_name: String,
    pub url: String,
    pub began: SystemTime,
    progress: watch::Sender<Progress>,
    files: Option<Arc<dyn Files>>,
}

impl Download {
    pub fn progress(&self) -> Progress {
        self.progress.borrow().clone()
    }

    pub async fn finished(&self) -> Progress {
        let _ = self.progress.subscribe().wait_for(|progress| *progress != Progress::Running).await;
        self.progress()
    }

    pub(crate) fn fail(&self, reason: &str) {
        self.progress.send_replace(Progress::Failed(reason.into()));
    }

    pub(crate) async fn end(self: Arc<Self>, context: Option<Arc<Context>>, end: browser::DownloadProgress) {
        let Some((context, files)) = context.zip(self.files.clone()).filter(|_| end.state == "completed") else {
            return self.fail("the server refused it, or broke it off");
        };
        let file = context.downloaded_file(&end).await;
        tokio::task::spawn_blocking(move || match file.and_then(|file| files.keep_download(&file, &self)) {
            Ok(path) => drop(self.progress.send_replace(Progress::Saved(path))),
            Err(error) => self.fail(&error.to_string()),
        });
    }
}

impl Tab {
    pub(crate) fn begin_download(self: Arc<Self>, suggested_name: String, url: String) -> Arc<Download> {
        // A popup that only downloads has no further use, so the news goes to its opener.
        let opener = self.opener().filter(|_| {
            self.is_blank()
                && self.read(|state| {
                    state.frames.main().navigation().is_some()
                        || state.network.newest_first().any(|request| request.kind == "Document")
                })
        });
        if opener.is_some() {
            self.session.connection().browser().post(target::CloseTarget { target_id: self.id().into() });
            self.update(|state| state.closed = true);
        }
        let tab = opener.or_else(|| self.opener().filter(|_| self.is_blank())).unwrap_or(self);
        tab.update(|state| {
            let progress = watch::Sender::new(Progress::Running);
            let download = Arc::new(Download {
                suggested_name,
                url,
                began: SystemTime::now(),
                progress,
                files: state.files.clone(),
            });
            state.notify(Notice::Download(download.clone()));
            state.last_download = Some(download.clone());
            download
        })
    }

    pub fn last_download(&self) -> Option<Arc<Download>> {
        self.read(|state| state.last_download.clone())
    }

    /// The first download to begin after `previous`.
    pub async fn download_after(&self, previous: Option<Arc<Download>>) -> Arc<Download> {
        let is_new =
            |download: &Arc<Download>| !previous.as_ref().is_some_and(|previous| Arc::ptr_eq(previous, download));
        self.wait_for(|state| state.last_download.clone().filter(is_new)).await
    }
}
