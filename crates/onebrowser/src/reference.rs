//! The tool reference, docs/tools.md.

use std::fmt::Write;

use heck::ToKebabCase;
use onebrowser_sessions::catalogue;
use onebrowser_sessions::verbs;
use serde_json::Value;

const OPENING: &str = "# Tools

This page is the output of `onebrowser tools`. Each tool is an MCP tool and a shell verb. A verb takes the arguments
that are not in its usage line as flags: `fullPage` is `--full-page`. Required arguments are in bold.
";

pub fn markdown() -> String {
    let mut out = String::from(OPENING);
    for tool in catalogue::ALL {
        let (description, schema) = tool.describe();
        let positional = tool.positional.iter().map(|name| format!(" {}", name.to_kebab_case().to_uppercase()));
        let usage = format!("onebrowser {}{}", verbs::name_of(tool), positional.collect::<String>());
        let _ = write!(out, "\n## {}\n\n{}\n\n`{usage}`\n", tool.name, plain(&description));
        let mut rows = String::new();
        write_rows(&mut rows, "", &schema.into());
        if !rows.is_empty() {
            let _ = write!(out, "\n| argument | type | meaning |\n|---|---|---|\n{rows}");
        }
    }
    out
}

fn plain(text: &str) -> String {
    text.replace('*', "\\*").replace('|', "\\|")
}

fn write_rows(out: &mut String, prefix: &str, schema: &Value) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
        let weight = if is_required { "**" } else { "" };
        let meaning = plain(property["description"].as_str().unwrap_or_default());
        let _ = writeln!(out, "| {weight}`{prefix}{name}`{weight} | {} | {meaning} |", type_of(property));
        write_rows(out, &format!("{prefix}{name}[]."), &property["items"]);
    }
}

fn type_of(property: &Value) -> String {
    let each = |key: &str, describe: fn(&Value) -> String| {
        Some(property[key].as_array()?.iter().map(describe).collect::<Vec<_>>().join(" or "))
    };
    let choices =
        each("enum", |choice| format!("`{}`", choice.as_str().unwrap_or_default())).or_else(|| each("anyOf", type_of));
    choices.unwrap_or_else(|| match property["type"].as_str().unwrap_or_default() {
        "array" => format!("list of {}", type_of(&property["items"])),
        other => other.into(),
    })
}
