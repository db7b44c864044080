//! A change to a profile, as the API takes it, and its checks.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Deserializer};
use utoipa::ToSchema;

use super::profiles::Body;
use super::{CredentialEdit, Error, ProxyEdit, Result, Secrets, Viewport, invalid};

pub(super) const MOST_CREDENTIALS: usize = 5000;
const LONGEST_NAME: usize = 100;
const LONGEST_ICON: usize = 16;
const VIEWPORT_SIDES: std::ops::RangeInclusive<u32> = 1..=10_000;

/// What is left out stays as it is.
#[derive(Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProfileEdit {
    /// Needed for a new profile. It never changes.
    pub name: Option<String>,
    pub display_name: Option<String>,
    pub icon: Option<String>,
    /// The whole list: a credential that is not in it is deleted.
    pub credentials: Option<Vec<CredentialEdit>>,
    pub config: Option<ConfigEdit>,
}

/// Null removes a setting.
#[derive(Clone, Default, Deserialize, ToSchema)]
pub struct ConfigEdit {
    #[serde(default, deserialize_with = "given")]
    pub viewport: Option<Option<Viewport>>,
    #[serde(default, deserialize_with = "given")]
    pub proxy: Option<Option<ProxyEdit>>,
}

/// Tells null from a field that was left out.
pub(super) fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(field: D) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

/// The text, trimmed. The error completes a sentence about its field.
pub(super) fn short_text(text: &str, longest: usize) -> Result<String, String> {
    let text = text.trim();
    if text.is_empty() || text.chars().count() > longest || text.contains(char::is_control) {
        return Err(format!("must be one line of 1 to {longest} characters"));
    }
    Ok(text.into())
}

fn checked(field: &str, text: &str, longest: usize) -> Result<String> {
    short_text(text, longest).map_err(|problem| Error::Invalid(format!("`{field}` {problem}.")))
}

impl ProfileEdit {
    pub(super) fn new_name(&self) -> Result<String> {
        match checked("name", self.name.as_deref().unwrap_or_default(), LONGEST_NAME)? {
            // HTTP clients would take these out of the profile's URL.
            name if matches!(&*name, "." | "..") => invalid("`name` cannot be one or two dots."),
            name => Ok(name),
        }
    }

    pub(super) fn apply(&self, body: &mut Body, secrets: &mut Secrets) -> Result<()> {
        let edited = |field, text: &Option<String>, longest, old: &mut Option<String>| {
            if let Some(text) = text {
                *old = (!text.trim().is_empty()).then(|| checked(field, text, longest)).transpose()?;
            }
            Result::<()>::Ok(())
        };
        edited("displayName", &self.display_name, LONGEST_NAME, &mut body.display_name)?;
        edited("icon", &self.icon, LONGEST_ICON, &mut body.icon)?;
        let ConfigEdit { viewport, proxy } = self.config.clone().unwrap_or_default();
        if let Some(Viewport { width, height }) = viewport.flatten()
            && !(VIEWPORT_SIDES.contains(&width) && VIEWPORT_SIDES.contains(&height))
        {
            return invalid(format!("`config.viewport`: the width and height must be 1 to {}.", VIEWPORT_SIDES.end()));
        }
        body.viewport = viewport.unwrap_or(body.viewport);
        if let Some(edit) = proxy {
            secrets.proxy = edit.map(|edit| edit.apply(secrets.proxy.as_ref())).transpose()?;
        }
        let Some(edits) = &self.credentials else { return Ok(()) };
        if edits.len() > MOST_CREDENTIALS {
            return invalid(format!("`credentials` takes at most {MOST_CREDENTIALS}."));
        }
        let old: HashMap<_, _> =
            secrets.credentials.iter().map(|credential| (&*credential.label, credential)).collect();
        let mut labels = HashSet::new();
        let apply = |(index, edit): (usize, &CredentialEdit)| {
            let fault = |(field, problem)| Error::Invalid(format!("`credentials[{index}].{field}` {problem}."));
            let known_as = edit.previous_label.as_ref().unwrap_or(&edit.label).trim();
            let new = edit.apply(old.get(known_as).copied()).map_err(fault)?;
            if labels.insert(new.label.clone()) { Ok(new) } else { Err(fault(("label", "is used twice".into()))) }
        };
        secrets.credentials = edits.iter().enumerate().map(apply).collect::<Result<_>>()?;
        Ok(())
    }
}
