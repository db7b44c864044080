//! A token, and the keys that open less than it does: one session, or the playground. A user's all begin with `NAME.`.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hmac::{Hmac, Mac};
use jiff::Timestamp;
use onebrowser_store::{Result, Store};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::sync::watch;
use uuid::Uuid;

const SIGNED_IN_FOR: Duration = Duration::from_hours(90 * 24);
const SESSION_KEY_BYTES: usize = 24;

/// What a session's key allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Cdp = 0,
    Control = 1,
    View = 2,
}

pub(crate) type KeyHash = [u8; 32];

pub(crate) struct Keys {
    token_hash: KeyHash,
    /// The other keys depend on it, and so end with the token.
    secret: Vec<u8>,
    /// Empty for the owner.
    prefix: String,
    store: Store,
    /// The unused sign-in links, and when each was made.
    links: Mutex<HashMap<KeyHash, Instant>>,
    link_lifetime: Duration,
    sign_outs: watch::Sender<()>,
}

pub(crate) fn random_key(prefix: &str) -> String {
    format!("{prefix}_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

pub(crate) fn user_of(key: &str) -> Option<&str> {
    key.split_once('.').map(|(name, _)| name)
}

pub(crate) fn hash(key: &str) -> KeyHash {
    Sha256::digest(key).into()
}

fn same(a: &str, b: &str) -> bool {
    a.as_bytes().ct_eq(b.as_bytes()).into()
}

impl Keys {
    pub fn new(token: String, store: Store, link_lifetime: Duration) -> Self {
        Self {
            token_hash: hash(&token),
            secret: token.into(),
            prefix: String::new(),
            store,
            links: Mutex::default(),
            link_lifetime,
            sign_outs: watch::Sender::new(()),
        }
    }

    /// Only the hash of a user's token is known, which by itself gives none of the keys.
    pub fn for_user(&self, name: &str, token_hash: KeyHash, store: Store) -> Self {
        let (secret, prefix) = (self.sign(&[b"user", &token_hash]).into(), format!("{name}."));
        Self { token_hash, secret, prefix, ..Self::new(String::new(), store, self.link_lifetime) }
    }

    fn sign(&self, parts: &[&[u8]]) -> KeyHash {
        let mac = Hmac::<Sha256>::new_from_slice(&self.secret).expect("HMAC takes a key of any length");
        parts.iter().fold(mac, Mac::chain_update).finalize().into_bytes().into()
    }

    fn hash_sign_in(&self, key: &str) -> KeyHash {
        self.sign(&[b"sign-in", key.as_bytes()])
    }

    pub fn is_token(&self, given: &str) -> bool {
        hash(given).ct_eq(&self.token_hash).into()
    }

    /// Derived from the token, so it needs no storing and holds after a restart.
    pub fn for_session(&self, id: &str, access: Access) -> String {
        let code = self.sign(&[&[access as u8], id.as_bytes()]);
        self.prefix.clone() + &BASE64_URL_SAFE_NO_PAD.encode(&code[..SESSION_KEY_BYTES])
    }

    pub fn access(&self, id: &str, key: &str) -> Option<Access> {
        [Access::Cdp, Access::Control, Access::View]
            .into_iter()
            .find(|access| same(key, &self.for_session(id, *access)))
    }

    /// The code of a sign-in link, which works once.
    pub fn new_link(&self) -> String {
        let code = self.prefix.clone() + &random_key("link");
        self.links.lock().insert(hash(&code), Instant::now());
        code
    }

    /// Forgets the links that have run out. Returns whether any is left.
    pub fn sweep(&self) -> bool {
        let mut links = self.links.lock();
        links.retain(|_, made| made.elapsed() < self.link_lifetime);
        !links.is_empty()
    }

    /// The playground's key for a link's code, or for a user's token.
    pub async fn sign_in(&self, code: &str) -> Result<Option<String>> {
        let is_users_token = !self.prefix.is_empty() && self.is_token(code);
        if !is_users_token && self.links.lock().remove(&hash(code)).is_none() {
            return Ok(None);
        }
        let key = self.prefix.clone() + &random_key("play");
        self.store.save_sign_in(self.hash_sign_in(&key), Timestamp::now() + SIGNED_IN_FOR).await?;
        Ok(Some(key))
    }

    /// The key's hash, if it is a signed-in playground's.
    pub async fn signed_in(&self, key: &str) -> Result<Option<KeyHash>> {
        let hash = self.hash_sign_in(key);
        Ok(self.store.is_signed_in(hash).await?.then_some(hash))
    }

    pub async fn sign_out(&self, key: KeyHash) -> Result<()> {
        self.store.delete_sign_in(key).await?;
        self.sign_outs.send_replace(());
        Ok(())
    }

    pub async fn until_signed_out(&self, key: KeyHash) {
        let mut sign_outs = self.sign_outs.subscribe();
        while self.store.is_signed_in(key).await.unwrap_or(false) && sign_outs.changed().await.is_ok() {}
    }
}
