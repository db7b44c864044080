//! What we hold on other machines. Each thing is recorded until it has ended, so that none outlives a crash for long.

use std::time::Duration;

use onebrowser_cdp::Connection;
use onebrowser_page::{Browser, Standing};
use onebrowser_store::Store;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::CdpUrl;

const GUEST_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Held {
    /// In a browser where we are a guest. A URL that may hold a key is not recorded.
    Context {
        id: String,
        url: Option<String>,
    },
    AnchorSession(String),
    Pod(String),
}

pub(crate) struct Ledger {
    store: Store,
    /// Those that nothing uses, and that have yet to be ended.
    leftovers: Mutex<Vec<Held>>,
}

impl Ledger {
    pub async fn open(store: Store) -> onebrowser_store::Result<Self> {
        Ok(Self { leftovers: Mutex::new(store.leases().await?), store })
    }

    pub async fn record(&self, held: &Held) -> Result<(), String> {
        self.store.save_lease(held).await.map_err(|error| format!("Could not record the remote browser: {error}."))
    }

    pub fn leftovers(&self) -> Vec<Held> {
        self.leftovers.lock().clone()
    }

    /// Takes the outcome of a try at ending it.
    pub fn settle(&self, held: Held, ended: Result<(), String>) {
        let mut leftovers = self.leftovers.lock();
        leftovers.retain(|known| *known != held);
        match ended {
            Ok(()) => self.store.delete_lease(&held),
            Err(error) => {
                tracing::warn!(error, "a remote browser could not be cleaned up yet");
                leftovers.push(held);
            }
        }
    }

    /// Closes our old contexts, if this is the browser that has them.
    pub async fn tidy(&self, browser: &Browser, url: &CdpUrl) {
        let id_of = |held: &Held| if let Held::Context { id, .. } = held { Some(id.clone()) } else { None };
        let leftovers = self.leftovers();
        let ids: Vec<_> = leftovers.iter().filter_map(id_of).collect();
        if !ids.is_empty()
            && let Ok(closed) = browser.dispose_of(ids).await
        {
            // One that is missing from its own address went with its browser.
            let is_here = |place: &Option<String>| place.is_some() && *place == url.if_public();
            let is_closed =
                |held: &Held| matches!(held, Held::Context { id, url } if closed.contains(id) || is_here(url));
            leftovers.into_iter().filter(is_closed).for_each(|held| self.settle(held, Ok(())));
        }
    }

    /// Connects only to tidy up.
    pub async fn visit(&self, url: &CdpUrl) {
        let visit = async {
            let Ok(socket) = url.connect().await else { return };
            let (connection, mut queue) = Connection::without_transport();
            let browser = Browser::over(&connection, Standing::Guest, Default::default());
            tokio::select! {
                _ = socket.carry(&connection, &mut queue) => {}
                () = self.tidy(&browser, url) => {}
            }
        };
        let _ = timeout(GUEST_PATIENCE, visit).await;
    }
}
