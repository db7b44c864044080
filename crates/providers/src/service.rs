//! Leases a browser for each remote session, and sees to it that each is given back.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use onebrowser_cdp::{Connection, Queue};
use onebrowser_page::{Browser, Context};
use onebrowser_store::Store;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::anchor::Anchor;
use crate::kubernetes::Cluster;
use crate::lease::Lease;
use crate::leftovers::{Held, Ledger};
use crate::link::keep_connected;
use crate::{CdpUrl, Options, Order, Provider};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const LEAVE_TIMEOUT: Duration = Duration::from_secs(3);
const SHUT_DOWN_TIMEOUT: Duration = Duration::from_secs(8);
const RETRY_LEFTOVERS_EVERY: Duration = Duration::from_secs(30);
const STOPPING: &str = "The server is stopping.";

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The server is not set up for this.
    #[error("{0}")]
    Unset(&'static str),
    #[error("{0}")]
    Failed(String),
}

type Opened = Result<Arc<Context>, Error>;

pub struct Providers {
    options: Options,
    cdp_url: Result<CdpUrl, Error>,
    anchor: Result<Anchor, Error>,
    cluster: Result<Arc<Cluster>, Error>,
    ledger: Arc<Ledger>,
    /// Where downloads arrive.
    download_dir: PathBuf,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

impl Providers {
    /// It reaches nothing, unless an earlier server has left something or the default provider keeps workers warm.
    pub async fn start(options: Options, store: Store, download_dir: PathBuf) -> onebrowser_store::Result<Arc<Self>> {
        let _ = std::fs::remove_dir_all(&download_dir);
        let (ledger, stopping) = (Arc::new(Ledger::open(store).await?), CancellationToken::new());
        let cdp_url = options.cdp_url.as_deref().ok_or("The provider `cdp` needs `config.cdpUrl`.").and_then(|url| {
            url.parse().map_err(|_| "The server's CDP URL is not a browser's ws, wss, http or https URL.")
        });
        let cluster = Cluster::new(&options, ledger.clone(), stopping.clone());
        let providers = Arc::new(Self {
            cdp_url: cdp_url.map_err(Error::Unset),
            anchor: Anchor::from_env(),
            cluster: cluster.ok_or(Error::Unset("Kubernetes is off: start the server with --worker-template.")),
            options,
            ledger,
            download_dir,
            stopping,
            tasks: TaskTracker::new(),
        });
        providers.tasks.spawn(providers.clone().end_leftovers());
        providers.cluster.iter().for_each(|cluster| drop(providers.tasks.spawn(cluster.clone().keep_warm())));
        Ok(providers)
    }

    pub fn default(&self) -> Provider {
        self.options.provider
    }

    /// A context in a remote browser. Closing or dropping it gives the browser back.
    pub async fn open(self: &Arc<Self>, provider: Provider, order: Order) -> Opened {
        let (opened, answer) = oneshot::channel();
        // On its own task, so that a caller who gives up leaves nothing behind.
        self.tasks.spawn(self.clone().serve(provider, order, opened));
        answer.await.unwrap_or(Err(Error::Failed(STOPPING.into())))
    }

    /// Ends what is left. Whatever does not end in time is the next server's to end.
    pub async fn shut_down(&self) {
        self.stopping.cancel();
        self.tasks.close();
        let _ = timeout(SHUT_DOWN_TIMEOUT, self.tasks.wait()).await;
    }

    async fn lease(&self, provider: Provider, order: &Order) -> Result<Lease, Error> {
        match provider {
            Provider::Local => Err(Error::Unset("A local browser is not leased.")),
            Provider::Cdp => order.cdp_url.clone().map_or_else(|| self.cdp_url.clone(), Ok).map(Lease::Cdp),
            Provider::Kubernetes => self.cluster.clone()?.take().await.map(Lease::Worker).map_err(Error::Failed),
            Provider::Anchor => {
                let (id, url) = self.anchor.clone()?.create(order).await.map_err(Error::Failed)?;
                let held = Held::AnchorSession(id.clone());
                let recorded = self.ledger.record(&held).await;
                match recorded.and(url.ok_or("Anchor Browser's reply has no CDP URL.".into())) {
                    Ok(url) => Ok(Lease::Anchor { id, url }),
                    Err(failure) => {
                        self.end(held).await;
                        Err(Error::Failed(failure))
                    }
                }
            }
        }
    }

    /// One session's browser, from its lease to its end.
    async fn serve(self: Arc<Self>, provider: Provider, order: Order, opened: oneshot::Sender<Opened>) {
        let lease = match self.lease(provider, &order).await {
            Ok(lease) => lease,
            Err(error) => return drop(opened.send(Err(error))),
        };
        let mut opened = Some(opened);
        let (connection, queue) = Connection::without_transport();
        let browser = Browser::over(&connection, lease.standing(), self.download_dir.clone());
        let _given_back = browser.as_remote().given_back.drop_guard_ref();
        let failure = self.use_browser(&browser, queue, &lease, order, &mut opened).await;
        match lease {
            Lease::Cdp(_) => {}
            Lease::Anchor { id, .. } => self.end(Held::AnchorSession(id)).await,
            Lease::Worker(worker) => self.end(Held::Pod(worker.name.clone())).await,
        }
        // Only now, so that whoever hears of a failed start finds nothing left of it.
        opened.into_iter().zip(failure).for_each(|(opened, failure)| drop(opened.send(Err(Error::Failed(failure)))));
    }

    /// Takes `opened` once there is a context to send. Returns what went wrong, if anything did.
    async fn use_browser(
        &self,
        browser: &Arc<Browser>,
        queue: Queue,
        lease: &Lease,
        order: Order,
        opened: &mut Option<oneshot::Sender<Opened>>,
    ) -> Option<String> {
        let connected = self.stopping.run_until_cancelled(timeout(CONNECT_TIMEOUT, lease.connect())).await?;
        let socket = match connected.unwrap_or(Err("no answer came".into())) {
            Ok(socket) => socket,
            Err(cause) => return Some(format!("Could not connect to {}: {cause}.", lease.name())),
        };
        let mut held = None;
        let stay = async {
            let entered = timeout(CONNECT_TIMEOUT, browser.enter(lease.jar(order))).await;
            let context = match entered {
                Ok(entered) => {
                    entered.map_err(|error| format!("Could not open a session in {}: {error}", lease.name()))?
                }
                Err(_) => return Err(format!("There is no answer from {}. Is it Chromium?", lease.name())),
            };
            if let Lease::Cdp(url) = lease {
                self.ledger
                    .record(held.insert(Held::Context { id: context.id().into(), url: url.if_public() }))
                    .await?;
                let _ = timeout(LEAVE_TIMEOUT, self.ledger.tidy(browser, url)).await;
            }
            drop(opened.take().map(|opened| opened.send(Ok(context))));
            self.stopping.run_until_cancelled(browser.as_remote().released()).await;
            Ok(())
        };
        let visit = async {
            let failure = stay.await.err();
            // Any other browser is about to end as a whole.
            let has_left = !browser.is_guest() || matches!(timeout(LEAVE_TIMEOUT, browser.leave()).await, Ok(Ok(())));
            (failure, has_left)
        };
        let (failure, has_left) = tokio::select! {
            biased;
            loss = keep_connected(browser, lease, socket, queue, self.options.reconnect_for) => (Some(loss), false),
            visited = visit => visited,
        };
        browser.disconnect(failure.clone());
        if let Some(held) = held {
            self.ledger.settle(held, if has_left { Ok(()) } else { Err("its connection is gone".into()) });
        }
        failure
    }

    async fn end(&self, held: Held) {
        let ended = match (&held, &self.anchor, &self.cluster) {
            (Held::AnchorSession(id), Ok(anchor), _) => anchor.end(id).await,
            (Held::Pod(name), _, Ok(cluster)) => cluster.delete(name).await,
            // That takes a server with its provider's settings, or a connection to its browser.
            _ => return,
        };
        self.ledger.settle(held, ended);
    }

    async fn end_leftovers(self: Arc<Self>) {
        // A person's Chrome may ask them about each connection, so these are not tried again and again.
        let visits = async {
            let url_of = |held| if let Held::Context { url, .. } = held { Some(url) } else { None };
            for url in self.ledger.leftovers().into_iter().filter_map(url_of).collect::<BTreeSet<_>>() {
                if let Some(url) = url.map_or_else(|| self.cdp_url.clone().ok(), |url| url.parse().ok()) {
                    self.ledger.visit(&url).await;
                }
            }
        };
        let endings = async {
            loop {
                join_all(self.ledger.leftovers().into_iter().map(|held| self.end(held))).await;
                if self.stopping.run_until_cancelled(sleep(RETRY_LEFTOVERS_EVERY)).await.is_none() {
                    break;
                }
            }
        };
        tokio::join!(self.stopping.run_until_cancelled(visits), endings);
    }
}
