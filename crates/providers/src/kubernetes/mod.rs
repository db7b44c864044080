//! A worker pod for each session. The cluster schedules them; we only ask for them and give them back.

mod pod;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::join_all;
use k8s_openapi::api::core::v1::{Pod, PodTemplate};
use kube::api::{DeleteParams, PostParams};
use kube::{Api, Client, Config};
use parking_lot::Mutex;
use tokio::sync::{Notify, OnceCell};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use url::Url;
use uuid::Uuid;

use self::pod::Health;
use crate::leftovers::{Held, Ledger};
use crate::socket::{Socket, choose_tls, root_cause};
use crate::{Options, Provider};

const CALL_TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(200);
const TEND_EVERY: Duration = Duration::from_secs(1);
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(15);

pub(crate) struct Cluster {
    template: String,
    options: Options,
    client: OnceCell<Client>,
    /// Oldest first. No session has used them, and they may still be starting.
    warm: Mutex<VecDeque<Arc<Worker>>>,
    last_wanted: Mutex<Option<Instant>>,
    was_wanted: Notify,
    ledger: Arc<Ledger>,
    stopping: CancellationToken,
}

pub(crate) struct Worker {
    pub name: String,
    /// Its pod has only the hash.
    key: String,
    created: Instant,
    url: OnceLock<Url>,
    pods: Api<Pod>,
}

/// `None` if there is no such object.
async fn call<T>(doing: &str, call: impl Future<Output = kube::Result<T>>) -> Result<Option<T>, String> {
    match timeout(CALL_TIMEOUT, call).await {
        Ok(Ok(answer)) => Ok(Some(answer)),
        Ok(Err(kube::Error::Api(status))) if status.code == 404 => Ok(None),
        Ok(Err(kube::Error::Api(status))) => Err(format!("Kubernetes refused to {doing}: {}.", status.message)),
        Ok(Err(error)) => Err(format!("Could not reach Kubernetes to {doing}: {}.", root_cause(&error))),
        Err(_) => Err(format!("Kubernetes did not answer in {} s when asked to {doing}.", CALL_TIMEOUT.as_secs())),
    }
}

impl Worker {
    async fn health(&self) -> Result<Health, String> {
        Ok(pod::health(call("read a worker pod", self.pods.get(&self.name)).await?.as_ref()))
    }

    fn sentence(&self, predicate: &str) -> String {
        format!("The worker pod {} {}.", self.name, predicate.trim_end_matches('.'))
    }

    async fn started(&self, patience: Duration) -> Result<(), String> {
        let began = Instant::now();
        loop {
            match self.health().await? {
                Health::Ready(url) => {
                    self.url.get_or_init(|| url);
                    return Ok(());
                }
                Health::Ended(how) => return Err(self.sentence(&how)),
                Health::Pending(why) if began.elapsed() > patience => {
                    return Err(self.sentence(&format!("is still pending after {} s: {why}", patience.as_secs_f64())));
                }
                Health::Pending(_) => sleep(POLL).await,
            }
        }
    }

    pub async fn connect(&self) -> Result<Socket, String> {
        Socket::open(self.url.get().ok_or("it has no address")?.clone(), Some(&self.key)).await
    }

    pub async fn obituary(&self) -> Option<String> {
        if let Ok(Health::Ended(how)) = self.health().await { Some(self.sentence(&how)) } else { None }
    }
}

impl Cluster {
    pub fn new(options: &Options, ledger: Arc<Ledger>, stopping: CancellationToken) -> Option<Arc<Self>> {
        Some(Arc::new(Self {
            template: options.worker_template.clone()?,
            options: options.clone(),
            client: OnceCell::new(),
            warm: Mutex::default(),
            last_wanted: Mutex::new((options.provider == Provider::Kubernetes).then(Instant::now)),
            was_wanted: Notify::new(),
            ledger,
            stopping,
        }))
    }

    async fn client(&self) -> Result<Client, String> {
        let connect = async || {
            choose_tls();
            let config = Config::infer().await.map_err(|error| format!("No Kubernetes cluster was found: {error}."))?;
            Client::try_from(config).map_err(|error| format!("The Kubernetes settings are not usable: {error}."))
        };
        self.client.get_or_try_init(connect).await.cloned()
    }

    async fn create(&self) -> Result<Arc<Worker>, String> {
        let client = self.client().await?;
        let (templates, pods) =
            (Api::<PodTemplate>::default_namespaced(client.clone()), Api::default_namespaced(client));
        // Read each time, so that a new image needs no restart.
        let template = call("read the workers' template", templates.get(&self.template)).await?;
        let template =
            template.ok_or_else(|| format!("There is no PodTemplate {:?} in the namespace.", self.template))?;
        let random = || Uuid::new_v4().simple().to_string();
        let (name, key) = (format!("onebrowser-worker-{}", &random()[..12]), random() + &random());
        // It has to outwait both its time in the pool and a broken connection.
        let Options { warm_for, start_timeout, reconnect_for, .. } = self.options;
        let pod = pod::from_template(template, &name, &key, warm_for + start_timeout, reconnect_for);
        self.ledger.record(&Held::Pod(name.clone())).await?;
        let created = call("create a worker pod", pods.create(&PostParams::default(), &pod)).await;
        match created.and_then(|pod| pod.ok_or("The workers' namespace is gone.".into())) {
            Ok(_) => Ok(Arc::new(Worker { name, key, created: Instant::now(), url: OnceLock::new(), pods })),
            Err(failure) => {
                self.discard(&name).await; // it may have been made all the same
                Err(failure)
            }
        }
    }

    pub async fn delete(&self, name: &str) -> Result<(), String> {
        let pods = Api::<Pod>::default_namespaced(self.client().await?);
        call("delete a worker pod", pods.delete(name, &DeleteParams::default())).await.map(drop)
    }

    async fn discard(&self, name: &str) {
        self.ledger.settle(Held::Pod(name.into()), self.delete(name).await);
    }

    /// A warm one that has died in the meantime is passed over.
    async fn warm_or_new(&self) -> Result<Arc<Worker>, String> {
        loop {
            let Some(worker) = self.warm.lock().pop_front() else { return self.create().await };
            if worker.obituary().await.is_none() {
                return Ok(worker);
            }
            self.discard(&worker.name).await;
        }
    }

    /// A worker that is ready, and that no other session has had or will have.
    pub async fn take(&self) -> Result<Arc<Worker>, String> {
        let worker = self.warm_or_new().await?;
        let started = self.stopping.run_until_cancelled(worker.started(self.options.start_timeout)).await;
        if let Err(failure) = started.unwrap_or_else(|| Err(worker.sentence("was given up, as the server is stopping")))
        {
            self.discard(&worker.name).await;
            return Err(failure);
        }
        *self.last_wanted.lock() = Some(Instant::now());
        self.was_wanted.notify_one();
        Ok(worker)
    }

    /// Returns when the server stops, with none left.
    pub async fn keep_warm(self: Arc<Self>) {
        loop {
            let is_stopping = self.stopping.is_cancelled();
            let is_recent = |since: Instant| !is_stopping && since.elapsed() < self.options.warm_for;
            let wanted = if self.last_wanted.lock().is_some_and(is_recent) { self.options.warm_workers } else { 0 };
            let is_due = |worker: &mut Arc<Worker>| wanted == 0 || !is_recent(worker.created);
            let due: Vec<_> = std::iter::from_fn(|| self.warm.lock().pop_front_if(is_due)).collect();
            join_all(due.iter().map(|worker| self.discard(&worker.name))).await;
            if is_stopping {
                return;
            }
            let mut pause = TEND_EVERY;
            if self.warm.lock().len() < wanted.into() {
                match self.create().await {
                    Ok(worker) => {
                        self.warm.lock().push_back(worker);
                        continue;
                    }
                    Err(error) => tracing::warn!(error, "no worker could be warmed"),
                }
                pause = PAUSE_AFTER_REFUSAL;
            }
            self.stopping.run_until_cancelled(timeout(pause, self.was_wanted.notified())).await;
        }
    }
}
