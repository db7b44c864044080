//! The editor's role. Its Playwright makes a context and a page, and is handed the workspace's own. It may look and
//! record there, but not set up, reset or close anything.

use std::collections::HashSet;
use std::sync::Arc;

use onebrowser_cdp::protocol::target;
use onebrowser_page::RecorderMode;
use onebrowser_sessions::Editor;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::commands::Command;
use crate::manners::is_set_up;
use crate::outbox::Ticket;
use crate::peer::{Peer, Role};
use crate::rules::Ruling;

/// Sent by web/preload/src/editor.ts.
#[derive(Deserialize)]
struct ModeChange {
    mode: RecorderMode,
}

impl Peer {
    /// False if the message is no change of mode. A test's page can have a recorder too, once the test has ended.
    pub(crate) fn take_recorder_mode(&self, method: &str, params: &RawValue) -> bool {
        if method != "Onebrowser.recorder" || matches!(self.role, Role::Visitor(_)) {
            return false;
        }
        if let Ok(ModeChange { mode }) = serde_json::from_str(params.get()) {
            let state = self.state.lock();
            state.contexts.values().chain(self.home()).for_each(|session| session.context.recorder.set_mode(mode));
        }
        true
    }

    pub(crate) fn rule_on_editor(self: &Arc<Self>, editor: &Editor, command: &Command) -> Result<Ruling, String> {
        let domain = command.method.split_once('.').map_or("", |(domain, _)| domain);
        Ok(match command.method {
            "Browser.close" => {
                self.leaving.cancel();
                Ruling::Done
            }
            "Target.createBrowserContext" => {
                self.outbox.succeed(&command.ticket, &json!({ "browserContextId": editor.session().context.id() }));
                Ruling::Later
            }
            "Target.createTarget" => {
                let (peer, ticket) = (self.clone(), command.ticket.clone());
                tokio::spawn(
                    self.leaving.clone().run_until_cancelled_owned(async move { peer.show_tabs(ticket).await }),
                );
                Ruling::Later
            }
            "Browser.getVersion" | "Browser.getWindowForTarget" | "Target.detachFromTarget" => Ruling::Pass,
            "Target.setAutoAttach" if !command.to_browser => Ruling::Pass,
            "Target.setAutoAttach"
            | "Target.disposeBrowserContext"
            | "Browser.setDownloadBehavior"
            | "Browser.setWindowBounds" => Ruling::Done,
            method if is_set_up(method) => Ruling::Done,
            method
                if command.to_browser
                    || matches!(domain, "Browser" | "Fetch" | "Storage" | "Target")
                    || matches!(method, "Page.close" | "Page.navigate") =>
            {
                return Err(format!("{method} is not available to the editor: agents are using these pages"));
            }
            _ => Ruling::Pass,
        })
    }

    /// The recorder calls its first page `page`, and the others `page1` and so on. So it gets the last used tab first,
    /// and while it records, only those others that are opened or used.
    async fn show_tabs(&self, ticket: Ticket) {
        let Role::Editor(editor) = &self.role else { return };
        let context = &editor.session().context;
        let attach = |id: &str| self.root.0.send(target::AttachToTarget { target_id: id.into(), flatten: true });
        let first = match editor.first_tab().await {
            Ok(first) => first,
            Err(error) => return self.outbox.refuse(&ticket, &error.to_string()),
        };
        let (mut tabs_changed, mut wanted) = (context.changes.subscribe(), context.recorder.wanted_tab.subscribe());
        let earlier: HashSet<_> = context.tabs().iter().map(|tab| tab.id().to_owned()).collect();
        match attach(first.id()).await {
            Ok(_) => self.outbox.succeed(&ticket, &json!({ "targetId": first.id() })),
            Err(error) => return self.outbox.refuse(&ticket, &error.to_string()),
        }
        loop {
            for tab in context.tabs() {
                let is_relevant = !earlier.contains(tab.id())
                    || *wanted.borrow() == tab.id()
                    || context.recorder.mode() == RecorderMode::Picking;
                if is_relevant && self.state.lock().targets.insert(tab.id().into()) {
                    let _ = attach(tab.id()).await;
                }
            }
            tokio::select! {
                _ = tabs_changed.changed() => {}
                _ = wanted.changed() => {}
            }
        }
    }
}
