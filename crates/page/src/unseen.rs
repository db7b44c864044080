//! A page of our own that is no tab. The headless shell announces it like any other, so it is told apart by when it is
//! announced: between the answers to two commands that are sent together.

use std::collections::HashSet;
use std::sync::Arc;

use onebrowser_cdp::protocol::{Command, browser, target};
use onebrowser_cdp::{Session, json};
use serde_json::value::to_raw_value;
use tokio::sync::oneshot;

use crate::{Browser, Context, Error, Result};

#[derive(Default)]
pub(crate) struct Unseen {
    /// The context in which one is being made just now.
    expected_in: Option<String>,
    pub targets: HashSet<String>,
}

/// Closed when dropped.
pub(crate) struct UnseenPage {
    target_id: String,
    browser: Session,
    session: Option<Session>,
}

impl Drop for UnseenPage {
    fn drop(&mut self) {
        self.browser.post(target::CloseTarget { target_id: self.target_id.clone() });
        self.session.iter().for_each(Session::forget);
    }
}

impl Browser {
    /// Whether no client is to hear of the target.
    pub fn is_unseen(&self, info: &target::TargetInfo) -> bool {
        let mut unseen = self.unseen.lock();
        let is_new_page = info.r#type == "page" && info.url.is_empty() && info.opener_id.is_none();
        if is_new_page && unseen.expected_in.take_if(|id| *id == info.browser_context_id).is_some() {
            unseen.targets.insert(info.target_id.clone());
        }
        unseen.targets.contains(&info.target_id)
    }

    fn forward<C: Command>(
        self: &Arc<Self>,
        command: C,
        answered: impl FnOnce(&Self, Option<C::Answer>) + Send + 'static,
    ) {
        let (browser, params) = (self.clone(), to_raw_value(&command).expect("commands are plain data"));
        self.session.forward(C::METHOD, &params, move |answer| {
            answered(&browser, answer.ok().and_then(|answer| json::parse(answer.get()).ok()));
        });
    }
}

impl Context {
    pub(crate) async fn unseen_page(&self) -> Result<(UnseenPage, Session)> {
        let (browser, id, (sender, created)) = (self.browser(), self.id().to_owned(), oneshot::channel());
        let create = target::CreateTarget { url: "about:blank", browser_context_id: self.name(), hidden: Some(true) };
        browser.forward(browser::GetVersion {}, |browser, _| browser.unseen.lock().expected_in = Some(id));
        browser.forward(create, |browser, created| {
            browser.unseen.lock().expected_in = None;
            let page = |target::NewTarget { target_id }| UnseenPage {
                target_id,
                browser: browser.session.clone(),
                session: None,
            };
            drop(sender.send(created.map(page)));
        });
        let mut page = created.await.ok().flatten().ok_or(Error::Closed)?;
        let attach = target::AttachToTarget { target_id: page.target_id.clone(), flatten: true };
        let session = browser.session.attached(&browser.session.send(attach).await?.session_id);
        page.session = Some(session.clone());
        Ok((page, session))
    }
}
