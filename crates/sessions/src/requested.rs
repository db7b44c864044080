//! Sessions that a program or the playground asks for. No client holds them open, so they have time limits.

use std::path::PathBuf;
use std::sync::Arc;

use onebrowser_cdp::{Launch, locate};

use crate::error::Error;
use crate::profiles::Mode;
use crate::{Hub, Kind, Opening, Placement, Provider, Session, TimeLimits};

pub struct NewSession {
    pub opened_by: &'static str,
    pub browser: Option<PathBuf>,
    pub limits: TimeLimits,
    pub recording: bool,
    pub profile: Option<String>,
    pub placement: Placement,
}

#[derive(Debug, thiserror::Error)]
pub enum CreateError {
    #[error("{0}")]
    Full(String),
    #[error("{0}")]
    NoBrowser(String),
    /// The server is not set up for the provider.
    #[error("{0}")]
    NoProvider(String),
    #[error("{0}")]
    Forbidden(String),
    #[error(transparent)]
    Profile(#[from] onebrowser_store::vault::Error),
}

impl From<Error> for CreateError {
    fn from(error: Error) -> Self {
        match error {
            Error::Full(_) | Error::OverQuota(_) => Self::Full(error.to_string()),
            Error::Vault(error) => Self::Profile(error),
            Error::Provider(onebrowser_providers::Error::Unset(reason)) => Self::NoProvider(reason.into()),
            Error::OwnersProvider => Self::Forbidden(error.to_string()),
            _ => Self::NoBrowser(error.to_string()),
        }
    }
}

impl Hub {
    /// A headless session with one blank tab. It is starting until [`Session::finish_starting`].
    pub async fn create(self: &Arc<Self>, new: NewSession) -> Result<Arc<Session>, CreateError> {
        let place = self.reserve()?;
        let loadout = self.profiles.load_named(new.profile.as_deref(), Mode::Keeping).await?;
        let provider = self.provider_for(&new.placement, loadout.as_deref())?;
        let context = if provider == Provider::Local {
            let executable = locate(new.browser.as_deref(), false).map_err(Error::from)?;
            let proxy = loadout.as_ref().and_then(|loadout| loadout.proxy_server());
            self.take_context(&Launch { executable, display: None, custom: None }, proxy).await?
        } else {
            self.remote_context(provider, new.placement.cdp_url, loadout.as_deref(), Some(new.limits), new.recording)
                .await?
        };
        let profile = self.profiles.apply(loadout.as_deref(), &context).await?;
        if context.tabs().is_empty() {
            context.new_tab().await.map_err(Error::from)?;
        }
        let opening = Opening { kind: Kind::Api, workspace: None, opened_by: new.opened_by };
        let mut session = Session::new(self, opening, context, Some(place)).on_profile(profile);
        (session.provider, session.recording) = (provider, new.recording);
        session.clock.lock().limits = Some(new.limits);
        let session = self.admit(session);
        if session.recording {
            session.start_recording(self.recording(&session.id));
        }
        Ok(session)
    }
}
