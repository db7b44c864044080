//! Profiles: their credentials, their proxies and their saved state, all encrypted.

mod buckets;
mod cipher;
mod cookie;
mod credential;
mod edit;
mod import;
mod keys;
mod merge;
mod profiles;
mod proxy;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use buckets::{Bucket, Catalog, LARGEST_BUCKET_BYTES, SCHEMA_KEY};
pub use cookie::{Cookie, Partition};
pub use credential::{Credential, CredentialEdit, CredentialInfo};
pub use edit::{ConfigEdit, ProfileEdit};
pub use import::{CsvFile, Imported, StateCounts};
pub use keys::{KEY_VARIABLE, KeyPlace, KeyStatus};
pub use merge::{Changes, Entries, Ledger};
pub use profiles::{Owner, Profile, ProfileSummary, Secrets, Viewport};
pub use proxy::{Proxy, ProxyEdit};
use rusqlite::Transaction;
use rusqlite_migration::M;
use tokio::sync::OnceCell;

use self::cipher::Cipher;
use crate::Store;

/// A database of its own, so that a large save never holds up the action log.
const FILE: &str = "profiles.db";
/// A released migration never changes. Add a further one.
const MIGRATIONS: &[M] = &[M::up(include_str!("../../migrations/profiles.sql"))];

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message is a whole sentence, and holds no secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("There is no profile {0:?}. `onebrowser profile list` shows them.")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    /// The key is missing, wrong or out of reach.
    #[error("{0}")]
    Key(String),
    #[error("The profile's data was damaged, or moved from another row, and cannot be decrypted.")]
    Damaged,
    #[error("Could not reach the profiles: {0}.")]
    Store(#[from] crate::Error),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Store(error.into())
    }
}

fn invalid<T>(sentence: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(sentence.into()))
}

/// The database is opened on first use, and the key fetched only when something has to be sealed or opened.
#[derive(Clone)]
pub struct Vault {
    file: PathBuf,
    store: Arc<OnceCell<Store>>,
    keys: Arc<keys::Keys>,
    /// For a user's vault: the owner's, and the user's name.
    parent: Option<Arc<(Vault, String)>>,
}

/// One transaction.
struct Job<'a> {
    db: &'a Transaction<'a>,
    cipher: Option<&'a Cipher>,
}

impl Job<'_> {
    /// Without the key the job fails, and is run again once that has been fetched.
    fn cipher(&self) -> Result<&Cipher> {
        self.cipher.ok_or(Error::Key(String::new()))
    }
}

impl Vault {
    pub fn new(state_dir: &Path) -> Self {
        Self {
            file: state_dir.join(FILE),
            store: Arc::default(),
            keys: Arc::new(keys::Keys::new(state_dir)),
            parent: None,
        }
    }

    /// A user's vault. Its key is sealed in this one, so the operator has one key to keep and to rotate.
    pub fn for_user(&self, name: &str, state_dir: &Path) -> Self {
        Self { parent: Some(Arc::new((self.clone(), name.into()))), ..Self::new(state_dir) }
    }

    async fn store(&self) -> Result<&Store> {
        let open = || {
            let file = self.file.clone();
            async {
                tokio::task::spawn_blocking(move || Store::open_with(&file, MIGRATIONS))
                    .await
                    .unwrap_or(Err(crate::Error::Closed))
            }
        };
        Ok(self.store.get_or_try_init(open).await?)
    }

    /// A job that fails changes nothing.
    async fn run<T: Send + 'static>(&self, work: impl Fn(&Job) -> Result<T> + Send + Sync + 'static) -> Result<T> {
        let work = Arc::new(work);
        loop {
            let (keys, work) = (self.keys.clone(), work.clone());
            let job = self.store().await?.run(move |db| {
                let (db, cipher) = (db.transaction()?, keys.cipher());
                let result = work(&Job { db: &db, cipher: cipher.as_deref() });
                if result.is_ok() {
                    db.commit()?;
                }
                Ok(result)
            });
            match job.await? {
                Err(Error::Key(_)) => self.unlock().await?,
                result => return result,
            }
        }
    }
}
