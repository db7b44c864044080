//! The user's keyring: the Keychain, the Credential Manager or the Secret Service. A locked one makes each call wait
//! for the user, without end.

#[cfg(target_os = "macos")]
use apple_native_keyring_store::keychain::Store;
#[cfg(all(unix, not(target_os = "macos")))]
use dbus_secret_service_keyring_store::Store;
use keyring_core::api::CredentialStoreApi;
pub use keyring_core::{Entry, Error};
#[cfg(windows)]
use windows_native_keyring_store::Store;

pub fn entry(account: &str) -> Result<Entry, Error> {
    Store::new()?.build("onebrowser", account, None)
}
