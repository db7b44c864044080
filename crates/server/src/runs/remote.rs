//! A run on another machine. Its wishes are read no further than this: it gets the server's own headless browser, and
//! can name no program, switch, variable or folder here.

use std::sync::Arc;

use futures::future::ready;
use futures::{SinkExt, StreamExt};
use onebrowser_cdp::{Launch, locate};
use onebrowser_proxy::{LARGEST_MESSAGE_BYTES, Role};
use onebrowser_sessions::RunOptions;
use onebrowser_sessions::text::clip;
use serde::Deserialize;
use serde_json::json;
use tokio::io::DuplexStream;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead, FramedWrite};

use super::{Ongoing, Ticket};
use crate::server::Server;

const LONGEST_WORKER: usize = 20;

#[derive(Deserialize)]
struct Hello {
    ticket: Ticket,
    browser: Option<BrowserWish>,
    unshared: Option<String>,
}

#[derive(Deserialize)]
struct BrowserWish {
    worker: Option<String>,
}

/// Returns the ticket for its connections.
pub(crate) fn begin_remote(
    server: &Arc<Server>,
    options: RunOptions,
) -> (Arc<Ongoing>, impl Future<Output = anyhow::Result<Ticket>> + use<>) {
    let ticket = Ticket { id: uuid::Uuid::new_v4().to_string(), options };
    let (ongoing, hub) = (join(server, ticket.clone()), server.hub.clone());
    let run = ongoing.run.clone();
    (ongoing, async move { Ok(hub.loadout_for_run(&run).await.map(|_| ticket)?) })
}

fn join(server: &Server, Ticket { id, options }: Ticket) -> Arc<Ongoing> {
    let RunOptions { keep, keep_for, profile, .. } = options;
    server.runs.join(Ticket { id, options: RunOptions { keep, keep_for, profile, ..RunOptions::default() } })
}

pub(crate) async fn serve_remote(server: Arc<Server>, stream: DuplexStream) {
    let _hold = server.holds.hold();
    let (reader, writer) = tokio::io::split(stream);
    let codec = || AnyDelimiterCodec::new_with_max_length(vec![0], vec![0], LARGEST_MESSAGE_BYTES);
    let incoming = FramedRead::new(reader, codec());
    let mut messages = incoming.take_while(|message| ready(message.is_ok())).filter_map(|message| ready(message.ok()));
    let Some(Ok(Hello { ticket, browser, unshared })) =
        messages.next().await.map(|first| serde_json::from_slice(&first))
    else {
        return;
    };
    let ongoing = join(&server, ticket);
    let _connected = ongoing.connections.token();
    if unshared.is_some() {
        ongoing
            .notes
            .lock()
            .insert("a Chromium ran on this machine, as the way it was launched cannot be shared.".into());
    }
    let Some(BrowserWish { worker }) = browser else { return };
    ongoing
        .notes
        .lock()
        .insert("the browser was the remote server's own, headless, and took no launch options.".into());
    let started = async {
        let executable = locate(server.options.browser.as_deref(), false)?;
        anyhow::Ok(server.hub.browser(&Launch { executable, display: None, custom: None }).await?)
    };
    let mut outgoing = FramedWrite::new(writer, codec());
    match started.await {
        Ok(browser) => {
            let name = worker.map_or("a Playwright script".into(), |worker| {
                format!("Playwright worker {}", clip(&worker, LONGEST_WORKER))
            });
            let role = Role::Test { run: ongoing.run.clone(), browser, name };
            onebrowser_proxy::serve(server.hub.clone(), role, messages, outgoing).await;
        }
        Err(error) => drop(outgoing.send(json!({ "launchFailed": error.to_string() }).to_string()).await),
    }
}
