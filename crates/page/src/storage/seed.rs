//! Restores a site's storage on its first use: while its document's response is held, the tab gets a script that runs
//! ahead of the page's own. So a profile with many sites costs nothing for those that are not visited.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::future::join_all;
use onebrowser_cdp::Session;
use onebrowser_cdp::protocol::{fetch, page, runtime};
use onebrowser_web::STORAGE;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;

use super::{Area, Entries, News, Storage};

const WORLD_NAME: &str = "onebrowser-storage";
/// Declared in web/injected/src/storage/index.ts.
const BINDING: &str = "onebrowserRestored";
/// An offer stays open if its response turns out to be a download.
const OFFERS_KEPT: usize = 32;

/// A script that waits for one document.
struct Offer {
    id: u64,
    frame_id: String,
    /// Each is taken when the script has reported on it.
    areas: Vec<Option<(Area, Entries)>>,
    /// Dropping this removes the script, which a later visit must not run again.
    script: Option<watch::Sender<String>>,
}

pub(super) struct Seeding {
    unseeded: Vec<Area>,
    offers: VecDeque<Offer>,
    last_id: u64,
}

#[derive(Deserialize)]
struct Report {
    id: u64,
    area: usize,
    restored: bool,
}

impl Seeding {
    pub fn of(saved: Vec<Area>) -> Self {
        Self { unseeded: saved, offers: VecDeque::new(), last_id: 0 }
    }
}

impl Offer {
    fn add_to(&self, session: &Session) {
        let Some(script) = &self.script else { return };
        let source = script.borrow().clone().into();
        // Chromium answers only once the navigation has ended.
        let added = session.send(page::AddScript { source, run_immediately: false, world_name: Some(WORLD_NAME) });
        let (session, mut script) = (session.clone(), script.subscribe());
        tokio::spawn(async move {
            if let Ok(page::Script { identifier }) = added.await {
                let _dropped = script.changed().await;
                session.post(page::RemoveScript { identifier });
            }
        });
    }
}

impl Storage {
    pub(super) fn prepare_to_seed(&self, session: &Session) {
        if !self.seeding.lock().unseeded.is_empty() {
            session.post(runtime::AddBinding { name: BINDING, execution_context_name: WORLD_NAME });
        }
    }

    /// A frame's document is about to start in a process of its own.
    pub(crate) fn follow_frame(&self, session: &Session, frame_id: &str) {
        self.seeding
            .lock()
            .offers
            .iter()
            .filter(|offer| offer.frame_id == frame_id)
            .for_each(|offer| offer.add_to(session));
    }

    /// Calls `go_on` at once unless there is something to restore.
    pub(crate) fn before_document(
        self: &Arc<Self>,
        session: &Session,
        site: String,
        paused: fetch::Paused,
        go_on: impl FnOnce(fetch::Paused) + Send + 'static,
    ) {
        let areas: Vec<_> = self.seeding.lock().unseeded.iter().filter(|area| area.site == site).cloned().collect();
        // A request that is only going out has no status.
        let brings_none = matches!(paused.response_status_code, 0 | 301..=303 | 307 | 308);
        if areas.is_empty() || brings_none || paused.response_error_reason.is_some() {
            return go_on(paused);
        }
        let (storage, session) = (self.clone(), session.clone());
        tokio::spawn(async move {
            let loaded = join_all(areas.iter().map(|area| storage.keeper.clone().load(area.clone()))).await;
            let contents = json!(areas.iter().map(|area| &area.database).zip(&loaded).collect::<Vec<_>>());
            let mut seeding = storage.seeding.lock();
            seeding.last_id += 1;
            let id = seeding.last_id;
            // As JSON text, since `__proto__` in an object literal would be no entry.
            let offer = json!(json!({ "id": id, "url": paused.request.url, "areas": contents }).to_string());
            let offer = Offer {
                id,
                frame_id: paused.frame_id.clone(),
                areas: areas.into_iter().zip(loaded).map(Some).collect(),
                script: Some(watch::Sender::new(format!(
                    "(() => {{ {STORAGE}; storage.restore(JSON.parse({offer})) }})()"
                ))),
            };
            offer.add_to(&session);
            seeding.offers.iter_mut().filter(|old| old.frame_id == offer.frame_id).for_each(|old| old.script = None);
            seeding.offers.push_front(offer);
            seeding.offers.truncate(OFFERS_KEPT);
            drop(seeding);
            go_on(paused);
        });
    }

    pub(super) fn take_report(&self, called: &runtime::BindingCalled) {
        let report = serde_json::from_str(&called.payload).ok().filter(|_| called.name == BINDING);
        let Some(Report { id, area, restored }) = report else { return };
        let mut seeding = self.seeding.lock();
        let Some(offer) = seeding.offers.iter_mut().find(|offer| offer.id == id) else { return };
        offer.script = None;
        let Some((area, entries)) = offer.areas.get_mut(area).and_then(Option::take) else { return };
        seeding.offers.retain(|offer| offer.areas.iter().any(Option::is_some));
        seeding.unseeded.retain(|unseeded| *unseeded != area);
        drop(seeding);
        if restored {
            self.keeper.hear(News::Restored(area, entries));
        }
    }
}
