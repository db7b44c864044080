//! What the model has been told and has said in a thread, in neither wire format.

mod outcome;
mod shrink;

use genai::chat::ContentPart;
use onebrowser_sessions::text::tokens;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use outcome::Outcome;

/// What a wire format adds to each entry.
const FRAMING_TOKENS: usize = 30;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Call {
    pub id: String,
    pub tool: String,
    pub args: Map<String, Value>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub text: String,
    pub calls: Vec<Call>,
    /// Anthropic signs these over all that came before, and refuses them once any of that has changed. The next turn
    /// may have other tools or another model, so they are not stored.
    #[serde(skip)]
    pub thoughts: Vec<ContentPart>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Entry {
    Person(String),
    /// Our own words to the model.
    Note(String),
    Answer(Answer),
    Outcome(Outcome),
}

impl Entry {
    fn estimate_tokens(&self) -> usize {
        let of_call = |call: &Call| FRAMING_TOKENS + tokens(&Value::from(call.args.clone()).to_string());
        FRAMING_TOKENS
            + match self {
                Self::Person(text) | Self::Note(text) => tokens(text),
                Self::Answer(Answer { text, calls, thoughts }) => {
                    tokens(text)
                        + calls.iter().map(of_call).sum::<usize>()
                        + thoughts.iter().map(ContentPart::size).sum::<usize>() / 4
                }
                Self::Outcome(outcome) => outcome.estimate_tokens(),
            }
    }
}

#[derive(Default)]
pub(crate) struct History {
    /// Each with its size in tokens.
    entries: Vec<(Entry, usize)>,
}

impl History {
    pub fn push(&mut self, entry: Entry) {
        let size = entry.estimate_tokens();
        self.entries.push((entry, size));
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().map(|(entry, _)| entry)
    }

    pub fn has_call(&self, id: &str) -> bool {
        self.entries().any(|entry| matches!(entry, Entry::Outcome(outcome) if outcome.call_id == id))
    }

    /// Such as `button "Sign in"` for `e12`.
    pub fn meaning_of(&self, target: &str) -> Option<String> {
        target.strip_prefix('e')?.parse::<u64>().ok()?;
        let mark = format!("[ref={target}]");
        self.entries()
            .rev()
            .find_map(|entry| if let Entry::Outcome(outcome) = entry { outcome.node_before(&mark) } else { None })
    }

    /// The ids of the last answer's calls that have no outcome yet. No model's server accepts a history with one.
    pub fn open_calls(&self) -> Vec<String> {
        let answered = self.entries().rev().take_while(|entry| matches!(entry, Entry::Outcome(_))).count();
        match self.entries().nth_back(answered) {
            Some(Entry::Answer(answer)) => answer.calls.iter().skip(answered).map(|call| call.id.clone()).collect(),
            _ => Vec::new(),
        }
    }

    pub fn tokens(&self) -> usize {
        self.entries.iter().map(|(_, size)| size).sum()
    }
}
