//! Carries out one call of a turn, and shows it.

use std::time::{Duration, Instant};

use onebrowser_sessions::text::clip;
use onebrowser_sessions::{Image, Reply, Request, catalogue};
use serde_json::{Value, json};
use tokio::time::timeout;
use uuid::Uuid;

use crate::Event;
use crate::history::Call;
use crate::prompt::ASK_PERSON;
use crate::turn::Turn;

const PERSON_PATIENCE: Duration = Duration::from_secs(600);
const LONGEST_SHOWN: usize = 2000;

impl Turn {
    /// A call with a bad `verdict` is shown as failed, and not run.
    pub(crate) async fn act(&mut self, call: &Call, verdict: Result<(), String>) -> Reply {
        let (id, args) = (format!("act_{}", Uuid::new_v4()), Value::from(call.args.clone()));
        let (r#type, target) = match &*call.tool {
            ASK_PERSON => (ASK_PERSON.into(), clip(args["reason"].as_str().unwrap_or_default(), LONGEST_SHOWN).into()),
            tool => self.session.log.heading(tool, &args),
        };
        let label = self.history.meaning_of(&target);
        self.scribe.emit(Event::ActionStart { id: id.clone(), r#type: r#type.clone(), target: target.clone(), label });
        // Before the action, so that a thread never forgets one that may have had its effect.
        let saved = self.scribe.save().await.map_err(|error| format!("Nothing was run: {error}."));
        let began = Instant::now();
        let reply = match verdict.and(saved).and_then(|()| self.briefing.check(call)) {
            Err(refusal) => Reply::failure(refusal),
            Ok(()) if call.tool == ASK_PERSON => self.ask_person(&target).await,
            Ok(()) => self.call(&call.tool, args).await,
        };
        self.scribe.emit(match reply.success {
            true => Event::ActionComplete {
                id,
                r#type,
                target,
                duration: began.elapsed().as_millis() as u64,
                success: true,
            },
            false => Event::ActionError { id, r#type, error: clip(&reply.text, LONGEST_SHOWN).into() },
        });
        for Image { base64, mime_type } in reply.images.iter().cloned() {
            self.scribe.emit(Event::Screenshot { base64, mime_type });
        }
        if let Some(data) = reply.data.as_ref().filter(|_| reply.success) {
            self.show_data(call, data);
        }
        reply
    }

    async fn call(&self, tool: &str, args: Value) -> Reply {
        let stopping = self.scribe.feed.stopping.clone();
        // A tool would give up on the person much sooner, and asking the model again costs money.
        let has_waited = self.session.control.is_held() && catalogue::find(tool).is_some_and(|tool| !tool.read_only);
        if has_waited {
            stopping.run_until_cancelled(timeout(PERSON_PATIENCE, self.session.control.handed_back())).await;
        }
        let mut reply = self.client.call(Request { tool: tool.into(), args, base_dir: None }, stopping.clone()).await;
        if has_waited {
            reply
                .text
                .insert_str(0, "This call waited while the person had control. They may have changed the page.\n");
        }
        if !reply.success && stopping.is_cancelled() {
            reply.text += " It may or may not have had its effect.";
        }
        reply
    }

    /// A batch's data is that of its last step that gives any.
    fn show_data(&mut self, call: &Call, data: &Value) {
        let steps = call.args.get("steps").and_then(Value::as_array).into_iter().flatten();
        let extracts =
            steps.filter_map(|step| step["tool"].as_str()).chain([&*call.tool]).any(|tool| tool == "browser_extract");
        match (data["filename"].as_str(), data["path"].as_str()) {
            (Some(filename), Some(path)) if call.tool != "browser_evaluate" => {
                self.scribe.emit(Event::Download {
                    session_id: self.session.id.clone(),
                    filename: filename.into(),
                    path: path.into(),
                });
            }
            (_, None) if extracts => self.scribe.emit(Event::Extraction { data: data.clone() }),
            _ => {}
        }
    }

    async fn ask_person(&self, reason: &str) -> Reply {
        if reason.is_empty() {
            return Reply::failure("Give the `reason`: what the person is to do.");
        }
        let (feed, control) = (&self.scribe.feed, &self.session.control);
        let entry = self.session.log.begin(ASK_PERSON, reason, &self.client.actor, json!({ "reason": reason }));
        let result = tokio::select! {
            () = async { control.taken().await; control.handed_back().await } => Ok(()),
            () = feed.resumed.notified() => Ok(()),
            () = feed.stopping.cancelled() => Err("The turn was stopped."),
            () = tokio::time::sleep(PERSON_PATIENCE) => Err("The person has not answered. End the turn, and say what you need of them."),
        };
        entry.finish(result.map_err(String::from)).await;
        if let Err(refusal) = result {
            return Reply::failure(refusal);
        }
        let page = self.call("browser_snapshot", Value::Null).await;
        Reply::success(format!("The person has handed back.\n{}", page.text))
    }
}
