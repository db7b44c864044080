//! Where a client is: the sessions that it has entered, its current tab, and what it last saw there.

use std::sync::Arc;

use onebrowser_page::{Download, Snapshot, Tab};

use crate::Phase;
use crate::client::Client;
use crate::error::{Result, refuse};
use crate::hub::Entered;
use crate::profiles::Mode;
use crate::session::{Kind, Membership, Session};

#[derive(Clone)]
pub(crate) struct Place {
    pub session: Arc<Session>,
    pub tab: Arc<Tab>,
}

#[derive(Default)]
pub(crate) struct Seat {
    memberships: Vec<Membership>,
    /// The session whose tabs `browser_tabs` lists.
    home: Option<Arc<Session>>,
    /// The sessions behind `isolatedContext` names. Their tabs are listed too.
    named: Vec<(String, Arc<Session>)>,
    current: Option<Place>,
    /// What the next diff starts from.
    pub seen: Option<Snapshot>,
    /// Those that were still running at the last reply.
    pub downloads: Vec<Arc<Download>>,
    /// Sentences for the start of the next reply.
    pub news: Vec<String>,
    /// A person has been asked to let the client into a session, so a shell must come back as the same client.
    pub awaits_approval: bool,
    /// The last choice of an active session that it has heard of.
    pub last_choice: u64,
    /// What the client was last told of the test in its session.
    introduction: String,
}

impl Seat {
    pub fn current(&self) -> Option<&Place> {
        self.current.as_ref()
    }

    pub fn current_session(&self) -> Option<Arc<Session>> {
        self.current.as_ref().map(|place| place.session.clone()).or(self.home.clone())
    }

    pub fn sessions(&self) -> Vec<Arc<Session>> {
        self.memberships.iter().map(|membership| membership.session.clone()).collect()
    }

    /// The tabs that `browser_tabs` lists, whoever owns them.
    pub fn listed_tabs(&self) -> Vec<Place> {
        places(self.home.iter().chain(self.named.iter().map(|(_, session)| session)))
    }

    pub fn own_tabs(&self, client: &Client) -> Vec<Place> {
        let mut all = places(self.memberships.iter().map(|membership| &membership.session));
        all.retain(|place| place.session.is_driven_by(&place.tab, client.id));
        all
    }

    pub fn has_tabs(&self, client: &Client) -> bool {
        !self.own_tabs(client).is_empty()
    }

    pub fn context_name(&self, session: &Arc<Session>) -> Option<&str> {
        self.named.iter().find(|(_, named)| Arc::ptr_eq(named, session)).map(|(name, _)| name.as_str())
    }

    /// Lets go of sessions and a tab that have closed, and notes that for the client. True if the browser was lost.
    pub fn catch_up(&mut self, client: &Client) -> bool {
        let ended: Vec<_> = self.memberships.extract_if(.., |membership| !membership.session.is_open()).collect();
        let lost = ended.iter().any(|membership| membership.session.lost_its_browser());
        let remote = ended
            .iter()
            .map(|membership| membership.session.context.browser())
            .filter(|browser| browser.remote.is_some());
        if let Some(loss) = remote.filter_map(|browser| browser.loss()).next() {
            self.news.push(format!("{loss} Its pages were lost. A new browser takes its place."));
        } else if lost {
            self.news
                .push("The browser crashed or was killed, and its pages were lost. A new one takes its place.".into());
        } else if ended.iter().any(|membership| membership.session.has_tenant()) {
            self.news.push("The test that you were watching has ended, and its page is closed.".into());
        } else if !ended.is_empty() {
            self.news.push("Your browser session was closed from outside, and its pages were lost.".into());
        }
        self.home.take_if(|session| !session.is_open());
        self.named.retain(|(_, session)| session.is_open());
        if let Some(closed) = self.current.take_if(|place| place.tab.is_closed() || !place.session.is_open()) {
            if let Some(tab) =
                closed.session.context.tab(closed.tab.id()).filter(|tab| !tab.is_closed() && closed.session.is_open())
            {
                self.select(client, Place { tab, ..closed });
                self.news.push(
                    "The connection to the browser was restored. Your page is as it was, but its refs are stale."
                        .into(),
                );
                return lost;
            }
            let moved = self.fall_back(client, &closed);
            if ended.is_empty() {
                self.news.push(format!(
                    "Your tab has closed.{}",
                    if moved { " Your previous tab is current again." } else { "" }
                ));
            }
        }
        lost
    }

    /// If the client is in a test's session, readies that, and tells the client whatever is new of the test.
    pub async fn catch_up_with_test(&mut self, client: &Client) -> Result<Option<Phase>> {
        if client.settings.session.is_some() && self.home.is_none() {
            self.home(client).await?;
        }
        let Some((session, tenancy)) =
            self.current_session().and_then(|session| session.tenancy().map(|tenancy| (session, tenancy)))
        else {
            self.introduction.clear();
            return Ok(None);
        };
        session.make_ready().await;
        let introduction = tenancy.introduction();
        if introduction != self.introduction {
            self.news.push(introduction.clone());
            self.introduction = introduction;
        }
        Ok(Some(tenancy.phase))
    }

    /// After `closed` has gone, moves to its opener, else to another of the client's tabs. False if there is none.
    pub fn fall_back(&mut self, client: &Client, closed: &Place) -> bool {
        let is_opener = |place: &Place| closed.tab.opener().is_some_and(|opener| Arc::ptr_eq(&opener, &place.tab));
        let own = self.listed_tabs().into_iter().filter(|place| place.session.is_driven_by(&place.tab, client.id));
        (self.current, self.seen) = (own.max_by_key(is_opener), None);
        self.current.is_some()
    }

    fn admit(&mut self, (membership, note): Entered) -> Arc<Session> {
        let session = membership.session.clone();
        self.memberships.push(membership);
        self.news.extend(note);
        session
    }

    pub async fn open(&mut self, client: &Client, kind: Kind) -> Result<Arc<Session>> {
        let mode = if kind == Kind::Isolated { Mode::Reading } else { Mode::Keeping };
        Ok(self.admit(client.hub.open(client, kind, mode).await?))
    }

    /// The client's session, which it enters or opens on first use.
    pub async fn home(&mut self, client: &Client) -> Result<Arc<Session>> {
        if let Some(home) = &self.home {
            return Ok(home.clone());
        }
        let is_default = |session: &Arc<Session>| session.is_default_of(client);
        let session = if let Some(id) = &client.settings.session {
            let Some(session) = client.hub.sessions_for(client).into_iter().find(|session| session.id == *id) else {
                return refuse(format!("There is no session {id}. `onebrowser list` shows the open ones."));
            };
            self.switch(client, session.clone()).await;
            session
        } else if client.settings.isolated {
            self.open(client, Kind::Isolated).await?
        } else if let Some(entered) = self.sessions().into_iter().find(is_default) {
            entered
        } else {
            self.admit(client.hub.enter_shared(client).await?)
        };
        Ok(self.home.insert(session).clone())
    }

    pub async fn named_context(&mut self, client: &Client, name: &str) -> Result<Arc<Session>> {
        if let Some((_, session)) = self.named.iter().find(|(known, _)| known == name) {
            return Ok(session.clone());
        }
        let session = self.admit(client.hub.open(client, Kind::Isolated, Mode::Apart).await?);
        self.named.push((name.into(), session.clone()));
        Ok(session)
    }

    /// Moves to the client's own tab in the session, else to the tab that was last used there.
    pub async fn switch(&mut self, client: &Client, session: Arc<Session>) {
        session.make_ready().await;
        self.introduction.clear();
        if !session.has_client(client.id) {
            self.memberships.push(client.join(&session));
        }
        if self.context_name(&session).is_none() {
            self.home = Some(session.clone());
        }
        (self.current, self.seen) = (None, None);
        if let Some(tab) =
            session.latest_tab(|tab| session.is_driven_by(tab, client.id)).or_else(|| session.latest_tab(|_| true))
        {
            self.select(client, Place { session, tab });
        }
    }

    pub fn select(&mut self, client: &Client, place: Place) -> Arc<Tab> {
        place.session.claim(&place.tab, client.id);
        place.tab.set_files(client.files(&place.session));
        self.seen = None;
        self.current.insert(place).tab.clone()
    }

    /// Takes over a tab that nobody owns, if it is `wanted`, or else opens one.
    pub async fn take_tab(
        &mut self,
        client: &Client,
        session: Arc<Session>,
        wanted: fn(&Tab) -> bool,
    ) -> Result<Arc<Tab>> {
        // One client at a time, or two could take the same tab.
        let _taking = session.taking.lock().await;
        let tab = match session.latest_tab(|tab| session.owner(tab).is_none() && wanted(tab)) {
            Some(tab) => tab,
            None if session.has_tenant() => {
                return refuse("The test has no such page open, and no other can be opened in its session.");
            }
            None => session.context.new_tab().await?,
        };
        Ok(self.select(client, Place { session: session.clone(), tab }))
    }

    /// The current tab. A client that has none picks up one that another has left, or gets its own.
    pub async fn place(&mut self, client: &Client) -> Result<Place> {
        loop {
            if let Some(place) = &self.current {
                place.session.mark_used(&place.tab);
                // Another client may have acted in the tab since.
                place.tab.set_files(client.files(&place.session));
                return Ok(place.clone());
            }
            let home = self.home(client).await?;
            if self.current.is_none() {
                self.take_tab(client, home, |_| true).await?;
            }
        }
    }

    pub fn return_to(&mut self, place: Option<Place>) {
        (self.current, self.seen) = (place, None);
    }

    pub fn leave(&mut self) {
        *self = Self { news: std::mem::take(&mut self.news), ..Self::default() };
    }
}

fn places<'a>(sessions: impl Iterator<Item = &'a Arc<Session>>) -> Vec<Place> {
    sessions
        .flat_map(|session| session.context.tabs().into_iter().map(|tab| Place { session: session.clone(), tab }))
        .collect()
}
