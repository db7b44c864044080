//! Finds a new session its context: in a browser of our own, or from a provider.

use std::sync::Arc;

use onebrowser_cdp::{Launch, locate};
use onebrowser_page::Context;
use onebrowser_providers::{CdpUrl, Order, Provider};

use crate::error::{Error, Result};
use crate::{Hub, Loadout, Settings, TimeLimits};

/// Where a session asks to run. What it leaves open is the server's choice.
#[derive(Default)]
pub struct Placement {
    pub provider: Option<Provider>,
    pub cdp_url: Option<CdpUrl>,
}

impl Hub {
    /// Refuses a provider that is not the caller's to choose, and a profile that the provider cannot honour.
    pub(crate) fn provider_for(&self, wanted: &Placement, loadout: Option<&Loadout>) -> Result<Provider> {
        // Users must not share a process, as all would at the server's CDP URL.
        let default = match self.providers.default() {
            Provider::Cdp if self.fence.is_some() => Provider::Local,
            default => default,
        };
        let provider = wanted.provider.unwrap_or(default);
        if self.fence.is_some() && ![Provider::Local, default].contains(&provider) {
            return Err(Error::OwnersProvider);
        }
        loadout.filter(|_| provider != Provider::Anchor).map_or(Ok(()), Loadout::check_own_proxy)?;
        Ok(provider)
    }

    /// With a note for the client, if it cannot have the window that it wants.
    pub(crate) async fn local_context(
        &self,
        settings: &Settings,
        proxy: Option<String>,
    ) -> Result<(Arc<Context>, Option<String>)> {
        let executable = locate(settings.browser.as_deref(), settings.display.is_some())?;
        let display = settings.display.clone().filter(|_| !executable.is_headless_shell());
        let note = (display != settings.display)
            .then(|| "The browser is headless: it is a headless shell, which has no window.".to_owned());
        let launch = Launch { executable, display, custom: None };
        match self.take_context(&launch, proxy.clone()).await {
            Err(Error::Launch(error)) if launch.display.is_some() => {
                tracing::warn!(%error, "no window");
                let note = "The browser is headless: it could not open a window on the display.".into();
                Ok((self.take_context(&Launch { display: None, ..launch }, proxy).await?, Some(note)))
            }
            taken => Ok((taken?, note)),
        }
    }

    pub(crate) async fn remote_context(
        &self,
        provider: Provider,
        cdp_url: Option<CdpUrl>,
        loadout: Option<&Loadout>,
        limits: Option<TimeLimits>,
        recording: bool,
    ) -> Result<Arc<Context>> {
        let mut order = Order {
            cdp_url,
            max_duration: limits.map(|limits| limits.max_duration),
            idle_timeout: limits.map(|limits| limits.idle_timeout),
            recording,
            ..loadout.map(Loadout::order).unwrap_or_default()
        };
        // All users have one account there, in which a name would lead to another's logins.
        order.profile.take_if(|_| self.fence.is_some());
        Ok(self.providers.open(provider, order).await?)
    }
}
