//! What the server and each session can choose.

use std::time::Duration;

use clap::{Args, ValueEnum};
use onebrowser_store::vault::{Proxy, Viewport};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::CdpUrl;

/// Where a session's Chromium runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    #[default]
    Local,
    Cdp,
    Anchor,
    Kubernetes,
}

#[derive(Clone, Args)]
#[group(id = "providers")]
#[command(next_help_heading = "Providers")]
pub struct Options {
    /// Where sessions run, unless one asks otherwise
    #[arg(long, value_enum, env = "ONEBROWSER_PROVIDER", default_value = "local")]
    pub provider: Provider,
    /// The browser of `cdp` sessions that name none. Other users can read flags, so put a key in the variable
    #[arg(long, value_name = "URL", env = "ONEBROWSER_CDP_URL", hide_env_values = true)]
    pub cdp_url: Option<String>,
    /// How long a worker pod may stay pending
    #[arg(long, value_name = "SECONDS", env = "ONEBROWSER_START_TIMEOUT", default_value = "90", value_parser = seconds)]
    pub start_timeout: Duration,
    /// How long a broken connection to a remote browser is tried again
    #[arg(long, value_name = "SECONDS", env = "ONEBROWSER_RECONNECT_FOR", default_value = "5", value_parser = seconds)]
    pub reconnect_for: Duration,
    /// The PodTemplate of Kubernetes workers. Without it, that provider is off
    #[arg(long, value_name = "NAME", env = "ONEBROWSER_WORKER_TEMPLATE")]
    #[arg(default_value_if("provider", "kubernetes", "onebrowser-worker"))]
    pub worker_template: Option<String>,
    /// How many workers are kept ready
    #[arg(long, value_name = "COUNT", env = "ONEBROWSER_WARM_WORKERS", default_value_t = 2)]
    pub warm_workers: u8,
    /// How long after the last new session they are removed
    #[arg(long, value_name = "SECONDS", env = "ONEBROWSER_WARM_FOR", default_value = "600", value_parser = seconds)]
    pub warm_for: Duration,
}

pub fn seconds(count: &str) -> Result<Duration, &'static str> {
    count.parse().ok().and_then(|count| Duration::try_from_secs_f64(count).ok()).ok_or("expected a number of seconds")
}

/// What a session asks of its browser. Only a hosted one needs more than the proxy: the rest we do ourselves.
#[derive(Default)]
pub struct Order {
    pub cdp_url: Option<CdpUrl>,
    pub max_duration: Option<Duration>,
    pub idle_timeout: Option<Duration>,
    pub recording: bool,
    pub viewport: Option<Viewport>,
    /// Its name, and whether the session's changes are kept.
    pub profile: Option<(String, bool)>,
    pub proxy: Option<Proxy>,
}
