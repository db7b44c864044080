//! A server on another machine, as its clients reach it: by URL and token.

mod relay;
pub(crate) mod tunnel;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use reqwest::StatusCode;
use reqwest::header::{CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use tokio::io::DuplexStream;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

pub(crate) use self::relay::Relay;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// It has no `Debug`, which keeps the token out of logs.
#[derive(Clone)]
pub struct Remote {
    pub url: String,
    token: String,
    http: reqwest::Client,
}

impl Remote {
    pub fn new(origin: &url::Origin, token: String) -> Result<Self> {
        let http = onebrowser_chat::http_client().http1_only().build().context("Could not set up TLS")?;
        Ok(Self { url: origin.ascii_serialization(), token, http })
    }

    /// To the server's local socket of that name.
    pub(crate) async fn connect(&self, socket: &str) -> Result<DuplexStream> {
        let request = (self.http.get(format!("{}/link/{socket}", self.url)).bearer_auth(&self.token))
            .header(CONNECTION, "upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_KEY, generate_key());
        let unreachable = || format!("Could not reach the server at {}", self.url);
        let response = timeout(CONNECT_TIMEOUT, request.send()).await.with_context(unreachable)?;
        let response = response.map_err(reqwest::Error::without_url).with_context(unreachable)?;
        match response.status() {
            StatusCode::SWITCHING_PROTOCOLS => {}
            StatusCode::UNAUTHORIZED => {
                bail!("The server at {} refuses ONEBROWSER_TOKEN: it is wrong, or revoked.", self.url)
            }
            StatusCode::FORBIDDEN => {
                bail!("The server at {} refuses that name. Its `--public-url` must be that URL.", self.url)
            }
            status => {
                bail!("{} answered {status}. Is it a onebrowser server, and does its proxy pass WebSockets?", self.url)
            }
        }
        let socket = WebSocketStream::from_raw_socket(response.upgrade().await?, Role::Client, None).await;
        Ok(tunnel::open(socket, Message::Binary, |message| message.is_binary().then(|| message.into_data())))
    }
}
