//! HTTP sign-in prompts. We hear of them only while a person attends the tab.

use onebrowser_cdp::Session;
use onebrowser_cdp::protocol::fetch;
use serde_json::json;

use super::Prompt;
use crate::tab::State;
use crate::{Tab, text};

const LONGEST_REALM: usize = 200;

pub(crate) struct Challenge {
    session: Session,
    asked: fetch::AuthRequired,
    /// It lasts as long as this navigation does.
    loader_id: Option<String>,
    is_answered: bool,
    was_refused: bool,
}

impl Challenge {
    pub(super) fn prompt(&self) -> Prompt {
        let fetch::Challenge { origin, realm, .. } = &self.asked.auth_challenge;
        Prompt::SignIn {
            origin: origin.clone(),
            realm: text::clip(realm, LONGEST_REALM).into(),
            was_refused: self.was_refused,
        }
    }
}

impl State {
    fn loader_in(&self, frame_id: &str) -> Option<String> {
        self.frames.get(frame_id)?.navigation()?.loader_id.clone()
    }

    pub(crate) fn open_challenge(&self) -> Option<&Challenge> {
        let is_open = |challenge: &&Challenge| {
            !challenge.is_answered && challenge.loader_id == self.loader_in(&challenge.asked.frame_id)
        };
        self.audience.challenge.as_ref().filter(is_open)
    }
}

impl Tab {
    pub(crate) fn ask_for_sign_in(&self, session: &Session, asked: fetch::AuthRequired) {
        self.update(|state| {
            let loader_id = state.loader_in(&asked.frame_id);
            if state.audience.attendants == 0 || loader_id.is_none() || state.open_challenge().is_some() {
                let auth_challenge_response = json!({ "response": "Default" });
                return session.post(fetch::ContinueWithAuth { request_id: asked.request_id, auth_challenge_response });
            }
            let was_refused = state.audience.challenge.as_ref().is_some_and(|last| last.loader_id == loader_id);
            state.audience.challenge =
                Some(Challenge { session: session.clone(), asked, loader_id, is_answered: false, was_refused });
        });
    }

    /// Takes a user name and a password, or `None` to cancel.
    pub fn answer_sign_in(&self, credentials: Option<(&str, &str)>) {
        let auth_challenge_response = match credentials {
            Some((username, password)) => {
                json!({ "response": "ProvideCredentials", "username": username, "password": password })
            }
            None => json!({ "response": "CancelAuth" }),
        };
        self.update(|state| {
            if let Some(challenge) = state.audience.challenge.as_mut().filter(|challenge| !challenge.is_answered) {
                challenge.is_answered = true;
                let request_id = challenge.asked.request_id.clone();
                challenge.session.post(fetch::ContinueWithAuth { request_id, auth_challenge_response });
            }
        });
    }
}
