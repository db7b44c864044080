//! Shows what an action has led to: the page's changes, and new tabs, dialogs, downloads and errors.

use std::sync::Arc;
use std::time::Duration;

use onebrowser_page::{self as page, Download, Notice, Progress, Snapshot, Tab, text};
use tokio::time::{Instant, timeout_at};

use crate::call::Call;
use crate::error::{Error, Result};
use crate::listing::describe_page;
use crate::seat::Place;

/// How long a reply waits for new tabs to load and downloads to finish, all together.
const NOTICE_PATIENCE: Duration = Duration::from_secs(2);
const NOTICES_SHOWN: usize = 10;
const ERRORS_SHOWN: usize = 3;
const PICKING: &str = "But Pick Locator is on in the user's editor. Until they end it, a click only picks its element, \
    and neither clicks nor keys reach the page.";

pub(crate) fn describe_download(download: &Download) -> String {
    let name = text::quote(&download.suggested_name);
    match download.progress() {
        Progress::Running => format!("Downloading {name}. A later reply will say where it is."),
        Progress::Saved(path) => format!("Downloaded {name} to {}", text::escape(&path.to_string_lossy())),
        Progress::Failed(reason) => format!("The download of {name} failed: {reason}."),
    }
}

impl Call<'_> {
    /// Runs `action`, whose result is a sentence for the reply, and shows its outcome.
    pub async fn act(&mut self, tab: &Arc<Tab>, action: impl Future<Output = page::Result<String>>) -> Result<()> {
        if let Some(sentence) = self.cause(tab, action).await?.filter(|sentence| !sentence.is_empty()) {
            self.say(sentence);
        }
        self.settle_and_show(tab).await
    }

    /// Runs `action` as the cause of what follows. `None` if it led to a dialog or closed the tab.
    pub async fn cause<T>(&self, tab: &Arc<Tab>, action: impl Future<Output = page::Result<T>>) -> Result<Option<T>> {
        let _turn = tab.turn().await;
        if let Some(blocker) = tab.blocker() {
            return Err(blocker.into());
        }
        let _recorded = tab.unless_blocked(async { Ok(tab.meet_recorder().await) }).await?;
        tab.begin_action();
        match tab.unless_blocked(action).await {
            Ok(result) => Ok(Some(result)),
            Err(page::Error::Dialog(_) | page::Error::Closed) if !tab.was_held_up() => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub async fn settle_and_show(&mut self, tab: &Arc<Tab>) -> Result<()> {
        let outcome = async {
            let pending = tab.unless_blocked(tab.settle()).await?;
            // Side by side, so that the check costs no round trip of its own.
            let check = tab.unless_blocked(async { Ok(tab.typing_warnings().await) });
            let (warnings, shown) = tokio::join!(check, self.show_changes(tab));
            warnings?.into_iter().for_each(|warning| self.say(warning));
            shown?;
            if !pending.is_empty() {
                self.say(format!("Still pending after 5 s: {}.", pending.join("; ")));
            }
            Ok(())
        };
        match outcome.await {
            Err(Error::Page(page::Error::Dialog(_))) => {}
            Err(Error::Page(loading @ page::Error::StillLoading(_))) => self.say(loading.to_string()),
            Err(Error::Page(page::Error::Closed))
                if self.seat.current().is_some_and(|place| place.session.is_open()) =>
            {
                self.seat.catch_up(self.client);
                if let Some(Place { tab, .. }) = self.seat.current().cloned() {
                    return Box::pin(self.settle_and_show(&tab)).await;
                }
            }
            other => return other,
        }
        Ok(())
    }

    /// A diff against what the client last saw, or the page if that was another.
    pub async fn show_changes(&mut self, tab: &Arc<Tab>) -> Result<()> {
        if self.in_batch {
            return Ok(());
        }
        let new = tab.unless_blocked(tab.snapshot()).await?;
        let Some(old) = self.seat.seen.take().filter(|old| old.is_same_document(&new)) else {
            self.show_page(tab, new);
            return Ok(());
        };
        if (&old.url, &old.title) != (&new.url, &new.title) {
            self.say(format!("Page: {}", describe_page(&new.url, &new.title)));
        }
        let view = self.view(tab);
        match view.changes(&old, &new) {
            Some(changes) => self.say(changes),
            None if self.changes_only => {}
            None => self.say(format!("No change on the page.{}", view.focus(&old, &new).unwrap_or_default())),
        }
        self.seat.seen = Some(new);
        Ok(())
    }

    pub fn show_page(&mut self, tab: &Tab, snapshot: Snapshot) {
        let status = tab
            .page_request()
            .and_then(|request| request.response)
            .map(|response| response.status)
            .filter(|status| *status >= 400);
        let status = status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
        if snapshot.url.starts_with("chrome-error:") {
            let reason = tab.page_request().and_then(|request| request.failure).unwrap_or_default();
            self.say(
                format!("Page: {} could not be loaded{status}. {reason}", describe_page(&tab.url(), "")).trim_end(),
            );
        } else {
            self.say(format!("Page: {}{status}", describe_page(&snapshot.url, &snapshot.title)));
            self.say(self.view(tab).page(&snapshot));
        }
        self.seat.seen = Some(snapshot);
    }

    /// Ends every reply with what has happened in the client's tabs since the last one.
    pub async fn report_surroundings(&mut self, result: &Result<()>) {
        let deadline = Instant::now() + NOTICE_PATIENCE;
        let (mut lines, mut errors) = (Vec::new(), Vec::new());
        let mut places = self.seat.own_tabs(self.client);
        places.extend(self.seat.current().cloned());
        let mut running = std::mem::take(&mut self.seat.downloads);
        lines.extend(
            running
                .extract_if(.., |download| download.progress() != Progress::Running)
                .map(|download| describe_download(&download)),
        );
        // A popup that turns out to be a download tells its opener only once we have waited for it.
        for Place { session, tab } in places.iter().chain(&places) {
            for notice in tab.take_notices() {
                match notice {
                    Notice::Popup(popup) => {
                        session.claim(&popup, self.client.id);
                        let _ = timeout_at(deadline, popup.opened()).await;
                        session.context.refresh_titles().await;
                        let index = self
                            .seat
                            .listed_tabs()
                            .iter()
                            .position(|place| Arc::ptr_eq(&place.tab, &popup))
                            .filter(|_| !popup.is_closed());
                        let page = describe_page(&popup.destination(), &session.context.title_of(&popup));
                        lines.extend(index.map(|index| {
                            format!("New tab {index}: {page}. Select it with browser_tabs to work there.")
                        }));
                    }
                    Notice::Download(download) => {
                        if timeout_at(deadline, download.finished()).await.is_err() {
                            running.push(download.clone());
                        }
                        lines.push(describe_download(&download));
                    }
                    Notice::FileChooser { multiple } => {
                        let files = if multiple { "one or more files" } else { "one file" };
                        lines.push(format!("A file chooser is open for {files}. Answer it with browser_file_upload."));
                    }
                    Notice::Picking => lines.push(PICKING.into()),
                    Notice::PageError(message) => errors.push(format!("Page error: {}", text::escape(&message))),
                }
            }
        }
        self.seat.downloads = running;
        errors.dedup();
        self.say_some(lines, NOTICES_SHOWN, "tabs or downloads");
        self.say_some(errors, ERRORS_SHOWN, "page errors; see browser_console_messages");

        let already_said = matches!(result, Err(Error::Page(page::Error::Dialog(_))));
        if let Some((_, dialog)) = self.seat.current().and_then(|place| place.tab.dialog()).filter(|_| !already_said) {
            self.say(page::Error::Dialog(dialog).to_string());
        }
    }

    fn say_some(&mut self, lines: Vec<String>, most: usize, of_what: &str) {
        let more = lines.len().saturating_sub(most);
        lines.into_iter().take(most).for_each(|line| self.say(line));
        if more > 0 {
            self.say(format!("And at least {more} more {of_what}."));
        }
    }
}
