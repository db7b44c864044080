//! The most recent console messages of a tab, its frames and its workers.

use std::collections::VecDeque;

use onebrowser_cdp::protocol::{log, runtime};
use serde_json::Value;

use crate::{Tab, text};

const MESSAGES_KEPT: usize = 1000;
const LONGEST_MESSAGE: usize = 2000;
const LONGEST_SUMMARY: usize = 300;
const LONGEST_URL: usize = 200;

/// Most severe first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Error,
    Warning,
    Info,
    Debug,
}

impl Level {
    fn named(name: &str) -> Self {
        match name {
            "error" | "assert" => Self::Error,
            "warning" => Self::Warning,
            "debug" | "verbose" | "trace" | "clear" | "startGroup" | "startGroupCollapsed" | "endGroup" => Self::Debug,
            _ => Self::Info,
        }
    }
}

#[derive(Debug, Clone)]
pub struct ConsoleMessage {
    pub level: Level,
    pub text: String,
    /// URL and line, or empty.
    pub source: String,
    page: u32,
}

#[derive(Default)]
pub(crate) struct ConsoleLog {
    messages: VecDeque<ConsoleMessage>,
    page: u32,
    /// Chromium's time of the newest message, and of the newest that it is about to send again.
    newest: f64,
    repeats_until: f64,
}

impl ConsoleLog {
    /// Chromium sends a new session the page's earlier messages.
    pub fn ignore_repeats(&mut self) {
        self.repeats_until = self.newest;
    }

    fn is_new(&mut self, timestamp: f64) -> bool {
        self.newest = self.newest.max(timestamp);
        timestamp > self.repeats_until
    }

    pub fn turn_page(&mut self) {
        self.page += 1;
    }

    pub fn add_call(&mut self, call: runtime::ConsoleCalled) {
        let caller = call.stack_trace.call_frames.into_iter().next().unwrap_or_default();
        if self.is_new(call.timestamp) {
            self.add(Level::named(&call.r#type), &format_arguments(&call.args), &caller.url, caller.line_number);
        }
    }

    pub fn add_entry(&mut self, entry: log::Entry) {
        // A worker's own session reports its messages too.
        if entry.source != "worker" && self.is_new(entry.timestamp) {
            self.add(Level::named(&entry.level), &entry.text, &entry.url, entry.line_number);
        }
    }

    /// Returns the exception's first line.
    pub fn add_exception(&mut self, thrown: runtime::ExceptionThrown) -> Option<String> {
        let exception = self.is_new(thrown.timestamp).then_some(thrown.exception_details)?;
        let message = exception_text(&exception);
        self.add(Level::Error, &format!("Uncaught {message}"), &exception.url, exception.line_number);
        Some(text::clip(message.lines().next().unwrap_or_default(), LONGEST_SUMMARY).into())
    }

    fn add(&mut self, level: Level, message: &str, url: &str, line: i64) {
        if self.messages.len() == MESSAGES_KEPT {
            self.messages.pop_front();
        }
        let source =
            if url.is_empty() { String::new() } else { format!("{}:{}", text::url(url, LONGEST_URL), line + 1) };
        self.messages.push_back(ConsoleMessage {
            level,
            text: text::clip(message, LONGEST_MESSAGE).into(),
            source,
            page: self.page,
        });
    }
}

pub(crate) fn exception_text(exception: &runtime::Exception) -> String {
    exception.exception.as_ref().map_or_else(|| exception.text.clone(), inspect)
}

/// Applies a leading format string as the console does.
fn format_arguments(arguments: &[runtime::RemoteObject]) -> String {
    let mut rest = arguments.iter();
    let mut formatted = String::new();
    if let Some(Value::String(format)) = arguments.first().map(|first| &first.value) {
        rest.next();
        let mut pieces = format.split('%');
        formatted.extend(pieces.next());
        for piece in pieces {
            match piece.starts_with(['s', 'd', 'i', 'f', 'o', 'O', 'c']).then(|| rest.next()).flatten() {
                Some(_) if piece.starts_with('c') => formatted += &piece[1..],
                Some(argument) => formatted += &(inspect(argument) + &piece[1..]),
                None => formatted += &format!("%{piece}"),
            }
        }
    }
    let words: Vec<_> = Some(formatted).filter(|text| !text.is_empty()).into_iter().chain(rest.map(inspect)).collect();
    words.join(" ")
}

/// A value as a console would show it on one line.
pub(crate) fn inspect(object: &runtime::RemoteObject) -> String {
    let is_array = object.subtype.as_deref() == Some("array");
    match (&object.value, &object.preview) {
        (Value::String(text), _) => text.clone(),
        (Value::Null, Some(preview)) if is_array || object.subtype.is_none() => {
            let show = |property: &runtime::PropertyPreview| {
                let value =
                    if property.r#type == "string" { format!("'{}'", property.value) } else { property.value.clone() };
                if is_array { value } else { format!("{}: {value}", property.name) }
            };
            let parts: Vec<_> =
                preview.properties.iter().map(show).chain(preview.overflow.then(|| "…".into())).collect();
            if is_array { format!("[{}]", parts.join(", ")) } else { format!("{{{}}}", parts.join(", ")) }
        }
        (Value::Null, _) => {
            object.description.clone().or(object.subtype.clone()).unwrap_or_else(|| object.r#type.clone())
        }
        (value, _) => value.to_string(),
    }
}

impl Tab {
    /// Oldest first. Without `all`, only those of the current page.
    pub fn console_messages(&self, all: bool) -> Vec<ConsoleMessage> {
        self.read(|state| {
            state.console.messages.iter().filter(|message| all || message.page == state.console.page).cloned().collect()
        })
    }
}
