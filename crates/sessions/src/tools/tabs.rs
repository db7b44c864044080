//! Tabs and sessions.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use onebrowser_page::{self as page, Tab};
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::TextOrNumber;
use super::navigation::Navigate;
use crate::call::Call;
use crate::catalogue::{DEFAULT_PATIENCE, Tool};
use crate::error::{Error, Result, refuse};
use crate::listing::{describe_page, listing};
use crate::profiles::Wish;
use crate::seat::Place;
use crate::session::{Kind, Session};

/// Shows the tab that the client has moved to. That its page cannot be read does not undo the move.
async fn show_current(call: &mut Call<'_>) -> Result<()> {
    let tab = call.tab().await?;
    match call.show_changes(&tab).await {
        Err(Error::Page(page::Error::Dialog(_))) => {}
        Err(Error::Page(error)) => call.say(error.to_string()),
        other => return other,
    }
    Ok(())
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum TabAction {
    List,
    New,
    Close,
    Select,
}

/// List, open, close or select tabs. Another client's tab must be selected before you can act in it or close it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Tabs {
    /// What to do.
    action: TabAction,
    /// The tab's number in the list, from 0. Without it, `close` closes the current tab.
    index: Option<usize>,
    /// For `new`: the URL to open.
    url: Option<String>,
    /// For `new`: a name for a separate set of cookies and storage, which tabs of that name share.
    isolated_context: Option<String>,
}

impl Tabs {
    fn list(call: &mut Call<'_>) {
        let describe = |(index, Place { session, tab }): (usize, &Place)| {
            let is_current = call.seat.current().is_some_and(|current| Arc::ptr_eq(&current.tab, tab));
            let notes = [
                is_current.then(|| "current".into()),
                session.owner(tab).filter(|owner| *owner != call.client.actor).map(|owner| format!("owned by {owner}")),
                call.seat.context_name(session).map(|name| format!("context {}", page::text::quote(name))),
                tab.is_crashed().then(|| "crashed".into()),
                tab.dialog().filter(|(asker, _)| Arc::ptr_eq(asker, tab)).map(|_| "dialog open".into()),
            ];
            let notes: String = notes.iter().flatten().map(|note: &String| format!(" ({note})")).collect();
            format!("{index}. {}{notes}", describe_page(&tab.url(), &session.context.title_of(tab)))
        };
        let lines: Vec<_> = call.seat.listed_tabs().iter().enumerate().map(describe).collect();
        call.say(if lines.is_empty() { "No tab is open.".into() } else { format!("Tabs:\n{}", lines.join("\n")) });
    }

    fn chosen(&self, call: &Call<'_>) -> Result<Place> {
        let tabs = call.seat.listed_tabs();
        match (self.index, call.seat.current()) {
            (Some(index), _) if index < tabs.len() => Ok(tabs[index].clone()),
            (Some(index), _) => refuse(format!("There is no tab {index}: {} are open, numbered from 0.", tabs.len())),
            (None, Some(current)) if self.action == TabAction::Close => Ok(current.clone()),
            (None, _) => refuse("Give the tab's `index`."),
        }
    }

    async fn open(self, call: &mut Call<'_>) -> Result<()> {
        let navigate = self.url.map(Navigate::to);
        if let Some(navigate) = &navigate {
            navigate.checked_url(call).await?;
        }
        let session = match self.isolated_context.as_deref() {
            None | Some("default") => call.seat.home(call.client).await?,
            Some(name) => call.seat.named_context(call.client, name).await?,
        };
        let previous = call.seat.current().cloned();
        let tab = call.seat.take_tab(call.client, session, Tab::is_blank).await?;
        let result = match navigate {
            Some(navigate) => navigate.run(call).await,
            None => Ok(()),
        };
        if matches!(result, Err(Error::Page(page::Error::Unreachable { .. }))) {
            tab.close().await;
            call.seat.return_to(previous);
        }
        result
    }

    async fn close(self, call: &mut Call<'_>) -> Result<()> {
        let place = self.chosen(call)?;
        if let Some(owner) =
            place.session.owner(&place.tab).filter(|_| !place.session.is_driven_by(&place.tab, call.client.id))
        {
            return refuse(format!("That tab belongs to {owner}. Select it first if you do mean to close it."));
        }
        place.tab.close().await;
        let was_current = call.seat.current().is_some_and(|current| Arc::ptr_eq(&current.tab, &place.tab));
        if was_current && call.seat.fall_back(call.client, &place) { show_current(call).await } else { Ok(()) }
    }
}

impl Tool for Tabs {
    const NAME: &'static str = "browser_tabs";
    const POSITIONAL: &'static [&'static str] = &["action", "index"];

    fn patience(&self) -> Duration {
        2 * DEFAULT_PATIENCE
    }

    fn only_watches(&self) -> bool {
        matches!(self.action, TabAction::List | TabAction::Select)
    }

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        if self.action != TabAction::New {
            call.seat.home(call.client).await?;
        }
        match self.action {
            TabAction::List => drop(call.tab().await?),
            TabAction::New => self.open(call).await?,
            TabAction::Close => self.close(call).await?,
            TabAction::Select => {
                let place = self.chosen(call)?;
                call.seat.select(call.client, place).bring_to_front();
                show_current(call).await?;
            }
        }
        join_all(call.seat.sessions().iter().map(|session| session.context.refresh_titles())).await;
        Self::list(call);
        Ok(())
    }
}

/// List the browser sessions on this machine, your workspace's first, with who opened each and its pages. Failed
/// Playwright tests are here too, each with its error.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {}

impl Tool for List {
    const NAME: &'static str = "browser_list";
    const READ_ONLY: bool = true;

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let sessions = Session::describe_all(&call.client.hub.sessions_for(call.client)).await;
        let current = call.seat.current_session();
        call.data = serde_json::to_value(&sessions).ok();
        call.say(listing(&sessions, current.as_ref().map(|session| session.id.as_str())));
        Ok(())
    }
}

/// Move to another browser session, such as a failed test's, and show its page. Your tabs in this one stay open.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    /// A session's id, its number in browser_list, or "new" for a fresh one.
    browser: TextOrNumber,
}

impl Tool for Switch {
    const NAME: &'static str = "browser_switch";
    const POSITIONAL: &'static [&'static str] = &["browser"];

    fn only_watches(&self) -> bool {
        true
    }

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let (client, wanted) = (call.client, self.browser.into_text());
        let session = if wanted == "new" {
            call.seat.open(client, if client.settings.isolated { Kind::Isolated } else { Kind::Extra }).await?
        } else {
            let mut sessions = (1..).zip(client.hub.sessions_for(client));
            match sessions.find(|(position, session)| session.id == wanted || wanted.parse::<usize>() == Ok(*position))
            {
                Some((_, session)) => session,
                None => return refuse("There is no such browser. browser_list shows their ids and numbers."),
            }
        };
        if !session.is_open_to(client) {
            call.seat.awaits_approval = true;
            return Err(client.hub.profiles.approvals.ask(client, &session, Wish::Enter(client.id)));
        }
        call.say(format!("Switched to {}.", session.id));
        call.seat.switch(client, session).await;
        call.seat.catch_up_with_test(client).await?;
        show_current(call).await
    }
}

/// Close your own tabs. Other clients' tabs stay open.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Close {}

impl Tool for Close {
    const NAME: &'static str = "browser_close";

    fn only_watches(&self) -> bool {
        true
    }

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let mut own = call.seat.own_tabs(call.client);
        own.retain(|place| {
            !place.session.has_tenant() && place.session.owner(&place.tab).as_ref() == Some(&call.client.actor)
        });
        join_all(own.iter().map(|place| place.tab.close())).await;
        call.seat.leave();
        call.say(format!("Closed {} tab{}.", own.len(), if own.len() == 1 { "" } else { "s" }));
        Ok(())
    }
}
