//! Sessions that a CDP client made and drives itself, most often a test. A failed test's is kept after it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use onebrowser_page::text;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const LONGEST_TITLE: usize = 200;
const LONGEST_ERROR: usize = 3000;
const LONGEST_LISTED_ERROR: usize = 300;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunOptions {
    pub workspace: Option<PathBuf>,
    pub folder: PathBuf,
    /// The command is an editor.
    #[serde(default)]
    pub ide: bool,
    /// Serves where the Chromium that Playwright pins is missing.
    pub browser: Option<PathBuf>,
    /// How many failed pages a workspace keeps, and for how long after their last use.
    pub keep: usize,
    pub keep_for: Duration,
    /// Each context starts signed in as this profile.
    pub profile: Option<String>,
}

/// One `onebrowser run`.
pub struct Run {
    pub options: RunOptions,
    /// How many of its web servers `--hold` has running.
    pub held_apps: AtomicUsize,
    pub loadout: tokio::sync::OnceCell<Arc<crate::Loadout>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Test {
    /// The same for every run and retry of the test.
    pub id: String,
    pub title: String,
    #[schema(value_type = String)]
    pub file: PathBuf,
    pub line: u32,
    pub project: String,
    pub retry: u32,
    /// Set once it has failed.
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    /// Agents may look, but not act.
    Running,
    /// In Playwright's debugger.
    Paused,
    /// The test has ended, and the editor's Show Browser still holds its page.
    Shown,
    /// Its tenant has gone.
    Kept,
}

#[derive(Clone)]
pub(crate) struct Tenancy {
    pub phase: Phase,
    pub test: Option<Test>,
    pub run: Option<Arc<Run>>,
}

impl Test {
    fn name(&self, workspace: Option<&PathBuf>) -> String {
        let file = workspace.and_then(|workspace| self.file.strip_prefix(workspace).ok()).unwrap_or(&self.file);
        let project =
            if self.project.is_empty() { String::new() } else { format!(" [{}]", text::escape(&self.project)) };
        let title = text::quote(&text::clip(&self.title, LONGEST_TITLE));
        format!("{title}{project} at {}:{}", text::escape(&file.to_string_lossy()), self.line)
    }

    /// One or two lines for a list of sessions.
    pub(crate) fn summary(&self, phase: Phase, workspace: Option<&PathBuf>) -> Vec<String> {
        let state = match phase {
            Phase::Running => "Running",
            Phase::Paused => "Paused",
            Phase::Shown if self.error.is_none() => "Finished",
            Phase::Shown | Phase::Kept => "Failed",
        };
        let squeezed = self.error.as_ref().map(|error| error.split_whitespace().collect::<Vec<_>>().join(" "));
        let error = squeezed.map(|error| text::escape(&text::clip(&error, LONGEST_LISTED_ERROR)));
        [format!("{state} test {}", self.name(workspace))].into_iter().chain(error).collect()
    }
}

impl Tenancy {
    /// What an agent that enters the session is told.
    pub fn introduction(&self) -> String {
        let workspace = self.run.as_ref().and_then(|run| run.options.workspace.as_ref());
        let who = self
            .test
            .as_ref()
            .map_or("A Playwright script".into(), |test| format!("The test {}", test.name(workspace)));
        let error = self.test.as_ref().and_then(|test| test.error.as_deref()).unwrap_or_default();
        let error: String =
            text::clip(error, LONGEST_ERROR).lines().map(|line| format!("> {}\n", text::escape(line))).collect();
        match self.phase {
            Phase::Running => {
                format!("{who} is running here. You can look, but not act until it has ended or is paused.")
            }
            Phase::Paused => format!("{who} is paused here. What you do may change its result."),
            Phase::Shown if error.is_empty() => format!("{who} has ended here, and the user's editor shows its page."),
            Phase::Shown => {
                format!("{who} failed:\n{error}This is its page as it left it. The user's editor shows it.")
            }
            Phase::Kept => {
                let app = if self.run.as_ref().is_some_and(|run| run.held_apps.load(Ordering::Relaxed) > 0) {
                    "The app is kept running until the failed pages are closed."
                } else {
                    "So is the app, if it was the config's webServer: `onebrowser run --hold` keeps that running."
                };
                format!(
                    "{who} failed:\n{error}This is its page as it left it, with its console messages and requests. Its \
                     route mocks and exposed functions are gone. {app}"
                )
            }
        }
    }
}
