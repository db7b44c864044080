//! Waiting for what comes later than an action's own outcome.

use std::sync::Arc;
use std::time::Duration;

use onebrowser_page::{self as page, Tab, text};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::{Instant, sleep, timeout};

use super::arguments::{Milliseconds, TextOrNumber};
use crate::call::Call;
use crate::catalogue::{DEFAULT_PATIENCE, Tool};
use crate::error::{Error, Result, refuse};

const TEXT_TIMEOUT: Duration = Duration::from_secs(5);
const WAIT_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_SECONDS: f64 = 30.0;
const POLL: Duration = Duration::from_millis(40);

/// Asks until the answer is yes. A large page gets as much rest as each look takes.
async fn poll<Check: Future<Output = page::Result<bool>>>(check: impl Fn() -> Check) -> page::Result<()> {
    loop {
        let began = Instant::now();
        match check().await {
            Ok(true) => return Ok(()),
            Ok(false) | Err(page::Error::Navigated | page::Error::StillLoading(_)) => {
                sleep(POLL.max(began.elapsed())).await
            }
            Err(error) => return Err(error),
        }
    }
}

async fn wait_and_show(
    call: &mut Call<'_>,
    tab: &Arc<Tab>,
    limit: Duration,
    what: &str,
    wait: impl Future<Output = page::Result<()>>,
) -> Result<()> {
    match timeout(limit, tab.unless_blocked(wait)).await {
        Ok(waited) => waited?,
        Err(_) => return refuse(format!("Waited {} ms in vain for {what}.", limit.as_millis())),
    }
    call.say(format!("Waited for {what}."));
    call.show_changes(tab).await
}

async fn pause(call: &mut Call<'_>, length: Duration) -> Result<()> {
    let tab = call.tab().await?;
    let asleep = async {
        sleep(length).await;
        Ok(())
    };
    wait_and_show(call, &tab, Duration::MAX, &format!("{} ms", length.as_millis()), asleep).await
}

/// Wait for text to appear or go, whichever is first, or for some seconds. Replies with what changed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct WaitFor {
    /// Text that is to appear.
    text: Option<String>,
    /// Text that is to go.
    text_gone: Option<String>,
    /// Seconds, at most 30. With a text, the longest wait: 5 by default.
    time: Option<f64>,
}

impl Tool for WaitFor {
    const NAME: &'static str = "browser_wait_for";
    const POSITIONAL: &'static [&'static str] = &["text"];
    const READ_ONLY: bool = true;
    const ACTION: &'static str = "wait";

    fn patience(&self) -> Duration {
        WAIT_TIMEOUT + DEFAULT_PATIENCE
    }

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        if self.time.is_some_and(|seconds| !(0.0..=LONGEST_SECONDS).contains(&seconds)) {
            return refuse(format!("`time` is in seconds, from 0 to {LONGEST_SECONDS}."));
        }
        let time = self.time.map(Duration::from_secs_f64);
        let [appears, goes] = [self.text, self.text_gone].map(|words| words.filter(|words| !words.trim().is_empty()));
        let what = match (&appears, &goes, time) {
            (Some(_), Some(_), _) => "one text to appear or the other to go",
            (Some(_), None, _) => "the text to appear",
            (None, Some(_), _) => "the text to go",
            (None, None, Some(length)) => return pause(call, length).await,
            (None, None, None) => return refuse("Give `text`, `textGone` or `time`."),
        };
        let tab = call.tab().await?;
        let has_happened = || async {
            let snapshot = tab.snapshot().await?;
            Ok(appears.as_ref().is_some_and(|words| snapshot.contains(words))
                || goes.as_ref().is_some_and(|words| !snapshot.contains(words)))
        };
        let limit = time.filter(|time| !time.is_zero()).unwrap_or(TEXT_TIMEOUT);
        wait_and_show(call, &tab, limit, what, poll(has_happened)).await?;
        // An exported test has to know the text's frame.
        if let Some(Ok(target)) =
            appears.filter(|_| tab.has_inner_frames()).map(|words| format!("text={words}").parse())
        {
            let _ = tab.unless_blocked(tab.shows(&target)).await;
        }
        Ok(())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Awaited {
    Selector,
    Navigation,
    Time,
}

/// Wait for an element to be visible, for the tab to reach a URL, or for some milliseconds. Replies with what changed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// What to wait for.
    r#type: Awaited,
    /// A selector, a URL glob such as **/orders/*, or milliseconds. Without a glob, waits for the pending navigation.
    value: Option<TextOrNumber>,
    /// Milliseconds. Default 30000.
    timeout: Option<Milliseconds>,
}

impl Tool for Wait {
    const NAME: &'static str = "browser_wait";
    const POSITIONAL: &'static [&'static str] = &["type", "value"];
    const READ_ONLY: bool = true;

    fn patience(&self) -> Duration {
        Milliseconds::LONGEST + DEFAULT_PATIENCE
    }

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let limit = self.timeout.map_or(WAIT_TIMEOUT, |timeout| timeout.0);
        let value = self.value.map(TextOrNumber::into_text).unwrap_or_default();
        let quoted = text::quote(&text::clip(&value, 200));
        match self.r#type {
            Awaited::Time => {
                match value.trim().parse().ok().and_then(|count: u64| Milliseconds::try_from(count).ok()) {
                    Some(Milliseconds(length)) => pause(call, length).await,
                    None => {
                        refuse(format!("`value` must be milliseconds, at most {}.", Milliseconds::LONGEST.as_millis()))
                    }
                }
            }
            Awaited::Selector => {
                let target: page::Target = value.parse()?;
                let tab = call.tab().await?;
                wait_and_show(call, &tab, limit, &format!("{quoted} to be visible"), poll(|| tab.shows(&target))).await
            }
            Awaited::Navigation => {
                let matches = url_glob(&value)?;
                let tab = call.tab().await?;
                let arrival = async {
                    tab.arrives(matches).await;
                    Ok(())
                };
                let what = if value.is_empty() { "the page to load".into() } else { format!("a URL like {quoted}") };
                wait_and_show(call, &tab, limit, &what, arrival).await
            }
        }
    }
}

/// As in Playwright, `*` stops at a slash, `**` does not, and `?` is itself. A glob need not cover the origin.
pub(crate) fn glob_pattern(glob: &str) -> String {
    let mut pattern = String::new();
    let mut in_braces = false;
    let mut characters = glob.chars().peekable();
    while let Some(character) = characters.next() {
        in_braces = character == '{' || in_braces && character != '}';
        match character {
            '*' if characters.next_if_eq(&'*').is_some() => pattern += ".*",
            '*' => pattern += "[^/]*",
            '{' => pattern += "(?:",
            '}' => pattern += ")",
            ',' if in_braces => pattern += "|",
            other => pattern += &regex::escape(other.encode_utf8(&mut [0; 4])),
        }
    }
    if glob.is_empty() { pattern } else { format!("^(?:[a-z]+://[^/]*)?{pattern}/?$") }
}

fn url_glob(glob: &str) -> Result<impl Fn(&str) -> bool + use<>> {
    let regex = regex::Regex::new(&glob_pattern(glob))
        .map_err(|_| Error::Refused("`value` is not a valid URL glob.".into()))?;
    Ok(move |url: &str| regex.is_match(url))
}

#[cfg(test)]
mod tests {
    use super::url_glob;

    #[test]
    fn globs_match_as_in_playwright() {
        let matches = |glob, url| url_glob(glob).unwrap()(url);
        assert!(matches("**/orders/*", "http://shop.test/a/orders/7"));
        assert!(!matches("**/orders/*", "http://shop.test/orders/7/edit"));
        assert!(matches("/{cart,basket}?step=2", "https://shop.test/basket?step=2"));
        assert!(!matches("/cart", "https://shop.test/old/cart"));
    }
}
