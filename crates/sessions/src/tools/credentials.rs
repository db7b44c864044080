//! Types what the vault holds, for a model that knows only its label.

use std::time::Duration;

use jiff::Timestamp;
use onebrowser_page::text;
use onebrowser_store::vault::Credential;
use schemars::JsonSchema;
use serde::Deserialize;
use url::{Host, Url};

use super::arguments::{Note, Target};
use crate::call::Call;
use crate::catalogue::Tool;
use crate::error::{Error, Result, refuse};
use crate::profiles::Wish;
use crate::seat::Place;
use crate::session::Session;

const LABELS_LISTED: usize = 20;
/// A code with less left would run out before the agent has sent its form.
const FRESH_FOR_SECONDS: u64 = 3;

#[derive(Deserialize, JsonSchema, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Part {
    Username,
    Password,
    Totp,
}

/// Type a username, password or one-time code from the session's profile, without seeing it. It works only on the
/// credential's own site.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FillCredential {
    #[serde(alias = "selector")]
    target: Target,
    /// The credential's label. A wrong one gets the list.
    credential: String,
    /// Which part of it to type.
    field: Part,
    #[serde(rename = "element")]
    _element: Option<Note>,
}

fn is_private(origin: &Url) -> bool {
    origin.scheme() == "https"
        || match origin.host() {
            Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
}

impl FillCredential {
    async fn find(&self, session: &Session, page_url: &str) -> Result<Credential> {
        let mut credentials = session.credentials().await?;
        if let Some(at) = credentials.iter().position(|credential| credential.label == self.credential.trim()) {
            return Ok(credentials.swap_remove(at));
        }
        let Some(profile) = session.profile_name() else {
            return refuse(
                "This session has no profile, and so no credentials. The user can start you with --profile NAME.",
            );
        };
        let page = Url::parse(page_url).ok();
        credentials.sort_by_cached_key(|credential| !page.as_ref().is_some_and(|page| credential.belongs_on(page)));
        let labels: Vec<_> =
            credentials.iter().take(LABELS_LISTED).map(|credential| text::quote(&credential.label)).collect();
        let labels = match credentials.len() {
            0 => "none".into(),
            1..=LABELS_LISTED => labels.join(", "),
            count => format!("{} and {} more", labels.join(", "), count - LABELS_LISTED),
        };
        refuse(format!("The profile {} has no credential of that label. It has {labels}.", text::quote(profile)))
    }

    async fn text(&self, credential: &Credential) -> Result<String> {
        let code = || credential.code_at(Timestamp::now().as_second().unsigned_abs());
        if let Some((_, left @ ..FRESH_FOR_SECONDS)) = code().filter(|_| self.field == Part::Totp) {
            tokio::time::sleep(Duration::from_secs(left)).await;
        }
        let (text, name) = match self.field {
            Part::Username => (credential.username.clone(), "username"),
            Part::Password => (credential.password.clone(), "password"),
            Part::Totp => (code().unwrap_or_default().0, "TOTP secret"),
        };
        if text.is_empty() {
            return refuse(format!("The credential {} has no {name}.", text::quote(&credential.label)));
        }
        Ok(text)
    }
}

fn check_origin(call: &Call, session: &Session, credential: &Credential, origin: Option<&Url>) -> Result<()> {
    let label = text::quote(&credential.label);
    let Some(origin) = origin else {
        return refuse(format!(
            "The credential {label} was not filled: the field's frame is on no domain, or is sandboxed."
        ));
    };
    let place = origin.origin().ascii_serialization();
    match &credential.domain {
        Some(domain) if !credential.belongs_on(origin) => refuse(format!(
            "The credential {label} was not filled: its domain is {domain}, and the field's frame is on {place}."
        )),
        _ if !is_private(origin) => refuse(format!(
            "The credential {label} was not filled: {place} is plain HTTP, which others can read. Use https."
        )),
        Some(_) => Ok(()),
        None => {
            let host = origin.host_str().unwrap_or_default().trim_end_matches('.').into();
            Err(call.client.hub.profiles.approvals.ask(
                call.client,
                session,
                Wish::Bind { label: credential.label.clone(), host },
            ))
        }
    }
}

impl Tool for FillCredential {
    const NAME: &'static str = "browser_fill_credential";
    const POSITIONAL: &'static [&'static str] = &["target", "credential", "field"];

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let Place { session, tab } = call.place().await?;
        let credential = self.find(&session, &tab.url()).await?;
        let text = self.text(&credential).await?;
        let field = call.cause(&tab, tab.credential_field(&self.target, self.field == Part::Password)).await?;
        let field = field.ok_or_else(|| tab.blocker().map_or(Error::Cancelled, Error::Page))?;
        check_origin(call, &session, &credential, field.origin.as_ref())?;
        let filled = session.profile.as_ref().map(|profile| &profile.filled);
        let name = match (self.field, filled) {
            (Part::Password, Some(filled)) => {
                filled.add_password(&text);
                "password"
            }
            (Part::Totp, Some(filled)) => {
                filled.codes.add(&text);
                "current code"
            }
            _ => "username",
        };
        let fill = async {
            tab.fill_credential(&field, &text, self.field != Part::Username).await?;
            Ok(format!("Typed the {name} of {} into {}.", text::quote(&credential.label), field.label))
        };
        call.act(&tab, fill).await
    }
}
