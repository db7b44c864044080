//! Chromium's events, on their way to a client.

use std::sync::Arc;

use onebrowser_cdp::protocol::{browser, page, runtime, target};
use onebrowser_cdp::{Event, Session};
use onebrowser_page::TenantPage;

use crate::peer::{Attachment, Peer};

impl Peer {
    /// `name` is what the client calls the session.
    pub(crate) fn take_event(self: &Arc<Self>, name: &str, event: &Event) {
        let mut state = self.state.lock();
        let Some(attachment) = state.attachments.get_mut(name) else { return };
        if let Some(page) = &attachment.tenant_page {
            page.observe(&attachment.session, event);
        }
        let passes = match event.method {
            "Page.javascriptDialogOpening" | "Page.fileChooserOpened" => self.is_in_charge(attachment),
            "Page.frameAttached" | "Page.frameDetached" => {
                match page::Event::parse(event) {
                    Some(page::Event::FrameAttached(attached)) => attachment.frames.insert(attached.frame_id),
                    Some(page::Event::FrameDetached(detached)) => attachment.frames.remove(&detached.frame_id),
                    _ => false,
                };
                true
            }
            _ => {
                let session = attachment.session.clone();
                drop(state);
                match (target::Event::parse(event), browser::Event::parse(event)) {
                    (Some(about_target), _) => self.passes_target(name, &session, about_target),
                    (_, Some(about_download)) => self.passes_download(name, event, about_download),
                    _ => true,
                }
            }
        };
        if passes {
            self.outbox.event(name, event.method, event.params);
        }
    }

    fn passes_target(self: &Arc<Self>, name: &str, session: &Session, event: target::Event) -> bool {
        if let target::Event::Created(created) = &event {
            self.attach_if_followed(name, &created.target_info);
        }
        match event {
            target::Event::Attached(attached) if self.browser.is_unseen(&attached.target_info) => {
                session.post(target::DetachFromTarget { session_id: attached.session_id });
                false
            }
            target::Event::Attached(attached) => self.take_attached(name, session, attached),
            target::Event::Detached(detached) => {
                let removed = self.remove_attachment(&detached.session_id);
                removed.iter().for_each(|attachment| attachment.session.forget());
                if let Some(gone) = removed.first().filter(|gone| gone.parent.is_empty()) {
                    let mut state = self.state.lock();
                    state
                        .targets
                        .retain(|id| self.home().is_some() || !removed.iter().any(|gone| gone.target_id == *id));
                    state
                        .contexts
                        .get(&gone.context_id)
                        .iter()
                        .for_each(|own| own.context.remove_tenant_page(&gone.target_id));
                }
                !removed.is_empty()
            }
            target::Event::Created(target::Created { target_info: info })
            | target::Event::InfoChanged(target::InfoChanged { target_info: info }) => {
                let mut state = self.state.lock();
                let is_seen = info.r#type == "browser" || self.sees_context(&state, &info.browser_context_id);
                let is_seen = is_seen && !self.browser.is_unseen(&info);
                state.targets.extend(is_seen.then_some(info.target_id));
                is_seen
            }
            target::Event::Destroyed(destroyed) => self.state.lock().targets.remove(&destroyed.target_id),
            target::Event::Crashed(crashed) => self.state.lock().targets.contains(&crashed.target_id),
        }
    }

    fn take_attached(self: &Arc<Self>, name: &str, parent: &Session, attached: target::Attached) -> bool {
        let waits_for_us = attached.waits_for_every_session();
        let target::Attached { session_id, target_info: info, waiting_for_debugger } = attached;
        let session = parent.attached(&session_id);
        let is_page = matches!(info.r#type.as_str(), "page" | "tab");
        let mut new = Attachment::new(session.clone(), name, info);
        let mut state = self.state.lock();
        match state.attachments.get(name).filter(|parent| !parent.is_browser) {
            Some(parent) => {
                new.page_id = new.page_id.or(parent.page_id.clone());
                new.tenant_page.clone_from(&parent.tenant_page);
                new.context_id.clone_from(&parent.context_id);
            }
            None if new.is_browser || self.sees_context(&state, &new.context_id) => {
                // Only the root's sessions drive a test's pages. Others are the test's own CDP sessions.
                if let Some(own) = state.contexts.get(&new.context_id).filter(|_| name.is_empty()) {
                    let page = TenantPage::new(session, self.root.clone());
                    own.context.add_tenant_page(&new.target_id, page.clone());
                    new.tenant_page = Some(page);
                }
            }
            None => {
                // Whoever resumes a target first lets it run, so that is left to its own client, or to our driver.
                if waits_for_us || waiting_for_debugger && !is_page && !self.browser.has_tenant(&new.context_id) {
                    session.post(runtime::Resume {});
                }
                parent.post(target::DetachFromTarget { session_id });
                return false;
            }
        }
        state.targets.insert(new.target_id.clone());
        drop(state);
        self.add_attachment(&session_id, new);
        true
    }
}
