//! Starts Chromium on its debugging pipe, in a scratch folder that goes with it.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{Hash, Hasher};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, io};

use onebrowser_platform::{GuardedChild, display_variables, fingerprint, is_root};
use serde::Deserialize;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{ChildStderr, Command};
use tokio::time::timeout;

use crate::protocol::browser::GetVersion;
use crate::{Connection, Executable};

const START_TIMEOUT: Duration = Duration::from_secs(15);
const STDERR_LINES_KEPT: usize = 6;

const SWITCHES: &[&str] = &[
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-search-engine-choice-screen",
    // No traffic, helper processes or keyring prompts of the browser's own.
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--disable-sync",
    "--metrics-recording-only",
    "--password-store=basic",
    "--use-mock-keychain",
    // An agent's tab is often in the background, and must run as if it were not.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    // A restored page would bring back elements whose refs we have declared stale.
    "--disable-back-forward-cache",
    // Nothing may drop our input or ask a question that no tool can answer.
    "--allow-pre-commit-input",
    "--disable-hang-monitor",
    "--disable-popup-blocking",
    "--disable-prompt-on-repost",
    "--disable-smooth-scrolling",
    // Containers give /dev/shm only 64 MB.
    "--disable-dev-shm-usage",
    "--force-color-profile=srgb",
    "--enable-features=CDPScreenshotNewSurface",
];

const DISABLED_FEATURES: &[&str] = &[
    // Holds every task back until the frame after an input.
    "DeferRendererTasksAfterInput",
    // Shares one process among a site's tabs, so one frozen tab would stop the others.
    "ProcessPerSiteUpToMainFrameThreshold",
    "DestroyProfileOnBrowserClose",
    "HttpsUpgrades",
    "HttpsFirstBalancedModeAutoEnable",
    "MediaRouter",
    "OptimizationHints",
    "PaintHolding",
    "Translate",
];

const HEADLESS_SWITCHES: &[&str] = &[
    "--headless",
    "--hide-scrollbars",
    "--mute-audio",
    // With no mouse attached, pages would serve their touch layout and drop `:hover` rules.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
];

/// No connection may go around the proxy: not one to loopback, and none over UDP.
const GATED_SWITCHES: &[&str] = &[
    "--proxy-bypass-list=<-loopback>",
    "--disable-quic",
    // The headless shell reads the first, and the full browser the second.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
];

fn our_switches(headless: bool) -> Vec<String> {
    let for_headless = HEADLESS_SWITCHES.iter().filter(|_| headless);
    let for_root = is_root().then_some(&"--no-sandbox"); // Chromium refuses to start as root with it
    let fixed = SWITCHES.iter().chain(for_headless).chain(for_root).map(|switch| switch.to_string());
    fixed.chain([format!("--disable-features={}", DISABLED_FEATURES.join(","))]).collect()
}

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("Could not run {path:?}: {source}")]
    Spawn { path: PathBuf, source: io::Error },
    #[error("{path:?} did not start as a browser.{advice} Its last output:\n{output}")]
    Failed { path: PathBuf, advice: &'static str, output: String },
}

/// What makes one Chromium process differ from another.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Launch {
    pub executable: Executable,
    /// The display's variables, or `None` for headless.
    pub display: Option<Vec<(String, String)>>,
    pub custom: Option<CustomLaunch>,
}

/// A test runner's own way to start the browser, which takes the place of ours.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CustomLaunch {
    /// All but the profile's.
    pub switches: Vec<String>,
    /// Those that change what a page sees, such as TZ.
    pub variables: BTreeMap<String, String>,
    pub other_variables: Incidental,
    /// Where relative paths in the switches start.
    pub folder: Option<PathBuf>,
}

/// Variables that the browser gets if it is started now, but that are no reason to start another.
#[derive(Debug, Clone, Eq, Deserialize)]
pub struct Incidental(BTreeMap<String, String>);

impl PartialEq for Incidental {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Hash for Incidental {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// A running Chromium. Dropping this ends it.
pub struct Process {
    child: GuardedChild,
    pub connection: Arc<Connection>,
    pub scratch: PathBuf,
}

impl Launch {
    /// A headless browser that reaches the network only through a SOCKS5 proxy, and gets none of our secret variables.
    pub fn behind(gate: SocketAddr, executable: Executable) -> Self {
        let mut switches = our_switches(true);
        switches.extend(GATED_SWITCHES.iter().map(|switch| switch.to_string()));
        switches.push(format!("--proxy-server=socks5://{gate}"));
        let is_withheld = |name: &str| {
            ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.to_uppercase().contains(word))
                || display_variables().contains(&name)
        };
        let readable = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let other_variables = Incidental(readable.filter(|(name, _)| !is_withheld(name)).collect());
        let custom = CustomLaunch { switches, variables: BTreeMap::new(), other_variables, folder: None };
        Self { executable, display: None, custom: Some(custom) }
    }

    /// `state_dir` marks the scratch folder as this server's.
    pub async fn start(&self, state_dir: &Path) -> Result<Process, LaunchError> {
        let path = self.executable.path.clone();
        let mut process = self.spawn(state_dir).map_err(|source| LaunchError::Spawn { path: path.clone(), source })?;
        let output = tokio::spawn(last_lines(process.child.take_stdio().2));
        if let Ok(Ok(version)) = timeout(START_TIMEOUT, process.connection.browser().send(GetVersion {})).await {
            tracing::info!(version.product, ?path, headed = self.display.is_some(), "browser started");
            return Ok(process);
        }
        process.end().await;
        let output = timeout(Duration::from_secs(1), output).await.ok().and_then(Result::ok).unwrap_or_default();
        let advice = if output.contains("sandbox") {
            " Its sandbox cannot start here: install your system's Chrome or Chromium package, or allow unprivileged \
             user namespaces."
        } else {
            ""
        };
        Err(LaunchError::Failed { path, advice, output })
    }

    fn spawn(&self, state_dir: &Path) -> io::Result<Process> {
        // Not in the state folder: Chromium puts a socket here, and socket paths must be short.
        let scratch = tempfile::Builder::new().prefix(&scratch_prefix(state_dir)).tempdir()?;
        onebrowser_platform::create_private_dir(scratch.path())?;
        let mut command = Command::new(&self.executable.path);
        match &self.custom {
            Some(CustomLaunch { switches, variables, other_variables, folder }) => {
                command.args(switches).env_clear().envs(&other_variables.0).envs(variables);
                command.current_dir(folder.as_deref().unwrap_or(scratch.path()));
            }
            None => self.add_our_switches(&mut command),
        }
        command.arg(format!("--user-data-dir={}", scratch.path().join("profile").display()));
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        let (child, writer, reader) = GuardedChild::spawn_piped(command, scratch.path())?;
        Ok(Process { child, connection: Connection::over_pipe(writer, reader), scratch: scratch.keep() })
    }

    fn add_our_switches(&self, command: &mut Command) {
        command.args(our_switches(self.display.is_none()));
        for name in display_variables() {
            command.env_remove(name);
        }
        command.envs(self.display.iter().flatten().cloned());
    }
}

impl Process {
    /// Resolves when the browser has exited or closed its pipe.
    pub async fn gone(&mut self) {
        tokio::select! {
            _ = self.child.exited() => {}
            () = self.connection.closed() => {}
        }
    }

    /// Returns once its processes and its scratch folder are gone.
    pub async fn end(self) {
        self.connection.close();
        if let Err(error) = self.child.end().await {
            tracing::warn!(%error, "could not clean up after a browser");
        }
    }
}

async fn last_lines(stderr: Option<ChildStderr>) -> String {
    let mut kept = VecDeque::new();
    let Some(stderr) = stderr else { return String::new() };
    let mut lines = BufReader::new(stderr).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        if kept.len() == STDERR_LINES_KEPT {
            kept.pop_front();
        }
        kept.push_back(String::from_utf8_lossy(&line).into_owned());
    }
    Vec::from(kept).join("\n")
}

fn scratch_prefix(state_dir: &Path) -> String {
    format!("onebrowser-{}-", fingerprint(state_dir))
}

/// Removes scratch folders that a power cut left. Call only while holding the state folder's lock.
pub fn remove_leftovers(state_dir: &Path) {
    let prefix = scratch_prefix(state_dir);
    for entry in fs::read_dir(env::temp_dir()).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
