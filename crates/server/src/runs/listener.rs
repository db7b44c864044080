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

use super::app::{self, App};
use super::editor::{self, EditorWish};
use super::{Ongoing, Ticket};
use crate::server::Server;

const READ_BUFFER_BYTES: usize = 64 << 10;

/// A connection's first message.
#[derive(Deserialize)]
struct Hello {
    ticket: Ticket,
    /// Its process's working folder.
    folder: PathBuf,
    #[serde(flatten)]
    wish: Wish,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Wish {
    /// From here on, the connection is Chromium's pipe.
    Browser(BrowserWish),
    /// The same, for the recorder of an editor.
    Editor(EditorWish),
    /// Asks whether an editor should stay with the page of its last test.
    ShowsNewerPage(()),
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
    let Some(Ok(Ok(Hello { ticket, folder, wish }))) =
        incoming.next().await.map(|first| first.map(|first| serde_json::from_slice(&first)))
    else {
        return;
    };
    let ongoing = server.runs.join(ticket.for_folder(&server.hub, &folder));
    let connected = ongoing.connections.token();
    let mut outgoing = FramedWrite::new(&stream, codec());
    let role = match wish {
        Wish::Browser(wish) => test_role(&server, &ongoing, wish).await,
        Wish::Editor(wish) => editor::role(&server, &ongoing.run, wish).await,
        Wish::ShowsNewerPage(()) => {
            return drop(outgoing.send(server.hub.shows_newer_page(&ongoing.run).to_string()).await);
        }
        Wish::App(app) => return app::run(&server, &ongoing, app, &stream, connected).await,
        Wish::Unshared(reason) => {
            return ongoing.note(format!("a Chromium ran on its own, not shared, because {reason}."));
        }
    };
    let messages = incoming.take_while(|message| ready(message.is_ok())).filter_map(|message| ready(message.ok()));
    match role {
        Ok(role) => onebrowser_proxy::serve(server.hub.clone(), role, messages, outgoing).await,
        Err(error) => drop(outgoing.send(json!({ "launchFailed": error }).to_string()).await),
    }
}

async fn test_role(server: &Server, ongoing: &Ongoing, wish: BrowserWish) -> Result<Role, String> {
    let BrowserWish { executable, is_substitute, worker, custom } = wish;
    if is_substitute {
        ongoing.note(format!(
            "the Chromium that this Playwright pins is not installed, so {} ran instead.",
            executable.display()
        ));
    }
    let is_headed = !custom.switches.iter().any(|switch| switch.starts_with("--headless"));
    let launch =
        Launch { executable: Executable { path: executable }, display: is_headed.then(Vec::new), custom: Some(custom) };
    let browser = server.hub.browser(&launch).await.map_err(|error| error.to_string())?;
    let name = worker.map_or("a Playwright script".into(), |worker| format!("Playwright worker {worker}"));
    Ok(Role::Test { run: ongoing.run.clone(), browser, name })
}
