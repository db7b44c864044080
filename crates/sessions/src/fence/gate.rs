//! The SOCKS5 proxy (RFC 1928) through which a user's Chromium makes every connection. Chromium hands it names, so each
//! is resolved once, and the address that was checked is the one that is connected to.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::Fence;

const MOST_CONNECTIONS: usize = 1024;
const REQUEST_PATIENCE: Duration = Duration::from_secs(10);
/// For each of a name's addresses in turn.
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
/// Accepting fails when descriptors have run out, and would at once again.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

const VERSION: u8 = 5;
const NO_PASSWORD: u8 = 0;
const CONNECT: u8 = 1;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const SUCCEEDED: u8 = 0;
const FAILED: u8 = 1;

/// It serves until the fence closes.
pub(super) async fn open(fence: Arc<Fence>) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let (address, places) = (listener.local_addr()?, Arc::new(Semaphore::new(MOST_CONNECTIONS)));
    tokio::spawn(fence.closed.clone().run_until_cancelled_owned(async move {
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((browser, _)) = listener.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let fence = fence.clone();
            tokio::spawn(async move {
                fence.closed.run_until_cancelled(relay(&fence, browser)).await;
                drop(place);
            });
        }
    }));
    Ok(address)
}

async fn read_counted(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut bytes).await.map(|_| bytes)
}

async fn expect(stream: &mut TcpStream, bytes: &[u8]) -> io::Result<()> {
    let mut read = vec![0; bytes.len()];
    stream.read_exact(&mut read).await?;
    if read == bytes { Ok(()) } else { Err(io::ErrorKind::InvalidData.into()) }
}

/// Chromium sends an address as a name too.
async fn read_request(browser: &mut TcpStream) -> io::Result<(String, u16)> {
    expect(browser, &[VERSION]).await?;
    read_counted(browser).await?;
    browser.write_all(&[VERSION, NO_PASSWORD]).await?;
    expect(browser, &[VERSION, CONNECT, 0, NAME]).await?;
    Ok((String::from_utf8_lossy(&read_counted(browser).await?).into(), browser.read_u16().await?))
}

async fn connect(addresses: Vec<IpAddr>, host: &str, port: u16) -> Result<TcpStream, String> {
    let mut failure = io::Error::from(io::ErrorKind::TimedOut);
    for address in addresses {
        match timeout(CONNECT_PATIENCE, TcpStream::connect((address, port))).await {
            Ok(Ok(site)) => return Ok(site),
            Ok(Err(error)) => failure = error,
            Err(_) => {}
        }
    }
    Err(format!("{host:?} could not be reached on port {port}: {}.", failure.kind()))
}

async fn relay(fence: &Fence, mut browser: TcpStream) -> io::Result<()> {
    browser.set_nodelay(true)?;
    let (host, port) = timeout(REQUEST_PATIENCE, read_request(&mut browser)).await??;
    let site = async { connect(fence.resolve(&host).await?, &host, port).await }.await;
    let site = site.map_err(|reason| *fence.last_failure.lock() = reason);
    let outcome = if site.is_ok() { SUCCEEDED } else { FAILED };
    browser.write_all(&[VERSION, outcome, 0, IPV4, 0, 0, 0, 0, 0, 0]).await?;
    let Ok(mut site) = site else { return Ok(()) };
    site.set_nodelay(true)?;
    copy_bidirectional(&mut browser, &mut site).await.map(drop)
}
