//! Downloads. Chromium tells every client of all of them, and has one folder for each context.

use std::path::PathBuf;
use std::sync::Arc;

use onebrowser_cdp::Event;
use onebrowser_cdp::protocol::browser;
use serde_json::{Value, json};
use tokio::fs;

use crate::peer::Peer;

impl Peer {
    /// The visited session's folder stays ours, and the visitor's own files are moved. Returns the command to send.
    pub(crate) fn redirect_downloads(&self, params: &Value) -> Result<Value, String> {
        let folder = params["downloadPath"].as_str().map(PathBuf::from).filter(|_| self.hub.fence().is_none());
        folder.iter().try_for_each(|folder| self.check_path(&folder.join("download")))?;
        self.state.lock().download_place = folder.map(|folder| (folder, params["behavior"] == "allowAndName"));
        Ok(json!(self.home().map(|home| self.browser.download_behavior(home.context.id()))))
    }

    pub(crate) fn passes_download(self: &Arc<Self>, name: &str, raw: &Event, event: browser::Event) -> bool {
        let mut state = self.state.lock();
        let progress = match event {
            browser::Event::DownloadProgress(progress) => progress,
            browser::Event::DownloadWillBegin(begun) => {
                let holds_frame = |own: &&crate::peer::Attachment| {
                    own.frames.contains(&begun.frame_id)
                        || self.tab_of(own).is_some_and(|tab| tab.has_frame(&begun.frame_id))
                };
                let source = state.attachments.values().filter(holds_frame).find(|own| self.is_in_charge(own));
                let Some(is_home) = source.map(|own| self.is_home(&own.context_id)) else { return false };
                state.downloads.insert(begun.guid, (begun.suggested_filename, is_home));
                return true;
            }
        };
        if progress.state == "inProgress" {
            return state.downloads.contains_key(&progress.guid);
        }
        let Some((suggested, is_home)) = state.downloads.remove(&progress.guid) else { return false };
        let Some((folder, by_id)) = state.download_place.clone().filter(|_| is_home && progress.state == "completed")
        else {
            return true;
        };
        let Some(context) = self.home().map(|home| home.context.clone()) else { return true };
        let to = folder.join(if by_id { progress.guid.clone() } else { sanitize_filename::sanitize(suggested) });
        let (peer, name, mut params) =
            (self.clone(), name.to_owned(), serde_json::from_str::<Value>(raw.params).unwrap_or_default());
        tokio::spawn(async move {
            let moved = async {
                let from = context.downloaded_file(&progress).await?;
                fs::create_dir_all(folder).await?;
                fs::copy(&from, &to).await?;
                fs::remove_file(from).await
            }
            .await;
            params["filePath"] = json!(to);
            params["state"] = if moved.is_ok() { "completed" } else { "canceled" }.into();
            peer.outbox.event(&name, "Browser.downloadProgress", &params.to_string());
        });
        false
    }
}
