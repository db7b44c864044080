//! What keeps a server that a client started running: connections, and the tabs of clients that come and go.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use onebrowser_sessions::{Client, Hub, Settings};
use parking_lot::Mutex;

/// The server stays for as long as one of these does.
pub(crate) type Hold = Arc<()>;

/// Calls with the same key come from the same client.
#[derive(PartialEq, Eq, Hash)]
struct LeaseKey {
    name: String,
    workspace: Option<PathBuf>,
    isolated: bool,
    session: Option<String>,
    profile: Option<String>,
}

struct Lease {
    client: Client,
    last_used: Instant,
}

pub(crate) struct Holds {
    connections: Hold,
    leases: Mutex<HashMap<LeaseKey, Lease>>,
    pub lease_time: Duration,
}

impl Holds {
    pub fn new(lease_time: Duration) -> Self {
        Self { connections: Hold::default(), leases: Mutex::default(), lease_time }
    }

    pub fn hold(&self) -> Hold {
        self.connections.clone()
    }

    /// The client behind a shell verb or a stateless HTTP call, which keeps its tab from one call to the next.
    pub fn leased(&self, hub: &Arc<Hub>, settings: Settings) -> Client {
        let Settings { name, workspace, isolated, session, profile, .. } = settings.clone();
        let mut leases = self.leases.lock();
        let lease = leases
            .entry(LeaseKey { name, workspace, isolated, session, profile })
            .or_insert_with(|| Lease { client: Client::new(hub.clone(), settings.clone()), last_used: Instant::now() });
        lease.last_used = Instant::now();
        lease.client.with_settings(settings)
    }

    /// Ends the leases that have run out or have no tab. Returns whether anything still holds the server.
    pub fn sweep(&self) -> bool {
        let mut leases = self.leases.lock();
        leases.retain(|_, lease| {
            if lease.client.is_in_use() {
                lease.last_used = Instant::now();
                return true;
            }
            lease.last_used.elapsed() < self.lease_time && !lease.client.is_unseated()
        });
        !leases.is_empty() || Arc::strong_count(&self.connections) > 1
    }
}
