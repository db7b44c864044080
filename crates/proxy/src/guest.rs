//! Stands in for auto-attach in a browser where others have tabs. Chromium's own would attach to those too, and pause
//! each new one.

use std::sync::Arc;

use onebrowser_cdp::protocol::target;
use serde_json::{Value, json};

use crate::commands::Command;
use crate::outbox::Ticket;
use crate::peer::Peer;
use crate::rules::{Amend, Ruling};

impl Peer {
    pub(crate) fn follow_targets(self: &Arc<Self>, command: &Command, params: &Value) -> Ruling {
        // Puppeteer reaches each page through its tab.
        let leaves_out_pages = |entry: &Value| entry["type"] == "page" && entry["exclude"] == true;
        let wants_tabs = params["filter"].as_array().is_some_and(|filter| filter.iter().any(leaves_out_pages));
        let follows = (params["autoAttach"] == true).then_some(if wants_tabs { "tab" } else { "page" });
        let (peer, ticket) = (self.clone(), command.ticket.clone());
        // Before it follows anything, so that only the list below brings the targets that are there already.
        let discovering =
            command.session.send(target::SetDiscoverTargets { discover: true, filter: Some(json!([{}])) });
        let session = command.session.clone();
        tokio::spawn(async move {
            let _ = discovering.await;
            peer.state.lock().attachments.get_mut(&ticket.session_id).into_iter().for_each(|own| own.follows = follows);
            let present = session.send(target::GetTargets { filter: json!([{}]) }).await.unwrap_or_default();
            present.target_infos.iter().for_each(|info| peer.attach_if_followed(&ticket.session_id, info));
            peer.answer_when_attached(ticket, json!({}), Box::new(|_, _| {}));
        });
        Ruling::Later
    }

    /// `name` is what the client calls the session that has heard of the target.
    pub(crate) fn attach_if_followed(&self, name: &str, info: &target::TargetInfo) {
        let state = self.state.lock();
        if let Some(own) = state.attachments.get(name).filter(|own| own.follows == Some(&info.r#type))
            && self.sees_context(&state, &info.browser_context_id)
            && !self.browser.is_unseen(info)
            && !state.attachments.values().any(|other| other.parent == name && other.target_id == info.target_id)
        {
            own.session.post(target::AttachToTarget { target_id: info.target_id.clone(), flatten: true });
        }
    }

    /// Clients count on being attached by the time of the answer.
    pub(crate) fn answer_when_attached(self: Arc<Self>, ticket: Ticket, mut result: Value, amend: Amend) {
        tokio::spawn(async move {
            let _ = self.browser.finish_attaching().await;
            amend(&self, &mut result);
            self.outbox.succeed(&ticket, &result);
        });
    }
}
