//! `onebrowser run`: a command whose Playwright uses the shared browser.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use onebrowser_server::local::{Begun, Link};
use onebrowser_sessions::{RunOptions, workspace_of};

use crate::arguments::{RunFlags, chosen_browser};

/// As in a shell.
const NOT_FOUND: u8 = 127;
const NOT_EXECUTABLE: u8 = 126;

pub async fn run(flags: RunFlags) -> Result<ExitCode> {
    if flags.print_env {
        let (_link, begun) = begin(&flags).await?;
        let variables = variables(&begun).map(|(name, value)| (name, value.to_string_lossy().into_owned()));
        println!("{:#}", serde_json::json!(BTreeMap::from(variables)));
        return Ok(ExitCode::SUCCESS);
    }
    let (program, arguments) = flags.command.split_first().expect("clap requires a command");
    // On Windows, `npx` is `npx.cmd`.
    let mut command = Command::new(which::which(program).map_or_else(|_| program.clone(), OsString::from));
    command.args(arguments);
    let link = match begin(&flags).await {
        Ok((link, begun)) => {
            command.envs(variables(&begun));
            Some(link)
        }
        // Without its profile the command would run signed out, and around the proxy.
        Err(error) if flags.profile.is_some() || crate::remote::is_chosen() => return Err(error),
        Err(error) => {
            eprintln!("onebrowser: the command runs without the shared browser. {error:#}");
            None
        }
    };
    let status = match tokio::task::spawn_blocking(|| onebrowser_platform::run_in_our_place(command)).await? {
        Ok(status) => status,
        Err(error) => {
            eprintln!("onebrowser: could not run {program:?}: {error}");
            return Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE }));
        }
    };
    if let Some(link) = link {
        link.end_run().await.lines().for_each(|line| eprintln!("onebrowser: {line}"));
    }
    onebrowser_platform::exit_as(status)
}

async fn begin(flags: &RunFlags) -> Result<(Link, Begun)> {
    anyhow::ensure!(!(crate::remote::is_chosen() && flags.hold), "--hold needs a server on this machine.");
    anyhow::ensure!(!(crate::remote::is_chosen() && flags.ide), "--ide needs a server on this machine.");
    let folder = env::current_dir().context("The working folder is gone")?;
    let options = RunOptions {
        workspace: workspace_of(&folder),
        folder,
        ide: flags.ide,
        browser: chosen_browser(),
        keep: flags.keep,
        keep_for: flags.keep_for,
        profile: flags.profile.clone(),
    };
    let link = crate::remote::link(false)?;
    let begun = link.begin_run(options, flags.hold).await?;
    Ok((link, begun))
}

fn variables(begun: &Begun) -> [(&'static str, OsString); 2] {
    let path = begun.preload.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    let mut options = OsString::from(format!("--require \"{path}\" "));
    options.extend(env::var_os("NODE_OPTIONS"));
    [("ONEBROWSER_RUN", begun.handover.clone().into()), ("NODE_OPTIONS", options)]
}
