//! What a profile adds to each page of a context: its viewport, its proxy's password and its storage.

use std::collections::HashMap;
use std::sync::Arc;

use onebrowser_cdp::protocol::{fetch, page, runtime, target};
use onebrowser_cdp::{Event, Session};
use parking_lot::Mutex;
use serde_json::json;

use crate::attach::hold_documents;
use crate::emulate::Viewport;
use crate::storage::{self, Storage};
use crate::{Context, Tab};

/// Requests whose challenges are remembered, to tell a refused password from a first question.
const CHALLENGES_KEPT: usize = 100;

#[derive(Clone)]
pub struct ProxyLogin {
    pub username: String,
    pub password: String,
}

pub struct Outfit {
    pub(crate) viewport: Option<Viewport>,
    login: Option<ProxyLogin>,
    pub(crate) storage: Option<Arc<Storage>>,
    answered: Mutex<Vec<String>>,
    /// Our own session on each of a tenant's pages, by target id. `None` while it is being attached.
    aides: Mutex<HashMap<String, Option<Session>>>,
}

impl Outfit {
    pub fn new(viewport: Option<(u32, u32)>, login: Option<ProxyLogin>, storage: Option<Storage>) -> Self {
        Self {
            viewport: viewport.map(|(width, height)| Viewport { width, height }),
            login,
            storage: storage.map(Arc::new),
            answered: Mutex::default(),
            aides: Mutex::default(),
        }
    }

    pub(crate) fn has_login(&self) -> bool {
        self.login.is_some()
    }

    /// False if it is not the proxy that asks. Only a page's request is answered here: Chromium then gives the same
    /// password for all others in the context, those of workers too.
    pub(crate) fn answer_proxy(&self, session: &Session, asked: &fetch::AuthRequired) -> bool {
        let Some(ProxyLogin { username, password }) =
            self.login.as_ref().filter(|_| asked.auth_challenge.source == "Proxy")
        else {
            return false;
        };
        let mut answered = self.answered.lock();
        let auth_challenge_response = if answered.contains(&asked.request_id) {
            json!({ "response": "CancelAuth" })
        } else {
            answered.insert(0, asked.request_id.clone());
            answered.truncate(CHALLENGES_KEPT);
            json!({ "response": "ProvideCredentials", "username": username, "password": password })
        };
        session.post(fetch::ContinueWithAuth { request_id: asked.request_id.clone(), auth_challenge_response });
        true
    }

    pub(crate) fn forget_aides(&self) {
        self.aides.lock().drain().filter_map(|(_, aide)| aide).for_each(|aide| aide.forget());
    }

    pub(crate) fn forget_session(&self, session_id: &str) {
        let mut aides = self.aides.lock();
        let gone = aides.extract_if(|_, aide| aide.as_ref().is_some_and(|aide| aide.id() == session_id));
        gone.filter_map(|(_, aide)| aide).for_each(|aide| aide.forget());
    }
}

impl Context {
    /// Call before any of its tabs has left its blank page. Only the first outfit counts.
    pub fn equip(&self, outfit: Outfit) {
        let viewport = outfit.viewport;
        if self.outfit.set(outfit).is_ok() {
            for tab in self.tabs() {
                viewport.iter().for_each(|viewport| tab.session.post(viewport.command()));
                tab.storage().iter().for_each(|storage| storage.set_up(&tab.session));
            }
        }
    }

    /// A tenant's page has no tab, so a session of its own serves the outfit there. False if `session` is not that one.
    pub(crate) fn adopt_aide(self: &Arc<Self>, session: &Session, attached: &target::Attached) -> bool {
        let is_needed = |outfit: &&Outfit| outfit.has_login() || outfit.storage.is_some();
        let Some(outfit) = self.outfit.get().filter(is_needed).filter(|_| self.has_tenant()) else { return false };
        let target_id = attached.target_info.target_id.clone();
        let mut aides = outfit.aides.lock();
        let aide = aides.entry(target_id.clone()).or_default();
        if aide.is_some() {
            return false;
        }
        if attached.waiting_for_debugger {
            // This session would hold the page up until we resume it, and that would be too early for its tenant.
            self.browser().session.post(target::AttachToTarget { target_id, flatten: true });
            return false;
        }
        *aide = Some(session.clone());
        let (context, source) = (Arc::downgrade(self), session.clone());
        session
            .listen(move |event| context.upgrade().iter().for_each(|context| context.aid(&source, &target_id, event)));
        session.post(hold_documents(outfit.has_login()));
        if let Some(storage) = &outfit.storage {
            session.post(page::Enable {});
            session.post(runtime::Enable {});
            storage.set_up(session);
        }
        true
    }

    fn aid(&self, session: &Session, target_id: &str, event: &Event) {
        let Some(outfit) = self.outfit.get() else { return };
        match (fetch::Event::parse(event), &outfit.storage) {
            (Some(fetch::Event::AuthRequired(asked)), _) if !outfit.answer_proxy(session, &asked) => {
                let auth_challenge_response = json!({ "response": "Default" });
                session.post(fetch::ContinueWithAuth { request_id: asked.request_id, auth_challenge_response });
            }
            (Some(fetch::Event::Paused(paused)), storage) => {
                let source = session.clone();
                let go_on = move |paused: fetch::Paused| source.post(fetch::Continue { request_id: paused.request_id });
                let top = self.pages().into_iter().find(|page| page.id == target_id && page.id != paused.frame_id);
                let site = storage::key_of(&paused.request.url, top.map(|page| page.url).as_slice());
                match storage.as_ref().zip(site) {
                    Some((storage, site)) => storage.before_document(session, site, paused, go_on),
                    None => go_on(paused),
                }
            }
            (None, Some(storage)) => storage.observe(event),
            _ => {}
        }
    }
}

impl Tab {
    /// A tenant's tab leaves that to the aide.
    pub(crate) fn storage(&self) -> Option<&Arc<Storage>> {
        self.outfit.get()?.storage.as_ref().filter(|_| self.tenant.is_none())
    }

    /// The storage key of a document at `url` in the frame.
    pub(crate) fn storage_key(&self, frame_id: &str, url: &str) -> Option<String> {
        let ancestors: Vec<_> = self.read(|state| {
            let parent = |id: &str| {
                state.frames.get(state.frames.get(id)?.parent.as_deref()?).zip(state.frames.get(id)?.parent.clone())
            };
            std::iter::successors(parent(frame_id), |(_, id)| parent(id)).map(|(frame, _)| frame.url.clone()).collect()
        });
        storage::key_of(url, &ancestors)
    }

    /// True if the event was the proxy's question, and has been answered.
    pub(crate) fn serve_outfit(&self, session: &Session, event: &Event) -> bool {
        self.storage().iter().for_each(|storage| storage.observe(event));
        let outfit = self.outfit.get().filter(|_| event.method == "Fetch.authRequired");
        outfit.is_some_and(|outfit| matches!(fetch::Event::parse(event), Some(fetch::Event::AuthRequired(asked)) if outfit.answer_proxy(session, &asked)))
    }

    /// Rules on the request, once its document's storage is sure to be in place.
    pub(crate) fn take_request(self: &Arc<Self>, session: &Session, paused: fetch::Paused) {
        let Some((storage, site)) = self.storage().zip(self.storage_key(&paused.frame_id, &paused.request.url)) else {
            return self.rule_on_request(session, paused);
        };
        let (tab, source) = (self.clone(), session.clone());
        storage.track(&self.session, &site);
        storage.before_document(session, site, paused, move |paused| tab.rule_on_request(&source, paused));
    }

    /// A service worker may have served the document, so that we saw no request for it.
    pub(crate) fn note_document(&self, frame: &page::Frame) {
        let Some(storage) = self.storage() else { return };
        let site = self.storage_key(&frame.id, &frame.url);
        site.iter().for_each(|site| storage.track(&self.session, site));
        if frame.id == self.id() {
            let (left, by_us) =
                self.update(|state| (std::mem::replace(&mut state.site, site.clone()), state.attempt.is_some()));
            left.filter(|left| !by_us && site.as_ref() != Some(left))
                .into_iter()
                .for_each(|left| storage.note_departure(left));
        }
    }
}
