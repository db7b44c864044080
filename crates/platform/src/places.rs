//! Where browsers are usually installed.

use std::env::{home_dir, var_os};
use std::path::PathBuf;

pub struct BrowserPlaces {
    /// Full browsers outside PATH.
    pub installed: Vec<PathBuf>,
    pub playwright_cache: Option<PathBuf>,
    /// Executables inside a Playwright download's one folder, such as `chromium-1200/chrome-linux64`.
    pub playwright_full: &'static [&'static str],
    pub playwright_shell: &'static [&'static str],
}

pub fn browser_places() -> BrowserPlaces {
    let chosen_cache = var_os("PLAYWRIGHT_BROWSERS_PATH").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache_in = |parent: Option<PathBuf>| chosen_cache.clone().or(parent.map(|path| path.join("ms-playwright")));
    let in_home = |folder: &str| home_dir().map(|home| home.join(folder));
    if cfg!(windows) {
        let roots = ["LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)"].into_iter().filter_map(var_os);
        let programs = [r"Google\Chrome\Application\chrome.exe", r"Microsoft\Edge\Application\msedge.exe"];
        BrowserPlaces {
            installed: roots.flat_map(|root| programs.map(|program| PathBuf::from(&root).join(program))).collect(),
            playwright_cache: cache_in(var_os("LOCALAPPDATA").map(PathBuf::from)),
            playwright_full: &["chrome.exe"],
            playwright_shell: &["chrome-headless-shell.exe", "headless_shell.exe"],
        }
    } else if cfg!(target_os = "macos") {
        let app = |name: &str| PathBuf::from(format!("/Applications/{name}.app/Contents/MacOS/{name}"));
        BrowserPlaces {
            installed: ["Google Chrome", "Chromium", "Microsoft Edge"].map(app).into(),
            playwright_cache: cache_in(in_home("Library/Caches")),
            playwright_full: &[
                "Google Chrome for Testing.app/Contents/MacOS/Google Chrome for Testing",
                "Chromium.app/Contents/MacOS/Chromium",
            ],
            playwright_shell: &["chrome-headless-shell", "headless_shell"],
        }
    } else {
        BrowserPlaces {
            installed: ["/opt/google/chrome/chrome", "/opt/microsoft/msedge/msedge"].map(PathBuf::from).into(),
            playwright_cache: cache_in(var_os("XDG_CACHE_HOME").map(PathBuf::from).or(in_home(".cache"))),
            playwright_full: &["chrome"],
            playwright_shell: &["chrome-headless-shell", "headless_shell"],
        }
    }
}
