//! Cookies, local storage and IndexedDB: puts saved ones in place, and tells a keeper what changes.

mod cookies;
mod read;
mod seed;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, LazyLock};

use futures::future::BoxFuture;
use onebrowser_cdp::protocol::{dom_storage, runtime, storage};
use onebrowser_cdp::{Event, Session};
use parking_lot::Mutex;
pub use read::{Reading, SiteReading, Wanted};
use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;
use url::{Host, Url};

const MOST_TRACKED: usize = 10_000;

/// Names and their values, which are JSON text.
pub type Entries = BTreeMap<String, String>;

/// A site's local storage, or one of its databases.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Area {
    /// Chromium's storage key.
    pub site: String,
    pub database: Option<String>,
}

pub enum News {
    /// The area now holds what the keeper gave for it.
    Restored(Area, Entries),
    /// An item of local storage was set or, without a value, removed.
    Item {
        site: String,
        name: String,
        value: Option<String>,
    },
    Cleared {
        site: String,
    },
    /// A page has sent itself to another site. News of its last items may have gone with its process.
    Left {
        site: String,
    },
    /// A database was written to or, without a name, one was made, upgraded or deleted.
    Database {
        site: String,
        name: Option<String>,
    },
    /// A response has told the browser to clear its site's data.
    Wiped,
    /// Cookies have no event of their own. This says that they may have changed.
    Cookies,
}

pub trait Keeper: Send + Sync {
    fn load(self: Arc<Self>, area: Area) -> BoxFuture<'static, Entries>;
    /// Runs on the connection's reader, so it must not wait.
    fn hear(&self, news: News);
}

pub struct Storage {
    keeper: Arc<dyn Keeper>,
    watches: bool,
    seeding: Mutex<seed::Seeding>,
    /// Each session and site whose databases Chromium reports on.
    tracked: Mutex<HashSet<(String, String)>>,
}

/// The scheme and the registrable domain. `None` if it is no web page.
pub(crate) fn site_of(url: &Url) -> Option<String> {
    let host = url.host_str().filter(|_| matches!(url.scheme(), "http" | "https"))?;
    let domain = psl::domain_str(host).filter(|_| matches!(url.host(), Some(Host::Domain(_))));
    Some(format!("{}://{}", url.scheme(), domain.unwrap_or(host)))
}

/// Chromium's storage key for a document inside these others, the outermost last.
pub(crate) fn key_of(url: &str, ancestors: &[String]) -> Option<String> {
    let url = Url::parse(url).ok()?;
    let (origin, site) = (url.origin().ascii_serialization(), site_of(&url)?);
    let sites: Vec<_> = ancestors.iter().map(|url| Url::parse(url).ok().as_ref().and_then(site_of)).collect();
    match sites.last() {
        Some(None) => None,
        Some(Some(top)) if *top != site => Some(format!("{origin}/^0{top}")),
        _ if sites.iter().flatten().any(|between| *between != site) => Some(format!("{origin}/^31")),
        _ => Some(format!("{origin}/")),
    }
}

/// Other keys are those of files, or of partitions that end with their page.
fn is_lasting(key: &str) -> bool {
    key.starts_with("http") && key.split('^').skip(1).all(|part| part.starts_with(['0', '3']))
}

/// The value stays as Chromium wrote it, since compressed text often holds half a surrogate pair.
fn new_value(event: &Event) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Set<'a> {
        #[serde(borrow)]
        new_value: &'a RawValue,
    }
    serde_json::from_str(event.params).ok().map(|Set { new_value }| new_value.get().into())
}

impl Storage {
    /// `saved` is what the keeper can load. Unless it `watches`, it hears of no change.
    pub fn new(keeper: Arc<dyn Keeper>, saved: Vec<Area>, watches: bool) -> Self {
        Self { keeper, watches, seeding: Mutex::new(seed::Seeding::of(saved)), tracked: Mutex::default() }
    }

    /// For each session that holds documents.
    pub(crate) fn set_up(&self, session: &Session) {
        if self.watches {
            session.post(dom_storage::Enable {});
        }
        self.prepare_to_seed(session);
    }

    pub(crate) fn track(&self, page: &Session, site: &str) {
        if !self.watches {
            return;
        }
        self.keeper.hear(News::Cookies);
        let mut tracked = self.tracked.lock();
        if tracked.len() == MOST_TRACKED {
            tracked.clear();
        }
        if tracked.insert((page.id().into(), site.into())) {
            page.post(storage::TrackIndexedDb { storage_key: site.into() });
        }
    }

    pub(crate) fn note_departure(&self, site: String) {
        if self.watches {
            self.keeper.hear(News::Left { site });
        }
    }

    pub(crate) fn observe(&self, event: &Event) {
        static HEADER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?i-u)"(?:set-cookie|clear-site-data)":"#).expect("the pattern is valid"));
        if event.method == "Runtime.bindingCalled" {
            if let Some(runtime::Event::BindingCalled(called)) = runtime::Event::parse(event) {
                self.take_report(&called);
            }
        } else if event.method == "Network.responseReceivedExtraInfo" {
            for header in HEADER.find_iter(event.params) {
                self.keeper.hear(if header.as_str().to_lowercase().contains("cookie") {
                    News::Cookies
                } else {
                    News::Wiped
                });
            }
        } else if let Some(change) = dom_storage::Event::parse(event) {
            let (area, name) = match change {
                dom_storage::Event::Added(added) => (added.storage_id, Some(added.key)),
                dom_storage::Event::Updated(updated) => (updated.storage_id, Some(updated.key)),
                dom_storage::Event::Removed(removed) => (removed.storage_id, Some(removed.key)),
                dom_storage::Event::Cleared(cleared) => (cleared.storage_id, None),
            };
            let dom_storage::Id { storage_key: site, is_local_storage: true } = area else { return };
            match name {
                _ if !is_lasting(&site) => {}
                Some(name) => self.keeper.hear(News::Item { site, name, value: new_value(event) }),
                None => self.keeper.hear(News::Cleared { site }),
            }
        } else if let Some(change) = storage::Event::parse(event) {
            self.keeper.hear(match change {
                storage::Event::Written(written) => {
                    News::Database { site: written.storage_key, name: Some(written.database_name) }
                }
                storage::Event::Listed(listed) => News::Database { site: listed.storage_key, name: None },
            });
        }
    }
}
