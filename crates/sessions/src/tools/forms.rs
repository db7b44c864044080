//! The keyboard and form controls.

use std::sync::Arc;
use std::time::Duration;

use onebrowser_page::{self as page, Chord, Spot, Tab, Typing};
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::{Note, Target, yes};
use crate::call::Call;
use crate::catalogue::{DEFAULT_PATIENCE, Tool};
use crate::error::{Result, refuse};
use crate::seat::Place;
use crate::session::Session;

const MOST_KEYS: usize = 5000;
const MOST_FIELDS: usize = 200;
/// What a slow page may take over one key, or over one field.
const KEY_PATIENCE: Duration = Duration::from_millis(50);
const FIELD_PATIENCE: Duration = Duration::from_secs(1);

async fn type_text(session: &Session, tab: &Tab, target: &Target, text: &str, typing: Typing) -> page::Result<String> {
    tab.type_text(target, text, typing, || session.secrets.add(text)).await
}

/// Type into a field or editor. A date, time, colour or range field takes its whole value, such as 2031-03-04.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Type {
    #[serde(alias = "selector")]
    target: Target,
    /// What to type.
    text: String,
    #[serde(rename = "element")]
    _element: Option<Note>,
    /// Press Enter afterwards.
    #[serde(default)]
    submit: bool,
    /// Press a key for each character, for fields that listen for keys.
    #[serde(default)]
    slowly: bool,
    /// Replace what the field holds. False adds to its end.
    #[serde(default = "yes")]
    clear: bool,
}

impl Tool for Type {
    const NAME: &'static str = "browser_type";
    const POSITIONAL: &'static [&'static str] = &["target", "text"];

    fn patience(&self) -> Duration {
        DEFAULT_PATIENCE + KEY_PATIENCE * if self.slowly { self.text.len().min(MOST_KEYS) as u32 } else { 0 }
    }

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        if self.slowly && self.text.chars().count() > MOST_KEYS {
            return refuse(format!("`slowly` types at most {MOST_KEYS} characters."));
        }
        let Place { session, tab } = call.place().await?;
        let typing = async {
            let sentence = type_text(
                &session,
                &tab,
                &self.target,
                &self.text,
                Typing { replace: self.clear, key_by_key: self.slowly },
            )
            .await?;
            if !self.submit {
                return Ok(sentence);
            }
            let warnings = tab.typing_warnings().await;
            tab.press(&"Enter".parse()?).await?;
            Ok([vec![sentence], warnings].concat().join(" "))
        };
        call.act(&tab, typing).await
    }
}

/// Press a key where the focus is. Replies with what changed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PressKey {
    /// A character, a name such as Enter or ArrowDown, or a shortcut such as Control+a.
    key: String,
}

impl Tool for PressKey {
    const NAME: &'static str = "browser_press_key";
    const POSITIONAL: &'static [&'static str] = &["key"];

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let chord: Chord = self.key.parse()?;
        let tab = call.tab().await?;
        if chord.is_character() && tab.subject(Spot::Focus).await.is_some_and(|focus| !focus.is_secret()) {
            call.log_key(&self.key);
        }
        call.act(&tab, async { tab.press(&chord).await.map(|()| String::new()) }).await
    }
}

/// Choose options in a select, combobox or listbox.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SelectOption {
    #[serde(alias = "selector")]
    target: Target,
    /// The options' labels or values.
    values: Vec<String>,
    #[serde(rename = "element")]
    _element: Option<Note>,
}

impl Tool for SelectOption {
    const NAME: &'static str = "browser_select_option";
    const POSITIONAL: &'static [&'static str] = &["target", "values"];

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let tab = call.tab().await?;
        call.act(&tab, async { Ok(tab.select_options(&self.target, &self.values).await?.0) }).await
    }
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum FieldType {
    Textbox,
    Checkbox,
    Radio,
    Combobox,
    Slider,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Field {
    #[serde(alias = "selector")]
    target: Target,
    r#type: FieldType,
    /// The text, the option's label, or for a checkbox or radio button "true" or "false".
    value: String,
    #[serde(rename = "name")]
    _name: Option<Note>,
    #[serde(rename = "element")]
    _element: Option<Note>,
}

impl Field {
    /// Returns a warning if the field did not take its value as given.
    async fn fill(&self, session: &Session, tab: &Arc<Tab>) -> page::Result<Option<String>> {
        match self.r#type {
            FieldType::Textbox | FieldType::Slider => {
                type_text(session, tab, &self.target, &self.value, Typing { replace: true, key_by_key: false }).await?;
            }
            FieldType::Checkbox | FieldType::Radio => tab.set_checked(&self.target, self.value == "true").await?,
            FieldType::Combobox => {
                let (sentence, has_stayed) =
                    tab.select_options(&self.target, std::slice::from_ref(&self.value)).await?;
                return Ok((!has_stayed).then_some(sentence));
            }
        }
        Ok(None)
    }
}

/// Fill several fields in one call, in order. Stops at the first that fails.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FillForm {
    /// The fields and their values.
    fields: Vec<Field>,
}

impl Tool for FillForm {
    const NAME: &'static str = "browser_fill_form";
    const POSITIONAL: &'static [&'static str] = &["fields"];
    const ACTION: &'static str = "type";

    fn patience(&self) -> Duration {
        DEFAULT_PATIENCE + FIELD_PATIENCE * self.fields.len().min(MOST_FIELDS) as u32
    }

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let count = self.fields.len();
        if !(1..=MOST_FIELDS).contains(&count) {
            return refuse(format!("`fields` takes 1 to {MOST_FIELDS} fields."));
        }
        let is_unclear = |field: &Field| {
            matches!(field.r#type, FieldType::Checkbox | FieldType::Radio) && field.value.parse::<bool>().is_err()
        };
        if let Some(index) = self.fields.iter().position(is_unclear) {
            return refuse(format!("`fields[{index}].value` must be \"true\" or \"false\"."));
        }
        let Place { session, tab } = call.place().await?;
        let mut filled = 0;
        let fill_all = async {
            let mut sentences = vec![format!("Filled {count} of {count} fields.")];
            for field in &self.fields {
                sentences.extend(field.fill(&session, &tab).await?);
                filled += 1;
            }
            Ok(sentences.join("\n"))
        };
        let result = call.act(&tab, fill_all).await;
        match result {
            _ if filled == count => result,
            Ok(()) => refuse(format!("Filled {filled} of {count} fields. The page interrupted the next.")),
            Err(error) => refuse(format!("Filled {filled} of {count} fields. {error}")),
        }
    }
}
