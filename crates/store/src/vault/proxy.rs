//! A profile's proxy.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::edit::short_text;
use super::{Error, Result, invalid};

const LONGEST_PART: usize = 1024;

/// What is left out stays as it is, and an empty text removes it.
#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProxyEdit {
    pub active: Option<bool>,
    /// The kind of proxy, for a provider that has its own.
    pub r#type: Option<String>,
    /// The same for its country.
    pub country_code: Option<String>,
    /// Such as `http://user:password@host:8080`. https, socks4 and socks5 work too, the last two without a password.
    pub server: Option<String>,
    pub username: Option<String>,
    pub password: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proxy {
    pub active: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub country_code: Option<String>,
    /// Without its username and password.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(ignore)]
    pub password: Option<String>,
}

/// The server alone, and the username and password that stood in its URL.
fn split_server(text: &str) -> Result<(String, [Option<String>; 2])> {
    let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
    let is_bare = |url: &Url| matches!(url.path(), "" | "/") && url.query().or(url.fragment()).is_none();
    let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https" | "socks4" | "socks5") && is_bare(url));
    // Chromium would read other characters as a list of proxies, and go direct if it could use none.
    let is_plain =
        |host: &&str| host.chars().all(|character| character.is_ascii_alphanumeric() || "._-:[]".contains(character));
    let Some((url, host)) = url
        .as_ref()
        .and_then(|url| Some((url, url.host_str().filter(is_plain)?)))
        .filter(|(url, _)| url.port() != Some(0))
    else {
        return invalid(
            "`config.proxy.server` must be an http, https, socks4 or socks5 URL, such as http://host:8080.",
        );
    };
    let decoded = |part: &str| {
        let pair = format!("={}", part.replace('+', "%2B").replace('&', "%26"));
        url::form_urlencoded::parse(pair.as_bytes())
            .next()
            .map(|(_, text)| text.into_owned())
            .filter(|text| !text.is_empty())
    };
    let server = format!("{}://{host}:{}", url.scheme(), url.port_or_known_default().unwrap_or(1080));
    Ok((server, [decoded(url.username()), url.password().and_then(decoded)]))
}

impl ProxyEdit {
    pub(super) fn apply(&self, old: Option<&Proxy>) -> Result<Proxy> {
        let edited = |field: &str, edit: &Option<String>, old: Option<&String>| match edit.as_deref() {
            None => Ok(old.cloned()),
            Some("") => Ok(None),
            Some(text) => match short_text(text, LONGEST_PART) {
                Ok(trimmed) => Ok(Some(if field == "password" { text.into() } else { trimmed })),
                Err(problem) => Err(Error::Invalid(format!("`config.proxy.{field}` {problem}."))),
            },
        };
        let active = self.active.or(old.map(|old| old.active)).unwrap_or(true);
        let old = old.cloned().unwrap_or_default();
        let server = edited("server", &self.server, old.server.as_ref())?;
        let (server, in_url) = server.as_deref().map(split_server).transpose()?.unzip();
        let [username, password] = in_url.unwrap_or_default();
        // One proxy's login is not for another.
        let is_same = server == old.server;
        let username = username.or(edited("username", &self.username, old.username.as_ref().filter(|_| is_same))?);
        let kept = old.password.as_ref().filter(|_| is_same && username.is_some());
        let password = password.or(edited("password", &self.password, kept)?);
        if password.is_some() && server.as_ref().is_some_and(|server| server.starts_with("socks")) {
            return invalid("`config.proxy.server`: Chromium cannot give a SOCKS proxy a password. Use an HTTP proxy.");
        }
        Ok(Proxy {
            active,
            r#type: edited("type", &self.r#type, old.r#type.as_ref())?,
            country_code: edited("countryCode", &self.country_code, old.country_code.as_ref())?,
            server,
            username,
            password,
        })
    }
}
