//! A WebSocket to a browser. URLs may hold keys, so no message here quotes one.

use std::error::Error;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use onebrowser_cdp::protocol::browser::GetVersion;
use onebrowser_cdp::{Connection, Queue};
use reqwest::header::{CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, Response, StatusCode, Upgraded};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Bytes, Message};
use url::Url;

/// Such as a screenshot of a very long page.
pub(crate) const LARGEST_MESSAGE_BYTES: usize = 256 << 20;
const LARGEST_REPLY_BYTES: usize = 64 << 10;
const READ_BUFFER_BYTES: usize = 16 << 10;
pub(crate) const WRITE_BATCH: usize = 64;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// After this much silence the browser is asked something, which also keeps proxies from closing an idle line.
const QUIET: Duration = Duration::from_secs(10);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) fn choose_tls() {
    #[expect(deprecated, reason = "the chat agent's client uses ring too")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn client(adapt: fn(ClientBuilder) -> ClientBuilder) -> Result<Client, String> {
    choose_tls();
    // A redirect would take a key along.
    let builder = Client::builder().redirect(reqwest::redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
    adapt(builder.http1_only()).build().map_err(cause)
}

pub(crate) fn request(method: Method, url: Url) -> Result<RequestBuilder, String> {
    /// Made on first use, as it reads the system's certificates.
    static SECURE: LazyLock<Result<Client, String>> = LazyLock::new(|| client(|builder| builder));
    /// A proxy could read all of it, and would not reach loopback or a pod.
    static PLAIN: LazyLock<Result<Client, String>> =
        LazyLock::new(|| client(|builder| builder.no_proxy().tls_certs_only([])));
    let client = if url.scheme() == "https" { &SECURE } else { &PLAIN };
    Ok(client.as_ref()?.request(method, url))
}

pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}

pub(crate) fn cause(error: reqwest::Error) -> String {
    root_cause(&error.without_url())
}

/// `Null` for anything but a small JSON document.
pub(crate) async fn json_of(mut response: Response) -> serde_json::Value {
    let mut body = Vec::new();
    while let Ok(Some(chunk)) = response.chunk().await
        && body.len() < LARGEST_REPLY_BYTES
    {
        body.extend(chunk);
    }
    serde_json::from_slice(&body).unwrap_or_default()
}

pub(crate) struct Socket(WebSocketStream<Upgraded>);

impl Socket {
    pub async fn open(mut url: Url, key: Option<&str>) -> Result<Self, String> {
        let _ = url.set_scheme(if matches!(url.scheme(), "wss" | "https") { "https" } else { "http" });
        let upgrade = (key.into_iter().fold(request(Method::GET, url)?, RequestBuilder::bearer_auth))
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_KEY, generate_key());
        let response = upgrade.send().await.map_err(cause)?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(format!("it answered {} instead of opening a WebSocket", response.status()));
        }
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER_BYTES)
            .max_message_size(Some(LARGEST_MESSAGE_BYTES))
            .max_frame_size(Some(LARGEST_MESSAGE_BYTES));
        let stream = response.upgrade().await.map_err(cause)?;
        Ok(Self(WebSocketStream::from_raw_socket(stream, Role::Client, Some(config)).await))
    }

    /// Carries the connection's messages until the line breaks, and says how it did.
    pub async fn carry(self, connection: &Arc<Connection>, queue: &mut Queue) -> String {
        let (mut outgoing, mut incoming) = self.0.split();
        let write = async {
            let mut batch = Vec::new();
            while queue.recv_many(&mut batch, WRITE_BATCH).await > 0 {
                for message in batch.drain(..) {
                    outgoing.feed(Message::Text(Bytes::from(message).try_into()?)).await?;
                }
                outgoing.flush().await?;
            }
            Ok::<_, tokio_tungstenite::tungstenite::Error>(())
        };
        let read = async {
            loop {
                let next = match timeout(QUIET, incoming.next()).await {
                    Err(_) => {
                        connection.browser().post(GetVersion {});
                        timeout(ANSWER_TIMEOUT, incoming.next()).await
                    }
                    next => next,
                };
                match next {
                    Ok(Some(Ok(Message::Text(message)))) => connection.receive(&message),
                    Ok(Some(Ok(Message::Binary(message)))) => connection.receive(&String::from_utf8_lossy(&message)),
                    Ok(None | Some(Ok(Message::Close(_)))) => return "the other side closed it".into(),
                    Ok(Some(Ok(_))) => {}
                    Ok(Some(Err(error))) => return root_cause(&error),
                    Err(_) => return format!("it was silent for {} s", (QUIET + ANSWER_TIMEOUT).as_secs()),
                }
            }
        };
        tokio::select! {
            written = write => written.err().map(|error| root_cause(&error)).unwrap_or_default(),
            cause = read => cause,
        }
    }
}
