//! Headed tests open where the workspace's own window is, not all over the desktop.

use onebrowser_page::Bounds;
use onebrowser_sessions::Hub;
use serde_json::Value;

use crate::peer::{Peer, Role};

/// Where Chromium puts its own first window.
const CORNER: i32 = 10;

/// `None` for a client that opens no windows of its own.
pub(crate) async fn place_for(hub: &Hub, role: &Role) -> Option<Bounds> {
    let Role::Test { run, browser, .. } = role else { return None };
    let corner = Bounds { left: CORNER, top: CORNER, ..Bounds::default() };
    if browser.is_headed() { hub.window_of(run.options.workspace.as_deref()).await.or(Some(corner)) } else { None }
}

impl Peer {
    /// Changes the parameters of `Target.createTarget`. A context's later pages are tabs of its first one's window.
    pub(crate) fn place_window(&self, params: &mut Value) {
        let Some(place) = self.place.as_ref().filter(|_| params.get("left").is_none()) else { return };
        let session = self.state.lock().contexts.get(params["browserContextId"].as_str().unwrap_or_default()).cloned();
        if session.is_some_and(|session| session.context.pages().is_empty()) {
            (params["newWindow"], params["left"], params["top"]) = (true.into(), place.left.into(), place.top.into());
            if place.width > 0 {
                (params["width"], params["height"]) = (place.width.into(), place.height.into());
            }
        }
    }
}
