//! The console and the network.

use std::collections::BTreeMap;
use std::path::PathBuf;

use onebrowser_page::{Body, Level, Request, text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::Call;
use crate::catalogue::Tool;
use crate::error::{Result, refuse};

const LONGEST_LISTED_URL: usize = 300;

/// Of a log that does not fit, the newest lines matter most.
async fn deliver_newest(
    call: &mut Call<'_>,
    destination: Option<PathBuf>,
    lines: Vec<String>,
    what: &str,
) -> Result<()> {
    let budget = if destination.is_some() { usize::MAX } else { call.client.settings.budget * 9 / 10 };
    let mut spent = 0;
    let fits = |line: &&String| {
        spent += text::tokens(line) + 1;
        spent <= budget
    };
    let left_out = lines.len().saturating_sub(lines.iter().rev().take_while(fits).count().max(1));
    let heading = match (lines.len(), left_out) {
        (0, _) => Some(format!("No {what}.")),
        (_, 0) => None,
        _ => Some(format!("{left_out} earlier {what} are left out. Give a `filename` for all.")),
    };
    call.deliver(
        destination,
        heading.into_iter().chain(lines.into_iter().skip(left_out)).collect::<Vec<_>>().join("\n"),
    )
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Error,
    Warning,
    Info,
    Debug,
}

/// List the console messages and uncaught errors of the page, its frames and its workers. The last 1000 are kept.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConsoleMessages {
    /// The least severe level to list. Default info.
    level: Option<Severity>,
    /// Include the tab's earlier pages.
    #[serde(default)]
    all: bool,
    /// Save them to this file in the workspace instead.
    filename: Option<PathBuf>,
}

impl Tool for ConsoleMessages {
    const NAME: &'static str = "browser_console_messages";
    const READ_ONLY: bool = true;

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let least = match self.level {
            Some(Severity::Error) => Level::Error,
            Some(Severity::Warning) => Level::Warning,
            Some(Severity::Info) | None => Level::Info,
            Some(Severity::Debug) => Level::Debug,
        };
        let destination = call.destination(self.filename.as_deref()).await?;
        let messages =
            call.tab().await?.console_messages(self.all).into_iter().filter(|message| message.level <= least);
        let lines = messages.map(|message| {
            let at = if message.source.is_empty() { "" } else { " @ " };
            format!(
                "[{}] {}{at}{}",
                format!("{:?}", message.level).to_lowercase(),
                text::escape(&message.text),
                message.source
            )
        });
        deliver_newest(call, destination, lines.collect(), "console messages").await
    }
}

fn summary(request: &Request, longest_url: usize) -> String {
    let outcome = match (&request.response, &request.failure) {
        (Some(response), _) => format!("{} {}", response.status, text::escape(&response.status_text)),
        (None, Some(failure)) => format!("failed: {failure}"),
        (None, None) => "pending".into(),
    };
    format!(
        "{}. {} {} => {}",
        request.number,
        request.sent.method,
        text::url(&request.sent.url, longest_url),
        outcome.trim_end()
    )
}

/// List the requests of the page, its frames and its workers, each with a number. The last 1000 are kept.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NetworkRequests {
    /// Include images, fonts, scripts and styles that loaded.
    #[serde(default)]
    r#static: bool,
    /// Only URLs that match this regular expression.
    filter: Option<String>,
    /// Include the tab's earlier pages.
    #[serde(default)]
    all: bool,
    /// Save them to this file in the workspace instead.
    filename: Option<PathBuf>,
}

impl Tool for NetworkRequests {
    const NAME: &'static str = "browser_network_requests";
    const READ_ONLY: bool = true;

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        // Slashes here are a path's, as in /api/, not the marks around a pattern.
        let filter = match self.filter.as_deref().map(regex::Regex::new).transpose() {
            Ok(filter) => filter,
            Err(error) => return refuse(format!("`filter` is not a valid regular expression: {error}")),
        };
        let destination = call.destination(self.filename.as_deref()).await?;
        let is_wanted = |request: &&Request| {
            let is_asset = matches!(
                request.kind.as_str(),
                "Image" | "Font" | "Script" | "Stylesheet" | "Media" | "Manifest" | "Other"
            );
            let loaded = request.response.as_ref().is_some_and(|response| response.status < 400);
            (self.r#static || !(is_asset && loaded))
                && filter.as_ref().is_none_or(|filter| filter.is_match(&request.sent.url))
        };
        let mut requests = call.tab().await?.requests(self.all);
        requests.iter_mut().for_each(|request| call.hide_secrets(&mut request.sent.url)); // before it is cut
        let lines = requests.iter().filter(is_wanted).map(|request| summary(request, LONGEST_LISTED_URL)).collect();
        deliver_newest(call, destination, lines, "requests").await
    }
}

#[derive(Deserialize, JsonSchema, Clone, Copy)]
#[serde(rename_all = "kebab-case")]
enum Part {
    RequestHeaders,
    RequestBody,
    ResponseHeaders,
    ResponseBody,
}

impl Part {
    const ALL: [(Self, &str); 4] = [
        (Self::RequestHeaders, "Request headers"),
        (Self::RequestBody, "Request body"),
        (Self::ResponseHeaders, "Response headers"),
        (Self::ResponseBody, "Response body"),
    ];

    async fn read(self, request: &Request) -> onebrowser_page::Result<Body> {
        let lines = |headers: &BTreeMap<String, String>| {
            headers.iter().map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>().join("\n")
        };
        Ok(Body::Text(match self {
            Self::RequestHeaders => lines(&request.sent.headers),
            Self::RequestBody => request.sent_body().await?.unwrap_or_default(),
            Self::ResponseHeaders => {
                request.response.as_ref().map(|response| lines(&response.headers)).unwrap_or_default()
            }
            Self::ResponseBody => return request.response_body().await,
        }))
    }
}

fn readable(body: Body) -> String {
    match body {
        Body::Text(words) if words.is_empty() => "(none)".into(),
        Body::Text(words) => text::guard_lines(&words),
        Body::Binary(bytes) => {
            format!("({} bytes that are not text. Give `part` and `filename` to save them.)", bytes.len())
        }
    }
}

/// Show one request's headers and bodies.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NetworkRequest {
    /// Its number in browser_network_requests.
    index: u64,
    /// Only this part.
    part: Option<Part>,
    /// Save it to this file in the workspace instead.
    filename: Option<PathBuf>,
}

impl Tool for NetworkRequest {
    const NAME: &'static str = "browser_network_request";
    const POSITIONAL: &'static [&'static str] = &["index"];
    const READ_ONLY: bool = true;

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let destination = call.destination(self.filename.as_deref()).await?;
        let tab = call.tab().await?;
        let Some(request) = tab.requests(true).into_iter().find(|request| request.number == self.index) else {
            return refuse(format!("There is no request {}. browser_network_requests lists them.", self.index));
        };
        let text = if let Some(part) = self.part {
            match tab.unless_blocked(part.read(&request)).await? {
                Body::Binary(bytes) if destination.is_some() => {
                    let (session, text) = (call.place().await?.session, String::from_utf8_lossy(&bytes));
                    if session.filled().is_some_and(|filled| !filled.find(&text).is_empty()) {
                        return refuse(
                            "This body holds a password or code from the vault, and is no text in which that can be masked.",
                        );
                    }
                    return call.save(destination, "", &bytes).await;
                }
                Body::Text(words) if destination.is_some() => words,
                body => readable(body),
            }
        } else {
            let mut sections = vec![summary(&request, usize::MAX)];
            for (part, title) in Part::ALL {
                let body = tab.unless_blocked(async { Ok(part.read(&request).await) }).await?;
                sections.push(format!("{title}:\n{}", body.map_or_else(|error| format!("({error})"), readable)));
            }
            sections.join("\n\n")
        };
        call.deliver(destination, text).await
    }
}
