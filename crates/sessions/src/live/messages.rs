//! What a viewer and the server tell each other. The other side is web/playground/src/live/messages.ts.

use std::sync::Arc;

use onebrowser_page::{Highlight, Menu, Modifiers, Picture, Point, Press, Prompt, Step, Stroke, text};
use serde::{Deserialize, Serialize};

use crate::listing::TabInfo;

const LARGEST_TEXT_BYTES: usize = 1 << 20;
/// All files of one choice together.
pub const LARGEST_UPLOAD_BYTES: usize = 50 << 20;
const MOST_FILES: usize = 100;
const FARTHEST_PIXEL: f64 = 1e6;
const LONGEST_KEY_NAME: usize = 40;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    /// All that a view-only key may send.
    Look(Look),
    Do(Errand),
    Input(Input),
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Look {
    /// A picture has been drawn.
    Drawn,
    /// A hidden viewer gets no pictures.
    Visible { visible: bool },
    /// Without a tab, it follows the action again.
    Show { tab: Option<String> },
    /// Asks for the locator of the element there.
    Pick { point: Point, serial: u32 },
}

/// These do not queue behind input, so they work on a page that is stuck.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Errand {
    Control { take: bool },
    Navigate { url: String },
    Go { step: Step },
    NewTab,
    CloseTab { tab: String },
    Dialog { accept: bool, text: Option<String> },
    SignIn { credentials: Option<(String, String)> },
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Input {
    Move {
        point: Point,
        modifiers: Modifiers,
    },
    Down(Press),
    Up(Press),
    Wheel {
        point: Point,
        by: Point,
        modifiers: Modifiers,
    },
    Key(Stroke),
    Insert {
        text: String,
    },
    Compose {
        text: String,
    },
    Paste {
        text: String,
    },
    /// The viewer has lost the focus, and will not hear of keys going up.
    LetGo,
    Choose {
        index: usize,
    },
    /// No files cancel the chooser.
    Upload {
        files: Vec<File>,
    },
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct File {
    pub name: String,
    size: usize,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

impl Message {
    /// One line of JSON. An upload's is followed by the bytes of its files.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let (line, mut rest) =
            bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').map_or(bytes.len(), |at| at + 1));
        if line.len() > LARGEST_TEXT_BYTES {
            return Err("That is more than 1 MB of text.".into());
        }
        let unreadable = |error: String| format!("The message was not understood: {}.", text::clip(&error, 200));
        let mut message: Self = onebrowser_cdp::json::parse(&String::from_utf8_lossy(line))
            .map_err(|error| unreadable(error.to_string()))?;
        if let Self::Input(input) = &mut message {
            input.check().map_err(|flaw| unreadable(flaw.into()))?;
            if let Input::Upload { files } = input {
                for file in files {
                    let own = rest.split_off(..file.size).ok_or_else(|| unreadable("a file is cut short".into()))?;
                    file.bytes = own.into();
                }
            }
        }
        if rest.is_empty() { Ok(message) } else { Err(unreadable("it goes on after its end".into())) }
    }
}

impl Input {
    fn points(&self) -> Vec<Point> {
        match self {
            Self::Move { point, .. } | Self::Down(Press { point, .. }) | Self::Up(Press { point, .. }) => vec![*point],
            Self::Wheel { point, by, .. } => vec![*point, *by],
            _ => Vec::new(),
        }
    }

    fn check(&self) -> Result<(), &'static str> {
        match self {
            _ if self.points().iter().any(|point| point.x.abs().max(point.y.abs()) > FARTHEST_PIXEL) => {
                Err("a point is far outside any page")
            }
            Self::Key(stroke) if stroke.key.len().max(stroke.code.len()) > LONGEST_KEY_NAME => Err("that is no key"),
            Self::Upload { files } if files.len() > MOST_FILES => Err("it holds more than 100 files"),
            _ => Ok(()),
        }
    }

    pub(super) fn payload_bytes(&self) -> usize {
        match self {
            Self::Insert { text } | Self::Compose { text } | Self::Paste { text } => text.len(),
            Self::Upload { files } => files.iter().map(|file| file.size).sum(),
            _ => 0,
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Update {
    View(View),
    #[serde(skip)]
    Picture(Arc<Picture>),
    Highlight(Highlight),
    Cursor {
        cursor: String,
    },
    Menu(Menu),
    Picked {
        serial: u32,
        locator: Option<String>,
        anchor: Option<onebrowser_page::Rect>,
    },
    Copied {
        text: String,
    },
    Refused {
        message: String,
    },
    /// Always the last.
    Ended {
        reason: String,
    },
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    pub(super) tabs: Vec<TabInfo>,
    /// The one that the pictures are of.
    pub(super) tab: Option<String>,
    pub(super) following: bool,
    pub(super) url: String,
    pub(super) loading: bool,
    pub(super) crashed: bool,
    pub(super) can_go_back: bool,
    pub(super) can_go_forward: bool,
    pub(super) prompt: Option<Prompt>,
    pub(super) barrier: Option<Barrier>,
    pub(super) control: Holder,
    pub(super) waiting: usize,
}

/// Why a viewer can only look.
#[derive(Clone, Copy, PartialEq, Serialize, thiserror::Error, Debug)]
#[serde(rename_all = "camelCase")]
pub(super) enum Barrier {
    #[error("This link is view-only.")]
    ViewOnly,
    #[error("A test is running here, and that could change its result.")]
    TestRunning,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Holder {
    Nobody,
    You,
    Another,
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    const KINDS: [&str; 12] =
        ["move", "down", "up", "wheel", "key", "paste", "choose", "upload", "drawn", "show", "navigate", "signIn"];

    fn value() -> impl Strategy<Value = Value> {
        let number = prop_oneof![-2e6..2e6, any::<f64>()];
        prop_oneof![
            any::<i64>().prop_map(Value::from),
            number.clone().prop_map(Value::from),
            ".{0,60}".prop_map(Value::from),
            (number.clone(), number).prop_map(|(x, y)| json!({ "x": x, "y": y })),
            any::<u64>().prop_map(|size| json!([{ "name": "a", "size": size }])),
            Just(Value::Null),
        ]
    }

    /// Has the fields of every kind of message, so that one changed field decides.
    fn sound(kind: &str) -> Value {
        json!({
            "type": kind, "point": { "x": 1, "y": 2 }, "by": { "x": 0, "y": 3 }, "x": 1, "y": 2, "modifiers": 0,
            "count": 1, "down": true, "key": "a", "code": "KeyA", "keyCode": 65, "text": "a", "index": 0, "files": [],
            "url": "a.test",
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_accepted_is_within_the_limits(kind in 0..KINDS.len(), field in 1..15_usize, value in value()) {
            let mut body = sound(KINDS[kind]);
            let lane = ["input", "look", "do"][(kind / 2).saturating_sub(3)];
            let parse = |lane: &str, body: &Value| Message::parse(json!({ lane: body }).to_string().as_bytes());
            prop_assert!(parse(lane, &body).is_ok());
            prop_assert_eq!(parse("look", &body).is_ok(), lane == "look");
            *body.as_object_mut().unwrap().values_mut().nth(field).unwrap() = value;
            match parse(lane, &body) {
                Ok(Message::Input(input)) => {
                    prop_assert!(input.points().iter().all(|point| point.x.hypot(point.y) < 2.0 * FARTHEST_PIXEL));
                    prop_assert!(input.payload_bytes() <= body.to_string().len());
                }
                Ok(_) => {}
                Err(error) => prop_assert!(error.chars().count() < 300),
            }
        }

        #[test]
        fn files_arrive_whole_or_not_at_all(files in vec((".{0,20}", vec(any::<u8>(), 0..50)), 0..5), cut in 1..20_usize) {
            let listed: Vec<_> = files.iter().map(|(name, bytes)| json!({ "name": name, "size": bytes.len() })).collect();
            let mut bytes = format!("{}\n", json!({ "input": { "type": "upload", "files": listed } })).into_bytes();
            files.iter().for_each(|(_, own)| bytes.extend(own));
            let Ok(Message::Input(Input::Upload { files: parsed })) = Message::parse(&bytes) else { panic!("refused") };
            prop_assert_eq!(parsed.into_iter().map(|file| (file.name, file.bytes)).collect::<Vec<_>>(), files);
            prop_assert!(Message::parse(&bytes[..bytes.len() - 1 - cut]).is_err());
            prop_assert!(Message::parse(&[&bytes[..], b"x"].concat()).is_err());
        }

        #[test]
        fn noise_is_refused(bytes in vec(any::<u8>(), 0..200)) {
            prop_assert!(Message::parse(&bytes).is_err());
        }
    }
}
