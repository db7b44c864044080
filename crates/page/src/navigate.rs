//! Navigation, the requests that we rule on, and getting a stuck tab back.

use std::sync::Arc;
use std::time::Duration;

use onebrowser_cdp::Session;
use onebrowser_cdp::protocol::{fetch, network, page, runtime};
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use crate::frames::Frame;
use crate::script::ping;
use crate::{Error, Result, Tab, text};

/// A page that does not answer this fast is stopped so that it can be left.
const LEAVE_PATIENCE: Duration = Duration::from_millis(500);
const BLANK_PATIENCE: Duration = Duration::from_millis(100);
const DIAGNOSIS_PATIENCE: Duration = Duration::from_secs(2);
const TERMINATE_TRIES: usize = 3;
const LONGEST_URL: usize = 200;

/// How far a document has got, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Readiness {
    DomContentLoaded,
    Load,
    NetworkIdle,
}

/// A navigation that we started. If it fails, the current page stays, where Chromium would show an error page.
#[derive(Default)]
pub(crate) struct Attempt {
    failure: Option<String>,
}

/// Ends the attempt also when the call is cancelled.
struct Attempting<'a>(&'a Tab);

impl Drop for Attempting<'_> {
    fn drop(&mut self) {
        self.0.update(|state| state.attempt = None);
    }
}

fn explain(reason: &str) -> String {
    match reason {
        "NameNotResolved" => "its host name was not found (ERR_NAME_NOT_RESOLVED)",
        "ConnectionRefused" => "the connection was refused (ERR_CONNECTION_REFUSED). Is the server running?",
        "ConnectionClosed" | "ConnectionReset" | "ConnectionAborted" => "the server closed the connection",
        "Failed" => "the request failed",
        "TimedOut" => "the connection timed out",
        "InternetDisconnected" | "AddressUnreachable" | "ConnectionFailed" => "the network cannot reach it",
        "net::ERR_ABORTED" => "the server sent no page, or the navigation was cancelled (net::ERR_ABORTED)",
        other => other,
    }
    .trim_end_matches('?')
    .into()
}

impl Tab {
    /// The URL whose server the tab is waiting for.
    pub(crate) fn awaited_url(&self) -> Option<String> {
        self.read(|state| state.frames.main().navigation().map(|navigation| text::url(&navigation.url, LONGEST_URL)))
    }

    /// Returns when the new document has committed. It is false if the URL was a download instead.
    pub async fn navigate(self: &Arc<Self>, url: &str, deadline: Instant) -> Result<bool> {
        let unreachable = |reason| Error::Unreachable { url: text::url(url, LONGEST_URL), reason };
        self.update(|state| state.attempt = Some(Attempt::default()));
        let _attempting = Attempting(self);
        let before = self.read(|state| state.frames.main().committed);
        let committed = async {
            let navigated = self.session.send(page::Navigate { url: url.into() }).await?;
            if navigated.is_download {
                return Ok(false);
            }
            // A server's own error page is a page like any other.
            if !matches!(navigated.error_text.as_str(), "" | "net::ERR_HTTP_RESPONSE_CODE_FAILURE") {
                let failure = self.update(|state| state.attempt.take()).and_then(|attempt| attempt.failure);
                let reason = match failure {
                    Some(vague) if vague == "Failed" => self.network_error(url).await.unwrap_or(vague),
                    failure => failure.unwrap_or(navigated.error_text),
                };
                return Err(unreachable(explain(&reason)));
            }
            if navigated.loader_id.is_some() {
                self.wait_for(|state| (state.frames.main().committed > before).then_some(())).await;
            }
            Ok(true)
        };
        timeout_at(deadline, committed).await.unwrap_or_else(|_| {
            self.session.post(page::StopLoading {});
            Err(unreachable("its server did not answer in time. A longer `timeout` may help".into()))
        })
    }

    /// A request that we stop early has only a coarse reason. A second one, which no page sees, gets the exact one.
    async fn network_error(&self, url: &str) -> Option<String> {
        let options = serde_json::json!({ "disableCache": true, "includeCredentials": false });
        let loaded = self.session.send(network::LoadResource { frame_id: self.id().into(), url: url.into(), options });
        let name = timeout(DIAGNOSIS_PATIENCE, loaded).await.ok()?.ok()?.resource.net_error_name;
        Some(name).filter(|name| name.starts_with("net::ERR") && !name.ends_with("RESPONSE_CODE_FAILURE"))
    }

    pub async fn go_back(&self) -> Result<()> {
        let page::History { current_index, entries } = self.session.send(page::GetNavigationHistory {}).await?;
        // Each tab begins on a blank page, which nobody asked for.
        let previous = current_index.checked_sub(1).filter(|index| *index > 0 || entries[0].url != "about:blank");
        let entry = previous.and_then(|index| entries.get(index));
        let entry_id = entry.ok_or_else(|| Error::Invalid("There is no earlier page in this tab.".into()))?.id;
        self.session.send(page::NavigateToHistoryEntry { entry_id }).await?;
        Ok(())
    }

    pub async fn reached(&self, readiness: Readiness) {
        self.wait_for(|state| (state.frames.main().reached >= Some(readiness)).then_some(())).await;
    }

    /// Waits until the tab shows a URL that `wanted` accepts, and has read that document.
    pub async fn arrives(&self, wanted: impl Fn(&str) -> bool) {
        self.wait_for(|state| {
            let frame = state.frames.main();
            (wanted(&frame.url) && frame.navigation().is_none() && frame.reached.is_some() || state.closed)
                .then_some(())
        })
        .await;
    }

    /// Waits until a popup has read its first page, unless it is to stay blank.
    pub async fn opened(&self) {
        let has_left = |frame: &Frame| frame.navigation().is_some() || frame.url != "about:blank";
        let leaves = self.wait_for(|state| (has_left(state.frames.main()) || state.closed).then_some(()));
        if timeout(BLANK_PATIENCE, leaves).await.is_ok() {
            let is_ready =
                |frame: &Frame| frame.navigation().is_none() && (frame.reached.is_some() || frame.url == "about:blank");
            self.wait_for(|state| {
                (is_ready(state.frames.main()) || state.closed || state.dialog.is_some()).then_some(())
            })
            .await;
        }
    }

    /// Clears whatever would keep the tab from leaving its page: a dialog, a slow server, a loop or a crash.
    pub async fn make_leavable(self: &Arc<Self>) -> Result<()> {
        if let Some((tab, _)) = self.dialog() {
            // It may be gone already.
            let _ = tab.answer_dialog(false, None).await;
        }
        if self.awaited_url().is_some() {
            self.session.send(page::StopLoading {}).await?;
        }
        if !self.is_crashed() && !self.interrupt_script().await {
            self.session.post(page::Crash {});
            self.wait_for(|state| (state.crashed || state.closed).then_some(())).await;
        }
        // The navigation gives the tab a new process.
        self.update(|state| state.crashed = false);
        Ok(())
    }

    /// Ends the page's running script if it keeps the page from answering. False if even that does not help.
    pub(crate) async fn interrupt_script(&self) -> bool {
        for tries in 0..TERMINATE_TRIES {
            if timeout(LEAVE_PATIENCE, ping(&self.session)).await.is_ok() {
                return true;
            }
            if tries + 1 < TERMINATE_TRIES {
                self.session.post(runtime::TerminateExecution {});
            }
        }
        false
    }

    pub(crate) fn rule_on_request(&self, session: &Session, paused: fetch::Paused) {
        let fetch::Paused { request_id, request, frame_id, response_error_reason } = paused;
        let files = self.read(|state| state.files.clone());
        let may_load = |url: Url| url.to_file_path().is_ok_and(|path| files.is_some_and(|files| files.may_load(&path)));
        if request.url.starts_with("file:") && !Url::parse(&request.url).is_ok_and(may_load) {
            return session.post(fetch::Fail { request_id, error_reason: "AccessDenied" });
        }
        let keeps_page = self.update(|state| match (&mut state.attempt, response_error_reason) {
            (Some(attempt), Some(reason)) if frame_id == self.id() => {
                attempt.failure = Some(reason);
                true
            }
            _ => false,
        });
        if keeps_page {
            session.post(fetch::Fail { request_id, error_reason: "Aborted" });
        } else {
            session.post(fetch::Continue { request_id });
        }
    }
}
