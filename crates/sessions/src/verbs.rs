//! A tool's arguments as words, derived from its schema, for shell verbs and slash commands: `browser_take_screenshot
//! {fullPage}` is `take-screenshot --full-page`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command};
use heck::ToKebabCase;
use serde_json::{Map, Value};

use crate::catalogue::Entry;

fn bare(name: &str) -> &str {
    name.trim_start_matches("browser_")
}

pub fn name_of(tool: &Entry) -> String {
    bare(tool.name).to_kebab_case()
}

pub fn command(tool: &'static Entry) -> Command {
    let (description, schema) = tool.describe();
    let summary = description.split_once(". ").map_or(description.trim_end_matches('.'), |(first, _)| first).to_owned();
    let mut verb = Command::new(name_of(tool)).visible_aliases(tool.alias.map(bare));
    if bare(tool.name).contains('_') {
        verb = verb.alias(bare(tool.name));
    }
    let required =
        |name: &str| schema.get("required").and_then(Value::as_array).is_some_and(|names| names.contains(&name.into()));
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let flag = typed(Arg::new(name), property).long(name.to_kebab_case());
        let flag = if name.to_kebab_case() == *name { flag } else { flag.alias(name) };
        let Some(position) = tool.positional.iter().position(|positional| positional == name) else {
            let is_switch = property["type"] == "boolean";
            let flag =
                if is_switch { flag.num_args(0..=1).require_equals(true).default_missing_value("true") } else { flag };
            verb = verb.arg(flag.required(required(name)));
            continue;
        };
        // It may be given by its flag instead, which is also the way to a value that starts with a dash.
        let positional =
            typed(Arg::new(format!("{name} at {position}")), property).value_name(name.to_kebab_case().to_uppercase());
        verb = verb
            .arg(positional.index(position + 1).conflicts_with(name))
            .arg(flag.hide(true).allow_hyphen_values(true));
    }
    verb.about(summary).long_about(description)
}

fn is_list_of_words(property: &Value) -> bool {
    property["type"] == "array" && property["items"]["type"] == "string"
}

/// Whether a value fits the tool is the server's to say. This only reads it as the schema's type.
fn typed(arg: Arg, property: &Value) -> Arg {
    let description = property["description"].as_str().unwrap_or_default().to_owned();
    let arg = arg.help(description.clone()).allow_negative_numbers(true);
    let (arg, value) =
        if is_list_of_words(property) { (arg.action(ArgAction::Append), &property["items"]) } else { (arg, property) };
    let json = |text: &str| serde_json::from_str::<Value>(text);
    match (value["type"].as_str(), value["enum"].as_array()) {
        (_, Some(choices)) => {
            let choices = choices.iter().filter_map(Value::as_str).map(String::from);
            arg.value_parser(PossibleValuesParser::new(choices).map(Value::from))
        }
        (Some("boolean"), _) => arg
            .value_name("BOOL")
            .hide_possible_values(true)
            .value_parser(clap::builder::BoolishValueParser::new().map(Value::from)),
        (Some("integer" | "number"), _) => {
            arg.value_name("NUMBER").value_parser(move |text: &str| json(text).map_err(|_| "expected a number"))
        }
        (Some("array" | "object"), _) => {
            arg.value_name("JSON").help(format!("{description} As JSON.")).value_parser(json)
        }
        _ => arg.value_name("TEXT").value_parser(clap::builder::StringValueParser::new().map(Value::from)),
    }
}

/// What was given to the tool's [`command`].
pub fn arguments(tool: &Entry, given: &ArgMatches) -> Map<String, Value> {
    let (_, schema) = tool.describe();
    let mut args = Map::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let position = tool.positional.iter().position(|positional| positional == name);
        let by_position = position.and_then(|position| given.get_many::<Value>(&format!("{name} at {position}")));
        let Some(mut values) = by_position.or_else(|| given.get_many::<Value>(name)) else { continue };
        args.insert(
            name.clone(),
            if is_list_of_words(property) { values.cloned().collect() } else { values.next().cloned().into() },
        );
    }
    args
}
