//! The optional `config.toml` in the state folder. Each key stands in for a variable that is not set: `keep-for` for
//! `ONEBROWSER_KEEP_FOR`. So flags come first, then variables, then the file.

use std::collections::BTreeMap;
use std::{env, fs, io};

use anyhow::{Context, Result, bail};
use clap::{Arg, Command};
use heck::{ToKebabCase, ToShoutySnakeCase};
use onebrowser_server::StateDir;
use toml::Value;

const PREFIX: &str = "ONEBROWSER_";
/// The variables that no flag stands for. Keys and tokens are not among them: they belong in no file of settings.
const WITHOUT_FLAG: [&str; 6] = ["chrome", "log", "model", "model-budget", "model-steps", "model-options"];
const SECRET_WORDS: [&str; 2] = ["token", "key"];

/// Each key, with the flag that checks its value.
fn keys(command: &Command) -> BTreeMap<String, Option<&Arg>> {
    let flags = command.get_subcommands().flat_map(Command::get_arguments).chain(command.get_arguments());
    let keyed = flags
        .filter(|flag| !flag.is_hide_set())
        .filter_map(|flag| Some((flag.get_env()?.to_str()?.strip_prefix(PREFIX)?.to_kebab_case(), Some(flag))));
    let all = keyed.chain(WITHOUT_FLAG.map(|key| (key.into(), None)));
    all.filter(|(key, _)| !key.split('-').any(|word| SECRET_WORDS.contains(&word))).collect()
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text_of).collect::<Vec<_>>().join(","),
        other => serde_json::json!(other).to_string(),
    }
}

fn check(flag: &Arg, value: &Value) -> Result<()> {
    if !flag.get_action().takes_values() {
        return if value.is_bool() { Ok(()) } else { bail!("expected true or false") };
    }
    let alone =
        Arg::new("value").value_parser(flag.get_value_parser().clone()).value_delimiter(flag.get_value_delimiter());
    let parsed = Command::new("").arg(alone).try_get_matches_from(["", "--", &text_of(value)]);
    parsed.map(drop).map_err(|error| match std::error::Error::source(&error) {
        Some(reason) => anyhow::anyhow!("{reason}"),
        None => anyhow::anyhow!("{}", error.kind()),
    })
}

/// The variables to set. `command` is called only if there is a file.
pub fn variables(command: impl FnOnce() -> Command) -> Result<Vec<(String, String)>> {
    let Ok(path) = StateDir::config_path() else { return Ok(Vec::new()) };
    let text = match fs::read_to_string(&path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        read => read.with_context(|| format!("Could not read {path:?}, which must be saved as UTF-8"))?,
    };
    let (table, command) = (text.parse::<toml::Table>().with_context(|| format!("In {path:?}"))?, command());
    let (known, mut variables) = (keys(&command), Vec::new());
    for (key, value) in table {
        let Some(flag) = known.get(&key.to_kebab_case()) else {
            let names = known.into_keys().collect::<Vec<_>>().join(", ");
            bail!("In {path:?}: there is no key `{key}`. The keys are {names}.");
        };
        flag.iter().try_for_each(|flag| check(flag, &value)).with_context(|| format!("In {path:?}: `{key}`"))?;
        let name = format!("{PREFIX}{}", key.to_shouty_snake_case());
        if env::var_os(&name).is_none_or(|set| set.is_empty()) {
            variables.push((name, text_of(&value).replace('\0', "")));
        }
    }
    Ok(variables)
}
