//! Anchor Browser's sessions API. The fields are those of its SDK, `anchorbrowser` 0.16.

use std::env;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use onebrowser_store::vault::{Proxy, Viewport};
use reqwest::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use reqwest::{Method, Response, StatusCode};
use serde_json::{Value, json};
use tokio::time::sleep;
use url::Url;

use crate::socket::{cause, json_of, request};
use crate::{CdpUrl, Error, Order};

const BASE_URL: &str = "https://api.anchorbrowser.io";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const RETRIES: u32 = 4;
/// For all retries of one request together.
const MOST_WAITING: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_REASON: usize = 300;
/// That of a local session.
const VIEWPORT: Viewport = Viewport { width: 1280, height: 720 };

#[derive(Clone)]
pub(crate) struct Anchor {
    key: String,
    sessions_url: Url,
}

impl Anchor {
    pub fn from_env() -> Result<Self, Error> {
        let variable =
            |name| env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let key = variable("ANCHORBROWSER_API_KEY").filter(|key| HeaderValue::from_str(key).is_ok());
        let key =
            key.ok_or(Error::Unset("Anchor Browser needs a key: start the server with ANCHORBROWSER_API_KEY."))?;
        let base = variable("ANCHORBROWSER_BASE_URL").unwrap_or(BASE_URL.into());
        let url = Url::parse(&format!("{}/v1/sessions", base.trim_end_matches('/'))).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Self { key, sessions_url: url.ok_or(Error::Unset("ANCHORBROWSER_BASE_URL is no http or https URL."))? })
    }

    /// The session's id and, if the reply has one, its address.
    pub async fn create(&self, order: &Order) -> Result<(String, Option<CdpUrl>), String> {
        let response = self.send(Method::POST, self.sessions_url.clone(), Some(body(order))).await?;
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        let reply = json_of(response).await;
        let id = reply["data"]["id"].as_str().filter(|id| !id.is_empty());
        let id = id.ok_or("Anchor Browser's reply names no session.")?;
        Ok((id.into(), reply["data"]["cdp_url"].as_str().and_then(|url| url.parse().ok())))
    }

    pub async fn end(&self, id: &str) -> Result<(), String> {
        let mut url = self.sessions_url.clone();
        url.path_segments_mut().expect("an http URL has a path").push(id);
        let response = self.send(Method::DELETE, url, None).await?;
        match response.status() {
            StatusCode::NOT_FOUND | StatusCode::GONE => Ok(()),
            status if status.is_success() => Ok(()),
            _ => Err(self.refusal(response).await),
        }
    }

    /// A POST is tried again only after a 429: after any other failure, a session may have been made.
    async fn send(&self, method: Method, url: Url, body: Option<Value>) -> Result<Response, String> {
        let unreachable = |cause| format!("Could not reach Anchor Browser: {cause}.");
        let (mut retries, mut waited) = (0, Duration::ZERO);
        loop {
            let mut call = request(method.clone(), url.clone()).map_err(unreachable)?.timeout(REQUEST_TIMEOUT);
            if let Some(body) = &body {
                call = call.header(CONTENT_TYPE, "application/json").body(body.to_string());
            }
            let sent = call.header("anchor-api-key", &self.key).send().await;
            let is_worth_retrying = match sent.as_ref().map(Response::status) {
                Ok(status) if !status.is_server_error() => status == StatusCode::TOO_MANY_REQUESTS,
                _ => method == Method::DELETE,
            };
            let pause = sent.as_ref().ok().and_then(retry_after).unwrap_or(FIRST_PAUSE * 2u32.pow(retries));
            waited = waited.saturating_add(pause);
            if !is_worth_retrying || retries == RETRIES || waited > MOST_WAITING {
                return sent.map_err(cause).map_err(unreachable);
            }
            retries += 1;
            sleep(pause).await;
        }
    }

    async fn refusal(&self, response: Response) -> String {
        match response.status() {
            StatusCode::UNAUTHORIZED => "Anchor Browser refused the API key (401). Check ANCHORBROWSER_API_KEY.".into(),
            StatusCode::PAYMENT_REQUIRED => {
                "The Anchor Browser account is out of credits, or its plan lacks this (402). Check its billing.".into()
            }
            StatusCode::TOO_MANY_REQUESTS => {
                let when = retry_after(&response).map_or("later".into(), |pause| format!("in {} s", pause.as_secs()));
                format!("Anchor Browser's rate limit was reached (429). Try again {when}.")
            }
            status => {
                let reply = json_of(response).await;
                let reason = [&reply["error"]["message"], &reply["error"], &reply["message"]]
                    .into_iter()
                    .find_map(Value::as_str);
                // A URL in it may hold a key or a proxy's password.
                let words = reason.unwrap_or("it gave no reason").split_whitespace();
                let words = words.map(|word| if word.contains("://") || word.contains(&self.key) { "…" } else { word });
                let reason: String = words.collect::<Vec<_>>().join(" ").chars().take(LONGEST_REASON).collect();
                format!("Anchor Browser answered {status}: {}.", reason.trim_end_matches('.'))
            }
        }
    }
}

/// In seconds, or as a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    crate::seconds(text).ok().or_else(|| {
        let until = DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(until.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    })
}

fn body(order: &Order) -> Value {
    // Rounded up, so that our own clock, which counts seconds, ends the session first.
    let minutes = |time: Duration| time.as_secs().div_ceil(60);
    let Viewport { width, height } = order.viewport.unwrap_or(VIEWPORT);
    let mut body = json!({
        "session": { "recording": { "active": order.recording } },
        "browser": { "viewport": { "width": width, "height": height }, "popup_blocker": { "active": false } },
    });
    if let Some((max_duration, idle_timeout)) = order.max_duration.zip(order.idle_timeout) {
        body["session"]["timeout"] =
            json!({ "max_duration": minutes(max_duration), "idle_timeout": minutes(idle_timeout) });
    }
    if let Some((name, is_kept)) = &order.profile {
        body["browser"]["profile"] = json!({ "name": name, "persist": is_kept });
    }
    if let Some(proxy) = &order.proxy {
        body["session"]["proxy"] = proxy_of(proxy.clone());
    }
    body
}

fn proxy_of(Proxy { r#type, country_code, server, username, password, .. }: Proxy) -> Value {
    if let Some(server) = server {
        let [username, password] = [username, password].map(Option::unwrap_or_default);
        return json!({ "active": true, "type": "custom", "server": server, "username": username, "password": password });
    }
    let mut proxy = json!({ "active": true, "type": r#type.unwrap_or("anchor_proxy".into()) });
    country_code.iter().for_each(|code| proxy["country_code"] = code.to_lowercase().into());
    proxy
}
