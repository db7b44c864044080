//! Why a model call failed, in words that name the cause, and whether to try again.

use std::error::Error as _;
use std::time::Duration;

use genai::webc::StreamTimeout;
use jiff::Timestamp;
use onebrowser_sessions::text::clip;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::settings::Model;

const LONGEST_DETAIL: usize = 400;
/// A shorter key is a placeholder, such as local servers are given.
const SHORTEST_SECRET: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Remedy {
    None,
    /// After the pause that the server asks for, if it does.
    Retry(Option<Duration>),
    /// The history is more than the model can read.
    Shorten,
    DropImages,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub message: String,
    pub remedy: Remedy,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), remedy: Remedy::None }
    }

    pub(super) fn cut() -> Self {
        Self::new("The model's stream was cut off: the connection ended before its reply was complete.")
    }

    pub(super) fn of(error: genai::Error, model: &Model) -> Self {
        match error {
            genai::Error::HttpError { status, body, headers, .. } => {
                let body = serde_json::from_str(&body).unwrap_or(Value::String(body));
                Self::of_status(status.as_u16(), &detail(&body, model), &headers, model)
            }
            genai::Error::ChatResponse { body, .. } => {
                let kind = body.get("error").unwrap_or(&body)["type"].as_str().unwrap_or_default();
                let passes = matches!(kind, "overloaded_error" | "rate_limit_error" | "api_error" | "server_error");
                Self {
                    message: format!("The model's stream ended with an error: {}", detail(&body, model)),
                    remedy: if passes { Remedy::Retry(None) } else { Remedy::None },
                }
            }
            genai::Error::WebStream { error, .. } => match error.downcast::<genai::Error>() {
                Ok(inner) => Self::of(*inner, model),
                Err(error) if error.is::<StreamTimeout>() => {
                    Self::new("The model's server has gone silent, and the call timed out.")
                }
                Err(error) => match error.downcast::<reqwest::Error>() {
                    Ok(error) if error.is_request() => Self::unreachable(&error, model),
                    _ => Self::cut(),
                },
            },
            genai::Error::StreamParse { serde_error, .. } if serde_error.is_eof() => Self::cut(),
            _ => Self::new(format!("The stream from {} is not in the format of this provider.", model.origin())),
        }
    }

    /// The outer errors would give the whole URL.
    fn unreachable(error: &reqwest::Error, model: &Model) -> Self {
        let cause = std::iter::successors(error.source(), |&error| error.source()).last().map(ToString::to_string);
        Self {
            message: format!(
                "Could not reach the model's server at {}: {}.",
                model.origin(),
                cause.unwrap_or_default()
            ),
            remedy: Remedy::Retry(None),
        }
    }

    fn of_status(status: u16, detail: &str, headers: &HeaderMap, model: &Model) -> Self {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| detail.to_lowercase().contains(phrase));
        let cause = match status {
            401 | 403 => format!("refused the API key in {}", model.key_variable()),
            404 => format!("does not know the model {:?}, or the base URL is wrong", model.name),
            429 => "has reached its rate limit".into(),
            503 | 529 => "is overloaded".into(),
            500.. => "failed".into(),
            300..=399 => "answered with a redirect, which the key does not follow".into(),
            _ => "refused the request".into(),
        };
        let remedy = match status {
            // No two servers have the same code for these.
            400 | 413 | 422 if says(&["image", "multimodal"]) => Remedy::DropImages,
            500 if says(&["image input", "multimodal"]) => Remedy::DropImages,
            400 if says(&["too long", "context length", "context size", "context window"]) => Remedy::Shorten,
            413 => Remedy::Shorten,
            _ if header("x-should-retry") == Some("false") => Remedy::None,
            408 | 409 | 429 | 500.. => {
                let in_milliseconds = header("retry-after-ms").and_then(pause).map(|pause| pause / 1000);
                Remedy::Retry(in_milliseconds.or_else(|| header("retry-after").and_then(pause)))
            }
            _ => Remedy::None,
        };
        Self { message: format!("The model's server {cause} (HTTP {status}). {detail}").trim_end().into(), remedy }
    }
}

/// A count of seconds, or a date.
fn pause(header: &str) -> Option<Duration> {
    match header.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => jiff::fmt::rfc2822::parse(header).ok()?.timestamp().duration_since(Timestamp::now()).try_into().ok(),
    }
}

/// The server's own words, which may quote the key.
fn detail(body: &Value, model: &Model) -> String {
    let words = [&body["error"]["message"], &body["message"], &body["error"], body].into_iter().find_map(Value::as_str);
    let mut words = words.map_or_else(|| body.to_string(), str::to_owned);
    if let Some(key) = model.key.as_ref().filter(|key| key.len() >= SHORTEST_SECRET) {
        words = words.replace(key, "[the key]");
    }
    clip(words.trim(), LONGEST_DETAIL).into()
}
