//! For `run --hold`: runs the config's webServer, and keeps it while the run's failed pages are open.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::pin::pin;
use std::process::Stdio;
use std::sync::atomic::Ordering;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::future::join_all;
use futures::{Stream, StreamExt, stream};
use interprocess::local_socket::tokio::Stream as Socket;
use onebrowser_platform::GuardedChild;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::time::timeout;
use tokio_util::io::ReaderStream;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Ongoing;
use crate::local::line;
use crate::server::Server;

const SHUTDOWN_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
pub(super) struct App {
    command: String,
    variables: BTreeMap<String, String>,
    folder: PathBuf,
}

/// Output is in base64. Matches `News` in web/preload/src/app.ts.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum News {
    Stdout(String),
    Stderr(String),
    Exit(i32),
}

fn news_of(output: Option<impl AsyncRead>, kind: fn(String) -> News) -> impl Stream<Item = News> {
    stream::iter(output)
        .flat_map(ReaderStream::new)
        .map(move |chunk| kind(BASE64_STANDARD.encode(chunk.unwrap_or_default())))
}

fn start(App { command, variables, folder }: App) -> io::Result<GuardedChild> {
    let mut shell = onebrowser_platform::shell_command(&command);
    shell
        .env_clear()
        .envs(variables)
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    GuardedChild::spawn(shell, None)
}

/// `connected` tells the run that its end must wait.
pub(super) async fn run(server: &Server, ongoing: &Ongoing, app: App, socket: &Socket, connected: TaskTrackerToken) {
    let tell = async |news: News| drop({ socket }.write_all(&line(&news)).await);
    let mut child = match start(app) {
        Ok(child) => child,
        Err(error) => {
            tell(News::Stderr(BASE64_STANDARD.encode(format!("{error}\n")))).await;
            return tell(News::Exit(1)).await;
        }
    };
    // Development servers exit when their input closes.
    let (_input, stdout, stderr) = child.take_stdio();
    let mut output = pin!(stream::select(news_of(stdout, News::Stdout), news_of(stderr, News::Stderr)));
    let relay = async {
        while let Some(news) = output.next().await {
            tell(news).await;
        }
        tell(News::Exit(child.exited().await.ok().and_then(|status| status.code()).unwrap_or(1))).await;
    };
    let runner_stops_it = async { tokio::io::copy(&mut { socket }, &mut tokio::io::sink()).await };
    let kept = tokio::select! {
        () = relay => Vec::new(),
        _ = runner_stops_it => server.hub.kept_by(&ongoing.run),
    };
    let mut _held = None;
    if !kept.is_empty() {
        _held = Some(ongoing.held.token());
        ongoing.run.held_apps.fetch_add(1, Ordering::Relaxed);
        drop(connected);
        let closings: Vec<_> = kept.into_iter().map(|session| session.closed.clone().cancelled_owned()).collect();
        tokio::select! {
            _ = join_all(closings) => {}
            () = ongoing.release.cancelled() => {}
            _ = output.as_mut().count() => {}
        }
        ongoing.run.held_apps.fetch_sub(1, Ordering::Relaxed);
    }
    child.ask_to_end();
    let _ = timeout(SHUTDOWN_PATIENCE, output.count()).await;
    let _ = child.end().await;
}
