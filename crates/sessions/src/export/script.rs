//! The test as it grows: its pages, its variables, and the listeners that must come before an action.

use std::collections::HashMap;
use std::fmt::Write;

use heck::ToShoutySnakeCase;
use jiff::Timestamp;

use super::statements::Statements;
use crate::log::PageFacts;
use crate::secrets::MASK;
use crate::{Action, Downloaded};

/// Actions of these types start no popup, dialog or download.
const PASSIVE: [&str; 8] =
    ["wait", "extract", "screenshot", "snapshot", "find", "batch", "handle_dialog", "export_test"];

/// When each action that could have caused something began, with its place in the log.
pub(super) struct Causes(Vec<(Timestamp, usize)>);

impl Causes {
    pub fn new(actions: &[Action]) -> Self {
        let is_cause = |action: &Action| action.page.is_some() && !PASSIVE.contains(&action.r#type.as_str());
        let mut causes: Vec<_> = actions
            .iter()
            .enumerate()
            .filter(|(_, action)| is_cause(action))
            .map(|(at, action)| (action.timestamp, at))
            .collect();
        causes.sort();
        Self(causes)
    }

    fn of(&self, time: Timestamp) -> Option<usize> {
        self.0[..self.0.partition_point(|(began, _)| *began <= time)].last().map(|(_, at)| *at)
    }
}

/// The code of one action.
#[derive(Default)]
struct Step {
    /// Its place in the log.
    at: usize,
    page: String,
    /// Gets the page ready.
    opening: Vec<String>,
    listeners: Vec<String>,
    /// Calls on `dialog`, in the order of the dialogs.
    answers: Vec<String>,
    statements: Vec<String>,
}

#[derive(Default)]
pub(super) struct Script {
    steps: Vec<Step>,
    /// Variable names, by tab id.
    pages: HashMap<String, String>,
    /// How many variables have each stem.
    counts: HashMap<String, usize>,
    /// Each secret's environment variable, by what it was typed into.
    secrets: Vec<(String, String)>,
}

/// A string literal, whatever the text holds.
pub(super) fn quote(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    let inner = json[1..json.len() - 1].replace("\\\"", "\"").replace('\'', "\\'");
    format!("'{}'", inner.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029"))
}

/// A comment that the text cannot end.
pub(super) fn comment(text: &str) -> String {
    format!(
        "// {}",
        text.replace(|character: char| character.is_control() || "\u{2028}\u{2029}".contains(character), " ")
    )
}

impl Script {
    fn variable(&mut self, stem: &str, separator: &str) -> String {
        match self.counts.entry(stem.into()).and_modify(|count| *count += 1).or_insert(1) {
            1 => stem.into(),
            count => format!("{stem}{separator}{count}"),
        }
    }

    /// The value of the environment variable for the secret that belongs in `place`.
    pub fn secret(&mut self, place: &str, name: &str) -> String {
        let known = self.secrets.iter().find(|(known, _)| known == place).map(|(_, variable)| variable.clone());
        let variable = known.unwrap_or_else(|| {
            let stem = name.replace(|character: char| !character.is_ascii_alphanumeric(), " ").to_shouty_snake_case();
            let stem = if stem.starts_with(char::is_alphabetic) { stem } else { format!("SECRET_{stem}") };
            let variable = self.variable(&stem, "_");
            self.secrets.push((place.into(), variable.clone()));
            variable
        });
        format!("process.env.{variable} ?? ''")
    }

    /// An expression for logged text, with a variable wherever the log has hidden a secret.
    pub fn text(&mut self, text: &str, place: &str) -> String {
        if !text.contains(MASK) {
            return quote(text);
        }
        let secret = self.secret(place, "password");
        if text == MASK {
            return secret;
        }
        text.split(MASK).map(quote).collect::<Vec<_>>().join(&format!(" + ({secret}) + "))
    }

    /// Where the page repeated a password, in a text or a locator, the log has hidden that too.
    fn restore_echoes(&self, statement: &mut String) {
        let password = self.secrets.iter().rfind(|(_, variable)| variable.contains("PASSWORD"));
        if let Some((_, variable)) = password.filter(|_| !statement.starts_with("//")) {
            *statement = statement.replace(MASK, &format!("' + process.env.{variable} + '"));
        }
    }

    fn step_at(&mut self, at: Option<usize>) -> Option<&mut Step> {
        self.steps.iter_mut().rfind(|step| Some(step.at) == at)
    }

    /// Starts waiting for a page's event before the action at `cause`. Returns the promise's variable.
    fn listen(&mut self, cause: Option<usize>, page: Option<&str>, event: &str) -> Option<String> {
        self.step_at(cause)?;
        let promise = self.variable(&format!("{event}Promise"), "");
        let step = self.step_at(cause)?;
        step.listeners.push(format!("const {promise} = {}.waitForEvent('{event}');", page.unwrap_or(&step.page)));
        Some(promise)
    }

    /// The tab's variable, and the lines that first give the test that page.
    fn page_for(&mut self, facts: &PageFacts, navigates: bool, causes: &Causes) -> (String, Vec<String>) {
        if let Some(known) = self.pages.get(&facts.tab_id) {
            return (known.clone(), Vec::new());
        }
        let page = self.variable("page", "");
        let opener =
            facts.opener.as_ref().and_then(|opener| Some((self.pages.get(&opener.tab_id)?.clone(), opener.at)));
        let popup = opener.and_then(|(opener, at)| self.listen(causes.of(at), Some(&opener), "popup"));
        let mut opening = Vec::new();
        match &popup {
            Some(promise) => opening.push(format!("const {page} = await {promise};")),
            None if self.pages.is_empty() => {}
            None => opening.push(format!("const {page} = await page.context().newPage();")),
        }
        if popup.is_none() && !navigates && facts.url != "about:blank" {
            opening.push(format!("await {page}.goto({});", self.text(&facts.url, "url")));
        }
        self.pages.insert(facts.tab_id.clone(), page.clone());
        (page, opening)
    }

    pub fn add(&mut self, at: usize, action: &Action, causes: &Causes, downloads: &[Downloaded]) {
        let Some(facts) = action.page.as_ref().filter(|_| Statements::covers(action)) else { return };
        let details = &action.details;
        // An action is no cause of what it answers.
        let cause = causes.of(action.timestamp - jiff::SignedDuration::from_nanos(1));
        if action.r#type == "handle_dialog" {
            let answer = match (details["accept"] == true, details["promptText"].as_str()) {
                (true, Some(text)) => format!("accept({})", self.text(text, "prompt")),
                (true, None) => "accept()".into(),
                (false, _) => "dismiss()".into(),
            };
            self.step_at(cause).into_iter().for_each(|step| step.answers.push(answer.clone()));
            return;
        }
        let (page, opening) = self.page_for(facts, details["url"].is_string(), causes);
        let answers_chooser = action.r#type == "file_upload" && facts.elements.is_empty();
        let chooser = answers_chooser.then(|| self.listen(cause, Some(&page), "filechooser")).flatten();
        let mut statements = Statements::write(self, &page, action, facts, chooser);
        statements.iter_mut().for_each(|statement| self.restore_echoes(statement));
        self.steps.push(Step { at, page, opening, statements, ..Step::default() });
        // One event gives one download.
        if let Some(download) = downloads.iter().find(|download| causes.of(download.timestamp) == Some(at))
            && let Some(promise) = self.listen(Some(at), None, "download")
            && let Some(step) = self.steps.last_mut()
        {
            if let [goto] = &mut step.statements[..]
                && action.r#type == "navigate"
            {
                *goto = format!("{}.catch(() => {{}}); // a download is no page", goto.trim_end_matches(';'));
            }
            let name = quote(&download.suggested_name);
            step.statements.push(format!("expect((await {promise}).suggestedFilename()).toBe({name});"));
        }
    }

    /// `None` if it would do nothing.
    pub fn finish(self, title: &str) -> Option<String> {
        let needs =
            self.secrets.iter().map(|(_, name)| format!("expect(process.env.{name}, 'Set {name}').toBeTruthy();"));
        let mut lines: Vec<_> = needs.collect();
        for Step { page, opening, listeners, answers, statements, .. } in self.steps {
            let handler = answers.iter().rev().fold(None, |later: Option<String>, answer| {
                Some(match later {
                    Some(later) => format!("{page}.once('dialog', dialog => {{ {later} return dialog.{answer}; }});"),
                    None => format!("{page}.once('dialog', dialog => dialog.{answer});"),
                })
            });
            lines.extend(opening.into_iter().chain(listeners).chain(handler).chain(statements));
        }
        let mut code = format!(
            "import {{ test, expect }} from '@playwright/test';\n\ntest({}, async ({{ page }}) => {{\n",
            quote(title)
        );
        lines.iter().for_each(|line| _ = writeln!(code, "  {line}"));
        (!lines.is_empty()).then(|| code + "});\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_literal_or_comment() {
        assert_eq!(quote("a'b\"c\\\n\u{2028}\\\""), r#"'a\'b"c\\\n\u2028\\"'"#);
        assert_eq!(comment("a\r\nb\u{2029}c"), "// a  b c");
    }
}
