//! A profile's saved state, in buckets that are each sealed and merged alone.

use std::sync::Arc;

use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use super::cipher::Cipher;
use super::merge::{self, Change, Changes, Entries};
use super::{Cookie, Job, Owner, Result, Vault};

pub const LARGEST_BUCKET_BYTES: usize = 8 << 20;
/// Of each kind, so that databases cannot crowd out cookies.
const LARGEST_KIND_BYTES: usize = 32 << 20;
const MOST_NOTES_BYTES: usize = 16 << 10;
/// The entry that holds a database's version and stores.
pub const SCHEMA_KEY: &str = "";

/// A site is Chromium's storage key: an origin and a slash, then for a frame in another site its partition.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Bucket {
    /// By domain.
    Cookies(String),
    LocalStorage {
        site: String,
    },
    /// Its entries are described in web/injected/src/storage/databases.ts.
    Database {
        site: String,
        name: String,
    },
    /// A sentence for each other bucket that could not be saved whole.
    Notes,
}

impl Bucket {
    fn kind(&self) -> &'static str {
        match self {
            Self::Cookies(_) => "cookies",
            Self::LocalStorage { .. } => "localStorage",
            Self::Database { .. } => "database",
            Self::Notes => "notes",
        }
    }

    fn slot(&self, cipher: &Cipher, owner: &Owner) -> Vec<u8> {
        cipher.keyed_hash(&[owner.as_bytes(), &serde_json::to_vec(self).expect("it is plain data")])
    }

    pub fn describe(&self) -> String {
        let origin = |site: &str| site.split('^').next().unwrap_or_default().trim_end_matches('/').to_owned();
        match self {
            Self::Cookies(domain) => format!("the cookies of {domain}"),
            Self::LocalStorage { site } => format!("the local storage of {}", origin(site)),
            Self::Database { site, name } => {
                format!("the IndexedDB database {:?} of {}", name.chars().take(60).collect::<String>(), origin(site))
            }
            Self::Notes => "the notes on what was not saved".into(),
        }
    }
}

/// What a session needs at its start. The other buckets are read when their site is first visited.
#[derive(Default)]
pub struct Catalog {
    pub cookies: Vec<Cookie>,
    pub storage: Vec<Bucket>,
    pub notes: Entries,
}

impl Job<'_> {
    pub(super) fn bucket_names(&self, owner: &Owner) -> Result<Vec<Bucket>> {
        let mut query = self.db.prepare_cached("SELECT slot, sealed_name FROM buckets WHERE owner = ?")?;
        let rows = query.query_map([owner], |row| <(Vec<u8>, Vec<u8>)>::try_from(row))?;
        rows.map(|row| {
            let (slot, name) = row?;
            self.cipher()?.open(&[owner.as_bytes(), &slot, b"name"], &name)
        })
        .collect()
    }

    pub(super) fn read_bucket(&self, owner: &Owner, bucket: &Bucket) -> Result<Entries> {
        let slot = bucket.slot(self.cipher()?, owner);
        let mut query =
            self.db.prepare_cached("SELECT sealed_entries FROM buckets WHERE owner = ? AND kind = ? AND slot = ?")?;
        match query.query_row((owner, bucket.kind(), &slot), |row| row.get::<_, Vec<u8>>(0)).optional()? {
            Some(sealed) => self.cipher()?.open(&[owner.as_bytes(), &slot, b"entries"], &sealed),
            None => Ok(Entries::new()),
        }
    }

    fn write_bucket(&self, cipher: &Cipher, owner: &Owner, bucket: &Bucket, entries: &Entries) -> Result<()> {
        let slot = bucket.slot(cipher, owner);
        if entries.is_empty() {
            let mut delete = self.db.prepare_cached("DELETE FROM buckets WHERE owner = ? AND kind = ? AND slot = ?")?;
            delete.execute((owner, bucket.kind(), &slot))?;
            return Ok(());
        }
        let name = cipher.seal(&[owner.as_bytes(), &slot, b"name"], bucket);
        let entries = cipher.seal(&[owner.as_bytes(), &slot, b"entries"], entries);
        let mut write = self.db.prepare_cached("INSERT OR REPLACE INTO buckets VALUES (?, ?, ?, ?, ?)")?;
        write.execute((owner, bucket.kind(), &slot, name, entries))?;
        Ok(())
    }

    /// Returns the buckets that had no room for all their changes.
    pub(super) fn merge(&self, owner: &Owner, changed: &[(Bucket, Changes)]) -> Result<Vec<Bucket>> {
        let mut query = self.db.prepare_cached(
            "SELECT kind, sum(length(sealed_name) + length(sealed_entries)) FROM buckets WHERE owner = ? GROUP BY kind",
        )?;
        let sizes = query.query_map([owner], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as usize)))?;
        let mut used: std::collections::HashMap<String, usize> = sizes.collect::<Result<_, _>>()?;
        let mut full = Vec::new();
        for (bucket, changes) in changed {
            let mut entries = self.read_bucket(owner, bucket)?;
            let (used, before) = (used.entry(bucket.kind().into()).or_default(), merge::size(&entries));
            let largest = if *bucket == Bucket::Notes { MOST_NOTES_BYTES } else { LARGEST_BUCKET_BYTES };
            if merge::apply(&mut entries, changes, largest.min(before + LARGEST_KIND_BYTES.saturating_sub(*used))) > 0 {
                full.push(bucket.clone());
            }
            *used = (*used + merge::size(&entries)).saturating_sub(before);
            self.write_bucket(self.cipher()?, owner, bucket, &entries)?;
        }
        Ok(full)
    }

    /// Expired cookies are dropped on the way.
    pub(super) fn catalog(&self, owner: &Owner) -> Result<Catalog> {
        let (mut catalog, mut expired) = (Catalog::default(), Vec::new());
        for bucket in self.bucket_names(owner)? {
            match bucket {
                Bucket::Cookies(_) => {
                    let mut cookies: Vec<_> =
                        self.read_bucket(owner, &bucket)?.values().filter_map(|json| Cookie::from_json(json)).collect();
                    let gone = cookies.extract_if(.., |cookie| cookie.has_expired());
                    let gone: Changes = gone.map(|cookie| (cookie.key(), Change::Delete)).collect();
                    expired.extend((!gone.is_empty()).then_some((bucket, gone)));
                    catalog.cookies.extend(cookies);
                }
                Bucket::Notes => catalog.notes = self.read_bucket(owner, &bucket)?,
                _ => catalog.storage.push(bucket),
            }
        }
        if !expired.is_empty() {
            self.merge(owner, &expired)?;
        }
        Ok(catalog)
    }

    pub(super) fn notes(&self, owner: &Owner) -> Result<Vec<String>> {
        let query = "SELECT EXISTS (SELECT 1 FROM buckets WHERE owner = ? AND kind = 'notes')";
        let has_notes: bool = self.db.query_row(query, [owner], |row| row.get(0))?;
        Ok(if has_notes { self.read_bucket(owner, &Bucket::Notes)?.into_values().collect() } else { Vec::new() })
    }

    pub(super) fn reseal_buckets(&self, new: &Cipher) -> Result<()> {
        for owner in self.owners()? {
            for bucket in self.bucket_names(&owner)? {
                let entries = self.read_bucket(&owner, &bucket)?;
                self.write_bucket(self.cipher()?, &owner, &bucket, &Entries::new())?;
                self.write_bucket(new, &owner, &bucket, &entries)?;
            }
        }
        Ok(())
    }
}

impl Vault {
    pub async fn catalog(&self, owner: &Owner) -> Result<Catalog> {
        if !self.file.exists() {
            return Ok(Catalog::default());
        }
        let owner = owner.clone();
        self.run(move |job| job.catalog(&owner)).await
    }

    pub async fn read_bucket(&self, owner: &Owner, bucket: Bucket) -> Result<Entries> {
        let owner = owner.clone();
        self.run(move |job| job.read_bucket(&owner, &bucket)).await
    }

    /// Merges a session's changes. Returns the buckets that had no room for all of theirs.
    pub async fn save(&self, owner: &Owner, changed: Arc<[(Bucket, Changes)]>) -> Result<Vec<Bucket>> {
        let owner = owner.clone();
        self.run(move |job| {
            job.admit_workspace(&owner)?;
            job.merge(&owner, &changed)
        })
        .await
    }

    /// Signs the profile out everywhere. It needs no key.
    pub async fn clear_state(&self, owner: &Owner) -> Result<()> {
        let owner = owner.clone();
        self.run(move |job| {
            if owner.name().is_some() {
                job.row(&owner)?;
            }
            job.db.execute("DELETE FROM buckets WHERE owner = ?", [&owner])?;
            Ok(())
        })
        .await
    }
}
