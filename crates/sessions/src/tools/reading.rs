//! Reading the page.

use std::path::PathBuf;

use onebrowser_page::{Format, View, text};
use regex::RegexBuilder;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::{Note, Pattern, Target};
use crate::call::Call;
use crate::catalogue::Tool;
use crate::error::{Error, Result, refuse};
use crate::seat::Place;

/// Show the page as a tree with refs. Actions already reply with what changed, so this is for a fresh look, or for
/// more of a large page.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    /// Show only this element and what is in it.
    #[serde(alias = "selector")]
    target: Option<Target>,
    /// Show only this many levels.
    depth: Option<usize>,
    /// Start at this node, to read a large page in parts from 0.
    offset: Option<usize>,
    /// Add [box=x,y,width,height], in CSS pixels of the frame's viewport.
    #[serde(default)]
    boxes: bool,
    /// Save all of it to this file in the workspace instead.
    filename: Option<PathBuf>,
}

impl Tool for Snapshot {
    const NAME: &'static str = "browser_snapshot";
    const POSITIONAL: &'static [&'static str] = &["target"];
    const READ_ONLY: bool = true;

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let destination = call.destination(self.filename.as_deref()).await?;
        let tab = call.tab().await?;
        let snapshot = match &self.target {
            Some(target) => tab.unless_blocked(tab.capture_part(target, self.boxes)).await?,
            None => tab.unless_blocked(tab.capture(self.boxes)).await?,
        };
        let offset = self.offset.unwrap_or_default();
        if destination.is_some() {
            call.deliver(destination, View::new(&tab, usize::MAX).part(&snapshot, self.depth, offset)).await?;
        } else if self.target.is_some() || self.depth.is_some() || self.offset.is_some() {
            call.say(call.view(&tab).part(&snapshot, self.depth, offset));
        } else {
            call.show_page(&tab, snapshot);
        }
        Ok(())
    }
}

/// Search the whole page, also off screen, and show each match with its ref and surroundings.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Find {
    /// Words to look for, in any case.
    text: Option<String>,
    /// A regular expression instead, plain or as /pattern/i. No look-around or back-references.
    regex: Option<Pattern>,
    /// Show at most this many matches.
    max_results: Option<usize>,
    /// Save all matches to this file in the workspace instead.
    filename: Option<PathBuf>,
}

impl Tool for Find {
    const NAME: &'static str = "browser_find";
    const POSITIONAL: &'static [&'static str] = &["text"];
    const READ_ONLY: bool = true;

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let pattern = match (self.text.filter(|words| !words.trim().is_empty()), self.regex) {
            (Some(words), None) => {
                let words: Vec<_> = words.split_whitespace().map(regex::escape).collect();
                let pattern = RegexBuilder::new(&words.join(r"\s+")).case_insensitive(true).build();
                pattern.map_err(|_| Error::Refused("`text` is too long to search for.".into()))?
            }
            (None, Some(Pattern(pattern))) => pattern,
            _ => return refuse("Give either `text` or `regex`."),
        };
        let destination = call.destination(self.filename.as_deref()).await?;
        let tab = call.tab().await?;
        let snapshot = tab.unless_blocked(tab.snapshot()).await?;
        let most = self.max_results.unwrap_or(usize::MAX).max(1);
        if destination.is_some() {
            return call.deliver(destination, View::new(&tab, usize::MAX).find(&snapshot, &pattern, most)).await;
        }
        call.say(call.view(&tab).find(&snapshot, &pattern, most));
        Ok(())
    }
}

/// Read an element's text, a field's value or an attribute, as JSON.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Extract {
    #[serde(alias = "selector")]
    target: Target,
    /// Read this attribute instead of the text.
    attribute: Option<String>,
    /// Read every match, as a list.
    #[serde(default)]
    multiple: bool,
    /// Save the result to this file in the workspace instead.
    filename: Option<PathBuf>,
}

impl Tool for Extract {
    const NAME: &'static str = "browser_extract";
    const POSITIONAL: &'static [&'static str] = &["target"];
    const READ_ONLY: bool = true;

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let destination = call.destination(self.filename.as_deref()).await?;
        let tab = call.tab().await?;
        let attribute = self.attribute.as_deref();
        let value: Value = match self.multiple {
            true => tab.unless_blocked(tab.extract_all(&self.target, attribute)).await?.into(),
            false => tab.unless_blocked(tab.extract(&self.target, attribute)).await?.into(),
        };
        let json = format!("{value:#}");
        call.data = Some(value);
        let text = if destination.is_some() { json } else { text::guard_json(&json) };
        call.deliver(destination, text).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ResultFormat {
    Json,
    String,
    Default,
}

/// Run JavaScript in the page. Replies with the result, and with any change to the page.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evaluate {
    /// `() => …`, or `element => …` with a target. It may be async.
    function: String,
    #[serde(alias = "selector")]
    target: Option<Target>,
    #[serde(rename = "element")]
    _element: Option<Note>,
    /// `json` uses JSON.stringify and `string` uses String. By default, JSON where that shows the value.
    format: Option<ResultFormat>,
    /// Save the result to this file in the workspace instead.
    filename: Option<PathBuf>,
}

impl Tool for Evaluate {
    const NAME: &'static str = "browser_evaluate";
    const POSITIONAL: &'static [&'static str] = &["function", "target"];

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let destination = call.destination(self.filename.as_deref()).await?;
        let Place { session, tab } = call.place().await?;
        if let Some(filled) = session.filled() {
            tab.unless_blocked(tab.check_holds_none(&|text| filled.find(text))).await?;
        }
        let format = match self.format {
            Some(ResultFormat::Json) => Format::Json,
            Some(ResultFormat::String) => Format::String,
            Some(ResultFormat::Default) | None => Format::Default,
        };
        let Some(result) = call.cause(&tab, tab.evaluate(&self.function, self.target.as_deref(), format)).await? else {
            return call.settle_and_show(&tab).await;
        };
        let value = serde_json::from_str(&result).ok().filter(|_| format != Format::String);
        let text = match &value {
            _ if destination.is_some() => result.clone(),
            Some(_) => text::guard_json(&result),
            None => text::guard_lines(&result),
        };
        call.data = Some(value.unwrap_or(Value::String(result)));
        call.deliver(destination, text).await?;
        call.changes_only = true;
        call.settle_and_show(&tab).await
    }
}
