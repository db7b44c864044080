//! AES-256-GCM, with each text bound to the place where it is stored.

use aes_gcm::aead::{Aead, Generate, KeyInit, Payload};
use aes_gcm::{Aes256Gcm, Nonce};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::{Error, Result};

const NONCE_BYTES: usize = 12;

/// The parts that name a row and a column.
pub(super) type Binding<'a> = [&'a [u8]];

/// Each part goes with its length, so that no two bindings have the same bytes.
fn joined(binding: &Binding) -> Vec<u8> {
    binding.iter().flat_map(|part| [&(part.len() as u64).to_be_bytes(), *part].concat()).collect()
}

pub(super) struct Cipher {
    key: [u8; 32],
    aes: Aes256Gcm,
}

impl Cipher {
    fn new(key: [u8; 32]) -> Self {
        Self { key, aes: Aes256Gcm::new(&key.into()) }
    }

    pub fn generate() -> Self {
        Self::new(Generate::generate())
    }

    /// Reads 32 bytes in base64 or in hex.
    pub fn from_text(text: &str) -> Option<Self> {
        let text = text.trim();
        let bytes = match text.len() {
            64 => (0..32).map(|at| u8::from_str_radix(text.get(2 * at..2 * at + 2)?, 16).ok()).collect(),
            _ => BASE64_STANDARD.decode(text).ok(),
        };
        bytes?.try_into().ok().map(Self::new)
    }

    pub fn to_text(&self) -> String {
        BASE64_STANDARD.encode(self.key)
    }

    /// Tells one key from another, and nothing more.
    pub fn id(&self) -> String {
        self.keyed_hash(&[b"key id"])[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn keyed_hash(&self, binding: &Binding) -> Vec<u8> {
        Sha256::new().chain_update(self.key).chain_update(joined(binding)).finalize()[..16].into()
    }

    pub fn seal(&self, binding: &Binding, value: &impl Serialize) -> Vec<u8> {
        let (nonce, text) = (Nonce::generate(), serde_json::to_vec(value).expect("it is plain data"));
        let sealed = self.aes.encrypt(&nonce, Payload { msg: &text, aad: &joined(binding) });
        [nonce.as_slice(), &sealed.expect("the text is far below the largest")].concat()
    }

    pub fn open<T: DeserializeOwned>(&self, binding: &Binding, sealed: &[u8]) -> Result<T> {
        let (nonce, msg) = sealed.split_first_chunk::<NONCE_BYTES>().ok_or(Error::Damaged)?;
        let text = self.aes.decrypt(&(*nonce).into(), Payload { msg, aad: &joined(binding) });
        text.ok().and_then(|text| serde_json::from_slice(&text).ok()).ok_or(Error::Damaged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opens_only_with_its_key_in_its_place() {
        let cipher = Cipher::generate();
        let sealed = cipher.seal(&[b"ab", b"c"], &"secret");
        let same = Cipher::from_text(&cipher.to_text()).unwrap();
        assert_eq!(same.open::<String>(&[b"ab", b"c"], &sealed).unwrap(), "secret");
        assert!(cipher.open::<String>(&[b"a", b"bc"], &sealed).is_err());
        assert!(Cipher::generate().open::<String>(&[b"ab", b"c"], &sealed).is_err());
        assert_ne!(cipher.seal(&[b"ab", b"c"], &"secret"), sealed);
    }
}
