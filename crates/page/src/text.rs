//! Puts a page's words into a reply so that they stay words: on one line, and never in the shape of a node.

use std::borrow::Cow;

/// `text` in double quotes.
pub fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    push_escaped(&mut quoted, text, true);
    quoted.push('"');
    quoted
}

/// `text` for the end of a line.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    push_escaped(&mut escaped, text, false);
    escaped
}

pub(crate) fn push_escaped(out: &mut String, text: &str, escape_quotes: bool) {
    let escape_quotes = escape_quotes || text.contains("ref=");
    for (at, character) in text.char_indices() {
        let before = &text[..at];
        match character {
            '\n' => out.push_str("\\n"),
            '"' | '\\' if escape_quotes => out.extend(['\\', character]),
            '=' if ends_with_word(before, "ref") => out.push_str("\\="),
            '`' if before.ends_with("``") => out.push_str("\\`"),
            '\u{2028}' | '\u{2029}' => out.push(' '),
            _ if character.is_control() => out.push(' '),
            _ => out.push(character),
        }
    }
}

/// JSON from a page, which stays the same JSON.
pub fn guard_json(json: &str) -> String {
    json.replace("[ref=", "[ref\\u003d")
        .replace("```", "``\\u0060")
        .replace('\u{2028}', "\\u2028")
        .replace('\u{2029}', "\\u2029")
}

/// Text from a page that keeps its line breaks.
pub fn guard_lines(text: &str) -> String {
    text.replace("[ref=", "[ref\\=").replace("```", "``\\`")
}

fn ends_with_word(text: &str, word: &str) -> bool {
    text.strip_suffix(word)
        .is_some_and(|rest| !rest.ends_with(|last: char| last.is_ascii_alphanumeric() || last == '_'))
}

/// A URL, cut to `most` characters, with whatever could end it or start a node percent-encoded.
pub fn url(url: &str, most: usize) -> String {
    let mut out = String::new();
    for character in clip(url, most).chars() {
        if character.is_whitespace() || character.is_control() || matches!(character, '"' | '`') {
            out.extend(character.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            out.push(character);
        }
    }
    out.replace("[ref=", "%5Bref=")
}

/// At most `most` characters, and an ellipsis if there were more.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// What each character adds to the count of a model's tokens, in twelfths.
fn weights(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let mut previous = ' ';
    text.char_indices().map(move |(at, character)| {
        let before = std::mem::replace(&mut previous, character);
        let starts_word = character.is_alphabetic() && !before.is_alphabetic();
        let weight = match character {
            // As in a hash or a key, where no vocabulary helps.
            'a'..='z' | 'A'..='Z' if before.is_ascii_digit() => 12,
            '0'..='9' if before.is_ascii_alphabetic() => 12,
            'A'..='Z' if before.is_ascii_lowercase() => 10,
            'a'..='z' | 'A'..='Z' if starts_word => 8,
            'a'..='z' | ' ' => 1,
            'A'..='Z' => 5,
            '\u{80}'..'\u{800}' => 5,
            _ if character.is_ascii() => 7,
            _ => 12,
        };
        (at, weight)
    })
}

/// An estimate that needs no model's vocabulary.
pub fn tokens(text: &str) -> usize {
    weights(text).map(|(_, weight)| weight).sum::<usize>().div_ceil(12)
}

/// The longest start of `text` that fits in `budget` tokens.
pub fn within_budget(text: &str, budget: usize) -> &str {
    let mut spent = 0;
    let end = weights(text).find(|(_, weight)| {
        spent += weight;
        spent > budget * 12
    });
    &text[..end.map_or(text.len(), |(at, _)| at)]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn hostile() -> impl Strategy<Value = String> {
        let pieces = prop::sample::select(vec![
            "\n", "\r", "\u{2028}", "\u{85}", "- ", "button", " ", "\"", "\\", "[", "ref", "=", "e1", "]", "`", "```",
            "é",
        ]);
        prop::collection::vec(pieces, 0..14).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn page_text_never_forms_a_line_a_ref_or_a_fence(text in hostile()) {
            for written in [quote(&text), escape(&text), url(&text, 100)] {
                prop_assert!(!written.contains(['\n', '\r', '\u{2028}', '\u{85}']), "{written}");
                prop_assert!(!written.contains("[ref=") && !written.contains("```"), "{written}");
            }
        }

        #[test]
        fn a_name_cannot_close_its_quotes(text in hostile()) {
            let quoted = quote(&text);
            prop_assert!(!quoted[1..quoted.len() - 1].replace("\\\\", "").replace("\\\"", "").contains('"'), "{quoted}");
        }
    }
}
