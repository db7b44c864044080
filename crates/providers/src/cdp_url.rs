//! Any Chromium that has a debugging address. We are a guest there.

use std::str::FromStr;

use reqwest::Method;
use serde::Deserialize;
use url::Url;
use utoipa::ToSchema;

use crate::socket::{Socket, cause, json_of, request};

/// A browser's `ws` or `wss` URL, or the `http` or `https` address of its debugging port. It is never shown again.
// It often holds a key, so it can be neither printed nor serialized.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String)]
pub struct CdpUrl(Url);

impl FromStr for CdpUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "ws" | "wss" | "http" | "https"));
        match url {
            Some(url) if url.path().starts_with("/devtools/page/") => Err("expected the browser's URL, not a page's"),
            url => url.map(Self).ok_or("expected a ws, wss, http or https URL, such as http://127.0.0.1:9222"),
        }
    }
}

impl TryFrom<String> for CdpUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl CdpUrl {
    /// The URL, if it is sure to hold no key. Chromium's own path is none: its port tells it to all.
    pub(crate) fn if_public(&self) -> Option<String> {
        let Self(url) = self;
        let is_plain = url.username().is_empty() && url.password().or(url.query()).is_none();
        (is_plain && (url.path() == "/" || url.path().starts_with("/devtools/browser"))).then(|| url.to_string())
    }

    pub(crate) async fn connect(&self) -> Result<Socket, String> {
        let url = if self.0.scheme().starts_with("ws") { self.0.clone() } else { self.discover().await? };
        Socket::open(url, None).await
    }

    async fn discover(&self) -> Result<Url, String> {
        let mut url = self.0.clone();
        url.set_path(&format!(
            "{}/json/version",
            self.0.path().trim_end_matches('/').trim_end_matches("/json/version")
        ));
        let response = request(Method::GET, url.clone())?.send().await.map_err(cause)?;
        let status = response.status();
        let told = json_of(response).await["webSocketDebuggerUrl"].as_str().and_then(|url| Url::parse(url).ok());
        let told = told.ok_or_else(|| {
            let hint =
                if status.is_server_error() { ". Chromium answers only to an IP address or localhost" } else { "" };
            format!("its /json/version names no browser ({status}){hint}")
        })?;
        // Behind a tunnel or in a container, it does not know its own address.
        url.set_path(told.path());
        url.set_query(told.query().or(self.0.query()));
        Ok(url)
    }
}
