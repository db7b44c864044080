//! What a user's CDP client may not do, beside the rules for every client: reach the server's disk, or choose its own
//! way to the network.

use std::path::Path;

use onebrowser_sessions::Fence;
use serde_json::{Value, json};
use url::Url;

use crate::commands::Command;
use crate::peer::Peer;

/// Those that keep to pages. `Browser` and `Target` are ruled on command by command, for every client.
const DOMAINS: &str = "Accessibility Animation Audits Browser CSS CacheStorage Console DOM DOMDebugger DOMSnapshot \
    DOMStorage Debugger Emulation Fetch HeapProfiler IO IndexedDB Input Inspector LayerTree Log Media Network Overlay \
    Page Performance PerformanceTimeline Profiler Runtime Schema Security ServiceWorker Storage Target WebAudio WebAuthn";

fn for_the_owner(what: &str) -> String {
    format!("{what} is only for the server's owner")
}

fn check_url(fence: &Fence, params: &Value) -> Result<(), String> {
    let Some(url) = params.get("url").filter(|url| *url != "") else { return Ok(()) };
    // Chromium might make a path of what is no URL.
    let url = url.as_str().and_then(|url| Url::parse(url).ok()).ok_or("Cannot navigate to invalid URL")?;
    match url.scheme() {
        "http" | "https" | "file" | "data" | "blob" | "javascript" => fence.check_url(&url),
        "about" if matches!(url.path(), "blank" | "srcdoc") => Ok(()),
        scheme => Err(for_the_owner(&format!("A {scheme}: URL"))),
    }
}

impl Peer {
    /// The parameters to send in place of the client's, in which a key might stand twice.
    pub(crate) fn rule_on_fenced(&self, command: &Command) -> Result<Option<Value>, String> {
        let Some(fence) = self.hub.fence() else { return Ok(None) };
        let domain = command.method.split_once('.').map_or("", |(domain, _)| domain);
        if !DOMAINS.split(' ').any(|allowed| allowed == domain) {
            return Err(for_the_owner(command.method));
        }
        let mut params;
        match command.method {
            // V8 trusts those bytes.
            "Page.addCompilationCache" => return Err(for_the_owner(command.method)),
            "Page.navigate"
            | "Target.createTarget"
            | "Network.loadNetworkResource"
            | "Network.continueInterceptedRequest"
            | "Fetch.continueRequest" => {
                params = command.parse()?;
                check_url(fence, &params)?;
            }
            "Target.createBrowserContext" => {
                params = command.parse()?;
                if params.get("proxyServer").or(params.get("proxyBypassList")).is_some() {
                    return Err(for_the_owner("A context's own proxy") + ". Give a profile the proxy");
                }
                self.hub.make_room();
                if self.hub.is_full() {
                    return Err("You already have as many sessions as your quota allows. Close one first".into());
                }
                // It would let those origins' pages load anything.
                params.as_object_mut().map(|fields| fields.remove("originsWithUniversalNetworkAccess"));
            }
            "DOM.setFileInputFiles" => {
                params = command.parse()?;
                for file in params["files"].as_array_mut().into_iter().flatten() {
                    let own = file.as_str().and_then(|path| self.hub.session_file(Path::new(path)));
                    *file = json!(own.ok_or("A path must be one that PUT /sessions/{id}/uploads/{name} has given")?);
                }
            }
            "Input.dispatchDragEvent" => {
                params = command.parse()?;
                if params["data"]["files"].as_array().is_some_and(|files| !files.is_empty()) {
                    return Err(for_the_owner("Dragging in a file by its path"));
                }
            }
            // With a native code, a key can reach the browser's own shortcuts.
            "Input.dispatchKeyEvent" => {
                params = command.parse()?;
                params.as_object_mut().map(|fields| fields.remove("nativeVirtualKeyCode"));
            }
            // Libraries name a folder of their own machine as they connect, so this cannot be refused.
            "Browser.setDownloadBehavior" | "Page.setDownloadBehavior" => {
                params = command.parse()?;
                params["downloadPath"] = self.browser.download_path().into();
                if params["behavior"] != "deny" {
                    params["behavior"] = if domain == "Page" { "allow" } else { "allowAndName" }.into();
                }
            }
            _ => return Ok(None),
        }
        Ok(Some(params))
    }
}
