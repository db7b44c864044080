//! The profiles themselves: their settings and their sealed secrets.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::types::ToSqlOutput;
use rusqlite::{OptionalExtension, ToSql};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cipher::Cipher;
use super::{Credential, CredentialInfo, Error, Job, ProfileEdit, Proxy, Result, Vault, invalid};

const NAMED: &str = "profile:";
const WORKSPACE: &str = "workspace:";
const DEFAULT_ICON: &str = "💼";
const MOST_PROFILES: u32 = 1000;

/// Whose state it is: a named profile's, or that of a workspace's default session.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Owner(Arc<str>);

impl Owner {
    pub fn named(name: &str) -> Self {
        Self(format!("{NAMED}{name}").into())
    }

    pub fn workspace(folder: Option<&Path>) -> Self {
        Self(format!("{WORKSPACE}{}", folder.unwrap_or(Path::new("")).display()).into())
    }

    /// `None` for a workspace.
    pub fn name(&self) -> Option<&str> {
        self.0.strip_prefix(NAMED)
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl ToSql for Owner {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        self.0.to_sql()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Viewport {
    pub width: u32,
    pub height: u32,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Body {
    pub display_name: Option<String>,
    pub icon: Option<String>,
    pub viewport: Option<Viewport>,
    credential_count: usize,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Secrets {
    pub credentials: Vec<Credential>,
    pub proxy: Option<Proxy>,
    /// The key of a user's vault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    vault_key: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProfileSummary {
    pub name: String,
    pub display_name: String,
    pub icon: String,
    pub credential_count: usize,
    pub has_cookies: bool,
    pub created_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_used: Option<Timestamp>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ProfileConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub viewport: Option<Viewport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy: Option<Proxy>,
}

/// A profile without its passwords.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Profile {
    #[serde(flatten)]
    pub summary: ProfileSummary,
    pub credentials: Vec<CredentialInfo>,
    pub config: ProfileConfig,
    /// A sentence for each part of its state that could not be saved.
    pub unsaved: Vec<String>,
}

pub(super) struct Row {
    summary: ProfileSummary,
    body: Body,
}

impl Job<'_> {
    pub(super) fn owners(&self) -> Result<Vec<Owner>> {
        let mut query = self.db.prepare_cached("SELECT owner FROM profiles ORDER BY owner COLLATE NOCASE")?;
        Ok(query.query_map((), |row| row.get(0).map(Owner))?.collect::<Result<_, _>>()?)
    }

    pub(super) fn row(&self, owner: &Owner) -> Result<Row> {
        let name = owner.name().unwrap_or_default();
        let mut query = self.db.prepare_cached(
            "SELECT body, created_at, last_used, EXISTS (SELECT 1 FROM buckets WHERE owner = ?1 AND kind = 'cookies')
             FROM profiles WHERE owner = ?1",
        )?;
        let found = query.query_row([owner], |row| <(String, i64, Option<i64>, bool)>::try_from(row)).optional()?;
        let (body, created_at, last_used, has_cookies) =
            found.ok_or_else(|| Error::NotFound(name.chars().take(100).collect()))?;
        let body: Body = serde_json::from_str(&body).map_err(|_| Error::Damaged)?;
        let time = |milliseconds| Timestamp::from_millisecond(milliseconds).unwrap_or_default();
        let summary = ProfileSummary {
            name: name.into(),
            display_name: body.display_name.as_deref().unwrap_or(name).into(),
            icon: body.icon.as_deref().unwrap_or(DEFAULT_ICON).into(),
            credential_count: body.credential_count,
            has_cookies,
            created_at: time(created_at),
            last_used: last_used.map(time),
        };
        Ok(Row { summary, body })
    }

    fn insert(&self, owner: &Owner) -> Result<bool> {
        let insert = "INSERT OR IGNORE INTO profiles (owner, created_at, body) VALUES (?, ?, '{}')";
        Ok(self.db.prepare_cached(insert)?.execute((owner, Timestamp::now().as_millisecond()))? > 0)
    }

    /// A workspace gets its row with its first save.
    pub(super) fn admit_workspace(&self, owner: &Owner) -> Result<()> {
        if owner.name().is_none() { self.insert(owner).map(drop) } else { self.row(owner).map(drop) }
    }

    fn secrets(&self, owner: &Owner) -> Result<Secrets> {
        let query = "SELECT sealed_secrets FROM profiles WHERE owner = ?";
        match self.db.query_row(query, [owner], |row| row.get::<_, Option<Vec<u8>>>(0))? {
            Some(sealed) => self.cipher()?.open(&[owner.as_bytes(), b"secrets"], &sealed),
            None => Ok(Secrets::default()),
        }
    }

    fn write_secrets(&self, cipher: Result<&Cipher>, owner: &Owner, secrets: &Secrets) -> Result<()> {
        let has_any = !secrets.credentials.is_empty() || secrets.proxy.is_some() || secrets.vault_key.is_some();
        let sealed = if has_any { Some(cipher?.seal(&[owner.as_bytes(), b"secrets"], secrets)) } else { None };
        self.db.execute("UPDATE profiles SET sealed_secrets = ? WHERE owner = ?", (sealed, owner))?;
        Ok(())
    }

    pub(super) fn reseal_secrets(&self, new: &Cipher) -> Result<()> {
        self.owners()?.iter().try_for_each(|owner| self.write_secrets(Ok(new), owner, &self.secrets(owner)?))
    }

    pub(super) fn change<T>(
        &self,
        owner: &Owner,
        change: impl FnOnce(&mut Body, &mut Secrets) -> Result<T>,
    ) -> Result<T> {
        let (mut body, mut secrets) = (self.row(owner)?.body, self.secrets(owner)?);
        let result = change(&mut body, &mut secrets)?;
        body.credential_count = secrets.credentials.len();
        let body = serde_json::to_string(&body).expect("it is plain data");
        self.db.execute("UPDATE profiles SET body = ? WHERE owner = ?", (body, owner))?;
        self.write_secrets(self.cipher(), owner, &secrets)?;
        Ok(result)
    }

    fn profile(&self, owner: &Owner) -> Result<Profile> {
        let (Row { summary, body }, Secrets { credentials, proxy, .. }) = (self.row(owner)?, self.secrets(owner)?);
        let proxy = proxy.map(|proxy| Proxy { password: None, ..proxy });
        Ok(Profile {
            summary,
            credentials: credentials.iter().map(Credential::info).collect(),
            config: ProfileConfig { viewport: body.viewport, proxy },
            unsaved: self.notes(owner)?,
        })
    }
}

impl Vault {
    /// The key of a user's vault, which is made on first use.
    pub(super) async fn key_of(&self, user: &str) -> Result<Cipher> {
        let owner = Owner(format!("user:{user}").into());
        let kept = self.run(move |job| {
            job.insert(&owner)?;
            job.change(&owner, |_, own| Ok(own.vault_key.get_or_insert_with(|| Cipher::generate().to_text()).clone()))
        });
        Cipher::from_text(&kept.await?).ok_or(Error::Damaged)
    }

    /// By name. It needs no key.
    pub async fn profiles(&self) -> Result<Vec<ProfileSummary>> {
        let named = |owner: &&Owner| owner.name().is_some();
        self.run(move |job| job.owners()?.iter().filter(named).map(|owner| Ok(job.row(owner)?.summary)).collect()).await
    }

    /// The workspaces whose logins are kept.
    pub async fn workspaces(&self) -> Result<Vec<Owner>> {
        self.run(|job| Ok(job.owners()?.into_iter().filter(|owner| owner.0.starts_with(WORKSPACE)).collect())).await
    }

    pub async fn profile(&self, name: &str) -> Result<Profile> {
        let owner = Owner::named(name);
        self.run(move |job| job.profile(&owner)).await
    }

    pub async fn create_profile(&self, edit: ProfileEdit) -> Result<Profile> {
        let name = edit.new_name()?;
        self.run(move |job| {
            let owner = Owner::named(&name);
            if !job.insert(&owner)? {
                return Err(Error::Conflict(format!("There is already a profile named {name:?}.")));
            }
            let query = "SELECT count(*) FROM profiles WHERE owner LIKE 'profile:%'";
            if job.db.query_row(query, (), |row| row.get::<_, u32>(0))? > MOST_PROFILES {
                return Err(Error::Conflict(format!("There are already {MOST_PROFILES} profiles. Delete one first.")));
            }
            job.change(&owner, |body, secrets| edit.apply(body, secrets))?;
            job.profile(&owner)
        })
        .await
    }

    pub async fn update_profile(&self, name: &str, edit: ProfileEdit) -> Result<Profile> {
        let owner = Owner::named(name);
        self.run(move |job| {
            job.change(&owner, |body, secrets| match &edit.name {
                Some(new) if Some(new.trim()) != owner.name() => {
                    invalid("`name` cannot change. Set `displayName` instead.")
                }
                _ => edit.apply(body, secrets),
            })?;
            job.profile(&owner)
        })
        .await
    }

    /// It needs no key, so that a profile whose key is lost can go.
    pub async fn delete_profile(&self, name: &str) -> Result<()> {
        let owner = Owner::named(name);
        self.run(move |job| {
            job.row(&owner)?;
            job.db.execute("DELETE FROM profiles WHERE owner = ?", [&owner])?;
            Ok(())
        })
        .await
    }

    /// What a session on the profile is set up with. It counts as a use.
    pub async fn begin_use(&self, owner: &Owner) -> Result<(Option<Viewport>, Secrets)> {
        let owner = owner.clone();
        self.run(move |job| {
            let now = Timestamp::now().as_millisecond();
            job.db.execute("UPDATE profiles SET last_used = ? WHERE owner = ?", (now, &owner))?;
            Ok((job.row(&owner)?.body.viewport, job.secrets(&owner)?))
        })
        .await
    }

    pub async fn credentials(&self, owner: &Owner) -> Result<Vec<Credential>> {
        let owner = owner.clone();
        self.run(move |job| job.row(&owner).and_then(|_| Ok(job.secrets(&owner)?.credentials))).await
    }

    /// Gives a credential its domain, unless it has got one in the meantime.
    pub async fn bind_credential(&self, owner: &Owner, label: String, host: String) -> Result<()> {
        let owner = owner.clone();
        self.run(move |job| {
            job.change(&owner, |_, secrets| match secrets.credentials.iter_mut().find(|known| known.label == label) {
                Some(credential) if credential.domain.as_ref().is_none_or(|domain| *domain == host) => {
                    credential.domain = Some(host.clone());
                    Ok(())
                }
                Some(_) => Err(Error::Conflict(format!("The credential {label:?} already belongs to another site."))),
                None => Err(Error::Conflict(format!("The credential {label:?} has been deleted."))),
            })
        })
        .await
    }
}
