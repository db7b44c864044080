//! Carries files to and from a browser that shares no disk with us, over CDP alone.

use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use base64::prelude::*;
use onebrowser_cdp::Session;
use onebrowser_cdp::protocol::runtime::Argument;
use onebrowser_cdp::protocol::{browser, dom, fetch, runtime};
use tokio::fs::{self, File};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use uuid::Uuid;

use crate::frames::World;
use crate::script::thrown;
use crate::{Context, Error, Result, Tab};

const PART_BYTES: u64 = 1 << 20;
/// A `file:` URL's answer is one message.
const LARGEST_SERVED_BYTES: u64 = 50 << 20;
const READ_PART: &str = "function (start, end) {
    return new Promise((resolve, reject) => {
        const reader = new FileReader();
        reader.onload = () => resolve(reader.result.split(',').pop());
        reader.onerror = () => reject(reader.error);
        reader.readAsDataURL(this.files[0].slice(start, end));
    });
}";

/// Answers a request for a `file:` URL from our disk. The browser must never look at its own.
pub(crate) async fn serve_file(session: Session, request_id: String, path: PathBuf) {
    let read = async {
        fs::metadata(&path).await.ok().filter(|file| file.is_file() && file.len() <= LARGEST_SERVED_BYTES)?;
        fs::read(&path).await.ok()
    };
    let Some(bytes) = read.await else { return session.post(fetch::Fail { request_id, error_reason: "AccessDenied" }) };
    let is_text = str::from_utf8(&bytes).is_ok();
    let kind = mime_guess::from_path(&path).first_raw();
    let kind = kind.unwrap_or(if is_text { "text/plain" } else { "application/octet-stream" });
    let value = if is_text { format!("{kind}; charset=utf-8") } else { kind.into() };
    session.post(fetch::Fulfill {
        request_id,
        response_code: 200,
        response_headers: vec![fetch::Header { name: "Content-Type".into(), value }],
        body: BASE64_STANDARD.encode(bytes),
    });
}

impl Tab {
    /// Builds the files in the document's memory, for the script's next `answerChooser` or `dropFiles`.
    pub(crate) async fn send_files(&self, world: &World, paths: &[PathBuf]) -> Result<()> {
        self.call::<()>(world, "forgetFiles", ()).await?;
        for path in paths {
            let unreadable = |error| Error::Invalid(format!("Could not read {path:?}: {error}."));
            let mut file = File::open(path).await.map_err(unreadable)?;
            loop {
                let mut part = Vec::new();
                if (&mut file).take(PART_BYTES).read_to_end(&mut part).await.map_err(unreadable)? == 0 {
                    break;
                }
                self.call::<()>(world, "addFilePart", [BASE64_STANDARD.encode(part)]).await?;
            }
            let modified = file.metadata().await.and_then(|metadata| metadata.modified()).map_err(unreadable)?;
            let modified_ms = modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let kind = mime_guess::from_path(path).first_raw().unwrap_or_default();
            self.call::<()>(world, "endFile", (name, kind, modified_ms)).await?;
        }
        Ok(())
    }
}

impl Context {
    /// A completed download, on our disk. The caller removes it.
    pub async fn downloaded_file(&self, download: &browser::DownloadProgress) -> io::Result<PathBuf> {
        let browser = self.browser();
        let Some(remote) = &browser.remote else { return Ok(browser.download_dir.join(&download.guid)) };
        // The id is the remote browser's word, so it names nothing here.
        let here = browser.download_dir.join(Uuid::new_v4().to_string());
        fs::create_dir_all(&browser.download_dir).await?;
        let there = format!("{}/{}", remote.download_dir(), download.guid);
        if let Err(error) = self.bring(there, download.received_bytes as u64, &here).await {
            let _ = fs::remove_file(&here).await;
            return Err(io::Error::other(format!("it could not be fetched from the remote browser: {error}")));
        }
        Ok(here)
    }

    /// A page can read the file that its input is given. This one is of no site, and no site can reach it.
    async fn bring(
        &self,
        there: String,
        bytes: u64,
        here: &Path,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let mut file = File::create(here).await?;
        let (_page, session) = self.unseen_page().await?;
        let expression = "Object.assign(document.createElement('input'), { type: 'file' })".into();
        let object_id = thrown(session.send(runtime::Evaluate { expression, ..Default::default() }).await?)?.object_id;
        let choose = dom::SetFileInputFiles { files: vec![there], backend_node_id: None, object_id: object_id.clone() };
        session.send(choose).await?;
        for start in (0..bytes).step_by(PART_BYTES as usize) {
            let read = session.send(runtime::CallFunctionOn {
                function_declaration: READ_PART,
                arguments: [start, start + PART_BYTES].map(|offset| Argument::Value(offset.into())).into(),
                object_id: object_id.clone(),
                return_by_value: true,
                await_promise: true,
                ..Default::default()
            });
            let part = BASE64_STANDARD.decode(thrown(read.await?)?.value.as_str().unwrap_or_default())?;
            if part.len() as u64 != PART_BYTES.min(bytes - start) {
                return Err("the file there is not whole".into());
            }
            file.write_all(&part).await?;
        }
        Ok(file.flush().await?)
    }
}
