//! The state folder: the lock that makes the server the only one, its token, and how clients find it.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::keys::random_key;
use anyhow::{Context, Result};
use interprocess::local_socket::{GenericFilePath, Name, ToFsName};
use serde::{Deserialize, Serialize};

const LOCK: &str = "server.lock";
const DISCOVERY: &str = "server.json";
const IDENTITY: &str = "identity.json";
const LOG: &str = "server.log";
const LARGEST_LOG_BYTES: u64 = 5_000_000;

#[derive(Debug, Clone)]
pub struct StateDir {
    path: PathBuf,
}

/// What outlasts a server, so that saved configurations keep working.
#[derive(Serialize, Deserialize)]
pub(crate) struct Identity {
    pub token: String,
    pub port: u16,
}

#[derive(Serialize)]
pub(crate) struct Discovery<'a> {
    pub url: &'a str,
    pub token: &'a str,
    pub pid: u32,
    pub version: &'a str,
}

impl StateDir {
    /// `ONEBROWSER_HOME`, or else the platform's place.
    fn place() -> Result<PathBuf> {
        let chosen = std::env::var_os("ONEBROWSER_HOME").filter(|path| !path.is_empty());
        let path = chosen.map_or_else(onebrowser_platform::default_state_dir, |path| Ok(path.into()));
        path.context("Could not find a state folder. Set ONEBROWSER_HOME")
    }

    pub fn config_path() -> Result<PathBuf> {
        Ok(Self::place()?.join("config.toml"))
    }

    /// It is created if need be.
    pub fn open() -> Result<Self> {
        Self::at(&Self::place()?)
    }

    pub(crate) fn at(path: &Path) -> Result<Self> {
        let real = onebrowser_platform::create_private_dir(path).and_then(|()| dunce::canonicalize(path));
        Ok(Self {
            path: real.with_context(|| format!("Could not use {path:?} as the state folder (ONEBROWSER_HOME)"))?,
        })
    }

    /// A user's own state folder.
    pub(crate) fn folder_of(&self, user: &str) -> PathBuf {
        self.path.join("users").join(user)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn socket(&self, name: &str) -> io::Result<Name<'static>> {
        onebrowser_platform::local_socket_path(&self.path, name)?.to_fs_name::<GenericFilePath>()
    }

    pub fn log_path(&self) -> PathBuf {
        self.path.join(LOG)
    }

    pub(crate) fn open_log(&self) -> io::Result<File> {
        File::options().create(true).append(true).open(self.log_path())
    }

    /// The log is the server's standard error, which cannot be opened anew. So a full one is copied and emptied.
    pub(crate) fn trim_log(&self) -> io::Result<()> {
        let path = self.log_path();
        if fs::metadata(&path)?.len() > LARGEST_LOG_BYTES {
            fs::copy(&path, path.with_extension("log.old"))?;
            File::create(path)?;
        }
        Ok(())
    }

    /// `None` if a server holds it. The system frees it when its holder dies.
    pub(crate) fn lock(&self) -> io::Result<Option<File>> {
        let file = File::options().create(true).append(true).open(self.path.join(LOCK))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// A damaged file is replaced: all that it costs is a new token.
    pub(crate) fn identity(&self) -> Identity {
        let saved =
            fs::read(self.path.join(IDENTITY)).ok().and_then(|bytes| serde_json::from_slice::<Identity>(&bytes).ok());
        saved
            .filter(|identity| !identity.token.is_empty())
            .unwrap_or_else(|| Identity { token: random_key("ob"), port: 0 })
    }

    pub(crate) fn announce(&self, identity: &Identity, discovery: &Discovery) -> io::Result<()> {
        self.publish(IDENTITY, &serde_json::to_vec_pretty(identity)?)?;
        self.publish(DISCOVERY, &serde_json::to_vec_pretty(discovery)?).map(drop)
    }

    pub(crate) fn withdraw(&self) {
        let _ = fs::remove_file(self.path.join(DISCOVERY));
    }

    /// Whole or not at all, and for this user's eyes only.
    pub(crate) fn publish(&self, name: &str, contents: &[u8]) -> io::Result<PathBuf> {
        let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
        file.write_all(contents)?;
        file.persist(self.path.join(name))?;
        Ok(self.path.join(name))
    }
}
