//! `onebrowser doctor`: one line for each check, with the fix for whatever is wrong.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use onebrowser_chat::{Model, NoModel};
use onebrowser_server::local::{self, Link};
use onebrowser_server::{StateDir, VERSION};
use onebrowser_sessions::{Request, Settings, locate};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::arguments::{Output, chosen_browser};
use crate::commands::{print, with_progress};

enum Finding {
    Sound(String),
    /// An optional part is missing, which is no failure.
    Absent(String),
}

use Finding::{Absent, Sound};

pub async fn run(Output { json }: Output) -> Result<ExitCode> {
    let checks = with_progress("Checking", check_all()).await.into_iter().map(|(name, found)| match found {
        Ok(Sound(detail)) => (name, "ok", detail),
        Ok(Absent(detail)) => (name, "note", detail),
        Err(error) => (name, "FAIL", format!("{error:#}")),
    });
    let checks: Vec<_> = checks.collect();
    if json {
        let entry = |(name, mark, detail): &(_, _, _)| json!({ "name": name, "ok": *mark != "FAIL", "detail": detail });
        print(format_args!("{:#}", json!({ "checks": checks.iter().map(entry).collect::<Vec<_>>() })));
    } else {
        checks.iter().for_each(|(name, mark, detail)| print(format_args!("{mark:4}  {name}: {detail}")));
    }
    Ok(if checks.iter().any(|(_, mark, _)| *mark == "FAIL") { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// A check that rests on one that has failed is left out.
async fn check_all() -> Vec<(&'static str, Result<Finding>)> {
    let browser = locate(chosen_browser().as_deref(), false).map(|found| Sound(found.path.display().to_string()));
    let has_browser = browser.is_ok();
    let mut checks = vec![("browser", browser.map_err(Into::into)), ("display", Ok(display())), ("model", model())];
    let state = match StateDir::open() {
        Ok(state) => state,
        Err(error) => return checks.into_iter().chain([("state folder", Err(error))]).collect(),
    };
    checks.extend([("state folder", state_folder(&state)), ("server", server(&state).await)]);
    if checks[checks.len() - 2..].iter().all(|(_, found)| found.is_ok()) {
        let link = Link::new(state, false);
        checks.push(("vault key", vault_key(&link).await));
        if has_browser {
            checks.push(("sandbox", sandbox(&link).await));
        }
    }
    checks
}

fn display() -> Finding {
    let full = locate(chosen_browser().as_deref(), true).ok().filter(|found| !found.is_headless_shell());
    match (onebrowser_platform::display(), full) {
        (None, _) => {
            Absent("none, so sessions are headless. The playground shows them; for a window, set DISPLAY.".into())
        }
        (_, None) => Absent("the browser cannot open a window. For one, install Chrome or Chromium.".into()),
        (_, Some(full)) => Sound(format!("windows open with {}", full.path.display())),
    }
}

fn model() -> Result<Finding> {
    match Model::from_env() {
        Ok(model) => Ok(Sound(format!("{}, for the chat. It has not been called.", model.name))),
        Err(NoModel::Unset) => Ok(Absent(NoModel::Unset.to_string())),
        Err(invalid) => Err(invalid.into()),
    }
}

fn state_folder(state: &StateDir) -> Result<Finding> {
    let advice = || format!("Cannot write to {:?}. Mend its permissions, or set ONEBROWSER_HOME", state.path());
    tempfile::tempfile_in(state.path()).with_context(advice)?;
    Ok(Sound(state.path().display().to_string()))
}

async fn server(state: &StateDir) -> Result<Finding> {
    let log = state.log_path();
    let Some(running) = local::status(state).await? else {
        return Ok(Sound(format!("{VERSION}, which starts when it is needed. Its log is {}", log.display())));
    };
    ensure!(
        running.version == VERSION,
        "{} is running, and this is {VERSION}. Run `onebrowser stop` once its browsers are not needed.",
        running.version
    );
    Ok(Sound(format!("{VERSION} at {}. Its log is {}", running.url, log.display())))
}

/// The server is asked, as it is its keyring and its variables that count.
async fn vault_key(link: &Link) -> Result<Finding> {
    let reply = link.api("getVaultKey", json!({})).await?;
    Ok(Sound(format!("in {}", reply["key"]["description"].as_str().unwrap_or_default())))
}

/// Chromium does not start if its sandbox cannot.
async fn sandbox(link: &Link) -> Result<Finding> {
    let settings = Settings { name: "doctor".into(), isolated: true, browser: chosen_browser(), ..Settings::default() };
    let request = Request { tool: "browser_snapshot".into(), args: json!({}), base_dir: None };
    let reply = link.call(settings, request, CancellationToken::new()).await;
    ensure!(reply.success, reply.text);
    Ok(match onebrowser_platform::is_root() {
        true => Absent("off, as Chromium has none for root. Run onebrowser as an ordinary user.".into()),
        false => Sound("on; the browser starts and shows a page".into()),
    })
}
