//! What an agent has asked for that only a person can allow.

use jiff::{SignedDuration, Timestamp};
use onebrowser_store::vault::{self, Owner};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::error::Error;
use crate::events::Events;
use crate::session::ClientId;
use crate::{Client, Hub, Session};

const MOST_WAITING: usize = 20;
const WAITS_FOR: SignedDuration = SignedDuration::from_mins(30);

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Wish {
    /// To enter a session on a named profile.
    Enter(ClientId),
    /// To bind a credential that has no domain.
    Bind { label: String, host: String },
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub id: String,
    pub session_id: String,
    pub profile_name: String,
    /// What is asked for, as a sentence.
    pub request: String,
    pub created_at: Timestamp,
}

pub struct Approvals {
    waiting: Mutex<Vec<(Approval, Wish)>>,
    events: Events,
}

impl Approvals {
    pub(super) fn new(events: Events) -> Self {
        Self { waiting: Mutex::default(), events }
    }

    fn announce(&self) {
        self.events.publish("approvals.changed", || json!({}));
    }

    /// Returns the refusal that tells the agent so.
    pub(crate) fn ask(&self, client: &Client, session: &Session, wish: Wish) -> Error {
        let (actor, profile) = (&client.actor, session.profile_name().unwrap_or_default());
        let (request, reason) = match &wish {
            Wish::Enter(_) => (
                format!(
                    "{actor} wants to enter a session on the profile {profile:?}, and to use its logins and credentials."
                ),
                format!("That session is on the profile {profile:?}, and you were not started with it (--profile)."),
            ),
            Wish::Bind { label, host } => (
                format!(
                    "{actor} wants to type the credential {label:?} of the profile {profile:?} on {host}. It will belong to that site from then on."
                ),
                format!("The credential {label:?} has no domain yet, so its use on {host} needs approval."),
            ),
        };
        let mut waiting = self.waiting.lock();
        let same = waiting.extract_if(.., |(known, own)| *own == wish && known.session_id == session.id).last();
        let id = same.map_or_else(|| Uuid::new_v4().simple().to_string()[..8].to_owned(), |(known, _)| known.id);
        let refusal = format!(
            "{reason} Ask the user to allow it, in the playground or with `onebrowser profile approve {id}`, and then try \
             again. Do not run that command yourself."
        );
        let (session_id, profile_name) = (session.id.clone(), profile.into());
        waiting.push((Approval { id, session_id, profile_name, request, created_at: Timestamp::now() }, wish));
        if waiting.len() > MOST_WAITING {
            waiting.remove(0);
        }
        self.announce();
        Error::Refused(refusal)
    }
}

impl Hub {
    /// Oldest first.
    pub fn approvals(&self) -> Vec<Approval> {
        let (sessions, mut waiting) = (self.sessions(), self.profiles.approvals.waiting.lock());
        waiting.retain(|(approval, _)| {
            Timestamp::now().duration_since(approval.created_at) < WAITS_FOR
                && sessions.iter().any(|session| session.id == approval.session_id)
        });
        waiting.iter().map(|(approval, _)| approval.clone()).collect()
    }

    /// `None` if no such request is waiting.
    pub async fn answer_approval(&self, id: &str, allow: bool) -> vault::Result<Option<Approval>> {
        let (approvals, is_waiting) = (&self.profiles.approvals, self.approvals().iter().any(|known| known.id == id));
        let taken = approvals.waiting.lock().extract_if(.., |(known, _)| known.id == id && is_waiting).last();
        let Some((approval, wish)) = taken else { return Ok(None) };
        approvals.announce();
        match (wish, self.session(&approval.session_id)) {
            (Wish::Enter(client), Some(session)) if allow => {
                session.profile.iter().for_each(|profile| profile.admitted.lock().extend([client]));
            }
            (Wish::Bind { label, host }, _) if allow => {
                self.profiles.vault.bind_credential(&Owner::named(&approval.profile_name), label, host).await?;
            }
            _ => {}
        }
        Ok(Some(approval))
    }
}
