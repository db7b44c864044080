//! JSON as Chromium writes it. JavaScript strings may hold half a surrogate pair, which Rust's cannot.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::DeserializeOwned;

/// Escaped backslashes and whole pairs come first, so that the last alternative sees only lone halves.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|(\\u[dD][89a-fA-F][[:xdigit:]]{2})")
        .expect("the pattern is valid")
});

/// Parses `text`, reading each lone surrogate as U+FFFD.
pub fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| {
        let mend = |found: &Captures| if found.get(1).is_some() { "\u{fffd}".into() } else { found[0].to_owned() };
        serde_json::from_str(&ESCAPES.replace_all(text, mend))
    })
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn mends_lone_surrogates_and_nothing_else() {
        let text: String = parse(r#""a\ud83d b\ude00 \ud83d\ude00 \\ud83d \ud83d\ud83d\ude00""#).unwrap();
        assert_eq!(text, "a\u{fffd} b\u{fffd} 😀 \\ud83d \u{fffd}😀");
    }
}
