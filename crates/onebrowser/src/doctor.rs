//! `onebrowser doctor`: one line for each check. To add one, write its function and list it in `run`.

use std::process::ExitCode;

use anyhow::Result;
use onebrowser_server::StateDir;
use onebrowser_server::local::Link;
use serde_json::json;

use crate::arguments::Output;
use crate::commands::print;

/// A check gives what it found, or else an error that says how to mend it.
pub async fn run(Output { json }: Output) -> Result<ExitCode> {
    let state = StateDir::open()?;
    let link = Link::new(state.clone(), false);
    let checks = [("state folder", Ok(state.path().display().to_string())), ("vault key", vault_key(&link).await)];
    let checks =
        checks.map(|(name, result)| (name, result.is_ok(), result.unwrap_or_else(|error| format!("{error:#}"))));
    if json {
        let entries = checks.iter().map(|(name, ok, detail)| json!({ "name": name, "ok": ok, "detail": detail }));
        print(format_args!("{:#}", json!({ "checks": entries.collect::<Vec<_>>() })));
    } else {
        for (name, ok, detail) in &checks {
            print(format_args!("{}  {name}: {detail}", if *ok { "ok  " } else { "FAIL" }));
        }
    }
    Ok(if checks.iter().all(|(_, ok, _)| *ok) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The server is asked, as it is its keyring and its variables that count.
async fn vault_key(link: &Link) -> Result<String> {
    let reply = link.api("getVaultKey", json!({})).await?;
    Ok(format!("in {}", reply["key"]["description"].as_str().unwrap_or_default()))
}
