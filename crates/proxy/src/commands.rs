//! A client's commands, on their way to Chromium.

use std::borrow::Cow;
use std::sync::Arc;

use onebrowser_cdp as cdp;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::outbox::Ticket;
use crate::peer::Peer;
use crate::rules::Ruling;

const MOST_UNANSWERED: usize = 50_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    #[serde(default)]
    id: i64,
    #[serde(borrow)]
    method: Cow<'a, str>,
    #[serde(default)]
    session_id: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

pub(crate) struct Command<'a> {
    pub ticket: Ticket,
    pub session: cdp::Session,
    pub to_browser: bool,
    pub method: &'a str,
    pub params: &'a RawValue,
}

impl Command<'_> {
    /// For the few commands that are ruled on.
    pub fn parse(&self) -> Result<Value, String> {
        cdp::json::parse(self.params.get()).ok().filter(Value::is_object).ok_or_else(|| "Invalid parameters".into())
    }
}

impl Peer {
    pub(crate) fn take_command(self: &Arc<Self>, message: &[u8]) {
        let Ok(Envelope { id, method, session_id, params }) = serde_json::from_slice(message) else {
            return self.outbox.refuse(
                &Ticket { id: 0, session_id: String::new() },
                "A message must be JSON, with an id and a method",
            );
        };
        let ticket = Ticket { id, session_id: session_id.unwrap_or_default() };
        let params = params.unwrap_or_else(|| serde_json::from_str("{}").expect("it is JSON"));
        if self.take_recorder_mode(&method, params)
            || self.take_report(&method, params)
            || self.take_step(&method, params)
        {
            return;
        }
        let found = {
            let mut state = self.state.lock();
            self.place_steps(&mut state, &ticket.session_id);
            state.attachments.get(&ticket.session_id).map(|own| (own.session.clone(), own.is_browser))
        };
        let Some((session, to_browser)) = found else { return self.outbox.refuse_unknown_session(&ticket) };
        if Arc::strong_count(&self.unanswered) > MOST_UNANSWERED {
            return self.outbox.refuse(&ticket, "Too many commands are waiting for their answers");
        }
        let command = Command { ticket, session, to_browser, method: &method, params };
        let replaced = match self.rule_on_fenced(&command) {
            Ok(replaced) => replaced.map(|params| serde_json::value::to_raw_value(&params).expect("it is JSON")),
            Err(reason) => return self.outbox.refuse(&command.ticket, &reason),
        };
        let params = replaced.as_deref().unwrap_or(params);
        let command = Command { params, ..command };
        match self.rule_on(&command) {
            Ok(Ruling::Pass) => self.forward(command, params, None),
            Ok(Ruling::Rewrite(params, amend)) => {
                self.forward(command, &serde_json::value::to_raw_value(&params).expect("it is JSON"), amend)
            }
            Ok(Ruling::Later) => {}
            Ok(Ruling::Done) => self.outbox.succeed(&command.ticket, &json!({})),
            Err(reason) => self.outbox.refuse(&command.ticket, &reason),
        }
    }

    fn forward(
        self: &Arc<Self>,
        Command { ticket, session, method, .. }: Command,
        params: &RawValue,
        amend: Option<crate::rules::Amend>,
    ) {
        let (peer, counted) = (self.clone(), self.unanswered.clone());
        let makes_context = method == "Target.createBrowserContext";
        let awaits_attachment = method == "Target.createTarget" && self.browser.is_guest();
        session.forward(method, params, move |answer| {
            drop(counted);
            match (answer, amend) {
                (Ok(result), Some(amend)) => {
                    let mut result = cdp::json::parse(result.get()).unwrap_or_default();
                    if awaits_attachment {
                        return peer.answer_when_attached(ticket, result, amend);
                    }
                    amend(&peer, &mut result);
                    if makes_context {
                        return peer.answer_when_signed_in(ticket, result);
                    }
                    peer.outbox.succeed(&ticket, &result);
                }
                (answer, _) => peer.outbox.answer(&ticket, answer),
            }
        });
    }
}
