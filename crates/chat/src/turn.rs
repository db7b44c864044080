//! The loop: ask the model, run its calls, and give it their outcomes, until it has an answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use genai::chat::ToolCall;
use onebrowser_sessions::text::clip;
use onebrowser_sessions::{Client, Session, catalogue};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::history::{Answer, Call, Entry, History, Outcome};
use crate::model::{Completion, Failure, Remedy};
use crate::prompt::Briefing;
use crate::settings::DEFAULT_BUDGET;
use crate::slash::{self, Slash};
use crate::thread::Scribe;
use crate::{Event, Model, NoModel};

/// Failures of one call, with no change to the page in between.
const MOST_REPEATS: usize = 3;
/// Well inside the shortest idle timeout.
const TOUCH_EVERY: Duration = Duration::from_millis(250);
/// The tokens that a history may always take, whatever the model's server says.
const LEAST_ROOM: usize = 2000;
const LONGEST_NAME: usize = 64;

pub(crate) enum Ending {
    Stopped,
    Failed(String),
}

pub(crate) struct Turn {
    pub session: Arc<Session>,
    pub client: Client,
    pub scribe: Scribe,
    pub history: History,
    pub briefing: Briefing,
}

impl Turn {
    /// Puts the message into the thread.
    pub async fn open(&mut self, message: &str) -> onebrowser_store::Result<()> {
        self.close_calls(
            "onebrowser was shut down before this call had its result. It may or may not have had its effect.",
        );
        if self.scribe.thread.session_id != self.session.id {
            self.scribe.thread.session_id.clone_from(&self.session.id);
            self.note("The thread goes on in another browser session. The earlier tabs and refs are gone.");
        }
        let thread = &mut self.scribe.thread;
        let start = Event::Start { thread_id: thread.id.clone(), turn: thread.turns, message: message.into() };
        thread.turns += 1;
        self.scribe.emit(start);
        self.scribe.save().await
    }

    /// Returns the last event, which is saved but not yet shown.
    pub async fn run(mut self, message: String, model: Result<Model, NoModel>) -> Event {
        let (session, stopping) = (self.session.clone(), self.scribe.feed.stopping.clone());
        let keep_awake = async {
            while session.closed.run_until_cancelled(tokio::time::sleep(TOUCH_EVERY)).await.is_some() {
                session.touch();
            }
            stopping.cancel();
            std::future::pending().await
        };
        let result = tokio::select! {
            result = self.respond(message, model) => result,
            never = keep_awake => never,
        };
        let ending = match result {
            Err(Ending::Stopped) if !session.is_open() => Some(Ending::Failed("The browser session has ended.".into())),
            other => other.err(),
        };
        self.close_calls("This call was not run, as the turn ended first.");
        if ending.is_some() && matches!(self.history.entries().last(), Some(Entry::Answer(_) | Entry::Outcome(_))) {
            self.note(if let Some(Ending::Stopped) = ending {
                "The person stopped the turn here."
            } else {
                "The turn ended early here."
            });
        }
        let done =
            Event::Done { thread_id: self.scribe.thread.id.clone(), stopped: matches!(ending, Some(Ending::Stopped)) };
        if let Some(Ending::Failed(message)) = ending {
            self.scribe.emit(Event::Error { message });
        }
        self.scribe.keep(&done);
        if let Err(error) = self.scribe.save().await {
            self.scribe.feed.push(Event::Error { message: format!("The thread was not saved: {error}.") });
        }
        done
    }

    async fn respond(&mut self, message: String, model: Result<Model, NoModel>) -> Result<(), Ending> {
        self.client.forget_page().await;
        match slash::parse(&message) {
            None => {
                let model = model.map_err(|error| Ending::Failed(error.to_string()))?;
                // When it is sent again after a failure, the model may never have answered it.
                if !matches!(self.history.entries().last(), Some(Entry::Person(last)) if *last == message) {
                    self.remember(Entry::Person(message));
                }
                return self.converse(&model).await;
            }
            Some(Slash::Help(content)) => self.scribe.emit(Event::Message { content }),
            Some(Slash::Mistake(message)) => return Err(Ending::Failed(message)),
            Some(Slash::Run { tool, args }) => {
                // Kept as if the model had made the call, so that it knows the page when it next speaks.
                let call = Call { id: new_call_id(), tool: tool.into(), args };
                self.remember(Entry::Person(message));
                self.remember(Entry::Answer(Answer { calls: vec![call.clone()], ..Answer::default() }));
                let reply = self.act(&call, Ok(())).await;
                if reply.success && reply.images.is_empty() && tool != "browser_extract" {
                    self.scribe.emit(Event::Message { content: slash::fenced(&reply.text) });
                }
                self.remember(Entry::Outcome(Outcome::of(call.id, reply)));
                self.fit(self.room(model.map_or(DEFAULT_BUDGET, |model| model.budget))).await;
            }
        }
        self.unless_stopped()
    }

    async fn converse(&mut self, model: &Model) -> Result<(), Ending> {
        let mut room = self.room(model.budget);
        let mut failures: HashMap<String, usize> = HashMap::new();
        for step in 0..model.steps {
            self.fit(room).await;
            drop(self.scribe.save());
            let (text, result) = self.consult(model).await;
            let Completion { calls, thoughts } = match result {
                Some(Ok(completion)) => completion,
                Some(Err(Failure { remedy: Remedy::DropImages, .. })) if self.history.refuse_images() => {
                    self.scribe.rewrite(&self.history);
                    continue;
                }
                Some(Err(Failure { remedy: Remedy::Shorten, .. }))
                    if text.is_empty() && room.min(self.history.tokens()) > LEAST_ROOM =>
                {
                    room = (room.min(self.history.tokens()) * 2 / 3).max(LEAST_ROOM);
                    continue;
                }
                unfinished => {
                    self.remember_answer(Answer { text, ..Answer::default() });
                    return Err(unfinished
                        .and_then(Result::err)
                        .map_or(Ending::Stopped, |failure| Ending::Failed(failure.message)));
                }
            };
            if calls.is_empty() && text.trim().is_empty() && step == 0 {
                return Err(Ending::Failed("The model's reply was empty.".into()));
            }
            let mut answer = Answer { text, calls: Vec::new(), thoughts };
            let verdicts: Vec<_> = calls.into_iter().map(|call| self.admit(call, &mut answer.calls)).collect();
            let calls = answer.calls.clone();
            self.remember_answer(answer);
            if calls.is_empty() {
                return Ok(());
            }
            for (call, verdict) in calls.into_iter().zip(verdicts) {
                self.unless_stopped()?;
                let reply = self.act(&call, verdict).await;
                let repeats = count_repeats(&mut failures, &call, reply.success);
                self.remember(Entry::Outcome(Outcome::of(call.id, reply)));
                self.unless_stopped()?;
                if repeats >= MOST_REPEATS {
                    return Err(Ending::Failed(format!(
                        "The model repeated the same failing call, {}, {repeats} times, so the turn was ended.",
                        call.tool
                    )));
                }
            }
        }
        Err(Ending::Failed(format!("The turn reached its limit of {} steps. Send a message to go on.", model.steps)))
    }

    /// The model's text so far, and the rest of its reply unless the turn was stopped.
    async fn consult(&mut self, model: &Model) -> (String, Option<Result<Completion, Failure>>) {
        let (mut text, stopping) = (String::new(), self.scribe.feed.stopping.clone());
        let completion = model.complete(&self.briefing, &self.history, |event| {
            if let Event::Message { content } = &event {
                text += content;
            }
            self.scribe.emit(event);
        });
        let result = stopping.run_until_cancelled(completion).await;
        (text, result)
    }

    /// Adds the call in a shape that every model's server takes back. Returns what is wrong with its arguments.
    fn admit(
        &self,
        ToolCall { call_id, fn_name, fn_arguments, .. }: ToolCall,
        calls: &mut Vec<Call>,
    ) -> Result<(), String> {
        let is_plain = |name: &str| {
            (1..=LONGEST_NAME).contains(&name.len())
                && name.chars().all(|one| one.is_ascii_alphanumeric() || "_-".contains(one))
        };
        let is_new = !self.history.has_call(&call_id) && calls.iter().all(|call| call.id != call_id);
        let (args, verdict) = match fn_arguments {
            Value::Object(args) => (args, Ok(())),
            Value::String(text) if text.trim().is_empty() => (Map::new(), Ok(())),
            // They are not quoted back, as they may hold a password.
            _ => (
                Map::new(),
                Err(format!(
                    "The arguments for {} were malformed: they must be one valid JSON object. Nothing was run.",
                    clip(&fn_name, LONGEST_NAME)
                )),
            ),
        };
        calls.push(Call {
            id: if is_plain(&call_id) && is_new { call_id } else { new_call_id() },
            tool: if is_plain(&fn_name) { fn_name } else { "invalid_name".into() },
            args,
        });
        verdict
    }

    /// The tokens that are left for the history, with a margin, since we only estimate them.
    fn room(&self, budget: usize) -> usize {
        (budget - budget / 8).saturating_sub(self.briefing.estimate_tokens()).max(LEAST_ROOM)
    }

    async fn fit(&mut self, room: usize) {
        if self.history.fit(room) {
            self.scribe.rewrite(&self.history);
            // The page that later diffs would start from may have gone.
            self.client.forget_page().await;
        }
    }

    fn unless_stopped(&self) -> Result<(), Ending> {
        if self.scribe.feed.stopping.is_cancelled() { Err(Ending::Stopped) } else { Ok(()) }
    }

    fn close_calls(&mut self, remark: &str) {
        for id in self.history.open_calls() {
            self.remember(Entry::Outcome(Outcome::unfinished(id, remark)));
        }
    }

    fn note(&mut self, note: &str) {
        self.remember(Entry::Note(format!("[onebrowser] {note}")));
    }

    /// An empty one would be refused.
    fn remember_answer(&mut self, answer: Answer) {
        if !answer.calls.is_empty() || !answer.text.trim().is_empty() {
            self.remember(Entry::Answer(answer));
        }
    }

    fn remember(&mut self, entry: Entry) {
        self.scribe.append(&mut self.history, entry);
    }
}

fn new_call_id() -> String {
    format!("call_{}", Uuid::new_v4().simple())
}

/// How often this call has now failed since an action last succeeded. Merely looking at the page does not count as one.
fn count_repeats(failures: &mut HashMap<String, usize>, call: &Call, succeeded: bool) -> usize {
    let mut args = Value::from(call.args.clone());
    args.sort_all_objects();
    let key = format!("{} {args}", call.tool);
    if !succeeded {
        return *failures.entry(key).and_modify(|count| *count += 1).or_insert(1);
    }
    failures.remove(&key);
    if catalogue::find(&call.tool).is_none_or(|tool| !tool.read_only) {
        failures.clear();
    }
    0
}
