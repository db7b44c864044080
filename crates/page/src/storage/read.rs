//! Reads a site's storage through one of its documents or, where none is left, through a page that nobody sees.

use std::time::Duration;

use onebrowser_cdp::protocol::{fetch, network, page, runtime};
use onebrowser_cdp::{Session, json};
use onebrowser_web::STORAGE;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;

use super::Entries;
use crate::script::thrown;
use crate::{Context, Error, Result};

const READ_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Wanted {
    pub local_storage: bool,
    pub all_databases: bool,
    pub databases: std::collections::BTreeSet<String>,
    pub except: Vec<String>,
    /// The most bytes of one database.
    pub largest: usize,
}

#[derive(Deserialize)]
pub struct Reading {
    /// `None` if the database is too large.
    pub entries: Option<Entries>,
    /// The kind of value that was left out.
    pub unsavable: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SiteReading {
    /// The names of all its databases, read or not.
    pub existing: Vec<String>,
    pub databases: Vec<(String, Reading)>,
    pub local_storage: Option<Entries>,
}

async fn read_in(
    session: &Session,
    unique_context_id: Option<String>,
    site: &str,
    wanted: &Wanted,
) -> Result<SiteReading> {
    let expression = format!("(() => {{ {STORAGE}; return storage.read({}, {}) }})()", json!(site), json!(wanted));
    let evaluate = runtime::Evaluate { expression, await_promise: true, unique_context_id, ..Default::default() };
    let text = thrown(session.send(evaluate).await?)?.value;
    json::parse(text.as_str().unwrap_or_default()).map_err(|_| Error::Script("its answer was not understood".into()))
}

impl Context {
    pub async fn read_storage(&self, site: &str, wanted: &Wanted) -> Result<SiteReading> {
        let read = async {
            for tab in self.tabs() {
                let documents: Vec<_> = tab.read(|state| {
                    state
                        .frames
                        .iter()
                        .filter_map(|(_, frame)| Some((frame.url.clone(), frame.our_world.clone()?)))
                        .collect()
                });
                for (_, world) in documents
                    .iter()
                    .filter(|(url, world)| tab.storage_key(&world.frame_id, url).as_deref() == Some(site))
                {
                    let reading = read_in(&world.session, Some(world.unique_id.clone()), site, wanted);
                    if let Ok(reading) = tab.unless_blocked(reading).await {
                        return Ok(reading);
                    }
                }
            }
            self.read_unseen(site, wanted).await
        };
        timeout(READ_TIMEOUT, read).await.unwrap_or(Err(Error::Frozen))
    }

    /// No request leaves the browser: we answer it ourselves, with an empty page.
    async fn read_unseen(&self, site: &str, wanted: &Wanted) -> Result<SiteReading> {
        if !site.ends_with('/') {
            return Err(Error::Navigated); // only a frame in the same other site has this partition
        }
        let (_page, session) = self.unseen_page().await?;
        let source = session.clone();
        session.listen(move |event| {
            if let Some(fetch::Event::Paused(paused)) = fetch::Event::parse(event) {
                let response_headers = vec![fetch::Header { name: "Content-Type".into(), value: "text/html".into() }];
                source.post(fetch::Fulfill {
                    request_id: paused.request_id,
                    response_code: 200,
                    response_headers,
                    body: String::new(),
                });
            }
        });
        session.post(network::Enable { max_total_buffer_size: 0, max_resource_buffer_size: 0, max_post_data_size: 1 });
        session.post(network::SetBypassServiceWorker { bypass: true });
        session.send(fetch::Enable { patterns: json!([{ "urlPattern": "*" }]), handle_auth_requests: false }).await?;
        session.send(page::Navigate { url: site.into() }).await?;
        read_in(&session, None, site, wanted).await
    }
}
