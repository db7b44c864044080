//! A profile as it is read for a new session, and that session's tie to it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use onebrowser_page::storage::{Area, Storage};
use onebrowser_page::{Context, Outfit, Picture, ProxyLogin, Tab};
use onebrowser_providers::Order;
use onebrowser_store::vault::{self, Bucket, Catalog, Cookie, Credential, Owner, Proxy, Vault, Viewport};
use parking_lot::Mutex;
use tokio::time::timeout;

use super::keeper::Keeper;
use super::{Profiles, register};
use crate::error::Result;
use crate::secrets::Filled;
use crate::session::ClientId;
use crate::{Client, Hub, Kind, Run, Session};

const PICTURE_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Starts from the saved state, and writes back its changes.
    Keeping,
    Reading,
    /// Has the profile's proxy, viewport and credentials, but cookies of its own.
    Apart,
}

pub struct Loadout {
    pub(super) owner: Owner,
    mode: Mode,
    vault: Vault,
    viewport: Option<Viewport>,
    proxy: Option<Proxy>,
    catalog: Catalog,
    filled: Arc<Filled>,
}

pub struct SessionProfile {
    pub(crate) owner: Owner,
    pub(crate) filled: Arc<Filled>,
    pub(super) keeper: Arc<Keeper>,
    vault: Vault,
    /// The agents that a person has let in.
    pub(super) admitted: Mutex<HashSet<ClientId>>,
}

impl Profiles {
    async fn load(&self, owner: Owner, mode: Mode) -> vault::Result<Arc<Loadout>> {
        let (viewport, secrets) = match owner.name() {
            Some(_) => self.vault.begin_use(&owner).await?,
            None => Default::default(),
        };
        let mut proxy = secrets.proxy.filter(|proxy| proxy.active);
        if let Some((fence, server)) = self.fence.as_ref().zip(proxy.as_mut().and_then(|proxy| proxy.server.as_mut())) {
            let unusable = |reason| vault::Error::Invalid(format!("The profile's proxy cannot be used. {reason}"));
            *server = fence.pin_proxy(server).await.map_err(unusable)?;
        }
        let mut catalog = Catalog::default();
        if mode != Mode::Apart {
            self.catch_up(Some(&owner)).await;
            catalog = self.vault.catalog(&owner).await?;
        }
        let filled = owner.name().map(|_| self.filled.lock().entry(owner.clone()).or_default().clone());
        let (vault, filled) = (self.vault.clone(), filled.unwrap_or_default());
        // A site may have stored a password that an earlier server filled in. A short one would mask ordinary words.
        let sites: Vec<_> = (catalog.storage.iter())
            .filter_map(|bucket| match bucket {
                vault::Bucket::LocalStorage { site } | vault::Bucket::Database { site, .. } => {
                    url::Url::parse(site).ok()
                }
                _ => None,
            })
            .collect();
        for credential in secrets.credentials.iter().filter(|own| sites.iter().any(|site| own.belongs_on(site))) {
            if credential.password.chars().count() >= crate::secrets::SHORTEST_INSIDE_WORDS {
                filled.add_password(&credential.password);
            }
        }
        let loadout = Arc::new(Loadout { owner, mode, vault, viewport, proxy, catalog, filled });
        register(&self.loadouts, &loadout);
        Ok(loadout)
    }

    pub(crate) async fn load_named(&self, name: Option<&str>, mode: Mode) -> vault::Result<Option<Arc<Loadout>>> {
        let Some(name) = name else { return Ok(None) };
        self.load(Owner::named(name), mode).await.map(Some)
    }

    /// The logins that a workspace's default session keeps.
    pub(crate) async fn load_workspace(&self, client: &Client, kind: Kind) -> vault::Result<Option<Arc<Loadout>>> {
        if kind != Kind::Shared || client.settings.profile.is_some() {
            return Ok(None);
        }
        self.load(Owner::workspace(client.settings.workspace.as_deref()), Mode::Keeping).await.map(Some)
    }

    /// Makes a new context the profile's, cookies and all.
    pub(crate) async fn apply(
        &self,
        loadout: Option<&Loadout>,
        context: &Arc<Context>,
    ) -> Result<Option<SessionProfile>> {
        let Some(loadout) = loadout else { return Ok(None) };
        let profile = loadout.equip(context);
        let cookies = loadout.set_cookies(context).await?;
        if loadout.mode == Mode::Keeping {
            register(&self.keepers, &profile.keeper);
            profile.keeper.start(cookies, &loadout.catalog.notes);
        }
        Ok(Some(profile))
    }
}

impl Hub {
    /// Read once for the whole run.
    pub async fn loadout_for_run(&self, run: &Run) -> vault::Result<Option<Arc<Loadout>>> {
        let Some(name) = &run.options.profile else { return Ok(None) };
        let loadout = run.loadout.get_or_try_init(|| self.profiles.load(Owner::named(name), Mode::Reading)).await?;
        loadout.check_own_proxy()?;
        Ok(Some(loadout.clone()))
    }

    /// For the contexts that a CDP client makes beside a session. They must not get around its proxy.
    pub async fn loadout_beside(&self, session: &Session) -> vault::Result<Option<Arc<Loadout>>> {
        self.profiles.load_named(session.profile_name(), Mode::Apart).await
    }
}

impl Loadout {
    pub fn proxy_server(&self) -> Option<String> {
        self.proxy.as_ref()?.server.clone()
    }

    /// For a browser that has no proxies to offer.
    pub(crate) fn check_own_proxy(&self) -> vault::Result<()> {
        if self.proxy.as_ref().is_some_and(|proxy| proxy.server.is_none()) {
            return Err(vault::Error::Invalid(format!(
                "The profile {:?} has an active proxy without a `server`, and only Anchor Browser has proxies of its \
                 own. Give it one, or turn the proxy off.",
                self.owner.name().unwrap_or_default()
            )));
        }
        Ok(())
    }

    /// What it asks of a remote browser.
    pub(crate) fn order(&self) -> Order {
        let name = self.owner.name().filter(|_| self.mode != Mode::Apart);
        let profile = name.map(|name| (name.to_owned(), self.mode == Mode::Keeping));
        Order { viewport: self.viewport, proxy: self.proxy.clone(), profile, ..Order::default() }
    }

    pub(crate) fn equip(&self, context: &Arc<Context>) -> SessionProfile {
        let keeper = Keeper::new(self.vault.clone(), self.owner.clone(), context);
        let area = |bucket: &Bucket| match bucket.clone() {
            Bucket::LocalStorage { site } => Some(Area { site, database: None }),
            Bucket::Database { site, name } => Some(Area { site, database: Some(name) }),
            _ => None,
        };
        let (saved, watches): (Vec<_>, _) =
            (self.catalog.storage.iter().filter_map(area).collect(), self.mode == Mode::Keeping);
        let login = self.proxy.clone().filter(|proxy| proxy.username.is_some() || proxy.password.is_some());
        context.equip(Outfit::new(
            self.viewport.map(|Viewport { width, height }| (width, height)),
            login.map(|Proxy { username, password, .. }| ProxyLogin {
                username: username.unwrap_or_default(),
                password: password.unwrap_or_default(),
            }),
            (watches || !saved.is_empty()).then(|| Storage::new(keeper.clone(), saved, watches)),
        ));
        let (owner, filled, vault) = (self.owner.clone(), self.filled.clone(), self.vault.clone());
        SessionProfile { owner, filled, keeper, vault, admitted: Mutex::default() }
    }

    /// Returns those that Chromium took.
    pub async fn set_cookies(&self, context: &Context) -> onebrowser_page::Result<Vec<Cookie>> {
        context.set_cookies(self.catalog.cookies.clone()).await
    }
}

impl SessionProfile {
    /// Closes the context, once its last changes are saved.
    pub(crate) fn close(&self, context: &Arc<Context>) {
        self.keeper.finish(context.clone());
    }
}

impl Session {
    /// `None` also for a workspace's own logins.
    pub fn profile_name(&self) -> Option<&str> {
        self.profile.as_ref()?.owner.name()
    }

    pub(crate) async fn credentials(&self) -> vault::Result<Vec<Credential>> {
        match self.profile.as_ref().filter(|profile| profile.owner.name().is_some()) {
            Some(profile) => profile.vault.credentials(&profile.owner).await,
            None => Ok(Vec::new()),
        }
    }

    /// All that a model may know of its profile's credentials.
    pub async fn credential_labels(&self) -> vault::Result<Vec<String>> {
        Ok(self.credentials().await?.into_iter().map(|credential| credential.label).collect())
    }

    /// Whether it is the one that the client joins unless told otherwise.
    pub(crate) fn is_default_of(&self, client: &Client) -> bool {
        self.kind == Kind::Shared
            && self.workspace == client.settings.workspace
            && self.profile_name() == client.settings.profile.as_deref()
    }

    pub(crate) fn is_open_to(&self, client: &Client) -> bool {
        self.profile_name().is_none_or(|name| client.settings.profile.as_deref() == Some(name))
            || client.settings.session.as_ref() == Some(&self.id)
            || self.profile.as_ref().is_some_and(|profile| profile.admitted.lock().contains(&client.id))
    }

    /// Sentences about what its profile could not save, each given once.
    pub(crate) fn unsaved_news(&self) -> Vec<String> {
        self.profile.iter().flat_map(|profile| profile.keeper.take_news()).collect()
    }

    /// The picture if no secret of the vault can be in it, else one that was taken with the secret covered.
    pub(crate) async fn without_secrets(&self, tab: &Arc<Tab>, picture: Arc<Picture>) -> Option<Arc<Picture>> {
        self.conceal(tab).await.ok()?;
        if tab.was_just_covered() { timeout(PICTURE_PATIENCE, tab.fresh_picture()).await.ok() } else { Some(picture) }
    }

    /// `None` while nothing has been filled from its profile.
    pub(crate) fn filled(&self) -> Option<&Filled> {
        self.profile.as_ref().map(|profile| &*profile.filled).filter(|filled| !filled.is_empty())
    }

    /// Covers the vault's secrets wherever the tab shows them. Returns whether one stands outside a field.
    pub(crate) async fn conceal(&self, tab: &Arc<Tab>) -> onebrowser_page::Result<bool> {
        let Some(filled) = self.filled() else { return Ok(false) };
        tab.unless_blocked(tab.conceal(&|text| filled.find(text))).await
    }
}
