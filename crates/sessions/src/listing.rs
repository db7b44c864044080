//! Sessions as programs, people and agents read them.

use std::fmt::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use onebrowser_page::text;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clock::Expiry;

use crate::session::Kind;
use crate::{Phase, Provider, Test};

const LONGEST_TITLE: usize = 100;
const LONGEST_URL: usize = 300;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum SessionStatus {
    Starting,
    Running,
    Idle,
    Stopped,
    Error,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TabInfo {
    pub id: String,
    pub url: String,
    pub title: String,
    pub owner: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SessionInfo {
    pub id: String,
    pub status: SessionStatus,
    pub kind: Kind,
    #[serde(default)]
    #[schema(required)]
    pub provider: Provider,
    #[schema(value_type = Option<String>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<PathBuf>,
    pub headed: bool,
    pub opened_by: String,
    pub created_at: Timestamp,
    /// In seconds: so far, or in all.
    pub duration: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile_name: Option<String>,
    pub action_count: u32,
    pub recording: bool,
    /// A person has taken control in the live view, so actions wait.
    #[serde(default)]
    #[schema(required)]
    pub controlled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expiry: Option<Expiry>,
    /// Why it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    /// The same, if a fault ended it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub clients: Vec<String>,
    pub tabs: Vec<TabInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<Phase>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<Test>,
    /// The workspaces in which it has been made the active one.
    #[schema(value_type = Vec<String>)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub active_in: Vec<PathBuf>,
}

impl SessionInfo {
    pub fn has_ended(&self) -> bool {
        self.stop_reason.is_some()
    }

    pub(crate) fn end(&mut self, status: SessionStatus, reason: &str) {
        (self.status, self.stop_reason) = (status, Some(reason.into()));
        self.active_in.clear();
        self.error = (status == SessionStatus::Error).then(|| reason.into());
        (self.tabs, self.clients, self.expiry, self.controlled) = (Vec::new(), Vec::new(), None, false);
    }
}

/// A page's address and title on one line.
pub(crate) fn describe_page(url: &str, title: &str) -> String {
    let address = text::url(url, LONGEST_URL);
    // Chromium titles an untitled page with its address.
    if title.is_empty() || url.ends_with(title) || url.strip_suffix('/').is_some_and(|url| url.ends_with(title)) {
        return address;
    }
    format!("{address} {}", text::quote(&text::clip(title, LONGEST_TITLE)))
}

/// The sessions as people and agents read them, numbered from 1.
pub fn listing(sessions: &[SessionInfo], current: Option<&str>) -> String {
    let mut out = String::new();
    for (position, session) in (1..).zip(sessions) {
        let mark = if current == Some(&session.id) { " (current)" } else { "" };
        let kind = format!("{:?}", session.kind).to_lowercase();
        let mode = if session.headed { "headed" } else { "headless" };
        let place = session
            .workspace
            .as_ref()
            .map(|path| format!(" in {}", text::escape(&path.to_string_lossy())))
            .unwrap_or_default();
        let profile = session
            .profile_name
            .as_ref()
            .map(|name| format!(", on the profile {}", text::quote(name)))
            .unwrap_or_default();
        let _ = writeln!(
            out,
            "{position}. {}{mark}: {kind}, {mode}{profile}, opened by {}{place}",
            session.id, session.opened_by
        );
        for line in session
            .test
            .iter()
            .zip(session.phase)
            .flat_map(|(test, phase)| test.summary(phase, session.workspace.as_ref()))
        {
            let _ = writeln!(out, "   {line}");
        }
        for tab in &session.tabs {
            let _ = writeln!(out, "   {}", describe_page(&tab.url, &tab.title));
        }
    }
    if out.is_empty() { "No browser is open.".into() } else { out.trim_end().into() }
}
