//! The contexts that a client makes are sessions, and those of a failed test outlive it.
//!
//! The hook in the test's process (web/preload) reports on the test in line with its commands. So we know at each
//! `close` whether the test has failed, and a passing test's pages close exactly as they would without us.

use std::sync::Arc;

use onebrowser_page::{NO_PROXY_BYPASS, RecorderMode};
use onebrowser_sessions::{Kind, Opening, Phase, Run, Session, Test};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::outbox::Ticket;
use crate::peer::{Peer, Role, State};

/// Matches `Report` in web/preload/src/progress.ts.
#[derive(Deserialize)]
struct Report {
    test: Option<Test>,
    paused: bool,
    /// Only the editor's browser outlasts its tests.
    #[serde(default)]
    ended: bool,
}

impl State {
    fn phase(&self) -> Phase {
        match (self.has_ended, self.is_paused) {
            (true, _) => Phase::Shown,
            (_, true) => Phase::Paused,
            _ => Phase::Running,
        }
    }
}

impl Peer {
    fn run(&self) -> Option<&Arc<Run>> {
        match &self.role {
            Role::Test { run, .. } => Some(run),
            Role::Visitor(_) | Role::Editor(_) => None,
        }
    }

    /// False if the message is no report.
    pub(crate) fn take_report(&self, method: &str, params: &RawValue) -> bool {
        if method != "Onebrowser.report" || self.run().is_none() {
            return false;
        }
        let Ok(Report { test, paused, ended }) = onebrowser_cdp::json::parse(params.get()) else { return true };
        let mut state = self.state.lock();
        let attempt = |test: &Option<Test>| test.as_ref().map(|test| (test.id.clone(), test.retry));
        let has_begun = attempt(&test) != attempt(&state.test);
        (state.test, state.is_paused, state.has_ended) = (test.clone(), paused, ended);
        let (sessions, phase) = (state.contexts.values().cloned().collect::<Vec<_>>(), state.phase());
        let kept = if has_begun { std::mem::take(&mut state.kept) } else { state.kept.clone() };
        drop(state);
        sessions.iter().for_each(|session| session.update_tenancy(phase, test.clone()));
        match &test {
            Some(test) if has_begun => self.hub.forget_failure(test),
            // A timeout's error gets its details only once the page has closed.
            _ if !has_begun => kept.iter().for_each(|session| session.update_tenancy(Phase::Kept, test.clone())),
            _ => {}
        }
        true
    }

    pub(crate) fn admit_context(&self, id: String) {
        let opening = match &self.role {
            Role::Test { run, name, .. } => {
                Opening { kind: Kind::Test, workspace: run.options.workspace.clone(), opened_by: name }
            }
            Role::Visitor(_) | Role::Editor(_) => {
                let workspace = self.home().and_then(|home| home.workspace.clone());
                Opening { kind: Kind::Isolated, workspace, opened_by: "a CDP client" }
            }
        };
        let mut state = self.state.lock();
        let context = self.browser.tenant_context(id.clone());
        if !state.has_left {
            let session = self.hub.admit_tenant(
                opening,
                context,
                self.run().cloned(),
                state.test.clone(),
                self.loadout.as_deref(),
            );
            state.contexts.insert(id, session);
        }
    }

    /// Gives a context that is about to be made its profile's proxy.
    pub(crate) fn add_proxy(&self, params: &mut Value) -> Result<(), String> {
        let Some(server) = self.loadout.as_ref().and_then(|loadout| loadout.proxy_server()) else { return Ok(()) };
        if params.get("proxyServer").is_some() {
            return Err("The profile has a proxy, so a context cannot have another".into());
        }
        (params["proxyServer"], params["proxyBypassList"]) = (server.into(), NO_PROXY_BYPASS.into());
        Ok(())
    }

    /// The client hears of its new context only once that has its profile's cookies.
    pub(crate) fn answer_when_signed_in(self: Arc<Self>, ticket: Ticket, result: Value) {
        let session = self.state.lock().contexts.get(result["browserContextId"].as_str().unwrap_or_default()).cloned();
        let Some((loadout, session)) = self.loadout.clone().zip(session) else {
            return self.outbox.succeed(&ticket, &result);
        };
        tokio::spawn(async move {
            match loadout.set_cookies(&session.context).await {
                Ok(_) => self.outbox.succeed(&ticket, &result),
                Err(error) => self.outbox.refuse(&ticket, &error.to_string()),
            }
        });
    }

    pub(crate) fn close_context(&self, id: &str) {
        let session = self.state.lock().contexts.get(id).cloned();
        session.iter().for_each(|session| session.close());
        self.state.lock().contexts.remove(id);
    }

    fn failure(&self) -> Option<(&Arc<Run>, Test)> {
        self.run()
            .filter(|run| run.options.keep > 0)
            .zip(self.state.lock().test.clone().filter(|test| test.error.is_some()))
    }

    /// If the test has failed, tells the client that the context has closed, and keeps it.
    pub(crate) fn keep_context(&self, id: &str) -> bool {
        let has_pages = |session: &Arc<Session>| session.is_open() && !session.context.pages().is_empty();
        let session = self.state.lock().contexts.get(id).cloned().filter(has_pages);
        let Some(((run, test), session)) = self.failure().zip(session) else { return false };
        let mut state = self.state.lock();
        state.contexts.remove(id);
        state.kept.push(session.clone());
        drop(state);
        self.hide(|attachment| attachment.context_id == id);
        if session.context.recorder.mode() != RecorderMode::Off {
            drop(session.context.dismiss_recorder());
        }
        self.hub.keep(&session, run, test);
        true
    }

    /// The same for a page that the test's clean-up closes before its context.
    pub(crate) fn keep_page(&self, target_id: &str) -> bool {
        self.failure().is_some() && self.hide(|attachment| attachment.page_id.as_deref() == Some(target_id))
    }

    /// Tells the client that these sessions have detached. In truth they stay, as they hold the pages' emulation.
    fn hide(&self, is_chosen: impl Fn(&crate::peer::Attachment) -> bool) -> bool {
        let names: Vec<_> = {
            let state = self.state.lock();
            let is_top = |parent: &str| state.attachments.get(parent).is_some_and(|parent| parent.is_browser);
            state
                .attachments
                .iter()
                .filter(|(_, own)| is_top(&own.parent) && is_chosen(own))
                .map(|(name, _)| name.clone())
                .collect()
        };
        for name in &names {
            let removed = self.remove_attachment(name);
            let Some(top) = removed.first() else { continue };
            match &top.tenant_page {
                Some(page) => page.orphan(),
                None => removed.iter().for_each(|attachment| attachment.session.forget()),
            }
            self.outbox.event(
                &top.parent,
                "Target.detachedFromTarget",
                &json!({ "sessionId": name, "targetId": top.target_id }).to_string(),
            );
        }
        !names.is_empty()
    }
}
