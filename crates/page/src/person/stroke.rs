//! A key of a viewer's keyboard, which may be of another kind than the browser's.

use onebrowser_cdp::protocol::input;
use onebrowser_platform::USES_COMMAND_KEY;
use serde::Deserialize;

use crate::Modifiers;
use crate::input::{ALT, CONTROL, META, SHIFT, menu_commands};

/// What a Mac does with a key, and the key that does the same elsewhere, with its modifier and key code.
const MAC_EDITING: [(u8, &str, u8, &str, u8); 8] = [
    (META, "ArrowLeft", 0, "Home", 36),
    (META, "ArrowRight", 0, "End", 35),
    (META, "ArrowUp", CONTROL, "Home", 36),
    (META, "ArrowDown", CONTROL, "End", 35),
    (ALT, "ArrowLeft", CONTROL, "ArrowLeft", 37),
    (ALT, "ArrowRight", CONTROL, "ArrowRight", 39),
    (ALT, "Backspace", CONTROL, "Backspace", 8),
    (ALT, "Delete", CONTROL, "Delete", 46),
];

/// The fields are those of the DOM's `KeyboardEvent`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stroke {
    pub down: bool,
    pub key: String,
    pub code: String,
    pub key_code: u8,
    #[serde(default)]
    pub location: u8,
    #[serde(default)]
    pub repeat: bool,
    #[serde(default)]
    pub modifiers: Modifiers,
    #[serde(default)]
    pub alt_graph: bool,
    /// The viewer's keyboard is a Mac's.
    #[serde(default)]
    pub mac: bool,
}

impl Modifiers {
    /// Command on a Mac is Control elsewhere.
    pub(super) fn sent_from(self, mac: bool) -> Self {
        let (theirs, ours) = if mac { (META, CONTROL) } else { (CONTROL, META) };
        if mac == USES_COMMAND_KEY || self.0 & theirs == 0 { self } else { Self(self.0 & !theirs | ours) }
    }
}

impl Stroke {
    fn is_single(&self) -> bool {
        self.key.chars().count() == 1
    }

    /// The key that means the same to our browser.
    pub fn translated(mut self) -> Self {
        let held = self.modifiers.0 & !SHIFT;
        // These only choose the character.
        if self.is_single() && (self.alt_graph || self.mac && held == ALT) {
            self.modifiers.0 &= SHIFT;
            return self;
        }
        let editing = MAC_EDITING.iter().find(|(modifier, key, ..)| (*modifier, *key) == (held, &self.key));
        if let Some(&(_, _, modifier, key, key_code)) = editing.filter(|_| self.mac && !USES_COMMAND_KEY) {
            let modifiers = Modifiers(self.modifiers.0 & SHIFT | modifier);
            return Self { key: key.into(), code: key.into(), key_code, modifiers, ..self };
        }
        Self { modifiers: self.modifiers.sent_from(self.mac), ..self }
    }

    pub fn is_character(&self) -> bool {
        self.is_single() && self.modifiers.0 & !SHIFT == 0
    }

    pub fn is_modifier(&self) -> bool {
        ["Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock", "Dead"].contains(&self.key.as_str())
    }

    pub(super) fn may_use_clipboard(&self) -> bool {
        match self.key_code {
            b'C' | b'V' | b'X' => self.modifiers.0 & (CONTROL | META) != 0,
            _ => {
                ["Insert", "Delete", "Copy", "Cut", "Paste"].contains(&self.key.as_str())
                    || matches!(self.key_code, 45 | 46)
            }
        }
    }

    /// As `browser_press_key` takes it.
    pub fn chord(&self) -> String {
        let key = if self.key == " " { "Space" } else { &self.key };
        self.modifiers.names().into_iter().chain([key]).collect::<Vec<_>>().join("+")
    }

    pub(super) fn event(&self) -> input::KeyEvent {
        let text = match self.key.as_str() {
            "Enter" if self.down && self.modifiers.0 & !SHIFT == 0 => "\r",
            key if self.down && self.is_character() => key,
            _ => "",
        };
        input::KeyEvent {
            r#type: match (self.down, text) {
                (false, _) => "keyUp",
                (true, "") => "rawKeyDown",
                (true, _) => "keyDown",
            },
            modifiers: self.modifiers.0,
            key: self.key.clone(),
            code: self.code.clone(),
            windows_virtual_key_code: self.key_code,
            location: if self.location < 3 { self.location } else { 0 },
            text: text.into(),
            commands: if self.down { menu_commands(&self.code, self.modifiers) } else { Vec::new() },
            auto_repeat: Some(self.repeat),
            is_keypad: Some(self.location == 3),
        }
    }
}
