//! Argument types that several tools share. Each is checked as it is read, before anything is done.

use std::ops::Deref;
use std::time::Duration;

use onebrowser_page as page;
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

const LONGEST_WAIT_MS: u64 = 300_000;

/// A ref such as e12, a CSS selector, text=…, a Playwright locator, or visible text.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Target(pub page::Target);

impl TryFrom<String> for Target {
    type Error = page::Error;

    fn try_from(source: String) -> page::Result<Self> {
        source.parse().map(Self)
    }
}

impl Deref for Target {
    type Target = page::Target;

    fn deref(&self) -> &page::Target {
        &self.0
    }
}

/// The element in your own words, for the log.
#[derive(Deserialize, JsonSchema)]
pub struct Note(#[expect(dead_code, reason = "the log reads it from the raw arguments")] String);

#[derive(Deserialize, JsonSchema, Clone, Copy)]
#[serde(try_from = "u64")]
#[schemars(with = "u64", extend("maximum" = LONGEST_WAIT_MS))]
pub struct Milliseconds(pub Duration);

impl Milliseconds {
    pub const LONGEST: Duration = Duration::from_millis(LONGEST_WAIT_MS);
}

impl TryFrom<u64> for Milliseconds {
    type Error = String;

    fn try_from(count: u64) -> Result<Self, String> {
        if count > LONGEST_WAIT_MS {
            Err(format!("at most {LONGEST_WAIT_MS} ms"))
        } else {
            Ok(Self(Duration::from_millis(count)))
        }
    }
}

/// Plain, or between slashes with flags as in JavaScript.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(source: String) -> Result<Self, regex::Error> {
        let literal = source.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
        let (pattern, flags) =
            literal.filter(|(_, flags)| flags.chars().all(|flag| "gimsu".contains(flag))).unwrap_or((&source, ""));
        let has = |flag| flags.contains(flag);
        RegexBuilder::new(pattern)
            .case_insensitive(has('i'))
            .multi_line(has('m'))
            .dot_matches_new_line(has('s'))
            .build()
            .map(Self)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string or a whole number")]
pub enum TextOrNumber {
    Text(String),
    Number(u64),
}

impl TextOrNumber {
    pub fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => number.to_string(),
        }
    }
}

pub fn yes() -> bool {
    true
}
