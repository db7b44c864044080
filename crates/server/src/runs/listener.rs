//! The socket to which a run's processes connect, in place of starting a browser or an app.

use std::path::PathBuf;
use std::sync::Arc;

use futures::future::ready;
use futures::{SinkExt, StreamExt};
use interprocess::local_socket::tokio::Stream;
use onebrowser_cdp::{CustomLaunch, Executable, Launch};
use onebrowser_proxy::{LARGEST_MESSAGE_BYTES, Role};
use serde::Deserialize;
use serde_json::json;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead, FramedWrite};

use super::Ticket;
use super::app::{self, App};
use crate::server::Server;

const READ_BUFFER_BYTES: usize = 64 << 10;

/// A connection's first message.
#[derive(Deserialize)]
struct Hello {
    ticket: Ticket,
    #[serde(flatten)]
    wish: Wish,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Wish {
    /// From here on, the connection is Chromium's pipe.
    Browser(BrowserWish),
    App(App),
    /// Why a launch went ahead without us.
    Unshared(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BrowserWish {
    executable: PathBuf,
    is_substitute: bool,
    worker: Option<String>,
    #[serde(flatten)]
    custom: CustomLaunch,
}

pub(crate) async fn serve_connection(server: Arc<Server>, stream: Stream) {
    let _hold = server.holds.hold();
    let codec = || AnyDelimiterCodec::new_with_max_length(vec![0], vec![0], LARGEST_MESSAGE_BYTES);
    let mut incoming = FramedRead::with_capacity(&stream, codec(), READ_BUFFER_BYTES);
    let Some(Ok(Ok(Hello { ticket, wish }))) =
        incoming.next().await.map(|first| first.map(|first| serde_json::from_slice(&first)))
    else {
        return;
    };
    let ongoing = server.runs.join(ticket);
    let connected = ongoing.connections.token();
    let note = |line: String| ongoing.notes.lock().extend([line]);
    let BrowserWish { executable, is_substitute, worker, custom } = match wish {
        Wish::Browser(wish) => wish,
        Wish::App(app) => return app::run(&server, &ongoing, app, &stream, connected).await,
        Wish::Unshared(reason) => return note(format!("a Chromium ran on its own, not shared, because {reason}.")),
    };
    if is_substitute {
        note(format!(
            "the Chromium that this Playwright pins is not installed, so {} ran instead.",
            executable.display()
        ));
    }
    let is_headed = !custom.switches.iter().any(|switch| switch.starts_with("--headless"));
    let launch =
        Launch { executable: Executable { path: executable }, display: is_headed.then(Vec::new), custom: Some(custom) };
    let mut outgoing = FramedWrite::new(&stream, codec());
    match server.hub.browser(&launch).await {
        Ok(browser) => {
            let name = worker.map_or("a Playwright script".into(), |worker| format!("Playwright worker {worker}"));
            let messages =
                incoming.take_while(|message| ready(message.is_ok())).filter_map(|message| ready(message.ok()));
            onebrowser_proxy::serve(
                server.hub.clone(),
                Role::Test { run: ongoing.run.clone(), browser, name },
                messages,
                outgoing,
            )
            .await;
        }
        Err(error) => drop(outgoing.send(json!({ "launchFailed": error.to_string() }).to_string()).await),
    }
}
