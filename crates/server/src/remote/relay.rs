//! For `onebrowser run`: a local socket that stands in for the remote server's, so the preloaded script knows no
//! difference.

use anyhow::Result;
use interprocess::local_socket::tokio::prelude::*;
use onebrowser_cdp::locate;
use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncWriteExt, copy, split};
use tokio_util::task::AbortOnDropHandle;

use super::Remote;
use crate::runs::{self, Begun, Ticket};
use crate::{StateDir, local};

/// It serves until it is dropped.
pub(crate) struct Relay {
    _folder: TempDir,
    _task: AbortOnDropHandle<()>,
}

impl Relay {
    /// All that the command is told comes from this machine, but for the ticket.
    pub fn start(remote: Remote, state: &StateDir, ticket: Ticket) -> Result<(Self, Begun)> {
        let folder = tempfile::Builder::new().prefix("onebrowser-run-").tempdir()?;
        let own = StateDir::at(folder.path())?;
        let listener = local::listen(&own, runs::SOCKET)?;
        let task = tokio::spawn(async move {
            while let Ok(mut stream) = listener.accept().await {
                let remote = remote.clone();
                tokio::spawn(async move {
                    match remote.connect(runs::SOCKET).await {
                        Ok(tunnel) => {
                            // A local socket cannot be half closed, and Playwright waits for its end.
                            let ((mut from_server, mut to_server), (mut from_run, mut to_run)) =
                                (split(tunnel), (&stream, &stream));
                            tokio::select! {
                                copied = copy(&mut from_server, &mut to_run) => copied.map(drop),
                                copied = copy(&mut from_run, &mut to_server) => copied.map(drop),
                            }
                        }
                        Err(error) => {
                            let failure = json!({ "launchFailed": format!("{error:#}") });
                            stream.write_all(format!("{failure}\0").as_bytes()).await
                        }
                    }
                });
            }
        });
        // Playwright must believe that it has a browser, though this machine may have none.
        let browser = |headed| locate(None, headed).map_or("chromium".into(), |found| found.path);
        let handover = json!({
            "ticket": ticket,
            "socket": onebrowser_platform::local_socket_path(own.path(), runs::SOCKET)?,
            "binary": std::env::current_exe()?,
            "hold": false,
            "headless": browser(false),
            "full": browser(true),
        });
        Ok((Self { _folder: folder, _task: AbortOnDropHandle::new(task) }, Begun::new(state, handover.to_string())?))
    }
}
