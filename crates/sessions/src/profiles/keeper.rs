//! Follows one session's cookies and storage, and writes their changes to its profile in the background.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use onebrowser_page::storage::{self, Area, News, Reading, SiteReading, Wanted};
use onebrowser_page::{Context, text};
use onebrowser_store::vault::{self, Bucket, Cookie, Entries, LARGEST_BUCKET_BYTES, Ledger, Owner, SCHEMA_KEY, Vault};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

const COOKIES_EVERY: Duration = Duration::from_millis(900);
const DATABASES_EVERY: Duration = Duration::from_millis(600);
/// A larger jar takes the browser several milliseconds to list, so it is read only when there is a sign of change.
const SMALL_JAR: usize = 300;
const LARGE_JAR_EVERY: Duration = Duration::from_secs(30);
/// Reading a database takes the page's time, so it rests for a second for each of these.
const BYTES_A_SECOND: f64 = 500_000.0;
const OVERSIZED_REST: Duration = Duration::from_secs(60);
/// Each try could ask the user to unlock the keyring.
const KEY_REST: Duration = Duration::from_secs(30);
const READ_TRIES: u8 = 3;
/// How long anything waits for a save.
const PATIENCE: Duration = Duration::from_secs(3);
const MOST_NEWS: usize = 20;

#[derive(Default)]
struct Jar {
    /// By key, as last read.
    cookies: HashMap<String, Cookie>,
    in_sight: String,
    read_at: Option<Instant>,
}

#[derive(Default)]
struct State {
    ledgers: HashMap<Bucket, Ledger>,
    /// What is to be read of each site, and how often that has failed.
    wanted: HashMap<String, (Wanted, u8)>,
    /// The sites that are being read, unless their local storage has changed since that began.
    undisturbed: HashSet<String>,
    /// The databases that are not to be read yet, and whether that is because they are too large.
    resting: HashMap<Bucket, (Instant, bool)>,
    /// Each sentence, and whether an agent has been told.
    news: Vec<(String, bool)>,
}

pub(super) struct Keeper {
    pub owner: Owner,
    vault: Vault,
    context: Weak<Context>,
    state: Mutex<State>,
    jar: tokio::sync::Mutex<Jar>,
    jar_is_stirred: AtomicBool,
    reading: tokio::sync::Mutex<()>,
    /// Held while writing. It is the time before which no write is tried.
    writing: tokio::sync::Mutex<Instant>,
    is_started: AtomicBool,
    closing: CancellationToken,
    closed: CancellationToken,
}

fn bucket_of(Area { site, database }: Area) -> Bucket {
    match database {
        Some(name) => Bucket::Database { site, name },
        None => Bucket::LocalStorage { site },
    }
}

fn by_key(cookies: Vec<Cookie>) -> HashMap<String, Cookie> {
    cookies.into_iter().filter(|cookie| !cookie.partition_key_opaque).map(|cookie| (cookie.key(), cookie)).collect()
}

impl State {
    fn ledger(&mut self, bucket: Bucket) -> &mut Ledger {
        self.ledgers.entry(bucket).or_default()
    }

    fn tell(&mut self, sentence: String) {
        if self.news.len() < MOST_NEWS && self.news.iter().all(|(known, _)| *known != sentence) {
            tracing::warn!(sentence, "a profile is not saved whole");
            self.news.push((sentence, false));
        }
    }

    /// Says what of a bucket could not be saved, in the next reply and in the profile.
    fn note(&mut self, bucket: &Bucket, problem: &str) {
        let sentence =
            text::escape(&format!("Not saved for later sessions: part of {}, as {problem}.", bucket.describe()));
        self.ledger(Bucket::Notes).set(bucket.describe(), sentence.clone());
        self.tell(sentence);
    }

    fn databases_of(&self, site: &str) -> Vec<String> {
        let name = |bucket: &Bucket| match bucket {
            Bucket::Database { site: own, name } if own == site => Some(name.clone()),
            _ => None,
        };
        self.ledgers.keys().filter_map(name).collect()
    }

    /// `known` are the site's databases from before the reading. One that was restored since may not be in it.
    fn take_in(&mut self, site: &str, known: Vec<String>, reading: SiteReading) {
        let SiteReading { existing, databases, local_storage } = reading;
        for name in known.into_iter().filter(|name| !existing.contains(name)) {
            self.ledger(Bucket::Database { site: site.into(), name }).replace(Entries::new());
        }
        if let Some(items) = local_storage {
            self.ledger(Bucket::LocalStorage { site: site.into() }).replace(items);
        }
        for (name, Reading { entries, unsavable }) in databases {
            let bucket = Bucket::Database { site: site.into(), name };
            let Some(entries) = entries else {
                self.note(&bucket, &format!("it is larger than {} MB", LARGEST_BUCKET_BYTES >> 20));
                self.resting.insert(bucket, (Instant::now() + OVERSIZED_REST, true));
                continue;
            };
            match unsavable {
                Some(kind) => self.note(&bucket, &format!("it holds {kind}")),
                None => self.ledger(Bucket::Notes).delete(&bucket.describe()),
            }
            let rest =
                Duration::from_secs_f64(entries.values().map(String::len).sum::<usize>() as f64 / BYTES_A_SECOND);
            self.resting.insert(bucket.clone(), (Instant::now() + rest, false));
            let (schema, ledger) = (entries.get(SCHEMA_KEY).cloned(), self.ledger(bucket));
            ledger.replace(entries);
            ledger.ensure(SCHEMA_KEY, schema.unwrap_or_default());
        }
    }

    /// What is to be read now. That of resting databases stays for later.
    fn take_wanted(&mut self, is_urgent: bool) -> Vec<(String, (Wanted, u8))> {
        self.resting.retain(|_, (until, _)| *until > Instant::now());
        let mut due = std::mem::take(&mut self.wanted);
        for (bucket, _) in self.resting.iter().filter(|(_, (_, is_oversized))| *is_oversized || !is_urgent) {
            if let Bucket::Database { site, name } = bucket
                && let Some((wanted, _)) = due.get_mut(site)
                && (wanted.databases.remove(name) || wanted.all_databases)
            {
                wanted.except.push(name.clone());
                self.wanted.entry(site.clone()).or_default().0.databases.insert(name.clone());
            }
        }
        due.into_iter()
            .filter(|(_, (wanted, _))| wanted.all_databases || wanted.local_storage || !wanted.databases.is_empty())
            .collect()
    }
}

impl storage::Keeper for Keeper {
    fn load(self: Arc<Self>, area: Area) -> BoxFuture<'static, Entries> {
        let load = async move {
            let read = self.vault.read_bucket(&self.owner, bucket_of(area)).await;
            read.inspect_err(|error| self.state.lock().tell(format!("Saved storage was not restored. {error}")))
                .unwrap_or_default()
        };
        load.boxed()
    }

    fn hear(&self, news: News) {
        let mut state = self.state.lock();
        if let News::Item { site, .. } | News::Cleared { site } = &news {
            state.undisturbed.remove(site);
        }
        match news {
            News::Restored(area, entries) => state.ledger(bucket_of(area)).restore(&entries),
            News::Item { site, name, value: Some(value) } => {
                state.ledger(Bucket::LocalStorage { site }).set(name, value)
            }
            News::Item { site, name, value: None } => state.ledger(Bucket::LocalStorage { site }).delete(&name),
            News::Left { site } => state.wanted.entry(site).or_default().0.local_storage = true,
            News::Cleared { site } => state.ledger(Bucket::LocalStorage { site }).replace(Entries::new()),
            News::Database { site, name } => {
                let (wanted, _) = state.wanted.entry(site).or_default();
                wanted.all_databases |= name.is_none();
                wanted.databases.extend(name);
            }
            // Chromium does not say of which site.
            News::Wiped => {
                let site = |bucket: &Bucket| match bucket {
                    Bucket::LocalStorage { site } | Bucket::Database { site, .. } => Some(site.clone()),
                    _ => None,
                };
                for site in state.ledgers.keys().filter_map(site).collect::<HashSet<_>>() {
                    let (wanted, _) = state.wanted.entry(site).or_default();
                    (wanted.all_databases, wanted.local_storage) = (true, true);
                }
                self.jar_is_stirred.store(true, Ordering::Relaxed);
            }
            News::Cookies => self.jar_is_stirred.store(true, Ordering::Relaxed),
        }
    }
}

impl Keeper {
    /// Until it is started it only reads from the profile.
    pub fn new(vault: Vault, owner: Owner, context: &Arc<Context>) -> Arc<Self> {
        Arc::new(Self {
            owner,
            vault,
            context: Arc::downgrade(context),
            state: Mutex::default(),
            jar: tokio::sync::Mutex::default(),
            jar_is_stirred: AtomicBool::new(false),
            reading: tokio::sync::Mutex::default(),
            writing: tokio::sync::Mutex::new(Instant::now()),
            is_started: AtomicBool::new(false),
            closing: CancellationToken::new(),
            closed: CancellationToken::new(),
        })
    }

    pub fn start(self: &Arc<Self>, cookies: Vec<Cookie>, notes: &Entries) {
        if let Ok(mut jar) = self.jar.try_lock() {
            (jar.cookies, jar.read_at) = (by_key(cookies), Some(Instant::now()));
        }
        self.state.lock().ledger(Bucket::Notes).restore(notes);
        self.is_started.store(true, Ordering::Relaxed);
        let keeper = self.clone();
        tokio::spawn(async move {
            let pause = async |time| {
                keeper.closing.run_until_cancelled(sleep(time)).await.is_some() && keeper.context.strong_count() > 0
            };
            // Apart, so that a frozen page cannot hold up the cookies.
            let cookies = async {
                while pause(COOKIES_EVERY).await {
                    keeper.read_cookies().await;
                    keeper.write().await;
                }
            };
            let databases = async {
                while pause(DATABASES_EVERY).await {
                    keeper.read_databases(false).await;
                    keeper.write().await;
                }
            };
            tokio::join!(cookies, databases);
        });
    }

    pub fn take_news(&self) -> Vec<String> {
        let news = &mut self.state.lock().news;
        news.iter_mut()
            .filter_map(|(sentence, is_told)| (!std::mem::replace(is_told, true)).then(|| sentence.clone()))
            .collect()
    }

    async fn read_cookies(&self) {
        let (mut jar, Some(context)) = (self.jar.lock().await, self.context.upgrade()) else { return };
        let mut is_due = self.jar_is_stirred.swap(false, Ordering::Relaxed) || jar.cookies.len() <= SMALL_JAR;
        if jar.cookies.len() > SMALL_JAR {
            let in_sight = timeout(PATIENCE, context.cookies_in_sight()).await.unwrap_or_default();
            is_due |= in_sight != jar.in_sight || jar.read_at.is_none_or(|at| at.elapsed() > LARGE_JAR_EVERY);
            jar.in_sight = in_sight;
        }
        if is_due && let Ok(Ok(cookies)) = timeout(PATIENCE, context.cookies()).await {
            let (now, mut state) = (by_key(cookies), self.state.lock());
            for (key, cookie) in now.iter().chain(jar.cookies.iter().filter(|(key, _)| !now.contains_key(*key))) {
                let (before, after) = (jar.cookies.get(key), now.get(key));
                if before != after {
                    state.ledger(cookie.bucket()).cookie_changed(before, after);
                }
            }
            (jar.cookies, jar.read_at) = (now, Some(Instant::now()));
        }
    }

    async fn read_databases(&self, is_urgent: bool) {
        let (_reading, Some(context)) = (self.reading.lock().await, self.context.upgrade()) else { return };
        let read = async |(site, (wanted, failures)): (String, (Wanted, u8))| {
            let wanted = Wanted { largest: LARGEST_BUCKET_BYTES, ..wanted };
            let known = self.state.lock().databases_of(&site);
            self.state.lock().undisturbed.insert(site.clone());
            let mut reading = context.read_storage(&site, &wanted).await;
            let mut state = self.state.lock();
            // An older reading must not undo a newer change.
            if !state.undisturbed.remove(&site)
                && reading.as_mut().is_ok_and(|reading| reading.local_storage.take().is_some())
            {
                state.wanted.entry(site.clone()).or_default().0.local_storage = true;
            }
            match reading {
                Ok(reading) => state.take_in(&site, known, reading),
                Err(_) if failures + 1 < READ_TRIES => {
                    let (again, count) = state.wanted.entry(site).or_default();
                    (again.all_databases, *count) = (true, failures + 1);
                    again.local_storage |= wanted.local_storage;
                }
                Err(_) => {
                    for name in wanted.databases {
                        state.note(
                            &Bucket::Database { site: site.clone(), name },
                            "its page did not let it be read in time",
                        );
                    }
                }
            }
        };
        let due = self.state.lock().take_wanted(is_urgent);
        join_all(due.into_iter().map(read)).await;
    }

    async fn write(&self) {
        let mut not_before = self.writing.lock().await;
        if *not_before > Instant::now() && !self.closing.is_cancelled() {
            return;
        }
        let changed: Arc<[_]> = (self.state.lock().ledgers.iter_mut())
            .filter_map(|(bucket, ledger)| {
                Some(ledger.take_unsaved())
                    .filter(|changes| !changes.is_empty())
                    .map(|changes| (bucket.clone(), changes))
            })
            .collect();
        if changed.is_empty() {
            return;
        }
        let saved = self.vault.save(&self.owner, changed.clone()).await;
        let mut state = self.state.lock();
        match saved {
            Ok(full) => {
                for bucket in full.iter().filter(|bucket| **bucket != Bucket::Notes) {
                    state.note(bucket, "the profile's size limit leaves no room for it");
                }
            }
            Err(error) => {
                changed.iter().cloned().for_each(|(bucket, changes)| state.ledger(bucket).put_back(changes));
                state.tell(format!("Logins are not being saved. {error}"));
                if matches!(error, vault::Error::Key(_)) {
                    *not_before = Instant::now() + KEY_REST;
                }
            }
        }
    }

    /// On a task of its own, as changes would be lost if it were cut short.
    async fn save_now(self: &Arc<Self>) {
        let keeper = self.clone();
        let save = tokio::spawn(async move {
            let cookies = async {
                keeper.read_cookies().await;
                keeper.write().await;
            };
            tokio::join!(cookies, keeper.read_databases(true));
            keeper.write().await;
        });
        let _ = timeout(PATIENCE, save).await;
    }

    pub async fn catch_up(self: &Arc<Self>) {
        if self.closing.is_cancelled() { self.closed.cancelled().await } else { self.save_now().await }
    }

    pub fn finish(self: &Arc<Self>, context: Arc<Context>) {
        if !self.is_started.load(Ordering::Relaxed) {
            return context.close();
        }
        self.closing.cancel();
        let keeper = self.clone();
        tokio::spawn(async move {
            keeper.save_now().await;
            context.close();
            keeper.closed.cancel();
        });
    }
}
