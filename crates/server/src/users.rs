//! Users. Each has a whole [`Server`] of their own: its own hub, databases, folder, browser, events and keys. A request
//! is handed to one of them before any route sees it, so no route has to ask whose something is.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Context;
use axum::Router;
use jiff::Timestamp;
use onebrowser_chat::{Chat, Model};
use onebrowser_sessions::{Fence, Hub, HubOptions};
use onebrowser_store::{Store, User};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::OnceCell;
use utoipa::ToSchema;

use crate::keys::{KeyHash, hash, random_key, user_of};
use crate::lifetime::Holds;
use crate::server::{Options, Server};
use crate::{StateDir, http};

const LONGEST_NAME: usize = 32;

#[derive(Debug, thiserror::Error)]
pub(crate) enum UserError {
    #[error("expected 1 to {LONGEST_NAME} small letters, digits, - or _, the first a letter or a digit.")]
    BadName,
    #[error("{0} already has a token. Revoke that first: the user's profiles and history stay.")]
    Taken(String),
    #[error("There is no such user. `onebrowser token list` shows them.")]
    Unknown,
    #[error(transparent)]
    Store(#[from] onebrowser_store::Error),
    #[error(transparent)]
    Disk(#[from] std::io::Error),
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct UserInfo {
    name: String,
    /// When the token was made.
    created_at: Timestamp,
    revoked: bool,
    max_sessions: u16,
    open_sessions: usize,
}

#[derive(Clone)]
pub(crate) struct Realm {
    pub server: Arc<Server>,
    pub router: Router,
}

struct Account {
    user: User,
    /// Started by the user's first request. `None` if the token was revoked before that.
    realm: OnceCell<Option<Realm>>,
}

pub(crate) struct Users {
    store: Store,
    accounts: Mutex<BTreeMap<String, Arc<Account>>>,
    /// Held while a token is made or revoked, so that two servers never have one folder.
    changing: tokio::sync::Mutex<()>,
}

fn is_valid(name: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    name.starts_with(is_plain)
        && name.len() <= LONGEST_NAME
        && name.chars().all(|character| is_plain(character) || "-_".contains(character))
}

impl Account {
    fn new(user: User) -> (String, Arc<Self>) {
        (user.name.clone(), Arc::new(Self { user, realm: OnceCell::new() }))
    }

    fn server(&self) -> Option<&Arc<Server>> {
        self.realm.get()?.as_ref().map(|realm| &realm.server)
    }

    fn max_sessions(&self, options: &Options) -> u16 {
        self.user.max_sessions.unwrap_or(options.user_sessions)
    }

    fn info(&self, options: &Options) -> UserInfo {
        UserInfo {
            name: self.user.name.clone(),
            created_at: self.user.created_at,
            revoked: self.user.token_hash.is_none(),
            max_sessions: self.max_sessions(options),
            open_sessions: self.server().map_or(0, |server| server.hub.sessions().len()),
        }
    }

    async fn start(&self, owner: &Server, token_hash: KeyHash) -> anyhow::Result<Realm> {
        let (name, options, stopping) = (&self.user.name, owner.options.clone(), owner.stopping.child_token());
        let state = StateDir::at(&owner.state.folder_of(name))?;
        let fence = Fence::new(options.address_rule.clone(), options.browser.clone(), stopping.clone());
        let vault = owner.hub.profiles.vault.for_user(name, state.path());
        let limits = HubOptions { most_sessions: self.max_sessions(&options).into(), ..options.hub.clone() };
        let hub = Hub::start_with(state.path(), limits, Some(fence), vault, Some(&owner.hub))
            .await
            .context("Could not open its database")?;
        tokio::spawn(stopping.clone().run_until_cancelled_owned(hub.clone().keep_pruning()));
        let server = Arc::new(Server {
            keys: owner.keys.for_user(name, token_hash, hub.store.clone()),
            // Not the settings that the owner's clients have offered: those keys were meant for their own chats.
            chat: Chat::start(hub.clone(), Model::from_env()).await?,
            hub,
            holds: Holds::new(options.lease_time),
            runs: Default::default(),
            url: owner.url.clone(),
            users: None,
            state,
            options,
            stopping,
        });
        Ok(Realm { router: http::router(server.clone()), server })
    }

    /// Waits for a start that is under way, and prevents a later one.
    async fn shut_down(&self) {
        if let Some(realm) = self.realm.get_or_init(async || None).await {
            realm.server.shut_down().await;
        }
    }
}

impl Users {
    pub async fn load(store: Store) -> onebrowser_store::Result<Self> {
        let accounts = Mutex::new(store.users().await?.into_iter().map(Account::new).collect());
        Ok(Self { store, accounts, changing: tokio::sync::Mutex::default() })
    }

    fn account(&self, name: &str) -> Option<Arc<Account>> {
        self.accounts.lock().get(name).cloned()
    }

    fn accounts(&self) -> Vec<Arc<Account>> {
        self.accounts.lock().values().cloned().collect()
    }

    /// By name.
    pub fn list(&self, options: &Options) -> Vec<UserInfo> {
        self.accounts().iter().map(|account| account.info(options)).collect()
    }

    /// Returns the token, which is kept nowhere.
    pub async fn create(&self, name: String, max_sessions: Option<u16>) -> Result<String, UserError> {
        let _changing = self.changing.lock().await;
        if !is_valid(&name) {
            return Err(UserError::BadName);
        }
        if self.account(&name).is_some_and(|account| account.user.token_hash.is_some()) {
            return Err(UserError::Taken(name));
        }
        let token = random_key(&format!("{name}.ob"));
        self.replace(User { name, token_hash: Some(hash(&token)), max_sessions, created_at: Timestamp::now() }).await?;
        Ok(token)
    }

    async fn replace(&self, user: User) -> onebrowser_store::Result<()> {
        self.store.save_user(user.clone()).await?;
        self.accounts.lock().extend([Account::new(user)]);
        Ok(())
    }

    /// Returns once the user's connections and browser have ended. `purge` also deletes all that is theirs.
    pub async fn revoke(&self, state: &StateDir, name: &str, purge: bool) -> Result<(), UserError> {
        let _changing = self.changing.lock().await;
        let account = self.account(name).ok_or(UserError::Unknown)?;
        self.replace(User { token_hash: None, ..account.user.clone() }).await?;
        account.shut_down().await;
        if purge {
            if state.folder_of(name).exists() {
                tokio::fs::remove_dir_all(state.folder_of(name)).await?;
            }
            self.store.delete_user(name.into()).await?;
            self.accounts.lock().remove(name);
        }
        Ok(())
    }

    /// Returns whether any user needs the server.
    pub fn sweep(&self) -> bool {
        self.accounts().iter().filter_map(|account| account.server()).filter(|server| server.sweep()).count() > 0
    }

    pub async fn shut_down(&self) {
        futures::future::join_all(self.accounts().iter().map(|account| account.shut_down())).await;
    }
}

impl Server {
    /// The user whom a token, a key or a code claims to be of. It is that user's server that checks it.
    pub async fn realm_of(&self, key: &str) -> anyhow::Result<Option<Realm>> {
        let account = user_of(key).and_then(|name| self.users.as_ref()?.account(name));
        let Some((token_hash, account)) = account.and_then(|account| Some((account.user.token_hash?, account))) else {
            return Ok(None);
        };
        let start = async || account.start(self, token_hash).await.map(Some);
        account.realm.get_or_try_init(start).await.cloned()
    }
}
