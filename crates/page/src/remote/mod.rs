//! A browser that somebody else runs, for the use of one session. Its provider carries the messages.

mod files;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub(crate) use files::serve_file;
use futures::future::try_join_all;
use onebrowser_cdp::Connection;
use onebrowser_cdp::protocol::{browser, target};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::context::Presence;
use crate::{Browser, Context, Error, Result};

const POPUPS_KEPT: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Others may have tabs there, which we never attach to.
    Guest,
    Owner,
}

/// The context that the session lives in.
pub enum Jar {
    New {
        proxy_server: Option<String>,
    },
    /// The browser's default one, for which a host has set up its own proxy, profile and recording.
    Default,
}

pub struct Remote {
    standing: Standing,
    /// On its own disk.
    download_dir: OnceLock<String>,
    /// The id of the session's context, and whether that is the default one.
    home: OnceLock<(String, bool)>,
    /// The newest, each with its opener. A guest may hear of a popup's download before it is attached to the popup.
    popups: Mutex<VecDeque<(String, String)>>,
    is_interrupted: watch::Sender<bool>,
    released: CancellationToken,
    /// Its provider cancels this when it has done what it can to end it.
    pub given_back: CancellationToken,
    loss: OnceLock<String>,
}

impl Remote {
    pub(crate) fn download_dir(&self) -> String {
        self.download_dir.get().cloned().unwrap_or_default()
    }

    pub(crate) fn loss(&self) -> Option<&str> {
        self.loss.get().map(String::as_str)
    }

    pub fn is_for(&self, context_id: &str) -> bool {
        self.home.get().is_some_and(|(id, _)| id == context_id)
    }

    pub(crate) fn opener_of(&self, page_id: &str) -> Option<String> {
        self.popups.lock().iter().find(|(popup, _)| popup == page_id).map(|(_, opener)| opener.clone())
    }

    /// Its session has no further use for it.
    pub fn release(&self) {
        self.released.cancel();
    }

    pub async fn released(&self) {
        self.released.cancelled().await;
    }

    /// Until [`Browser::rejoin`] or [`Browser::disconnect`].
    pub fn interrupt(&self) {
        self.is_interrupted.send_replace(true);
    }

    pub fn is_interrupted(&self) -> bool {
        *self.is_interrupted.borrow()
    }
}

impl Browser {
    /// Waits while its connection is being restored.
    pub async fn reachable(&self) {
        if let Some(remote) = &self.remote {
            let _ = remote.is_interrupted.subscribe().wait_for(|is_interrupted| !is_interrupted).await;
        }
    }

    /// Its downloads are brought to `download_dir`.
    pub fn over(connection: &Arc<Connection>, standing: Standing, download_dir: PathBuf) -> Arc<Self> {
        let remote = Remote {
            standing,
            download_dir: OnceLock::new(),
            home: OnceLock::new(),
            popups: Mutex::default(),
            is_interrupted: watch::Sender::new(false),
            released: CancellationToken::new(),
            given_back: CancellationToken::new(),
            loss: OnceLock::new(),
        };
        Self::new(connection, download_dir, false, Some(remote))
    }

    pub fn as_remote(&self) -> &Remote {
        self.remote.as_ref().expect("only providers ask, and they made it with `over`")
    }

    pub fn is_guest(&self) -> bool {
        self.remote.as_ref().is_some_and(|remote| remote.standing == Standing::Guest)
    }

    /// A context's id as commands give it. They name the default context by leaving it out.
    pub fn name_of(&self, context_id: &str) -> Option<String> {
        let home = self.remote.as_ref().and_then(|remote| remote.home.get());
        (!home.is_some_and(|(id, is_default)| *is_default && id == context_id)).then(|| context_id.into())
    }

    /// Call once. Closing the context releases the browser.
    pub async fn enter(self: &Arc<Self>, jar: Jar) -> Result<Arc<Context>> {
        let remote = self.as_remote();
        let is_windows = self.session.send(browser::GetVersion {}).await?.user_agent.contains("Windows");
        let temp = if is_windows { r"C:\Windows\Temp\" } else { "/tmp/" };
        let _ = remote.download_dir.set(format!("{temp}onebrowser-downloads-{}", Uuid::new_v4().simple()));
        let (context, is_default) = match jar {
            Jar::New { proxy_server } => (self.new_context(proxy_server).await?, false),
            Jar::Default => (self.register(self.default_context_id().await?, Presence::Driving), true),
        };
        let _ = remote.home.set((context.id().into(), is_default));
        self.take_up().await?;
        Ok(context)
    }

    async fn pages(&self) -> Result<Vec<target::TargetInfo>> {
        Ok(self.session.send(target::GetTargets { filter: json!([{ "type": "page" }]) }).await?.target_infos)
    }

    async fn made_contexts(&self) -> Result<Vec<String>> {
        Ok(self.session.send(target::GetBrowserContexts {}).await?.browser_context_ids)
    }

    /// Only its pages tell it.
    async fn default_context_id(&self) -> Result<String> {
        let (pages, others) = tokio::try_join!(self.pages(), self.made_contexts())?;
        if let Some(page) = pages.into_iter().find(|page| !others.contains(&page.browser_context_id)) {
            return Ok(page.browser_context_id);
        }
        let blank = target::CreateTarget { url: "about:blank", ..Default::default() };
        let target_id = self.session.send(blank).await?.target_id;
        Ok(self.session.send(target::GetTargetInfo { target_id }).await?.target_info.browser_context_id)
    }

    /// Gives the pages of our contexts their tabs.
    async fn take_up(&self) -> Result<()> {
        self.follow_pages();
        let pages = self.pages().await?;
        for context in self.contexts() {
            context.lose_pages(|known| !pages.iter().any(|page| page.target_id == known.id));
        }
        self.as_remote().home.get().iter().for_each(|(id, _)| self.direct_downloads(id));
        self.finish_attaching().await
    }

    pub(crate) fn attach_as_guest(&self, page: &target::TargetInfo) {
        if !self.is_guest() || self.context_of(page).is_none() {
            return;
        }
        self.session.post(target::AttachToTarget { target_id: page.target_id.clone(), flatten: true });
        let mut popups = self.as_remote().popups.lock();
        page.opener_id.iter().for_each(|opener| popups.push_front((page.target_id.clone(), opener.clone())));
        popups.truncate(POPUPS_KEPT);
    }

    /// A guest attaches itself. Chromium has dealt with that when it answers a later command.
    pub async fn finish_attaching(&self) -> Result<()> {
        if self.is_guest() {
            self.session.send(browser::GetVersion {}).await?;
        }
        Ok(())
    }

    /// Call when a new transport has taken the place of a broken one. Each page that is left gets a new tab.
    pub async fn rejoin(&self) -> Result<()> {
        let remote = self.as_remote();
        if let Some((id, false)) = remote.home.get()
            && !self.made_contexts().await?.contains(id)
        {
            return Err(Error::Invalid("The browser that answers now does not have its pages.".into()));
        }
        self.lose_downloads();
        self.contexts().iter().for_each(|context| context.drop_tabs());
        self.take_up().await?;
        remote.is_interrupted.send_replace(false);
        Ok(())
    }

    /// Closes those of the contexts that this browser has, and returns their ids.
    pub async fn dispose_of(&self, mut ids: Vec<String>) -> Result<Vec<String>> {
        let present = self.made_contexts().await?;
        ids.retain(|id| present.contains(id));
        let dispose = |id: &String| self.session.send(target::DisposeBrowserContext { browser_context_id: id.clone() });
        try_join_all(ids.iter().map(dispose)).await?;
        Ok(ids)
    }

    /// Closes what we have opened there, and nothing else.
    pub async fn leave(&self) -> Result<()> {
        let home = self.as_remote().home.get().map(|(id, _)| id.clone());
        let mut ids: Vec<_> = self.contexts().iter().map(|context| context.id().to_owned()).chain(home).collect();
        ids.sort();
        ids.dedup();
        self.dispose_of(ids).await.map(drop)
    }

    /// `loss` says why, in whole sentences, unless we chose to.
    pub fn disconnect(&self, loss: Option<String>) {
        let remote = self.as_remote();
        loss.into_iter().for_each(|loss| drop(remote.loss.set(loss)));
        self.session.connection().close();
        self.lose_downloads();
        self.contexts().iter().for_each(|context| context.lose_tabs());
        remote.is_interrupted.send_replace(false);
    }
}
