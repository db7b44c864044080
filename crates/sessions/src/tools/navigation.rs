//! Going to pages, and answering their dialogs.

use std::sync::Arc;
use std::time::Duration;

use onebrowser_page::{self as page, Readiness, Tab};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::arguments::Milliseconds;
use crate::call::Call;
use crate::catalogue::{DEFAULT_PATIENCE, Tool};
use crate::error::{Result, refuse};

const SERVER_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Deserialize, JsonSchema, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum LoadState {
    Load,
    DomContentLoaded,
    NetworkIdle,
}

/// Open a URL in your tab. Replies with the page.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Navigate {
    /// The scheme may be left out: example.com, localhost:3000.
    url: String,
    /// By default, waits up to 5 s for the load and for what the page then fetches.
    wait_for: Option<LoadState>,
    /// Milliseconds to wait for the server and for `waitFor`. Default 15000.
    timeout: Option<Milliseconds>,
}

impl Navigate {
    pub fn to(url: String) -> Self {
        Self { url, wait_for: None, timeout: None }
    }

    pub async fn checked_url(&self, call: &mut Call<'_>) -> Result<Url> {
        let url = call.client.hub.read_url(&self.url)?;
        if url.scheme() == "file" {
            call.files().await?.check_url(&url)?;
        }
        Ok(url)
    }

    fn timeout(&self) -> Duration {
        self.timeout.map_or(SERVER_TIMEOUT, |timeout| timeout.0)
    }

    async fn await_state(&self, call: &mut Call<'_>, tab: &Arc<Tab>, deadline: Instant) -> page::Result<()> {
        let (readiness, name) = match self.wait_for {
            None => return Ok(()),
            Some(LoadState::Load) => (Readiness::Load, "load"),
            Some(LoadState::DomContentLoaded) => (Readiness::DomContentLoaded, "domcontentloaded"),
            Some(LoadState::NetworkIdle) => (Readiness::NetworkIdle, "networkidle"),
        };
        if timeout_at(deadline, tab.reached(readiness)).await.is_err() {
            call.say(format!(
                "The page did not reach {name} in {} ms. This is what it shows so far.",
                self.timeout().as_millis()
            ));
        }
        Ok(())
    }
}

impl Tool for Navigate {
    const NAME: &'static str = "browser_navigate";
    const POSITIONAL: &'static [&'static str] = &["url"];
    const REPEATABLE: bool = true;

    fn patience(&self) -> Duration {
        self.timeout() + DEFAULT_PATIENCE
    }

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let url = self.checked_url(call).await?;
        let tab = call.tab().await?;
        let _turn = tab.turn().await;
        let _leaving = tab.make_leavable().await?;
        tab.begin_action();
        let deadline = Instant::now() + self.timeout();
        let arrived = tab.unless_blocked(async {
            if tab.navigate(url.as_str(), deadline).await? {
                call.seat.seen = None; // also after a change of hash, the page is shown whole
                tab.record_navigation(url.as_str()).await;
                self.await_state(call, &tab, deadline).await?;
            }
            Ok(())
        });
        match arrived.await {
            Err(page::Error::Dialog(_)) => Ok(()),
            Err(error) => Err(error.into()),
            Ok(()) if matches!(self.wait_for, Some(LoadState::DomContentLoaded)) || Instant::now() >= deadline => {
                call.show_changes(&tab).await
            }
            Ok(()) => call.settle_and_show(&tab).await,
        }
    }
}

/// Go back to the previous page in your tab's history.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NavigateBack {}

impl Tool for NavigateBack {
    const NAME: &'static str = "browser_navigate_back";
    const ACTION: &'static str = "navigate";

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let tab = call.tab().await?;
        let _leaving = tab.make_leavable().await?;
        call.act(&tab, async { tab.go(page::Step::Back).await.map(|()| String::new()) }).await?;
        tab.record_navigation(&tab.url()).await;
        Ok(())
    }
}

/// Answer the open alert, confirm, prompt or leave-page dialog.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct HandleDialog {
    /// True for OK, false for Cancel.
    accept: bool,
    /// The answer to a prompt.
    prompt_text: Option<String>,
}

impl Tool for HandleDialog {
    const NAME: &'static str = "browser_handle_dialog";
    const POSITIONAL: &'static [&'static str] = &["accept", "promptText"];

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let Some((tab, (asker, _))) =
            call.seat.current().and_then(|place| Some((place.tab.clone(), place.tab.dialog()?)))
        else {
            return refuse("No dialog is open in your tab.");
        };
        call.place().await?;
        let _turn = tab.turn().await;
        // No new action begins: what follows belongs to the one that opened the dialog.
        asker.answer_dialog(self.accept, self.prompt_text).await?;
        call.say(if self.accept { "Accepted the dialog." } else { "Dismissed the dialog." });
        call.settle_and_show(&tab).await
    }
}
