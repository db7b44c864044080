//! Everything that differs by operating system. No other crate has a `cfg` for one.

pub mod keyring;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod places;

use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
pub use os::{
    GuardedChild, create_private_dir, exit_as, is_root, local_socket_path, parent_exit, run_in_our_place,
    shell_command, shutdown_signal, spawn_detached,
};
pub use places::{BrowserPlaces, browser_places};
use sha2::{Digest, Sha256};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};

pub type Stdio = (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>);

/// Whether Command, not Control, is the key for shortcuts.
pub const USES_COMMAND_KEY: bool = cfg!(target_os = "macos");

const DISPLAY_VARIABLES: [&str; 4] = ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR"];

/// The variables that lead a program to this process's display, or `None` where there is no display.
pub fn display() -> Option<Vec<(String, String)>> {
    display_in(|name| std::env::var(name).ok())
}

/// The same for another process, given its variables.
pub fn display_in(variable: impl Fn(&str) -> Option<String>) -> Option<Vec<(String, String)>> {
    let set = |name: &str| variable(name).filter(|value| !value.is_empty());
    if cfg!(any(target_os = "macos", windows)) {
        return set("SSH_CONNECTION").is_none().then(Vec::new);
    }
    set("DISPLAY").or_else(|| set("WAYLAND_DISPLAY"))?;
    Some(DISPLAY_VARIABLES.iter().filter_map(|name| Some((name.to_string(), set(name)?))).collect())
}

/// The variables that a program must not inherit if it is to use another process's display.
pub fn display_variables() -> &'static [&'static str] {
    &DISPLAY_VARIABLES[..3]
}

pub fn default_state_dir() -> io::Result<PathBuf> {
    let base = etcetera::base_strategy::choose_native_strategy().map_err(io::Error::other)?;
    let parent = if cfg!(windows) { base.cache_dir() } else { base.state_dir().unwrap_or_else(|| base.data_dir()) };
    Ok(parent.join("onebrowser"))
}

/// A short name for a folder, the same in every release.
pub fn fingerprint(path: &Path) -> String {
    Sha256::digest(path.as_os_str().as_encoded_bytes())[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Call only at the start of `main`, before there is a second thread.
#[expect(unsafe_code, reason = "no other thread can be reading the environment yet")]
pub fn set_variables_at_start(variables: Vec<(String, String)>) {
    variables.into_iter().for_each(|(name, value)| unsafe { std::env::set_var(name, value) });
}
