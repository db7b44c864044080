//! One tool call: its deadline, its record in the log, and the reply that it builds.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use onebrowser_page::{Tab, View, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::catalogue::{self, Prepared};
use crate::client::Client;
use crate::error::{Error, Result, refuse};
use crate::files::Files;
use crate::log::{ActionLog, Entry, PageFacts};
use crate::seat::{Place, Seat};
use crate::secrets::MASK;
use crate::{Phase, Session};

/// Arguments that may be a password. Only a call that succeeds finds out whether they are.
const TYPED_ARGUMENTS: [&str; 3] = ["text", "fields", "promptText"];
/// The first of these that a call has is its target in the log.
const TARGET_ARGUMENTS: [&str; 8] = ["target", "selector", "url", "startTarget", "key", "browser", "action", "value"];

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub base64: String,
    pub mime_type: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reply {
    pub success: bool,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The file that was saved, on its way to a client on another machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parcel: Option<crate::Parcel>,
}

impl Reply {
    pub fn success(text: String) -> Self {
        Self { success: true, text, ..Self::default() }
    }

    pub fn failure(error: impl ToString) -> Self {
        Self { text: error.to_string(), ..Self::default() }
    }
}

/// A step's place in the log. It has none until the client has a session.
struct Step {
    action_type: &'static str,
    args: Value,
    began: Instant,
    entry: Option<(Arc<Session>, Entry)>,
    page: Option<(Arc<Tab>, PageFacts)>,
}

pub(crate) struct Call<'a> {
    pub client: &'a Client,
    pub seat: &'a mut Seat,
    pub base_dir: Option<PathBuf>,
    /// Inside a batch, steps leave showing the page to its end.
    pub in_batch: bool,
    /// The reply has a result of its own, so a page that has not changed goes unmentioned.
    pub changes_only: bool,
    pub data: Option<Value>,
    pub images: Vec<Image>,
    lines: Vec<String>,
    cancel: CancellationToken,
    /// The current step's key, once it is known to be no part of a password.
    plain_key: Option<String>,
    /// A batch, then its current step.
    steps: Vec<Step>,
}

impl<'a> Call<'a> {
    pub fn new(client: &'a Client, seat: &'a mut Seat, base_dir: Option<PathBuf>, cancel: CancellationToken) -> Self {
        Self {
            client,
            seat,
            base_dir,
            in_batch: false,
            changes_only: false,
            data: None,
            images: Vec::new(),
            lines: Vec::new(),
            cancel,
            plain_key: None,
            steps: Vec::new(),
        }
    }

    pub async fn answer(mut self, tool: &str, args: Value) -> Reply {
        for session in self.seat.sessions() {
            self.cancel.run_until_cancelled(session.context.browser().reachable()).await;
        }
        self.seat.catch_up(self.client);
        self.seat.follow_choice(self.client).await;
        let mut result = self.attempt(tool, &args).await;
        // The browser may have died just before the call, too late for us to have heard.
        let lost = self.seat.sessions().iter().any(|session| session.lost_its_browser());
        if result.is_err() && lost && self.seat.catch_up(self.client) && catalogue::is_repeatable(tool) {
            self.lines.clear();
            result = self.attempt(tool, &args).await;
        }
        if let Err(error) = &result {
            let mut words = error.to_string();
            self.client.hub.fence().inspect(|fence| fence.explain(&mut words));
            self.say(words);
        }
        if !self.cancel.is_cancelled() {
            self.report_surroundings(&result).await;
        }
        self.seat.news.extend(self.seat.current_session().iter().flat_map(|session| session.unsaved_news()));
        let news = if self.cancel.is_cancelled() { Vec::new() } else { std::mem::take(&mut self.seat.news) };
        let mut text = news.into_iter().chain(std::mem::take(&mut self.lines)).collect::<Vec<_>>().join("\n");
        self.hide_secrets(&mut text);
        for session in self.seat.sessions() {
            self.data.iter_mut().for_each(|data| session.secrets.hide_in(data));
        }
        Reply { success: result.is_ok(), text, data: self.data, images: self.images, parcel: None }
    }

    async fn attempt(&mut self, tool: &str, args: &Value) -> Result<()> {
        let prepared = catalogue::prepare(tool, args)?;
        self.perform(prepared).await
    }

    /// Runs a tool inside its deadline, and records it.
    pub async fn perform(&mut self, Prepared { tool, args, patience, only_watches, run }: Prepared) -> Result<()> {
        let depth = self.steps.len();
        self.steps.push(Step { action_type: tool.action_type, args, began: Instant::now(), entry: None, page: None });
        self.enter_in_log();
        let cancel = self.cancel.clone();
        let yielded = cancel.run_until_cancelled(self.yield_to_person(tool, only_watches)).await;
        let work = async {
            if self.seat.catch_up_with_test(self.client).await? == Some(Phase::Running) && !only_watches {
                return refuse(
                    "A test is running in this session, and that could change its result. You can read its page, or browser_switch to another session.",
                );
            }
            self.enter_in_log();
            run(self).await
        };
        let bounded = async {
            yielded.unwrap_or(Err(Error::Cancelled))?;
            timeout(patience, work)
                .await
                .unwrap_or(Err(Error::TimedOut { tool: tool.name, seconds: patience.as_secs() }))
        };
        let result = cancel.run_until_cancelled(bounded).await.unwrap_or(Err(Error::Cancelled));
        self.learn_secrets();
        self.enter_in_log();
        self.steps.truncate(depth + 1); // a batch that was cut short leaves its step behind
        let plain_key = self.plain_key.take().map(|key| (key.clone(), serde_json::json!({ "key": key })));
        if let Some(Step { args, entry: Some((session, mut entry)), page, .. }) = self.steps.pop() {
            let (target, details) = plain_key.unwrap_or_else(|| loggable(args, result.is_ok()));
            entry.amend(&target, details);
            if let Some((tab, facts)) = page {
                let value = self.data.clone().filter(|_| tool.action_type == "extract");
                entry.set_page(PageFacts { elements: tab.take_used(), value, ..facts });
            }
            session.touch();
            entry.finish(result.as_ref().map_err(Error::to_string).copied()).await;
        }
        result
    }

    pub fn enter_in_log(&mut self) {
        let Some(session) = self.seat.current_session() else { return };
        for step in self.steps.iter_mut().filter(|step| step.entry.is_none()) {
            let (target, details) = loggable(step.args.clone(), false);
            let entry = session.log.begin_at(step.began, step.action_type, &target, &self.client.actor, details);
            step.entry = Some((session.clone(), entry));
        }
    }

    /// The log hides a single character unless it is told this.
    pub fn log_key(&mut self, key: &str) {
        self.plain_key = Some(key.into());
    }

    pub fn say(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    /// Takes in what the pages' password fields have held.
    fn learn_secrets(&self) {
        for session in self.seat.sessions() {
            session
                .context
                .tabs()
                .iter()
                .flat_map(|tab| tab.take_secrets())
                .for_each(|secret| session.secrets.add(&secret));
        }
    }

    pub fn hide_secrets(&self, text: &mut String) {
        self.learn_secrets();
        self.seat.sessions().iter().for_each(|session| session.secrets.hide(text));
    }

    pub async fn tab(&mut self) -> Result<Arc<Tab>> {
        Ok(self.place().await?.tab)
    }

    pub async fn place(&mut self) -> Result<Place> {
        let place = self.seat.place(self.client).await?;
        self.enter_in_log();
        if let Some(step) = self.steps.last_mut().filter(|step| step.page.is_none()) {
            place.tab.take_used();
            step.page = Some((place.tab.clone(), PageFacts::of(&place.tab)));
        }
        Ok(place)
    }

    pub fn view<'t>(&self, tab: &'t Tab) -> View<'t> {
        View::new(tab, self.client.settings.budget)
    }

    pub async fn files(&mut self) -> Result<Arc<Files>> {
        let session = self.seat.home(self.client).await?;
        Ok(self.client.files(&session))
    }

    /// Checks a file name before any work is done for it.
    pub async fn destination(&mut self, name: Option<&Path>) -> Result<Option<PathBuf>> {
        let Some(name) = name else { return Ok(None) };
        self.files().await?.for_saving(name, self.base_dir.as_deref()).map(Some)
    }

    /// Writes to `destination`, or else to a new file in the output folder.
    pub async fn save(&mut self, destination: Option<PathBuf>, default_name: &str, bytes: &[u8]) -> Result<()> {
        let failed = |path: &Path, source| Error::File { verb: "save to", path: path.into(), source };
        let path = match destination {
            Some(path) => path,
            None => {
                self.files().await?.reserve(default_name).map_err(|source| failed(Path::new(default_name), source))?
            }
        };
        tokio::fs::create_dir_all(path.parent().unwrap_or(&path)).await.map_err(|source| failed(&path, source))?;
        tokio::fs::write(&path, bytes).await.map_err(|source| failed(&path, source))?;
        self.say(format!("Saved {}", path.display()));
        self.data = Some(serde_json::json!({ "path": path }));
        Ok(())
    }

    /// Gives `text` whole to a file, or to the reply as far as the budget allows.
    pub async fn deliver(&mut self, destination: Option<PathBuf>, mut text: String) -> Result<()> {
        self.hide_secrets(&mut text); // before the cut, which could leave half of one
        if destination.is_some() {
            return self.save(destination, "", text.as_bytes()).await;
        }
        let shown = text::within_budget(&text, self.client.settings.budget);
        self.say(shown);
        if shown.len() < text.len() {
            self.say(format!(
                "… Cut at {} of {} bytes. Ask for less, or give a `filename` for all of it.",
                shown.len(),
                text.len()
            ));
        }
        Ok(())
    }
}

impl ActionLog {
    /// The type and the target that a call would have in the log.
    pub fn heading(&self, tool: &str, args: &Value) -> (String, String) {
        let r#type = catalogue::find(tool).map_or(tool, |tool| tool.action_type);
        (r#type.into(), self.clean_text(&loggable(args.clone(), false).0))
    }
}

/// The target and the details.
fn loggable(mut args: Value, succeeded: bool) -> (String, Value) {
    for (name, value) in args.as_object_mut().into_iter().flatten() {
        let types_character = || {
            value
                .as_str()
                .and_then(|key| key.parse::<onebrowser_page::Chord>().ok())
                .is_none_or(|chord| chord.is_character())
        };
        match name.as_str() {
            // Each step has its own entry.
            "steps" => *value = value.as_array().map(Vec::len).into(),
            "key" if types_character() => *value = MASK.into(),
            name if !succeeded && TYPED_ARGUMENTS.contains(&name) => *value = MASK.into(),
            _ => {}
        }
    }
    (TARGET_ARGUMENTS.iter().find_map(|name| args[name].as_str()).unwrap_or_default().into(), args)
}
