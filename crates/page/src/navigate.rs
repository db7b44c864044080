//! Navigation, the requests that we rule on, and getting a stuck tab back.

use std::sync::Arc;
use std::time::Duration;

use onebrowser_cdp::Session;
use onebrowser_cdp::protocol::{fetch, network, page, runtime};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use crate::frames::Frame;
use crate::remote::serve_file;
use crate::script::ping;
use crate::tab::State;
use crate::{Error, Result, Tab, text};

/// A page that does not answer this fast is stopped so that it can be left.
const LEAVE_PATIENCE: Duration = Duration::from_millis(500);
const BLANK_PATIENCE: Duration = Duration::from_millis(100);
const DIAGNOSIS_PATIENCE: Duration = Duration::from_secs(2);
const CRASH_PATIENCE: Duration = Duration::from_secs(3);
const TERMINATE_TRIES: usize = 3;
const SILENCE: &str = "() => {
    this.alert = this.confirm = this.prompt = () => {};
    for (let timer = Math.min(setTimeout(() => {}), 1e5); timer > 0; timer--) clearInterval(timer);
}";
const LONGEST_URL: usize = 200;

/// How far a document has got, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Readiness {
    DomContentLoaded,
    Load,
    NetworkIdle,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    Back,
    Forward,
    Reload,
}

/// A navigation that we started. If it fails, the current page stays, where Chromium would show an error page.
#[derive(Default)]
pub(crate) struct Attempt {
    failure: Option<String>,
}

/// Puts the state back, also when the call is cancelled.
struct Undo<'a>(&'a Tab, fn(&mut State));

impl Drop for Undo<'_> {
    fn drop(&mut self) {
        self.0.update(self.1);
    }
}

fn explain(reason: &str) -> String {
    match reason {
        "NameNotResolved" => "its host name was not found (ERR_NAME_NOT_RESOLVED)",
        "ConnectionRefused" => "the connection was refused (ERR_CONNECTION_REFUSED). Is the server running?",
        "ConnectionClosed" | "ConnectionReset" | "ConnectionAborted" => "the server closed the connection",
        "Failed" => "the request failed",
        "ProxyRefused" => "the proxy wants another username or password (407)",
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
        let _attempting = Undo(self, |state| state.attempt = None);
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
            if self.read(|state| state.open_challenge().is_some()) {
                return Err(unreachable(
                    "it asks for a password, and the person in the live view has yet to answer".into(),
                ));
            }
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

    /// While the result lasts, a click on a link to a PDF or a picture saves it.
    pub fn prefer_download(&self) -> impl Send + use<'_> {
        self.update(|state| state.wants_download = true);
        Undo(self, |state| state.wants_download = false)
    }

    /// The entries of the tab's history before and after the current one.
    async fn neighbours(&self) -> Result<[Option<i64>; 2]> {
        let page::History { current_index, entries } = self.session.send(page::GetNavigationHistory {}).await?;
        // Each tab begins on a blank page, which nobody asked for.
        let previous = current_index.checked_sub(1).filter(|index| *index > 0 || entries[0].url != "about:blank");
        Ok([previous, Some(current_index + 1)].map(|index| Some(entries.get(index?)?.id)))
    }

    /// Whether it can go back, and whether forward.
    pub async fn has_history(&self) -> Result<[bool; 2]> {
        Ok(self.neighbours().await?.map(|entry| entry.is_some()))
    }

    pub async fn go(&self, step: Step) -> Result<()> {
        let (entry, word) = match step {
            Step::Back => (self.neighbours().await?[0], "earlier"),
            Step::Forward => (self.neighbours().await?[1], "later"),
            Step::Reload => return Ok(self.session.send(page::Reload {}).await.map(drop)?),
        };
        let entry_id = entry.ok_or_else(|| Error::Invalid(format!("There is no {word} page in this tab.")))?;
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
        let patience = BLANK_PATIENCE * if self.read(|state| state.expects_page) { 10 } else { 1 };
        if timeout(patience, leaves).await.is_ok() {
            let is_ready =
                |frame: &Frame| frame.navigation().is_none() && (frame.reached.is_some() || frame.url == "about:blank");
            self.wait_for(|state| {
                (is_ready(state.frames.main()) || state.closed || state.dialog.is_some()).then_some(())
            })
            .await;
        }
    }

    /// Clears whatever would keep the tab from leaving its page: a dialog, a slow server, a loop or a crash.
    pub async fn make_leavable(self: &Arc<Self>) -> Result<impl Send + use<'_>> {
        self.update(|state| state.leaving = true);
        let leaving = Undo(self, |state| state.leaving = false);
        if let Some((tab, _)) = self.dialog() {
            // It may be gone already.
            let _ = tab.answer_dialog(false, None).await;
            // One that opens during the navigation cannot be answered, and would hold it up for good.
            for (page_world, _) in self.worlds() {
                drop(page_world.run(SILENCE, Vec::new()));
            }
        }
        if self.awaited_url().is_some() {
            self.session.send(page::StopLoading {}).await?;
        }
        if !self.is_crashed() && !self.interrupt_script().await {
            self.session.post(page::Crash {});
            let _ = timeout(CRASH_PATIENCE, self.wait_for(|state| (state.crashed || state.closed).then_some(()))).await;
        }
        // The navigation gives the tab a new process.
        self.update(|state| state.crashed = false);
        Ok(leaving)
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
        let fetch::Paused {
            request_id,
            request,
            frame_id,
            response_error_reason,
            response_status_code,
            mut response_headers,
        } = paused;
        let is_file =
            |header: &fetch::Header| header.name.eq_ignore_ascii_case("content-type") && !header.value.contains("html");
        if self.read(|state| state.wants_download)
            && response_status_code == 200
            && !request.url.starts_with("file:")
            && response_headers.iter().any(is_file)
        {
            let own = response_headers
                .extract_if(.., |header| header.name.eq_ignore_ascii_case("content-disposition"))
                .last();
            let parameters = own.as_ref().and_then(|header| header.value.split_once(';')).map_or("", |(_, rest)| rest);
            response_headers
                .push(fetch::Header { name: "Content-Disposition".into(), value: format!("attachment;{parameters}") });
            return session.post(fetch::ContinueResponse {
                request_id,
                response_code: response_status_code,
                response_headers,
            });
        }
        let files = self.read(|state| state.files.clone());
        let file_of = |url: Url| url.to_file_path().ok().filter(|_| url.scheme() == "file");
        let may_load = |url: Url| file_of(url).is_some_and(|path| files.is_some_and(|files| files.may_load(&path)));
        if request.url.starts_with("file:") && !Url::parse(&request.url).is_ok_and(may_load) {
            return session.post(fetch::Fail { request_id, error_reason: "AccessDenied" });
        }
        if self.is_remote
            && let Some(path) = Url::parse(&request.url).ok().and_then(file_of)
        {
            return drop(tokio::spawn(serve_file(session.clone(), request_id, path)));
        }
        let response_error_reason =
            response_error_reason.or((response_status_code == 407).then(|| "ProxyRefused".into()));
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
