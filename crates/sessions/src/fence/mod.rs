//! What keeps a user's browser away from the server's files and its network. The owner's hub has no fence.

mod gate;
mod rule;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use onebrowser_cdp::{Launch, LaunchError, locate};
use onebrowser_page::Browser;
use parking_lot::Mutex;
pub use rule::AddressRule;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;
use url::{Host, Url};

use crate::error::Error;
use crate::{Hub, Settings, address, files};

/// All that Chromium says, whatever the gate's reason was.
const GATE_FAILURE: &str = "ERR_SOCKS_CONNECTION_FAILED";

pub struct Fence {
    rule: AddressRule,
    /// The operator's choice. A user has none.
    browser: Option<PathBuf>,
    gate: OnceCell<SocketAddr>,
    last_failure: Mutex<String>,
    closed: CancellationToken,
}

/// A datagram socket finds its route without sending anything.
fn is_own(address: IpAddr) -> bool {
    let any: IpAddr = if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let source = UdpSocket::bind((any, 0)).and_then(|socket| socket.connect((address, 9)).and(socket.local_addr()));
    source.is_ok_and(|source| source.ip() == address)
}

/// The addresses of a host that needs no look-up.
fn known_addresses(host: &str) -> Option<Vec<IpAddr>> {
    let name = host.trim_end_matches('.');
    if name == "localhost" || name.ends_with(".localhost") {
        return Some(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
    }
    host.trim_matches(['[', ']']).parse().ok().map(|address: IpAddr| vec![address.to_canonical()])
}

impl Fence {
    /// Once `closed` is cancelled, nothing passes and no browser starts.
    pub fn new(rule: AddressRule, browser: Option<PathBuf>, closed: CancellationToken) -> Arc<Self> {
        Arc::new(Self { rule, browser, gate: OnceCell::new(), last_failure: Mutex::default(), closed })
    }

    fn sift(&self, host: &str, mut addresses: Vec<IpAddr>) -> Result<Vec<IpAddr>, String> {
        addresses.retain(|address| self.rule.permits(*address, || is_own(*address)));
        if addresses.is_empty() {
            return Err(format!(
                "{host:?} is not allowed: only the server's owner can reach loopback, private and link-local \
                 addresses. The operator can allow a range with `onebrowser serve --allow-range`."
            ));
        }
        Ok(addresses)
    }

    /// Those of the host's addresses that may be reached: at least one.
    async fn resolve(&self, host: &str) -> Result<Vec<IpAddr>, String> {
        let addresses = match known_addresses(host) {
            Some(known) => known,
            None => {
                let found = tokio::net::lookup_host((host, 0)).await;
                found.map_err(|_| format!("The name {host:?} was not found."))?.map(|found| found.ip()).collect()
            }
        };
        self.sift(host, addresses)
    }

    /// An early refusal in clear words. It is the gate that enforces the rule.
    pub fn check_url(&self, url: &Url) -> Result<(), String> {
        if url.scheme() == "file" {
            return Err("Only the server's owner can open file: URLs.".into());
        }
        let host = url.host_str().unwrap_or_default();
        known_addresses(host).map_or(Ok(()), |known| self.sift(host, known).map(drop))
    }

    /// Adds the gate's own reason to an error that it has caused.
    pub(crate) fn explain(&self, error: &mut String) {
        if error.contains(GATE_FAILURE) {
            *error = format!("{error} {}", self.last_failure.lock());
        }
    }

    /// A profile's proxy takes the gate's place. So Chromium gets its checked address, and no name to resolve again.
    pub(crate) async fn pin_proxy(&self, server: &str) -> Result<String, String> {
        let url = Url::parse(server).map_err(|error| error.to_string())?;
        if url.scheme() == "https" && matches!(url.host(), Some(Host::Domain(_))) {
            return Err("A user's https proxy must be given by its address. An http proxy may have a name.".into());
        }
        let addresses = self.resolve(url.host_str().unwrap_or_default()).await?;
        let address = addresses.iter().find(|address| address.is_ipv4()).unwrap_or(&addresses[0]);
        let port = url.port_or_known_default().unwrap_or_default();
        Ok(format!("{}://{}", url.scheme(), SocketAddr::new(*address, port)))
    }

    /// The only way in which a user's browser starts, whatever was asked for.
    pub(crate) async fn launch(self: &Arc<Self>, state_dir: &Path) -> Result<Arc<Browser>, LaunchError> {
        let failed = |reason: String| LaunchError::Spawn {
            path: self.browser.clone().unwrap_or("Chromium".into()),
            source: std::io::Error::other(reason),
        };
        if self.closed.is_cancelled() {
            return Err(failed("the token has been revoked".into()));
        }
        let executable = locate(self.browser.as_deref(), false).map_err(|error| failed(error.to_string()))?;
        let gate = self.gate.get_or_try_init(|| gate::open(self.clone())).await;
        let gate = *gate.map_err(|error| failed(error.to_string()))?;
        let browser = Browser::launch(&Launch::behind(gate, executable), state_dir).await?;
        browser.forbid_files().await.map_err(|error| failed(error.to_string()))?;
        Ok(browser)
    }
}

impl Hub {
    /// `None` for the owner's.
    pub fn fence(&self) -> Option<&Fence> {
        self.fence.as_deref()
    }

    /// As much of a client's settings as it may choose.
    pub(crate) fn permitted(&self, settings: Settings) -> Settings {
        match &self.fence {
            Some(fence) => Settings { browser: fence.browser.clone(), ..settings.without_machine() },
            None => settings,
        }
    }

    pub(crate) fn read_url(&self, typed: &str) -> Result<Url, Error> {
        let url = address::parse(typed)?;
        self.fence.iter().try_for_each(|fence| fence.check_url(&url)).map_err(Error::Refused)?;
        Ok(url)
    }

    /// The real path, if it is a file that one of the hub's sessions was sent or has saved.
    pub fn session_file(&self, path: &Path) -> Option<PathBuf> {
        files::session_file(&self.state_dir, path)
    }
}
