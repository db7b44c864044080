//! A session's action log: who did what, and how it ended.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use jiff::Timestamp;
use onebrowser_page::{Located, Tab, text};
use onebrowser_store::Store;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::events::Events;
use crate::metrics::Metrics;
use crate::secrets::Secrets;

const LONGEST_LOGGED: usize = 2000;
pub(crate) const MOST_LOGGED_ITEMS: usize = 200;
pub(crate) const CUT_SHORT: &str = "It was cut short.";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum ActionStatus {
    Pending,
    Running,
    Success,
    Error,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    pub id: String,
    pub session_id: String,
    /// Such as navigate, click, type, extract, screenshot, download or wait.
    pub r#type: String,
    pub target: String,
    pub status: ActionStatus,
    /// When it began.
    pub timestamp: Timestamp,
    /// In milliseconds, once it has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The tool's arguments.
    pub details: Value,
    pub actor: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<PageFacts>,
}

/// Where an action took place, as far as a test needs that to repeat it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PageFacts {
    pub tab_id: String,
    /// Before the action.
    pub url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opener: Option<Opener>,
    /// The elements that it used, each with its Playwright `locator`.
    #[schema(value_type = Vec<HashMap<String, Value>>)]
    pub elements: Vec<Located>,
    /// What an extraction read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
}

/// The tab that opened a popup, and when.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Opener {
    pub tab_id: String,
    pub at: Timestamp,
}

impl PageFacts {
    pub(crate) fn of(tab: &Tab) -> Self {
        let at = tab.opened_at.try_into().unwrap_or_default();
        let opener = tab.opener().map(|opener| Opener { tab_id: opener.id().into(), at });
        Self { tab_id: tab.id().into(), url: tab.url(), opener, elements: Vec::new(), value: None }
    }
}

/// A file that one of the session's pages downloaded.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Downloaded {
    pub filename: String,
    /// What the site called it.
    pub suggested_name: String,
    /// On the server's machine.
    #[schema(value_type = String)]
    pub path: PathBuf,
    /// In bytes.
    pub size: u64,
    /// When it began.
    pub timestamp: Timestamp,
}

pub struct ActionLog {
    pub(crate) session_id: String,
    pub(crate) store: Store,
    secrets: Arc<Secrets>,
    events: Events,
    metrics: Metrics,
    begun: AtomicU32,
    running: AtomicU32,
}

impl ActionLog {
    pub(crate) fn new(id: &str, store: Store, secrets: Arc<Secrets>, events: Events, metrics: Metrics) -> Arc<Self> {
        Arc::new(Self { session_id: id.into(), store, secrets, events, metrics, begun: 0.into(), running: 0.into() })
    }

    /// Shows the action as running. The session's known secrets are hidden in it, and long text is cut.
    pub fn begin(self: &Arc<Self>, r#type: &str, target: &str, actor: &str, details: Value) -> Entry {
        self.begin_at(Instant::now(), r#type, target, actor, details)
    }

    /// For an action that began before it was known where.
    pub fn begin_at(
        self: &Arc<Self>,
        began: Instant,
        r#type: &str,
        target: &str,
        actor: &str,
        details: Value,
    ) -> Entry {
        self.running.fetch_add(1, Ordering::Relaxed);
        let action = Action {
            id: format!("act_{}", Uuid::new_v4()),
            session_id: self.session_id.clone(),
            r#type: r#type.into(),
            target: String::new(),
            status: ActionStatus::Running,
            timestamp: Timestamp::now() - began.elapsed(),
            duration: None,
            error: None,
            details: Value::Null,
            actor: actor.into(),
            page: None,
        };
        let mut entry =
            Entry { log: self.clone(), position: self.begun.fetch_add(1, Ordering::Relaxed), action, began };
        entry.amend(target, details);
        drop(entry.save());
        entry
    }

    pub(crate) fn add_download(&self, download: &Downloaded) {
        self.store.save_download(&self.session_id, download);
        self.events.publish("download", || json!({ "sessionId": self.session_id, "filename": download.filename }));
    }

    pub(crate) fn count(&self) -> u32 {
        self.begun.load(Ordering::Relaxed)
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.running.load(Ordering::Relaxed) > 0
    }

    fn clean(&self, value: &mut Value) {
        self.secrets.hide_in(value); // before the cut, which could leave half of one
        clip(value);
    }

    pub(crate) fn clean_text(&self, words: &str) -> String {
        let mut words = words.to_owned();
        self.secrets.hide(&mut words);
        text::clip(&words, LONGEST_LOGGED).into()
    }
}

/// A running action. Dropping it ends it as failed.
pub struct Entry {
    log: Arc<ActionLog>,
    position: u32,
    action: Action,
    began: Instant,
}

impl Entry {
    /// What the entry is to say once it ends.
    pub fn amend(&mut self, target: &str, mut details: Value) {
        self.log.clean(&mut details);
        (self.action.target, self.action.details) = (self.log.clean_text(target), details);
    }

    /// The time since its last input is no part of its duration.
    pub(crate) fn leave_out(&mut self, wait: std::time::Duration) {
        self.began += wait;
    }

    pub(crate) fn set_page(&mut self, mut page: PageFacts) {
        page.url = self.log.clean_text(&page.url);
        page.value.iter_mut().for_each(|value| self.log.clean(value));
        for Located { target, locator, chosen, .. } in &mut page.elements {
            *target = self.log.clean_text(target);
            chosen.iter_mut().chain([locator]).for_each(|text| self.log.secrets.hide(text));
        }
        self.action.page = Some(page);
    }

    /// Takes effect at once. The future tells when the entry would survive a crash, and may be dropped.
    pub fn finish(mut self, result: Result<(), String>) -> impl Future<Output = ()> + use<> {
        self.end(result)
    }

    fn end(&mut self, result: Result<(), String>) -> impl Future<Output = ()> + use<> {
        let took = self.began.elapsed();
        self.action.status = if result.is_ok() { ActionStatus::Success } else { ActionStatus::Error };
        self.action.duration = Some(took.as_millis() as u64);
        self.action.error = result.err().map(|error| self.log.clean_text(&error));
        self.log.running.fetch_sub(1, Ordering::Relaxed);
        self.log.metrics.count_action(&self.action, took);
        self.save()
    }

    fn save(&self) -> impl Future<Output = ()> + use<> {
        let saved = self.log.store.save_action(&self.log.session_id, self.position, &self.action);
        self.log.events.publish("action", || json!({ "action": self.action }));
        // A full disk must not turn an action that has had its effect into a failure.
        async { saved.await.unwrap_or_else(|error| tracing::error!(%error, "an action was not logged")) }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        if self.action.status == ActionStatus::Running {
            drop(self.end(Err(CUT_SHORT.into())));
        }
    }
}

/// Whether the log holds only the start of some text in it.
pub(crate) fn was_clipped(value: &Value) -> bool {
    match value {
        Value::String(words) => words.ends_with('…') && words.chars().count() >= LONGEST_LOGGED,
        Value::Array(values) => values.iter().any(was_clipped),
        Value::Object(fields) => fields.values().any(was_clipped),
        _ => false,
    }
}

fn clip(value: &mut Value) {
    match value {
        Value::String(words) => *words = text::clip(words, LONGEST_LOGGED).into(),
        Value::Array(values) => {
            values.truncate(MOST_LOGGED_ITEMS);
            values.iter_mut().for_each(clip);
        }
        Value::Object(fields) => fields.values_mut().for_each(clip),
        _ => {}
    }
}
