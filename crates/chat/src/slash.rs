//! Slash commands: the shell's verbs, typed into a chat. They need no model.

use std::sync::LazyLock;

use onebrowser_sessions::catalogue::{self, Entry};
use onebrowser_sessions::verbs;
use regex::Regex;
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::prompt::is_for_chat;

#[derive(Serialize, ToSchema)]
#[schema(as = SlashCommand)]
pub struct Command {
    /// Without its slash.
    pub name: String,
    /// Those that need no flag.
    pub arguments: Vec<String>,
    pub summary: String,
}

pub fn commands() -> Vec<Command> {
    let describe = |tool: &'static Entry| {
        let verb = verbs::command(tool);
        let arguments = verb.get_positionals().flat_map(|argument| argument.get_value_names().unwrap_or_default());
        let mut arguments: Vec<_> = arguments.map(ToString::to_string).collect();
        arguments.sort_by_key(|shown| {
            tool.positional.iter().position(|name| name.eq_ignore_ascii_case(&shown.replace('-', "")))
        });
        Command { name: verb.get_name().into(), arguments, summary: verb.get_about().unwrap_or_default().to_string() }
    };
    catalogue::ALL.iter().filter(|tool| is_for_chat(tool)).map(describe).collect()
}

#[derive(Debug, PartialEq)]
pub(crate) enum Slash {
    /// In Markdown.
    Help(String),
    Run {
        tool: &'static str,
        args: Map<String, Value>,
    },
    Mistake(String),
}

/// `None` for a message to the model, which may well begin with a path.
pub(crate) fn parse(message: &str) -> Option<Slash> {
    static COMMAND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)^/([a-zA-Z_-]+)(?:\s+(.*))?$").expect("the pattern is valid"));
    let parts = COMMAND.captures(message.trim())?;
    let (name, rest) = (parts[1].to_lowercase(), parts.get(2).map_or("", |rest| rest.as_str()));
    if name == "help" {
        let line = |Command { name, arguments, summary }| {
            format!("- `/{}`: {summary}\n", [vec![name], arguments].concat().join(" "))
        };
        let list: String = commands().into_iter().map(line).collect();
        return Some(Slash::Help(format!("{list}\nAdd `--help` to a command for its flags.")));
    }
    let Some(tool) = catalogue::find(&format!("browser_{}", name.replace('-', "_"))).filter(|tool| is_for_chat(tool))
    else {
        return Some(Slash::Mistake(format!("There is no command /{name}. /help lists them.")));
    };
    let verb = verbs::command(tool).bin_name(format!("/{name}")).no_binary_name(true);
    Some(match verb.try_get_matches_from(words(tool, rest)) {
        Ok(given) => Slash::Run { tool: tool.name, args: verbs::arguments(tool, &given) },
        Err(error) if error.use_stderr() => {
            Slash::Mistake(error.to_string().trim_start_matches("error: ").trim().into())
        }
        Err(help) => Slash::Help(fenced(&help.to_string())),
    })
}

/// Unlike in a shell, only quotes around a whole word count, so selectors stay as typed. And the last argument before
/// the flags needs none: `/click Sign in`.
fn words<'a>(tool: &Entry, line: &'a str) -> Vec<&'a str> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?s)"(.*?)"(?:\s|$)|'(.*?)'(?:\s|$)|(\S+)"#).expect("the pattern is valid"));
    let found: Vec<_> = WORD.captures_iter(line).collect();
    let mut words: Vec<_> = found.iter().map(|word| word.extract::<1>().1[0]).collect();
    let plain = found.iter().take_while(|word| !word[0].starts_with("--")).count();
    let takes_list = |name: &&str| tool.describe().1["properties"][name]["items"]["type"] == "string";
    if tool.positional.last().is_some_and(|last| !takes_list(last)) && plain > tool.positional.len() {
        let last = tool.positional.len() - 1;
        let whole = line[found[last].get_match().start()..found[plain - 1].get_match().end()].trim_end();
        words.splice(last..plain, [whole]);
    }
    words
}

/// A Markdown code block that its text cannot close.
pub(crate) fn fenced(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{}\n{fence}", text.trim_end())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn arguments_are_read_as_a_person_types_them() {
        for (message, expected) in [
            ("/click What's new", json!({ "target": "What's new" })),
            (
                r#"/click getByRole('button', { name: "Go" })"#,
                json!({ "target": r#"getByRole('button', { name: "Go" })"# }),
            ),
            ("/type #search green  tea --submit", json!({ "target": "#search", "text": "green  tea", "submit": true })),
            (r#"/type "Your name" '--x' "#, json!(null)),
            (r#"/type "Your name" Ann"#, json!({ "target": "Your name", "text": "Ann" })),
            ("/select-option e1 a 'b c'", json!({ "target": "e1", "values": ["a", "b c"] })),
            ("/Screenshot --full-page", json!({ "fullPage": true })),
        ] {
            match parse(message) {
                Some(Slash::Run { args, .. }) => assert_eq!(Value::from(args), expected, "{message}"),
                other => assert!(expected.is_null() && matches!(other, Some(Slash::Mistake(_))), "{message}"),
            }
        }
        assert_eq!(parse("/cart/items is broken"), None);
    }
}
