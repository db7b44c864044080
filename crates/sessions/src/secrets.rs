//! Keeps the passwords typed in a session out of its replies, files and log.

use std::borrow::Cow;
use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use parking_lot::Mutex;
use regex::{Captures, Regex};
use serde_json::Value;

pub(crate) const MASK: &str = "••••••";
const SECRETS_KEPT: usize = 200;
/// A shorter one would match ordinary text everywhere. Its field is masked all the same.
const SHORTEST_SEARCHED: usize = 4;
/// A shorter one is hidden only where it stands as a whole word.
pub(crate) const SHORTEST_INSIDE_WORDS: usize = 8;
/// Of a longer one, only this start is searched in its encoded forms.
const LONGEST_ENCODED: usize = 256;

struct Secret {
    text: String,
    pattern: Option<Regex>,
}

#[derive(Default)]
pub(crate) struct Secrets {
    typed: Mutex<VecDeque<Secret>>,
    filled: OnceLock<Arc<Filled>>,
}

/// What the vault has typed. These stand apart, so that no number of other secrets can push a password out.
#[derive(Default)]
pub(crate) struct Filled {
    pub passwords: Secrets,
    pub codes: Secrets,
}

impl Filled {
    fn both(&self) -> [&Secrets; 2] {
        [&self.passwords, &self.codes]
    }

    pub fn is_empty(&self) -> bool {
        self.both().iter().all(|secrets| secrets.typed.lock().is_empty())
    }

    /// Each one that the text holds, in the form that it has there.
    pub fn find(&self, text: &str) -> Vec<String> {
        let mut found = BTreeSet::new();
        for secrets in self.both() {
            for pattern in secrets.typed.lock().iter().filter_map(|secret| secret.pattern.as_ref()) {
                found.extend(pattern.find_iter(text).map(|form| form.as_str().to_owned()));
            }
        }
        found.into_iter().collect()
    }
}

impl Filled {
    /// Also as a snapshot would have it, and as a style sheet could.
    pub fn add_password(&self, text: &str) {
        self.passwords.add(text);
        self.passwords.add(&text.split_whitespace().collect::<Vec<_>>().join(" "));
        if text.chars().count() >= SHORTEST_INSIDE_WORDS {
            [text.to_uppercase(), text.to_lowercase()].iter().for_each(|cased| self.passwords.add(cased));
        }
    }
}

/// Matches one character: as it is, behind backslashes, or encoded for a URL, JSON or HTML.
fn any_form(character: char) -> String {
    let literal = regex::escape(character.encode_utf8(&mut [0; 4]));
    if character.is_ascii_alphanumeric() {
        return literal;
    }
    let bytes: String = character.to_string().bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
    // A form on a Latin-1 page.
    let bytes = u8::try_from(character).map_or(bytes.clone(), |byte| format!("{bytes}|%{byte:02x}"));
    let units: String = character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\+u{unit:04x}")).collect();
    let other = match character {
        ' ' => r"|\+",
        '&' | '<' | '>' | '"' | '\'' => r"|&#?[0-9a-z]{2,4};",
        _ => "",
    };
    format!(r"(?:(?i:{bytes}|{units}){other}|\\*{literal})")
}

/// The stretch of base64 that depends on the text alone, at each of its three alignments.
fn base64_forms(bytes: Vec<u8>) -> impl Iterator<Item = String> {
    (0..3).map(move |lead: usize| {
        let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..lead], &bytes].concat());
        encoded[(lead * 4).div_ceil(3)..(lead + bytes.len()) * 4 / 3].replace('+', "[+-]").replace('/', "[/_]")
    })
}

/// What a page may put into base64: UTF-8, Latin-1 as `btoa` does, JSON as in a token, or a form.
fn spellings(text: &str) -> BTreeSet<Vec<u8>> {
    let json = Value::from(text).to_string();
    let form: String = url::form_urlencoded::byte_serialize(text.as_bytes()).collect();
    let latin_1 = text.chars().map(|character| u8::try_from(character).ok()).collect();
    [Some(text.into()), latin_1, Some(json[1..json.len() - 1].into()), Some(form.into())]
        .into_iter()
        .flatten()
        .collect()
}

fn pattern(text: &str) -> Option<Regex> {
    let length = text.chars().count();
    let text = &text[..text.floor_char_boundary(LONGEST_ENCODED)];
    let edge = |character: Option<char>| {
        length < SHORTEST_INSIDE_WORDS && character.is_some_and(|one| one.is_ascii_alphanumeric())
    };
    let boundary = |character| if edge(character) { r"(?-u:\b)" } else { "" };
    let spelled: String = text.chars().map(any_form).collect();
    let plain = format!("{}{spelled}{}", boundary(text.chars().next()), boundary(text.chars().last()));
    let forms: Vec<_> = [plain]
        .into_iter()
        .chain(spellings(text).into_iter().flat_map(base64_forms).filter(|form| form.len() >= SHORTEST_SEARCHED + 2))
        .collect();
    Regex::new(&forms.join("|")).ok().filter(|_| length >= SHORTEST_SEARCHED)
}

/// Long text is cut with an ellipsis, which may leave the start of a secret.
fn hide_clipped(secret: &str, text: &mut String) {
    if text.contains('…') {
        for (end, _) in
            secret.char_indices().take(LONGEST_ENCODED).skip(SHORTEST_SEARCHED).collect::<Vec<_>>().into_iter().rev()
        {
            *text = text.replace(&format!("{}…", &secret[..end]), &format!("{MASK}…"));
        }
    }
}

impl Secrets {
    pub fn include(&self, filled: Arc<Filled>) {
        let _ = self.filled.set(filled);
    }
    pub fn add(&self, text: &str) {
        let mut secrets = self.typed.lock();
        if text.is_empty() || secrets.iter().any(|secret| secret.text == text) {
            return;
        }
        if secrets.len() == SECRETS_KEPT {
            secrets.pop_front();
        }
        secrets.push_back(Secret { text: text.into(), pattern: pattern(text) });
    }

    pub fn hide(&self, text: &mut String) {
        self.filled.get().into_iter().flat_map(|filled| filled.both()).for_each(|secrets| secrets.hide(text));
        let secrets = self.typed.lock();
        // Longest first, or a secret that begins with another would leave its tail.
        let mut searched: Vec<_> =
            secrets.iter().filter_map(|secret| Some((&secret.text, secret.pattern.as_ref()?))).collect();
        searched.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
        for (secret, pattern) in searched {
            if secret.len() > LONGEST_ENCODED {
                *text = text.replace(secret, MASK);
            }
            // Masking our own word for the field would give such a password away.
            let mask = |found: &Captures| {
                let found = found.get_match();
                let before = &text[..found.start()];
                // So would masking a short word in a path, as in /admin/, and the link would be lost too.
                let is_word =
                    secret.len() < SHORTEST_INSIDE_WORDS && secret.bytes().all(|byte| byte.is_ascii_lowercase());
                if before.ends_with("[type=") || is_word && before.ends_with('/') {
                    found.as_str().to_owned()
                } else {
                    MASK.to_owned()
                }
            };
            if let Cow::Owned(hidden) = pattern.replace_all(text, mask) {
                *text = hidden;
            }
            hide_clipped(secret, text);
        }
    }

    pub fn hide_in(&self, value: &mut Value) {
        match value {
            Value::String(text) if self.typed.lock().iter().any(|secret| secret.text == *text) => *text = MASK.into(),
            Value::String(text) => self.hide(text),
            Value::Array(values) => values.iter_mut().for_each(|value| self.hide_in(value)),
            Value::Object(fields) => fields.values_mut().for_each(|value| self.hide_in(value)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hidden(secret: &str, text: &str) -> String {
        let (secrets, mut text) = (Secrets::default(), text.to_owned());
        secrets.add(secret);
        secrets.hide(&mut text);
        text
    }

    #[test]
    fn hides_each_encoding() {
        let secret = r#"p&ss "wörd"\1"#;
        for form in [
            secret,
            "p%26ss+%22w%C3%B6rd%22%5C1",
            "p%26ss%20%22w%c3%b6rd%22%5c1",
            r#"p&ss \"w\u00f6rd\"\\1"#,
            r"p&amp;ss &quot;wörd&quot;\1",
        ] {
            assert_eq!(hidden(secret, &format!("a={form}&b")), format!("a={MASK}&b"));
        }
        for user in ["a:", "ab:", "abc:"] {
            let header = BASE64_STANDARD_NO_PAD.encode(format!("{user}{secret}"));
            assert!(hidden(secret, &header).replace(MASK, "").len() <= 8, "{header}");
        }
    }

    #[test]
    fn hides_latin_1_and_a_clipped_start_but_not_the_field_s_type() {
        assert_eq!(hidden("geheim-grün", "p=geheim-gr%FCn; geheim-g…"), format!("p={MASK}; {MASK}…"));
        assert_eq!(hidden("geheim-grün1", &BASE64_STANDARD_NO_PAD.encode(b"geheim-gr\xfcn1")), MASK);
        assert_eq!(hidden("password", "[type=password]: password"), format!("[type=password]: {MASK}"));
    }

    #[test]
    fn a_short_password_leaves_longer_words_alone() {
        assert_eq!(hidden("test", "latest test"), format!("latest {MASK}"));
        assert_eq!(hidden("e", "a ref"), "a ref");
        assert_eq!(hidden("admin", "/admin/?p=admin"), format!("/admin/?p={MASK}"));
    }
}
