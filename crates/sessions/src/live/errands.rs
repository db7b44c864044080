//! What a person does around the page: the address bar, the tab strip, and answers to the page's questions.

use std::sync::Arc;
use std::time::Duration;

use onebrowser_page::{self as page, Prompt, Step, Tab};
use serde_json::json;
use tokio::time::{Instant, timeout};

use super::viewer::Person;
use crate::address;
use crate::error::{Error, Result, refuse};
use crate::secrets::MASK;

const SERVER_PATIENCE: Duration = Duration::from_secs(60);
const CLOSE_PATIENCE: Duration = Duration::from_secs(5);

/// A page that asks whether to leave it takes over from here.
async fn leave(tab: &Arc<Tab>, going: impl Future<Output = page::Result<()>>) -> Result<()> {
    let _leaving = tab.make_leavable().await?;
    match tab.unless_blocked(going).await {
        Err(page::Error::Dialog(_) | page::Error::Navigated) => Ok(()),
        result => Ok(result?),
    }
}

impl Person {
    pub async fn navigate(&self, tab: Option<Arc<Tab>>, typed: &str) {
        // A password in the address is for the site alone.
        let url = self.hub.read_url(typed);
        let mut shown = address::parse(typed).ok();
        if let Some(url) = &mut shown {
            self.session.secrets.add(url.password().unwrap_or_default());
            let _ = url.set_password(None);
        }
        let shown = shown.map_or(typed.into(), String::from);
        let entry = self.journal.begin("navigate", &shown, json!({ "url": shown }));
        let arrived = async {
            let url = url?;
            self.hub.files(&self.session, self.session.workspace.as_deref(), &[]).check_url(&url)?;
            let tab = match tab {
                Some(tab) => tab,
                None => self.add_tab().await?,
            };
            let go = async {
                if tab.navigate(url.as_str(), Instant::now() + SERVER_PATIENCE).await? {
                    tab.record_navigation(url.as_str()).await;
                }
                Ok(())
            };
            leave(&tab, go).await
        };
        self.finish(entry, arrived.await);
    }

    pub async fn go(&self, tab: &Arc<Tab>, step: Step) {
        let entry = self.journal.begin("navigate", json!(step).as_str().unwrap_or_default(), json!({ "step": step }));
        self.finish(entry, leave(tab, tab.go(step)).await);
    }

    async fn add_tab(&self) -> Result<Arc<Tab>> {
        if self.session.has_tenant() {
            return refuse("No tab can be opened in a test's session.");
        }
        let tab = self.session.context.new_tab().await?;
        self.session.mark_used(&tab);
        self.opened.send_replace(Some(tab.id().into()));
        Ok(tab)
    }

    pub async fn new_tab(&self) {
        let entry = self.journal.begin("tabs", "new", json!({ "action": "new" }));
        self.finish(entry, self.add_tab().await.map(drop));
    }

    pub async fn close_tab(&self, id: &str) {
        let Some(tab) = self.session.context.tab(id) else { return };
        let entry = self.journal.begin("tabs", "close", json!({ "action": "close", "url": tab.url() }));
        let closed = timeout(CLOSE_PATIENCE, tab.close()).await;
        self.finish(entry, closed.or_else(|_| refuse("The tab did not close.")));
    }

    pub async fn answer_dialog(&self, tab: &Arc<Tab>, accept: bool, text: Option<String>) {
        let (Some((asker, _)), Some(Prompt::Dialog { r#type, message, .. })) = (tab.dialog(), tab.scene().prompt)
        else {
            return;
        };
        let mut details = json!({ "accept": accept, "message": message });
        if let Some(text) = text.as_deref().filter(|_| accept && r#type == "prompt") {
            details["promptText"] = if message.to_lowercase().contains("pass") { MASK } else { text }.into();
        }
        let entry = self.journal.begin("handle_dialog", &r#type, details);
        self.finish(entry, asker.answer_dialog(accept, text).await.map_err(Error::from));
    }

    pub fn sign_in(&self, tab: &Arc<Tab>, credentials: Option<(String, String)>) {
        let Some(Prompt::SignIn { origin, .. }) = tab.scene().prompt else { return };
        let credentials = credentials.as_ref().map(|(username, password)| (username.as_str(), password.as_str()));
        if let Some((username, password)) = credentials {
            self.session.secrets.add(password);
            self.journal.note("sign_in", &origin, json!({ "username": username }));
        }
        tab.answer_sign_in(credentials);
    }
}
