//! Puts a test's steps into the action log of the session that each one turns out to drive.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use onebrowser_sessions::{Entry, Session};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::peer::{Peer, Role, State};

const MOST_RUNNING: usize = 1000;

/// Matches `Step` in web/preload/src/steps.ts.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Step {
    Began(Began),
    Ended { id: String, error: Option<String> },
}

#[derive(Deserialize)]
struct Began {
    id: String,
    r#type: String,
    target: String,
    details: Value,
}

#[derive(Default)]
pub(crate) struct Steps {
    /// Those that have sent no command yet.
    unplaced: Vec<(Instant, Began)>,
    running: HashMap<String, Entry>,
    last_driven: Weak<Session>,
}

impl Steps {
    fn place(&mut self, actor: &str) {
        let session = self.last_driven.upgrade().filter(|session| session.has_tenant() && session.is_open());
        for (began, Began { id, r#type, target, details }) in self.unplaced.drain(..) {
            self.running.extend(
                session
                    .iter()
                    .map(|own| (id.clone(), own.log.begin_at(began, &r#type, &target, actor, details.clone()))),
            );
        }
    }
}

impl Peer {
    /// False if the message is no step.
    pub(crate) fn take_step(&self, method: &str, params: &RawValue) -> bool {
        let (Role::Test { name, .. }, "Onebrowser.step") = (&self.role, method) else { return false };
        let steps = &mut self.state.lock().steps;
        match onebrowser_cdp::json::parse(params.get()) {
            Ok(Step::Began(began)) if steps.running.len() + steps.unplaced.len() < MOST_RUNNING => {
                steps.unplaced.push((Instant::now(), began));
            }
            Ok(Step::Ended { id, error }) => {
                steps.place(name);
                drop(steps.running.remove(&id).map(|entry| entry.finish(error.map_or(Ok(()), Err))));
            }
            _ => {}
        }
        true
    }

    /// The client is sending a command to one of its CDP sessions.
    pub(crate) fn place_steps(&self, state: &mut State, session_id: &str) {
        if let Role::Test { name, .. } = &self.role
            && !state.steps.unplaced.is_empty()
            && let Some(driven) = state.attachments.get(session_id).and_then(|own| state.contexts.get(&own.context_id))
        {
            state.steps.last_driven = Arc::downgrade(driven);
            state.steps.place(name);
        }
    }
}
