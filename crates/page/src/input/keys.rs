//! Keys by Playwright's names, on a US keyboard.

use std::str::FromStr;

use onebrowser_cdp::Pending;
use onebrowser_cdp::protocol::{Done, input};
use onebrowser_platform::USES_COMMAND_KEY;
use serde::Deserialize;

use crate::{Error, Result, Tab, text};

pub(crate) const ALT: u8 = 1;
pub(crate) const CONTROL: u8 = 2;
pub(crate) const META: u8 = 4;
pub(crate) const SHIFT: u8 = 8;
/// Bit, name and key code.
const MODIFIER_KEYS: [(u8, &str, u8); 4] =
    [(CONTROL, "Control", 17), (ALT, "Alt", 18), (META, "Meta", 91), (SHIFT, "Shift", 16)];

const NAMED_KEYS: [(&str, u8); 19] = [
    ("Backspace", 8),
    ("Tab", 9),
    ("Enter", 13),
    ("Pause", 19),
    ("CapsLock", 20),
    ("Escape", 27),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("PrintScreen", 44),
    ("Insert", 45),
    ("Delete", 46),
    ("ContextMenu", 93),
    ("NumLock", 144),
];
const ALIASES: [(&str, &str); 11] = [
    ("Return", "Enter"),
    ("NumpadEnter", "Enter"),
    ("Esc", "Escape"),
    ("Del", "Delete"),
    ("Left", "ArrowLeft"),
    ("Up", "ArrowUp"),
    ("Right", "ArrowRight"),
    ("Down", "ArrowDown"),
    ("Ctrl", "Control"),
    ("Cmd", "Meta"),
    ("ControlOrMeta", if USES_COMMAND_KEY { "Meta" } else { "Control" }),
];
/// Code, key code, and the characters without and with Shift.
const PUNCTUATION: [(&str, u8, [char; 2]); 12] = [
    ("Space", 32, [' ', ' ']),
    ("Semicolon", 186, [';', ':']),
    ("Equal", 187, ['=', '+']),
    ("Comma", 188, [',', '<']),
    ("Minus", 189, ['-', '_']),
    ("Period", 190, ['.', '>']),
    ("Slash", 191, ['/', '?']),
    ("Backquote", 192, ['`', '~']),
    ("BracketLeft", 219, ['[', '{']),
    ("Backslash", 220, ['\\', '|']),
    ("BracketRight", 221, [']', '}']),
    ("Quote", 222, ['\'', '"']),
];
const SHIFTED_DIGITS: &str = ")!@#$%^&*(";
/// On macOS these shortcuts belong to the menu bar, so they must be named with the key.
const COMMAND_SHORTCUTS: [(&str, &str); 5] =
    [("KeyA", "selectAll"), ("KeyC", "copy"), ("KeyV", "paste"), ("KeyX", "cut"), ("KeyZ", "undo")];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "u8")]
pub struct Modifiers(pub(crate) u8);

impl From<u8> for Modifiers {
    fn from(bits: u8) -> Self {
        Self(bits & (ALT | CONTROL | META | SHIFT))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Key {
    value: String,
    code: String,
    key_code: u8,
}

/// A key and the modifiers held for it, such as `Control+Shift+K`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chord {
    modifiers: Modifiers,
    key: Key,
}

fn canonical(name: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name)).map_or(name, |(_, canonical)| canonical)
}

pub(crate) fn menu_commands(code: &str, modifiers: Modifiers) -> Vec<&'static str> {
    let is_pressed = |(own, _): &&(&str, &str)| USES_COMMAND_KEY && modifiers.0 == META && *own == code;
    COMMAND_SHORTCUTS.iter().filter(is_pressed).map(|(_, command)| *command).collect()
}

fn printing_keys() -> impl Iterator<Item = (String, u8, [char; 2])> {
    let letters = (b'A'..=b'Z')
        .map(|byte| (format!("Key{}", byte as char), byte, [byte.to_ascii_lowercase() as char, byte as char]));
    let digits = (b'0'..=b'9')
        .zip(SHIFTED_DIGITS.chars())
        .map(|(byte, shifted)| (format!("Digit{}", byte as char), byte, [byte as char, shifted]));
    letters.chain(digits).chain(PUNCTUATION.map(|(code, key_code, characters)| (code.into(), key_code, characters)))
}

impl Key {
    fn modifier(name: &str, key_code: u8) -> Self {
        Self { value: name.into(), code: format!("{name}Left"), key_code }
    }

    fn named(name: &str, shift: bool) -> Option<Self> {
        let name = canonical(name);
        let character = name.parse::<char>().ok();
        let is_it = |known: &str| known.eq_ignore_ascii_case(name);
        let printing = printing_keys()
            .find(|(code, _, characters)| is_it(code) || character.is_some_and(|one| characters.contains(&one)));
        if let Some((code, key_code, [plain, shifted])) = printing {
            return Some(Self {
                value: if shift { shifted } else { character.unwrap_or(plain) }.into(),
                code,
                key_code,
            });
        }
        let function_keys = (1..=12).map(|number| (format!("F{number}"), 111 + number));
        let mut named = NAMED_KEYS.iter().map(|(name, key_code)| (name.to_string(), *key_code)).chain(function_keys);
        (named.find(|(known, _)| is_it(known)).map(|(name, key_code)| Self {
            value: name.clone(),
            code: name,
            key_code,
        }))
        .or_else(|| {
            MODIFIER_KEYS
                .iter()
                .find(|(_, known, _)| is_it(known))
                .map(|(_, name, key_code)| Self::modifier(name, *key_code))
        })
        .or_else(|| character.filter(|one| !one.is_control()).map(|one| Self { value: one.into(), ..Self::default() }))
    }
}

impl Modifiers {
    pub fn names(self) -> Vec<&'static str> {
        MODIFIER_KEYS.iter().filter(|(bit, ..)| self.0 & bit != 0).map(|(_, name, _)| *name).collect()
    }

    pub fn named<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        names.into_iter().try_fold(Self(0), |held, name| {
            let known = MODIFIER_KEYS.iter().find(|(_, known, _)| known.eq_ignore_ascii_case(canonical(name.trim())));
            known.map(|(bit, ..)| Self(held.0 | bit)).ok_or_else(|| {
                Error::Invalid(format!(
                    "{} is not a modifier key. Use Alt, Control, ControlOrMeta, Meta or Shift.",
                    text::quote(&text::clip(name, 30))
                ))
            })
        })
    }
}

impl Chord {
    /// The key that types `character`, if the keyboard has one.
    pub(super) fn typing(character: char) -> Option<Self> {
        let name = if character == '\n' { "Enter".into() } else { character.to_string() };
        Key::named(&name, false).filter(|key| key.key_code != 0).map(|key| Self { modifiers: Modifiers(0), key })
    }

    /// Whether it types a character, which might be part of a password.
    pub fn is_character(&self) -> bool {
        self.modifiers.0 & !SHIFT == 0 && self.key.value.chars().count() == 1
    }

    /// Whether the page may scroll, which it hears of only with the next frame.
    fn may_scroll(&self) -> bool {
        (32..=40).contains(&self.key.key_code)
    }
}

/// As Playwright spells it.
impl std::fmt::Display for Chord {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.modifiers.names().iter().try_for_each(|name| write!(formatter, "{name}+"))?;
        formatter.write_str(&self.key.value)
    }
}

impl FromStr for Chord {
    type Err = Error;

    fn from_str(chord: &str) -> Result<Self> {
        // The last character may be the plus key itself.
        let last_plus = chord[..chord.floor_char_boundary(chord.len().saturating_sub(1))].rfind('+');
        let (held, name) = last_plus.map_or((None, chord), |at| (Some(&chord[..at]), &chord[at + 1..]));
        let modifiers = Modifiers::named(held.into_iter().flat_map(|held| held.split('+')))?;
        let key = Key::named(name, modifiers.0 & SHIFT != 0).ok_or_else(|| {
            Error::Invalid("That is not a key. Use one character, or a name such as Enter, Tab, ArrowDown or Control+a. For text use browser_type.".into())
        })?;
        Ok(Self { modifiers, key })
    }
}

impl Tab {
    fn key_event(&self, down: bool, key: &Key, modifiers: Modifiers) -> Pending<Done> {
        let text = match key.value.as_str() {
            _ if !down || modifiers.0 & !SHIFT != 0 => "",
            "Enter" => "\r",
            value if value.chars().count() == 1 => value,
            _ => "",
        };

        self.session.send(input::KeyEvent {
            r#type: if !down {
                "keyUp"
            } else if text.is_empty() {
                "rawKeyDown"
            } else {
                "keyDown"
            },
            modifiers: modifiers.0,
            key: key.value.clone(),
            code: key.code.clone(),
            windows_virtual_key_code: key.key_code,
            location: MODIFIER_KEYS.iter().any(|(_, name, _)| *name == key.value).into(),
            text: text.into(),
            commands: if down { menu_commands(&key.code, modifiers) } else { Vec::new() },
            ..Default::default()
        })
    }

    fn change_modifiers(&self, modifiers: Modifiers, down: bool) -> Vec<Pending<Done>> {
        let mut held = if down { 0 } else { modifiers.0 };
        let change = |(bit, name, key_code): &(u8, &str, u8)| {
            held ^= bit;
            self.key_event(down, &Key::modifier(name, *key_code), Modifiers(held))
        };
        MODIFIER_KEYS.iter().filter(|(bit, ..)| modifiers.0 & bit != 0).map(change).collect()
    }

    pub(super) fn hold(&self, modifiers: Modifiers) -> Vec<Pending<Done>> {
        self.change_modifiers(modifiers, true)
    }

    pub(super) fn release(&self, modifiers: Modifiers) -> Vec<Pending<Done>> {
        self.change_modifiers(modifiers, false)
    }

    pub(super) async fn strike(&self, Chord { modifiers, key }: &Chord) -> Result<()> {
        let mut events = self.hold(*modifiers);
        events.extend([true, false].map(|down| self.key_event(down, key, *modifiers)));
        events.extend(self.release(*modifiers));
        self.handled(events).await
    }

    pub async fn press(&self, chord: &Chord) -> Result<()> {
        self.strike(chord).await?;
        if chord.may_scroll() {
            self.unless_leaving(self.drawn()).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(chord: &str) -> (u8, String, String) {
        let Chord { modifiers, key } = chord.parse().unwrap();
        (modifiers.0, key.value, key.code)
    }

    #[test]
    fn reads_chords() {
        assert_eq!(parts("ctrl+shift+k"), (CONTROL | SHIFT, "K".into(), "KeyK".into()));
        assert_eq!(parts("Control++"), (CONTROL, "+".into(), "Equal".into()));
        assert_eq!(parts("+"), (0, "+".into(), "Equal".into()));
        assert_eq!(parts("Space"), (0, " ".into(), "Space".into()));
        assert_eq!(parts("é"), (0, "é".into(), String::new()));
    }

    #[test]
    fn refuses_what_is_no_key() {
        for chord in ["", "hello", "Hyper+a", "Control+"] {
            assert!(chord.parse::<Chord>().is_err(), "{chord}");
        }
    }
}
