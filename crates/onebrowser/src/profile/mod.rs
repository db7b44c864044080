//! `onebrowser profile`: each subcommand is a call of the API, and its reply in words.

mod arguments;

use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use onebrowser_server::local::Link;
use onebrowser_sessions::workspace_of;
use serde_json::{Value, json};

pub use self::arguments::ProfileFlags;
use self::arguments::{ProfileCommand, Settings};
use crate::commands::print;

/// In base64 it still fits in one message to the server.
const LARGEST_FILE_MB: usize = 11;

/// The API's reply, and the same for a person.
type Outcome = (Value, String);

pub async fn run(ProfileFlags { command, json }: ProfileFlags, link: Link) -> Result<()> {
    let (reply, words) = perform(command, &link).await?;
    print(if json { format!("{reply:#}") } else { words });
    Ok(())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn counted(count: &Value, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn lines_or(lines: impl Iterator<Item = String>, none: &str) -> String {
    Some(lines.collect::<Vec<_>>().join("\n")).filter(|lines| !lines.is_empty()).unwrap_or(none.into())
}

/// Never an argument, which other processes and the shell's history would see.
fn read_secret(prompt: &str) -> Result<String> {
    if io::stdin().is_terminal() {
        return Ok(rpassword::prompt_password(format!("{prompt}: "))?);
    }
    Ok(io::stdin().lines().next().transpose()?.unwrap_or_default())
}

fn summary(profile: &Value) -> String {
    let [icon, name, display_name] = ["icon", "name", "displayName"].map(|field| text(&profile[field]));
    let display_name = if display_name == name { String::new() } else { format!(" ({display_name})") };
    let cookies = if profile["hasCookies"] == true { "has cookies" } else { "no cookies" };
    let used = profile["lastUsed"].as_str().and_then(|time| time.split_once('T'));
    let used = used.map_or("never used".into(), |(day, _)| format!("last used {day}"));
    format!("{icon} {name}{display_name}: {}, {cookies}, {used}", counted(&profile["credentialCount"], "credential"))
}

fn details(reply: &Value) -> String {
    let profile = &reply["profile"];
    let (viewport, proxy) = (profile["config"].get("viewport"), profile["config"].get("proxy"));
    let credential = |credential: &Value| {
        let place = credential["domain"].as_str().unwrap_or("no domain yet");
        let totp = if credential["hasTotp"] == true { ", with TOTP" } else { "" };
        format!("Credential {}: {} on {place}{totp}", credential["label"], credential["username"])
    };
    let lines = (viewport.map(|size| format!("Viewport: {}x{}", size["width"], size["height"])).into_iter())
        .chain(proxy.map(|proxy| {
            format!("Proxy: {}{}", text(&proxy["server"]), if proxy["active"] == true { "" } else { " (off)" })
        }))
        .chain(items(&profile["credentials"]).map(credential))
        .chain(items(&profile["unsaved"]).map(|note| text(note).into()));
    lines.fold(summary(profile), |all, line| format!("{all}\n  {line}"))
}

fn edit_of(Settings { name, display_name, icon, viewport, proxy, proxy_username }: Settings) -> Result<Value> {
    let mut edit = json!({ "name": name, "displayName": display_name, "icon": icon, "config": {} });
    if let Some(viewport) = viewport {
        edit["config"]["viewport"] = viewport;
    }
    if proxy.as_deref() == Some("none") {
        edit["config"]["proxy"] = Value::Null;
    } else if proxy.is_some() || proxy_username.is_some() {
        let password = proxy_username.as_ref().map(|_| read_secret("The proxy's password")).transpose()?;
        edit["config"]["proxy"] =
            json!({ "active": true, "server": proxy, "username": proxy_username, "password": password });
    }
    Ok(edit)
}

/// The profile's credentials as an edit that changes none of them, and the position of the one with `label`.
async fn credentials_of(link: &Link, name: &str, label: &str) -> Result<(Vec<Value>, Option<usize>)> {
    let reply = link.api("getProfile", json!({ "name": name })).await?;
    let all: Vec<_> = items(&reply["profile"]["credentials"]).map(|known| json!({ "label": known["label"] })).collect();
    let at = all.iter().position(|known| known["label"] == label.trim());
    Ok((all, at))
}

async fn import(link: &Link, name: String, path: &Path, encoding: Option<String>) -> Result<Outcome> {
    let (mut bytes, most) = (Vec::new(), LARGEST_FILE_MB << 20);
    let read = std::fs::File::open(path).and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes));
    ensure!(
        read.with_context(|| format!("Could not read {path:?}"))? <= most,
        "{path:?} is larger than {LARGEST_FILE_MB} MB."
    );
    let is_state = path.extension().is_some_and(|extension| extension == "json")
        || bytes.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'{');
    let file = json!({ "name": name, "base64": BASE64_STANDARD.encode(bytes), "encoding": encoding });
    let reply = link.api(if is_state { "importState" } else { "importCredentials" }, file).await;
    let reply = reply.with_context(|| path.display().to_string())?;
    let words = if is_state {
        format!(
            "Imported {}, and the storage of {}.",
            counted(&reply["cookies"], "cookie"),
            counted(&reply["origins"], "origin")
        )
    } else {
        let (added, skipped) = (counted(&reply["added"], "credential"), counted(&reply["skipped"], "row"));
        let counts = format!("Added {added}, updated {}, and skipped {skipped} without a password.", reply["updated"]);
        items(&reply["notes"]).fold(counts, |all, note| format!("{all}\n{}", text(note)))
    };
    Ok((reply, words))
}

async fn export(link: &Link, name: String, path: Option<&Path>) -> Result<Outcome> {
    let mut reply = link.api("exportState", json!({ "name": name })).await?;
    items(&reply["leftOut"]).for_each(|note| eprintln!("{}", text(note)));
    let state = reply["storageState"].take();
    let Some(path) = path else { return Ok((state.clone(), format!("{state:#}"))) };
    // Such a file is for its owner's eyes only.
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
        writeln!(file, "{state:#}")?;
        io::Result::Ok(file.persist(path)?)
    };
    write().with_context(|| format!("Could not write {path:?}"))?;
    Ok((
        json!({ "success": true, "path": path }),
        format!("Saved {}. It holds the logins in the clear.", path.display()),
    ))
}

async fn perform(command: ProfileCommand, link: &Link) -> Result<Outcome> {
    let message: fn(&Value) -> String = |reply| text(&reply["message"]).into();
    let (method, params, describe): (_, _, fn(&Value) -> String) = match command {
        ProfileCommand::List => ("listProfiles", json!({}), |reply| {
            lines_or(
                items(&reply["profiles"]).map(summary),
                "There are no profiles. `onebrowser profile create NAME` makes one.",
            )
        }),
        ProfileCommand::Show { name } => ("getProfile", json!({ "name": name }), details),
        ProfileCommand::Create(settings) => ("createProfile", edit_of(settings)?, details),
        ProfileCommand::Edit(settings) => ("updateProfile", edit_of(settings)?, details),
        ProfileCommand::Delete { name } => ("deleteProfile", json!({ "name": name }), message),
        ProfileCommand::SetCredential { name, label, username, domain, totp } => {
            let (mut credentials, at) = credentials_of(link, &name, &label).await?;
            let password = read_secret(if at.is_some() { "Password (empty to keep it)" } else { "Password" })?;
            let mut edit = json!({ "label": label, "username": username, "password": password });
            domain.into_iter().for_each(|domain| edit["domain"] = domain.into());
            if totp {
                edit["totpSecret"] = read_secret("TOTP secret (empty for none)")?.into();
            }
            match at {
                Some(at) => credentials[at] = edit,
                None => credentials.push(edit),
            }
            ("updateProfile", json!({ "name": name, "credentials": credentials }), |reply| summary(&reply["profile"]))
        }
        ProfileCommand::RemoveCredential { name, label } => {
            let (mut credentials, at) = credentials_of(link, &name, &label).await?;
            credentials.remove(at.with_context(|| format!("The profile {name:?} has no credential {label:?}."))?);
            ("updateProfile", json!({ "name": name, "credentials": credentials }), |reply| summary(&reply["profile"]))
        }
        ProfileCommand::Import { name, file, encoding } => return import(link, name, &file, encoding).await,
        ProfileCommand::Export { name, file } => return export(link, name, file.as_deref()).await,
        ProfileCommand::Clear { name: Some(name), .. } => ("clearState", json!({ "name": name }), message),
        ProfileCommand::Clear { name: None, all_workspaces } => {
            let workspace = workspace_of(&std::env::current_dir()?);
            ("forgetWorkspaceLogins", json!({ "workspace": workspace, "all": all_workspaces }), message)
        }
        ProfileCommand::Approvals => ("listApprovals", json!({}), |reply| {
            let line = |approval: &Value| format!("{}  {}", text(&approval["id"]), text(&approval["request"]));
            lines_or(items(&reply["approvals"]).map(line), "No agent is waiting for an approval.")
        }),
        ProfileCommand::Approve { id } => ("answerApproval", json!({ "id": id, "allow": true }), |reply| {
            format!("Allowed: {}", text(&reply["approval"]["request"]))
        }),
        ProfileCommand::Deny { id } => ("answerApproval", json!({ "id": id, "allow": false }), |reply| {
            format!("Denied: {}", text(&reply["approval"]["request"]))
        }),
        ProfileCommand::RotateKey { own_key } => {
            ("rotateVaultKey", json!({ "newKey": own_key.then(|| read_secret("The new key")).transpose()? }), |reply| {
                let verb = if reply["key"]["place"] == "variable" {
                    "Before the server's next start, put it"
                } else {
                    "It is"
                };
                format!("Everything is encrypted with the new key. {verb} in {}.", text(&reply["key"]["description"]))
            })
        }
    };
    let reply = link.api(method, params).await?;
    let words = describe(&reply);
    Ok((reply, words))
}
