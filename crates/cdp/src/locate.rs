//! Chooses the browser to run.

use std::fs;
use std::path::{Path, PathBuf};

use onebrowser_platform::{BrowserPlaces, browser_places};

const SHELL_NAMES: [&str; 2] = ["chromium-headless-shell", "chrome-headless-shell"];
const FULL_NAMES: [&str; 6] =
    ["google-chrome-stable", "google-chrome", "chromium", "chromium-browser", "chrome", "microsoft-edge"];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Executable {
    pub path: PathBuf,
}

impl Executable {
    /// The headless shell starts faster and uses less memory, but cannot open a window.
    pub fn is_headless_shell(&self) -> bool {
        self.path.file_name().is_some_and(|name| name.to_string_lossy().replace('_', "-").contains("headless-shell"))
    }
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum NoBrowser {
    #[error(
        "ONEBROWSER_CHROME is {0:?}, which is not an executable file. Correct it, or unset it and install a browser \
         with `npx playwright install chromium`."
    )]
    BadChoice(PathBuf),
    #[error(
        "No Chrome, Chromium or Edge is installed. Install one (`npx playwright install chromium`, or `sudo apt-get \
         install chromium`), or set ONEBROWSER_CHROME to a browser's executable."
    )]
    NoneInstalled,
}

/// The user's `choice` if there is one, else the installed browser that suits best.
pub fn locate(choice: Option<&Path>, wants_window: bool) -> Result<Executable, NoBrowser> {
    if let Some(choice) = choice {
        return which::which(choice).map(|path| Executable { path }).map_err(|_| NoBrowser::BadChoice(choice.into()));
    }
    let places = browser_places();
    let on_path = |names: &[&str]| names.iter().find_map(|name| which::which(name).ok());
    let shell =
        || on_path(&SHELL_NAMES).or_else(|| downloaded(&places, "chromium_headless_shell-", places.playwright_shell));
    let full = || {
        on_path(&FULL_NAMES)
            .or_else(|| places.installed.iter().find(|path| path.is_file()).cloned())
            .or_else(|| downloaded(&places, "chromium-", places.playwright_full))
    };
    let found = if wants_window { full().or_else(shell) } else { shell().or_else(full) };
    found.map(|path| Executable { path }).ok_or(NoBrowser::NoneInstalled)
}

/// The newest build in Playwright's cache, which is laid out as `PREFIX-REVISION/PLATFORM/EXECUTABLE`.
fn downloaded(places: &BrowserPlaces, prefix: &str, executables: &[&str]) -> Option<PathBuf> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    entries(places.playwright_cache.as_ref()?)
        .filter_map(|build| {
            let revision: u32 = build.file_name().to_str()?.strip_prefix(prefix)?.parse().ok()?;
            let mut candidates = entries(&build.path())
                .flat_map(|platform| executables.iter().map(move |name| platform.path().join(name)));
            Some((revision, candidates.find(|path| path.is_file())?))
        })
        .max()
        .map(|(_, path)| path)
}
