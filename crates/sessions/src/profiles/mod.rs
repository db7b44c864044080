//! Sessions on profiles: what they start with, what they write back, and what a person must approve.

mod approvals;
mod keeper;
mod loadout;

use std::collections::HashMap;

use std::sync::{Arc, Weak};

pub(crate) use approvals::Wish;
pub use approvals::{Approval, Approvals};
use futures::future::join_all;
pub(crate) use loadout::Mode;
pub use loadout::{Loadout, SessionProfile};
use onebrowser_store::vault::{self, Owner, Vault};
use parking_lot::Mutex;

use self::keeper::Keeper;
use crate::events::Events;
use crate::secrets::Filled;
use crate::{Fence, Hub};

pub struct Profiles {
    pub vault: Vault,
    pub approvals: Approvals,
    fence: Option<Arc<Fence>>,
    keepers: Mutex<Vec<Weak<Keeper>>>,
    /// Those of sessions that are starting, and of test runs.
    loadouts: Mutex<Vec<Weak<Loadout>>>,
    /// Shared by a profile's sessions, as a site may show in one what was typed in another.
    filled: Mutex<HashMap<Owner, Arc<Filled>>>,
}

impl Profiles {
    pub(crate) fn new(vault: Vault, fence: Option<Arc<Fence>>, events: Events) -> Self {
        Self {
            vault,
            fence,
            approvals: Approvals::new(events),
            keepers: Mutex::default(),
            loadouts: Mutex::default(),
            filled: Mutex::default(),
        }
    }

    /// Has the sessions on one profile, or on all, save what they have changed.
    pub async fn catch_up(&self, owner: Option<&Owner>) {
        let mut keepers: Vec<_> = self.keepers.lock().iter().filter_map(Weak::upgrade).collect();
        keepers.retain(|keeper| owner.is_none_or(|owner| keeper.owner == *owner));
        join_all(keepers.iter().map(Keeper::catch_up)).await;
    }
}

fn register<T>(list: &Mutex<Vec<Weak<T>>>, item: &Arc<T>) {
    let mut list = list.lock();
    list.retain(|known| known.strong_count() > 0);
    list.push(Arc::downgrade(item));
}

impl Hub {
    pub async fn delete_profile(&self, name: &str) -> vault::Result<()> {
        let owner = Owner::named(name);
        self.profiles.catch_up(Some(&owner)).await;
        let is_loaded =
            self.profiles.loadouts.lock().iter().filter_map(Weak::upgrade).any(|loadout| loadout.owner == owner);
        let mut sessions = self.sessions();
        sessions.retain(|session| session.profile_name() == Some(name));
        let users = match sessions.iter().map(|session| &*session.id).collect::<Vec<_>>().join(", ") {
            ids if !ids.is_empty() => format!("{ids}. Close {} first", if sessions.len() == 1 { "it" } else { "them" }),
            _ if is_loaded => "a test run, or a session that is starting".into(),
            _ => {
                self.profiles.filled.lock().remove(&owner);
                return self.profiles.vault.delete_profile(name).await;
            }
        };
        Err(vault::Error::Conflict(format!("The profile {name:?} is in use by {users}.")))
    }
}
