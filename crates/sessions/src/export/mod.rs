//! Turns a session's log into a Playwright test.

mod script;
mod statements;

use std::time::{Duration, Instant};

use onebrowser_store::ActionPage;
use serde::Deserialize;
use utoipa::IntoParams;

use self::script::Script;
use crate::live::journal;
use crate::{Action, ActionStatus, Hub};

const REREAD_PAUSE: Duration = Duration::from_millis(250);

/// The part of a log to export.
#[derive(Debug, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Excerpt {
    /// The first action: its id, or its place in the log, from 1.
    pub from: Option<String>,
    /// The last action, likewise.
    pub to: Option<String>,
    /// Only the actions of this actor.
    pub actor: Option<String>,
    /// The test's title.
    pub name: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("There is no such session.")]
    NoSession,
    #[error("`{0}` names no action in the log.")]
    NoAction(&'static str),
    #[error("There is nothing to export: no action in that part of the log has succeeded in a page.")]
    Empty,
    #[error("Could not read the log: {0}.")]
    Store(#[from] onebrowser_store::Error),
}

fn index_of(actions: &[Action], field: &'static str, wanted: &str) -> Result<usize, ExportError> {
    let is_it = |(place, action): (usize, &Action)| action.id == wanted || wanted.parse() == Ok(place);
    (1..).zip(actions).position(is_it).ok_or(ExportError::NoAction(field))
}

impl Hub {
    /// A person's last click or typing stays open for a moment, in case more of it follows.
    async fn settled_log(&self, id: &str) -> onebrowser_store::Result<Vec<Action>> {
        let deadline = Instant::now() + journal::TYPING_GAP * 2;
        let is_open = |action: &Action| action.actor == journal::ACTOR && action.status == ActionStatus::Running;
        loop {
            let (actions, _) = self.actions(id, ActionPage { of_type: None, offset: 0, limit: u32::MAX }).await?;
            if !actions.iter().any(is_open) || Instant::now() > deadline {
                return Ok(actions);
            }
            tokio::time::sleep(REREAD_PAUSE).await;
        }
    }
    /// The source of a test file, valid as JavaScript and as TypeScript.
    pub async fn export(&self, id: &str, excerpt: Excerpt) -> Result<String, ExportError> {
        self.describe(id).await?.ok_or(ExportError::NoSession)?;
        let mut actions = self.settled_log(id).await?;
        let mut downloads = self.downloads(id).await?;
        let from = excerpt.from.map(|from| index_of(&actions, "from", &from)).transpose()?.unwrap_or(0);
        let end = excerpt.to.map(|to| index_of(&actions, "to", &to)).transpose()?.map_or(actions.len(), |to| to + 1);
        let is_wanted = |at: usize, action: &Action| {
            (from..end).contains(&at)
                && action.status == ActionStatus::Success
                && excerpt.actor.as_ref().is_none_or(|actor| *actor == action.actor)
        };
        let mut script = Script::default();
        // The whole log decides which action a popup or a download belongs to.
        let causes = script::Causes::new(&actions);
        downloads.sort_by_key(|download| download.timestamp);
        for (at, action) in actions.drain(..).enumerate().filter(|(at, action)| is_wanted(*at, action)) {
            script.add(at, &action, &causes, &downloads);
        }
        script.finish(excerpt.name.as_deref().unwrap_or("recorded session")).ok_or(ExportError::Empty)
    }
}
