//! `onebrowser token`: each subcommand is a call of the API.

use anyhow::Result;
use clap::{Args, Subcommand};
use onebrowser_server::local::Link;
use serde_json::{Value, json};

use crate::commands::print;

#[derive(Args)]
pub struct TokenFlags {
    #[command(subcommand)]
    command: TokenCommand,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum TokenCommand {
    /// Print a new user's token. It is shown this once
    Create {
        /// The user's name: small letters, digits, - and _
        name: String,
        /// How many sessions the user may have open [default: the server's --user-sessions]
        #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..))]
        max_sessions: Option<u16>,
    },
    /// List the users, with their open sessions
    List,
    /// End a user's token, connections and sessions
    Revoke {
        name: String,
        /// Also delete the user's profiles, threads, history and files
        #[arg(long)]
        purge: bool,
    },
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn listing(users: &Value) -> String {
    let describe = |user: &Value| match user["revoked"] == true {
        true => format!("{}: revoked", text(&user["name"])),
        false => format!(
            "{}: {} of {} sessions, token made {:.10}",
            text(&user["name"]),
            user["openSessions"],
            user["maxSessions"],
            text(&user["createdAt"])
        ),
    };
    let lines: Vec<_> = users.as_array().into_iter().flatten().map(describe).collect();
    if lines.is_empty() {
        "There are no users. `onebrowser token create NAME` adds one.".into()
    } else {
        lines.join("\n")
    }
}

pub async fn run(TokenFlags { command, json }: TokenFlags, link: Link) -> Result<()> {
    let (method, params, words): (_, _, fn(&Value) -> String) = match command {
        TokenCommand::Create { name, max_sessions } => {
            ("createToken", json!({ "name": name, "maxSessions": max_sessions }), |reply| text(&reply["token"]))
        }
        TokenCommand::List => ("listTokens", json!({}), |reply| listing(&reply["tokens"])),
        TokenCommand::Revoke { name, purge } => {
            ("revokeToken", json!({ "name": name, "purge": purge }), |reply| text(&reply["message"]))
        }
    };
    let reply = link.api(method, params).await?;
    print(if json { format!("{reply:#}") } else { words(&reply) });
    Ok(())
}
