//! Files that go into a page or come out of it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use onebrowser_page::{Click, Progress};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use super::arguments::{Milliseconds, Note, Target, yes};
use crate::call::Call;
use crate::catalogue::{DEFAULT_PATIENCE, Tool};
use crate::error::{Result, refuse};

const START_TIMEOUT: Duration = Duration::from_secs(10);
const FINISH_TIMEOUT: Duration = Duration::from_secs(45);

/// Give files from the workspace to the open file chooser, or straight to a file input.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileUpload {
    /// The files. With none, the chooser is cancelled.
    #[serde(default)]
    paths: Vec<PathBuf>,
    /// A file input, where no chooser is open.
    #[serde(alias = "selector")]
    target: Option<Target>,
}

impl Tool for FileUpload {
    const NAME: &'static str = "browser_file_upload";
    const POSITIONAL: &'static [&'static str] = &["paths"];

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let files = call.files().await?.for_upload(&self.paths, call.base_dir.as_deref())?;
        let tab = call.tab().await?;
        let sentence = if files.is_empty() { "Cancelled the file chooser." } else { "Gave the files to the page." };
        call.act(&tab, async { tab.upload(self.target.as_deref(), &files).await.map(|()| sentence.into()) }).await
    }
}

/// Drop files or data onto an element, as if dragged in from another program.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DropData {
    #[serde(alias = "selector")]
    target: Target,
    /// Files from the workspace.
    #[serde(default)]
    paths: Vec<PathBuf>,
    /// Text by its MIME type, such as {"text/plain": "hello"}.
    #[serde(default)]
    data: BTreeMap<String, String>,
    #[serde(rename = "element")]
    _element: Option<Note>,
}

impl Tool for DropData {
    const NAME: &'static str = "browser_drop";
    const POSITIONAL: &'static [&'static str] = &["target", "paths"];

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        if self.paths.is_empty() && self.data.is_empty() {
            return refuse("Give `paths`, `data` or both.");
        }
        let files = call.files().await?.for_upload(&self.paths, call.base_dir.as_deref())?;
        let tab = call.tab().await?;
        call.act(&tab, async {
            Ok(format!("Dropped onto {}.", tab.drop_onto(&self.target, &files, &self.data).await?))
        })
        .await
    }
}

/// Click an element that starts a download, and reply with the file's name and path.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Download {
    #[serde(alias = "selector")]
    target: Target,
    /// False replies once the download has begun.
    #[serde(default = "yes")]
    wait_for_download: bool,
    /// Milliseconds for the download to begin, and again to finish. By default 10000 and 45000.
    timeout: Option<Milliseconds>,
    #[serde(rename = "element")]
    _element: Option<Note>,
}

impl Download {
    fn timeouts(&self) -> [Duration; 2] {
        [START_TIMEOUT, FINISH_TIMEOUT].map(|default| self.timeout.map_or(default, |timeout| timeout.0))
    }
}

impl Tool for Download {
    const NAME: &'static str = "browser_download";
    const POSITIONAL: &'static [&'static str] = &["target"];

    fn patience(&self) -> Duration {
        DEFAULT_PATIENCE + self.timeouts().iter().sum()
    }

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let [to_start, to_finish] = self.timeouts();
        let tab = call.tab().await?;
        let (previous, _preference) = (tab.last_download(), tab.prefer_download());
        call.cause(&tab, tab.click(&self.target, Click::default())).await?;
        let Ok(begun) = timeout(to_start, tab.unless_blocked(async { Ok(tab.download_after(previous).await) })).await
        else {
            call.show_changes(&tab).await?;
            return refuse(format!("The click started no download in {} ms.", to_start.as_millis()));
        };
        let download = begun?;
        if self.wait_for_download && timeout(to_finish, download.finished()).await.is_err() {
            return refuse(format!("The download did not finish in {} ms.", to_finish.as_millis()));
        }
        // The end of the reply names the file, as it does for any download.
        call.data = Some(match download.progress() {
            Progress::Saved(path) => {
                json!({ "filename": path.file_name().map(|name| name.to_string_lossy()), "path": path, "url": download.url })
            }
            Progress::Running => json!({ "filename": download.suggested_name, "url": download.url }),
            Progress::Failed(_) => return refuse("Nothing was saved."),
        });
        call.changes_only = true;
        call.settle_and_show(&tab).await
    }
}
