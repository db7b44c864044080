//! Where the key is kept, how it is fetched, and its rotation.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use onebrowser_platform::keyring;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cipher::Cipher;
use super::{Error, Job, Result, Vault, invalid};

pub const KEY_VARIABLE: &str = "ONEBROWSER_VAULT_KEY";
const KEY_FILE: &str = "vault.key";
const KEY_FORMAT: &str = "32 bytes in base64 or hex, as `openssl rand -base64 32` prints";
/// A locked keyring waits for its user, who may not be there.
const KEYRING_PATIENCE: Duration = Duration::from_millis(1500);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum KeyPlace {
    Keyring,
    Variable,
    File,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyStatus {
    pub place: KeyPlace,
    /// The same in words, with the file's path or the variable's name.
    pub description: String,
    /// Changes with each rotation.
    pub key_id: String,
}

struct Key {
    cipher: Arc<Cipher>,
    place: KeyPlace,
}

pub(super) struct Keys {
    /// One key a line. It has two only while a rotation is under way.
    file: PathBuf,
    current: Mutex<Option<Key>>,
    /// Held while the key is fetched or rotated.
    changing: tokio::sync::Mutex<()>,
    /// A call to the keyring has not returned yet.
    keyring_is_stuck: Arc<AtomicBool>,
}

fn unusable(problem: String) -> Error {
    Error::Key(format!("{problem} Nothing was overwritten."))
}

fn account(key_id: &str) -> String {
    format!("vault key {key_id}")
}

impl Keys {
    pub fn new(state_dir: &Path) -> Self {
        Self {
            file: state_dir.join(KEY_FILE),
            current: Mutex::default(),
            changing: tokio::sync::Mutex::default(),
            keyring_is_stuck: Arc::default(),
        }
    }

    pub fn cipher(&self) -> Option<Arc<Cipher>> {
        self.current.lock().as_ref().map(|key| key.cipher.clone())
    }

    fn describe(&self, place: KeyPlace) -> String {
        match place {
            KeyPlace::Keyring => "the OS keyring".into(),
            KeyPlace::Variable => format!("the variable {KEY_VARIABLE}"),
            KeyPlace::File => format!("the file {}", self.file.display()),
        }
    }

    async fn in_keyring<T: Send + 'static>(
        &self,
        key_id: &str,
        call: impl FnOnce(keyring::Entry) -> Result<T, keyring::Error> + Send + 'static,
    ) -> Result<T, String> {
        let locked = || "it is locked, or does not answer".to_owned();
        if self.keyring_is_stuck.swap(true, Ordering::SeqCst) {
            return Err(locked());
        }
        let (account, is_stuck) = (account(key_id), self.keyring_is_stuck.clone());
        let called = tokio::task::spawn_blocking(move || {
            let result = keyring::entry(&account).and_then(call);
            is_stuck.store(false, Ordering::SeqCst);
            result.map_err(|error| error.to_string())
        });
        tokio::time::timeout(KEYRING_PATIENCE, called).await.ok().and_then(Result::ok).unwrap_or_else(|| Err(locked()))
    }

    fn read_file(&self) -> Result<Vec<Cipher>> {
        let path = self.file.display();
        match std::fs::read_to_string(&self.file) {
            Ok(text) => (text.split_whitespace().map(Cipher::from_text).collect::<Option<_>>())
                .ok_or_else(|| unusable(format!("{path} must hold the vault's key: {KEY_FORMAT}."))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(unusable(format!("Could not read the vault's key from {path}: {error}."))),
        }
    }

    /// Whole or not at all, and for this user's eyes only.
    fn write_file(&self, ciphers: &[&Cipher]) -> Result<()> {
        let write = || {
            let folder = self.file.parent().unwrap_or(&self.file);
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            ciphers.iter().try_for_each(|cipher| writeln!(file, "{}", cipher.to_text()))?;
            file.as_file().sync_all()?;
            file.persist(&self.file)?;
            // Not every system can sync a folder.
            let _ = std::fs::File::open(folder).and_then(|folder| folder.sync_all());
            io::Result::Ok(())
        };
        write().map_err(|error| unusable(format!("Could not write {}: {error}.", self.file.display())))
    }

    fn in_variable() -> Result<Option<Cipher>> {
        let text = std::env::var(KEY_VARIABLE).ok().filter(|text| !text.is_empty());
        let malformed = || unusable(format!("{KEY_VARIABLE} must be {KEY_FORMAT}."));
        text.map(|text| Cipher::from_text(&text).ok_or_else(malformed)).transpose()
    }

    /// The key that the data was sealed with. The variable and the file serve wherever it was kept at first.
    async fn fetch(&self, key_id: &str, place: KeyPlace) -> Result<(Cipher, KeyPlace)> {
        let (found, place) = match (Self::in_variable()?, self.read_file()?) {
            (Some(cipher), _) => (vec![cipher], KeyPlace::Variable),
            (None, in_file) if place == KeyPlace::Keyring && in_file.iter().all(|cipher| cipher.id() != key_id) => {
                let text = self.in_keyring(key_id, |entry| entry.get_password()).await.map_err(|reason| {
                    unusable(format!("The vault's key is in the OS keyring, which did not give it ({reason}). Unlock the keyring, and try again."))
                })?;
                (Cipher::from_text(&text).into_iter().collect(), place)
            }
            (None, in_file) if in_file.is_empty() => (in_file, place),
            (None, in_file) => (in_file, KeyPlace::File),
        };
        let problem = if found.is_empty() { "is missing from" } else { "is not the one in" };
        let next = if place == KeyPlace::Variable { "Set it, and restart the server" } else { "Put it back" };
        let right = found.into_iter().find(|cipher| cipher.id() == key_id).map(|cipher| (cipher, place));
        right.ok_or_else(|| {
            unusable(format!(
                "The vault's key {problem} {}, so the profiles cannot be decrypted. {next}.",
                self.describe(place)
            ))
        })
    }

    /// A key for a vault that holds nothing yet.
    async fn adopt(&self) -> Result<(Cipher, KeyPlace)> {
        if let Some(cipher) = Self::in_variable()? {
            return Ok((cipher, KeyPlace::Variable));
        }
        if let Some(cipher) = self.read_file()?.pop() {
            return Ok((cipher, KeyPlace::File));
        }
        let cipher = Cipher::generate();
        let place = self.keep(&cipher, None).await?;
        Ok((cipher, place))
    }

    /// Saves a new key in the keyring or, where there is none, in the file, beside the `old` one.
    async fn keep(&self, cipher: &Cipher, old: Option<&Key>) -> Result<KeyPlace> {
        let text = cipher.to_text();
        let Err(reason) = self.in_keyring(&cipher.id(), move |entry| entry.set_password(&text)).await else {
            return Ok(KeyPlace::Keyring);
        };
        if old.is_some_and(|old| old.place == KeyPlace::Keyring) {
            return Err(unusable(format!("The OS keyring did not take the new key ({reason}).")));
        }
        tracing::info!(reason, "no keyring: the vault's key goes in a file");
        self.write_file(&old.map(|old| &*old.cipher).into_iter().chain([cipher]).collect::<Vec<_>>())?;
        Ok(KeyPlace::File)
    }
}

fn record(db: &Connection, key: &Key) -> rusqlite::Result<usize> {
    let place = serde_json::to_string(&key.place).expect("it is plain data");
    db.execute("INSERT OR REPLACE INTO vault VALUES (1, ?, ?)", (key.cipher.id(), place))
}

/// The key's id and place, and whether anything is sealed with it.
fn recorded(db: &Connection) -> rusqlite::Result<Option<(String, KeyPlace, bool)>> {
    let query = "SELECT key_id, place, EXISTS (SELECT 1 FROM buckets)
        OR EXISTS (SELECT 1 FROM profiles WHERE sealed_secrets IS NOT NULL) FROM vault";
    let place = |text: String| serde_json::from_str(&text).unwrap_or(KeyPlace::File);
    db.query_row(query, (), |row| Ok((row.get(0)?, place(row.get(1)?), row.get(2)?))).optional()
}

impl Vault {
    /// Boxed, as a user's vault unlocks the owner's in turn.
    pub(super) fn unlock(&self) -> Pin<Box<dyn Future<Output = Result<()>> + Send + '_>> {
        Box::pin(self.fetch_key())
    }

    async fn fetch_key(&self) -> Result<()> {
        let _changing = self.keys.changing.lock().await;
        if self.keys.cipher().is_some() {
            return Ok(());
        }
        if let Some((parent, user)) = self.parent.as_deref() {
            let cipher = Arc::new(parent.key_of(user).await?);
            *self.keys.current.lock() = Some(Key { cipher, place: parent.key().place });
            return Ok(());
        }
        let (cipher, place) = match self.store().await?.run(|db| Ok(recorded(db)?)).await? {
            Some((key_id, place, is_needed)) => match self.keys.fetch(&key_id, place).await {
                Err(_) if !is_needed => self.keys.adopt().await?,
                fetched => fetched?,
            },
            None => self.keys.adopt().await?,
        };
        let (keys, key) = (self.keys.clone(), Key { cipher: Arc::new(cipher), place });
        let install = move |db: &mut Connection| {
            record(db, &key)?;
            *keys.current.lock() = Some(key);
            Ok(())
        };
        Ok(self.store().await?.run(install).await?)
    }

    fn key(&self) -> Key {
        let current = self.keys.current.lock();
        let key = current.as_ref().expect("the vault has been unlocked");
        Key { cipher: key.cipher.clone(), place: key.place }
    }

    /// Makes the key if there is none yet.
    pub async fn key_status(&self) -> Result<KeyStatus> {
        self.unlock().await?;
        let Key { cipher, place } = self.key();
        Ok(KeyStatus { place, description: self.keys.describe(place), key_id: cipher.id() })
    }

    /// Seals everything again with a new key. That is `chosen` if the user will keep it in the variable. Both keys are
    /// kept until the commit, so a crash at any point loses nothing.
    pub async fn rotate_key(&self, chosen: Option<String>) -> Result<KeyStatus> {
        self.unlock().await?;
        let changing = self.keys.changing.lock().await;
        let old = self.key();
        let (cipher, place) = match chosen.as_deref().map(Cipher::from_text) {
            Some(Some(cipher)) => (cipher, KeyPlace::Variable),
            Some(None) => return invalid(format!("`newKey` must be {KEY_FORMAT}.")),
            None if old.place == KeyPlace::Variable => {
                return invalid(format!(
                    "The key is in {KEY_VARIABLE}, which only you can change, so give the new key yourself."
                ));
            }
            None => {
                let cipher = Cipher::generate();
                let place = self.keys.keep(&cipher, Some(&old)).await?;
                (cipher, place)
            }
        };
        let (keys, from, new) = (self.keys.clone(), old.cipher.clone(), Key { cipher: Arc::new(cipher), place });
        let reseal = move |db: &mut Connection| {
            let mut commit = || {
                let db = db.transaction()?;
                let job = Job { db: &db, cipher: Some(&from) };
                job.reseal_secrets(&new.cipher)?;
                job.reseal_buckets(&new.cipher)?;
                record(&db, &new)?;
                Result::<()>::Ok(db.commit()?)
            };
            let committed = commit();
            if committed.is_ok() {
                *keys.current.lock() = Some(new);
                // Puts the commit on the disk before the old key goes, and drops the old texts from the log.
                db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
            }
            Ok(committed)
        };
        self.store().await?.run(reseal).await??;
        match (old.place, place) {
            (KeyPlace::File, KeyPlace::File) => self.keys.write_file(&[&self.key().cipher])?,
            (KeyPlace::File, _) => drop(std::fs::remove_file(&self.keys.file)),
            (KeyPlace::Keyring, _) => {
                drop(self.keys.in_keyring(&old.cipher.id(), |entry| entry.delete_credential()).await)
            }
            (KeyPlace::Variable, _) => {}
        }
        drop(changing);
        self.key_status().await
    }
}
