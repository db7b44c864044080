//! Which server a command talks to: this machine's, or the one at `--server`.

use std::env;

use anyhow::{Context, Result, anyhow};
use onebrowser_server::local::Link;
use onebrowser_server::{Remote, StateDir};

use crate::arguments::server_url;

pub const URL_VARIABLE: &str = "ONEBROWSER_URL";

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().into()).filter(|value: &String| !value.is_empty())
}

pub fn is_chosen() -> bool {
    variable(URL_VARIABLE).is_some()
}

/// The token is never an argument, which other processes would see.
pub fn chosen() -> Result<Option<Remote>> {
    let Some(url) = variable(URL_VARIABLE) else { return Ok(None) };
    let origin = server_url(&url).map_err(|reason| anyhow!("--server, or {URL_VARIABLE}: {reason}."))?;
    let token = variable("ONEBROWSER_TOKEN").context("A remote server needs your token in ONEBROWSER_TOKEN.")?;
    Remote::new(&origin, token).map(Some)
}

/// A `leased` client's tab outlasts this process.
pub fn link(leased: bool) -> Result<Link> {
    Ok(Link::new(StateDir::open()?, leased).via(chosen()?))
}
