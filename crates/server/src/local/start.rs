//! Reaches the server, and starts one if there is none.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use interprocess::local_socket::tokio::Stream;
use interprocess::local_socket::tokio::prelude::*;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader, Lines};
use tokio::time::{Instant, sleep, timeout};

use super::Greeting;
use crate::{Remote, StateDir};

/// How a server that a client started says that another one won the race.
pub const ALREADY_RUNNING_EXIT_CODE: u8 = 75;

const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
const START_TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(1);
/// The lock's holder may be a server on its way out.
const RESTART_PAUSE: Duration = Duration::from_millis(100);

type Reader = Box<dyn AsyncRead + Send + Unpin>;
pub(super) type Writer = Box<dyn AsyncWrite + Send + Unpin>;

pub(super) struct Greeted {
    pub greeting: Greeting,
    pub lines: Lines<BufReader<Reader>>,
    pub writer: Writer,
}

/// `None` if the connection ends first.
async fn greet(stream: impl AsyncRead + AsyncWrite + Send + 'static) -> Result<Option<Greeted>> {
    let (reader, writer) = tokio::io::split(stream);
    let mut lines = BufReader::new(Box::new(reader) as Reader).lines();
    let Ok(Some(first)) = lines.next_line().await else { return Ok(None) };
    let greeting =
        serde_json::from_str(&first).ok().context("The program on the server's socket is not a onebrowser server.")?;
    Ok(Some(Greeted { greeting, lines, writer: Box::new(writer) }))
}

/// `None` if no server is running.
pub(super) async fn reach(state: &StateDir) -> Result<Option<Greeted>> {
    let name = state.socket(super::SOCKET)?;
    let greeted = async {
        let Ok(stream) = Stream::connect(name).await else { return Ok(None) };
        greet(stream).await
    };
    let silent = || {
        format!("The server does not answer. End its process, whose id is in {:?}.", state.path().join("server.json"))
    };
    timeout(GREETING_TIMEOUT, greeted).await.ok().with_context(silent)?
}

pub(super) async fn reach_remote(remote: &Remote) -> Result<Greeted> {
    let greeted = timeout(GREETING_TIMEOUT, greet(remote.connect(super::SOCKET).await?)).await;
    greeted.unwrap_or(Ok(None))?.with_context(|| format!("The server at {} does not answer.", remote.url))
}

pub(super) async fn reach_or_start(state: &StateDir) -> Result<Greeted> {
    let deadline = Instant::now() + START_TIMEOUT;
    let mut started: Option<Child> = None;
    loop {
        if let Some(greeted) = reach(state).await? {
            // Collects it when it ends, or it would linger as a zombie.
            started.map(|mut child| std::thread::spawn(move || child.wait()));
            return Ok(greeted);
        }
        if Instant::now() > deadline {
            bail!("No server started in {} s. See {:?}.", START_TIMEOUT.as_secs(), state.log_path());
        }
        match started.as_mut().map(Child::try_wait).transpose()? {
            None => started = Some(spawn(state).context("Could not start the server")?),
            Some(None) => sleep(POLL).await,
            Some(Some(status)) if status.success() || status.code() == Some(ALREADY_RUNNING_EXIT_CODE.into()) => {
                started = None;
                sleep(RESTART_PAUSE).await;
            }
            Some(Some(status)) => {
                let log = std::fs::read_to_string(state.log_path()).unwrap_or_default();
                bail!(
                    "The server could not start ({status}). Its log ends: {}",
                    log.lines().last().unwrap_or_default()
                );
            }
        }
    }
}

fn spawn(state: &StateDir) -> std::io::Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["serve", "--on-demand"]).env("ONEBROWSER_HOME", state.path()).current_dir(state.path());
    onebrowser_platform::spawn_detached(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(state.open_log()?))
}
