//! Sets up each of a tab's CDP sessions, and turns their events into the tab's state.

use std::sync::Arc;
use std::time::Duration;

use onebrowser_cdp::protocol::{emulation, fetch, input, inspector, log, network, page, runtime, target};
use onebrowser_cdp::{Event, Session};
use onebrowser_web::{DRIVER, TRACKER};
use serde_json::json;
use tokio::time::{Instant, timeout};

use crate::input::FileChooser;
use crate::script::WORLD_NAME;
use crate::tab::State;
use crate::tenant::Recorded;
use crate::{Notice, Tab};

/// What each renderer keeps of response bodies for `browser_network_request`.
const BODY_BUFFER_BYTES: u32 = 50_000_000;
const LARGEST_BODY_BYTES: u32 = 10_000_000;

const VISITOR_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) fn auto_attach(pause: bool) -> target::SetAutoAttach {
    target::SetAutoAttach { auto_attach: true, wait_for_debugger_on_start: pause, flatten: true, filter: None }
}

/// Holds `file:` requests, and the response of each document.
pub(crate) fn hold_documents(handle_auth_requests: bool) -> fetch::Enable {
    let documents = |stage| json!({ "urlPattern": "*", "resourceType": "Document", "requestStage": stage });
    // Chromium passes on a challenge only for a request that we have also seen go out.
    let outgoing = handle_auth_requests.then(|| documents("Request"));
    let patterns = [json!({ "urlPattern": "file:*" }), documents("Response")].into_iter().chain(outgoing).collect();
    fetch::Enable { patterns, handle_auth_requests }
}

impl State {
    /// Brings us the requests that we rule on, and the prompts that somebody is there to answer.
    pub(crate) fn intercept(&self, session: &Session) {
        let is_attended = self.audience.attendants > 0;
        session.post(hold_documents(self.has_proxy_login || is_attended && self.visitor.is_none()));
        session.post(page::SetInterceptFileChooser { enabled: self.intercepts_choosers || is_attended });
    }
}

impl Tab {
    /// A new target is paused until the last command here, so it misses none of this. A worker has no `documents`.
    pub(crate) fn set_up(self: &Arc<Self>, session: &Session, documents: bool) {
        let (tab, source) = (Arc::downgrade(self), session.clone());
        session.listen(move |event| {
            if let Some(tab) = tab.upgrade() {
                tab.handle(&source, event);
            }
        });
        if documents {
            session.post(page::Enable {});
            let (tab, source, frames) = (self.clone(), session.clone(), session.send(page::GetFrameTree {}));
            tokio::spawn(async move {
                frames.await.map(|frames| tab.update(|state| state.frames.catch_up(&source, frames.frame_tree)))
            });
            session.post(page::SetLifecycleEventsEnabled { enabled: true });
        }
        session.post(runtime::Enable {});
        session.post(log::Enable {});
        session.post(network::Enable {
            max_total_buffer_size: BODY_BUFFER_BYTES,
            max_resource_buffer_size: LARGEST_BODY_BYTES,
            max_post_data_size: 1, // fetched when asked for; zero would mean no limit
        });
        let (watching, has_visitor) = self.read(|state| (state.watching, state.visitor.is_some()));
        if documents {
            session.post(page::AddScript {
                source: DRIVER.into(),
                run_immediately: true,
                world_name: Some(WORLD_NAME),
            });
            session.post(inspector::Enable {});
            self.storage().iter().for_each(|storage| storage.set_up(session));
        }
        if watching {
            return session.post(auto_attach(false));
        }
        self.take_control(session, documents);
        if !has_visitor || session.id() != self.session.id() {
            return session.post(runtime::Resume {});
        }
        // Whoever resumes a popup first lets it run, and its first request would miss the visitor's routes.
        let tab = self.clone();
        tokio::spawn(async move {
            let _ = timeout(VISITOR_PATIENCE, tab.wait_for(|state| state.resumed_by_visitor.then_some(()))).await;
            tab.session.post(runtime::Resume {});
        });
    }

    /// The part of the set-up that a page, or another client, could notice.
    fn take_control(&self, session: &Session, documents: bool) {
        if documents {
            session.post(page::AddScript { source: TRACKER.into(), run_immediately: true, world_name: None });
            session.post(emulation::SetFocusEmulation { enabled: true });
            self.read(|state| {
                state.intercept(session);
                state.media.command().into_iter().for_each(|command| session.post(command));
            });
        }
        session.post(auto_attach(true));
    }

    pub(crate) fn take_over(&self) {
        self.update(|state| state.watching = false);
        self.document_sessions().iter().for_each(|session| self.take_control(session, true));
    }

    /// Takes in what happened in a tenant's page before we attached.
    pub(crate) fn take_in_history(&self) {
        let Some(tenant) = &self.tenant else { return };
        for Recorded { session, method, params } in tenant.take_history() {
            self.record(&session, &Event { method, params: &params });
        }
        self.update(|state| {
            state.console.ignore_repeats();
            state.notices.clear();
        });
    }

    /// Keeps the logs, and the dialog.
    fn record(&self, session: &Session, event: &Event) {
        if let Some(event) = network::Event::parse(event) {
            self.update(|state| {
                if let network::Event::Failed(failed) = &event {
                    state.frames.abandon_navigation(&failed.request_id);
                }
                state.network.apply(session, event);
            });
        } else if let Some(log::Event::EntryAdded(added)) = log::Event::parse(event) {
            self.update(|state| state.console.add_entry(added.entry));
        } else if let Some(event) = runtime::Event::parse(event) {
            self.handle_runtime(session, event);
        } else if let Some(event) = page::Event::parse(event) {
            self.record_page(&event);
        }
    }

    fn record_page(&self, event: &page::Event) {
        self.update(|state| match event {
            page::Event::FrameNavigated(page::FrameNavigated { frame, .. }) if frame.id == self.id() => {
                (state.chooser, state.leaving) = (None, false);
                state.console.turn_page();
                state.network.turn_page(&frame.loader_id);
            }
            page::Event::DialogOpening(opening) if state.leaving && opening.r#type != "beforeunload" => {
                self.steward().post(page::HandleDialog { accept: false, prompt_text: None });
            }
            page::Event::DialogOpening(opening) => state.dialog = Some(opening.clone()),
            page::Event::DialogClosed(_) => state.dialog = None,
            _ => {}
        });
    }

    /// The sessions that hold documents: the tab's own, and one for each frame in another process.
    pub(crate) fn document_sessions(&self) -> Vec<Session> {
        let mut sessions: Vec<_> =
            self.read(|state| state.frames.iter().map(|(_, frame)| frame.session.clone()).collect());
        sessions.sort_by(|a, b| a.id().cmp(b.id()));
        sessions.dedup_by(|a, b| a.id() == b.id());
        sessions
    }

    fn handle(self: &Arc<Self>, session: &Session, event: &Event) {
        if self.serve_outfit(session, event) {
            return;
        }
        if let Some(event) = page::Event::parse(event) {
            if let page::Event::ScreencastFrame(frame) = event {
                return self.take_picture(frame);
            }
            self.record_page(&event);
            self.handle_page(session, event);
        } else if let Some(event) = fetch::Event::parse(event) {
            match event {
                fetch::Event::Paused(paused) => self.take_request(session, paused),
                fetch::Event::AuthRequired(asked) => self.ask_for_sign_in(session, asked),
            }
        } else if let Some(event) = target::Event::parse(event) {
            self.handle_target(session, event);
        } else if let Some(input::Event::DragIntercepted(drag)) = input::Event::parse(event) {
            self.update(|state| state.drag = Some(drag.data));
        } else if let Some(event) = inspector::Event::parse(event) {
            let crashed = matches!(event, inspector::Event::Crashed(_));
            self.update(|state| {
                if crashed {
                    state.frames.drop_worlds(|world| world.session.id() == session.id());
                }
                if session.id() == self.session.id() {
                    state.crashed = crashed;
                }
            });
        } else {
            self.record(session, event);
        }
    }

    fn handle_page(&self, session: &Session, event: page::Event) {
        if let page::Event::FrameNavigated(page::FrameNavigated { frame, r#type }) = &event {
            // Only in a browser that lacks our switches. The page would come back with elements whose refs are stale.
            if r#type == "BackForwardCacheRestore" && !self.is_anothers() {
                self.session.post(page::Reload {});
            }
            self.note_document(frame);
            if frame.id == self.id() {
                self.refs.lock().clear();
                self.circle.turn_page(self);
            }
        }
        self.update(|state| match event {
            page::Event::FileChooserOpened(opened) if state.visitor.is_none() => {
                let multiple = opened.mode == "selectMultiple";
                state.chooser = opened.backend_node_id.map(|node| FileChooser {
                    session: session.clone(),
                    frame_id: opened.frame_id,
                    node,
                    multiple,
                });
                state.notify(Notice::FileChooser { multiple });
            }
            page::Event::RequestedNavigation(request) if request.disposition != "currentTab" => {
                state.popup_requested = (request.disposition != "download").then(Instant::now);
            }
            event => state.frames.apply(session, event),
        });
    }

    fn handle_runtime(&self, session: &Session, event: runtime::Event) {
        self.update(|state| match event {
            runtime::Event::ContextCreated(created) => state.frames.add_world(session, created.context),
            runtime::Event::ContextDestroyed(destroyed) => {
                state.frames.drop_worlds(|world| world.unique_id == destroyed.execution_context_unique_id);
            }
            runtime::Event::ContextsCleared(_) => state.frames.drop_worlds(|world| world.session.id() == session.id()),
            runtime::Event::BindingCalled(_) => {}
            runtime::Event::ConsoleCalled(call) => state.console.add_call(call),
            runtime::Event::ExceptionThrown(thrown) => {
                if let Some(summary) = state.console.add_exception(thrown) {
                    state.notify(Notice::PageError(summary));
                }
            }
        });
    }

    fn handle_target(self: &Arc<Self>, parent: &Session, event: target::Event) {
        match event {
            target::Event::Attached(target::Attached { session_id, target_info: info, .. }) => {
                let session = parent.attached(&session_id);
                let is_frame = info.r#type == "iframe";
                self.update(|state| {
                    state.children.push(session.clone());
                    if is_frame {
                        let frame = state.frames.place(&info.target_id, &session);
                        frame.parent = info.parent_frame_id.or(frame.parent.take());
                    }
                });
                self.storage().iter().for_each(|storage| storage.follow_frame(&session, &info.target_id));
                self.set_up(&session, is_frame);
            }
            target::Event::Detached(target::Detached { session_id }) => {
                self.update(|state| {
                    state.children.retain(|child| child.id() != session_id);
                    state.frames.drop_worlds(|world| world.session.id() == session_id);
                });
                parent.attached(&session_id).forget();
            }
            _ => {}
        }
    }
}
