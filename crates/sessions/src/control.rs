//! "Take control": while a person has it, clients' actions wait.

use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::time::timeout;

use crate::call::Call;
use crate::catalogue::Entry;
use crate::error::{Result, refuse};

/// With a tool's own time, this stays within the minute that MCP clients wait.
const CONTROL_PATIENCE: Duration = Duration::from_secs(25);

pub(crate) type ViewerId = u64;

#[derive(Default, Clone, Copy)]
pub(crate) struct State {
    pub holder: Option<ViewerId>,
    /// How many are waiting for it to be handed back.
    pub waiting: usize,
}

#[derive(Default)]
pub struct Control(pub(crate) watch::Sender<State>);

struct Waiting<'a>(&'a Control);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|state| state.waiting -= 1);
    }
}

impl Control {
    pub fn is_held(&self) -> bool {
        self.0.borrow().holder.is_some()
    }

    /// Resolves once a person has control.
    pub async fn taken(&self) {
        let _ = self.0.subscribe().wait_for(|state| state.holder.is_some()).await;
    }

    /// Resolves once nobody has control. The end of the session ends it too. Viewers are shown that somebody waits.
    pub async fn handed_back(&self) {
        if self.is_held() {
            self.0.send_modify(|state| state.waiting += 1);
            let _waiting = Waiting(self);
            let _ = self.0.subscribe().wait_for(|state| state.holder.is_none()).await;
        }
    }
}

impl Call<'_> {
    /// Waits while a person has control of the session that the call is for. A call that only looks goes ahead.
    pub(crate) async fn yield_to_person(&mut self, tool: &Entry, only_watches: bool) -> Result<()> {
        let session = self.seat.current_session().or_else(|| self.client.hub.home_of(self.client));
        let Some(session) = session.filter(|session| session.control.is_held()) else { return Ok(()) };
        if only_watches {
            let note =
                "A person has taken control of this session. You can look, but actions wait until they hand back.";
            if tool.read_only && !self.in_batch {
                self.seat.news.push(note.into());
            }
            return Ok(());
        }
        if self.seat.current_session().is_none() {
            self.seat.home(self.client).await?;
            self.enter_in_log();
        }
        let began = Instant::now();
        if timeout(CONTROL_PATIENCE, session.control.handed_back()).await.is_err() {
            return refuse(format!(
                "A person has taken control of this session, and has not handed it back in {} s. Nothing was done. \
                 Try again to go on waiting.",
                CONTROL_PATIENCE.as_secs()
            ));
        }
        if !session.is_open() {
            return refuse("The session ended while a person had control of it. Nothing was done.");
        }
        self.seat.catch_up(self.client);
        self.seat.news.push(format!(
            "A person took control of this session, and this call waited {} s until they handed it back. They may have \
             changed the page.",
            began.elapsed().as_secs().max(1)
        ));
        Ok(())
    }
}
