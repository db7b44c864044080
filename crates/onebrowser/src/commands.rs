//! Runs the commands, and prints their results.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::CommandFactory;
use onebrowser_server::local::{self, Link};
use onebrowser_server::{Lifetime, Options, StateDir, mcp};
use onebrowser_sessions::{AddressRule, HubOptions, Reply, Request, Retention};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::arguments::{Command, Output, ServeFlags, ShellFlags, chosen_browser};
use crate::{reference, remote};

/// As in init scripts.
const NOT_RUNNING: u8 = 3;

pub async fn run(command: Command) -> Result<ExitCode> {
    let link = || remote::link(false);
    match command {
        Command::Open => open_playground(link()?).await?,
        Command::Mcp(flags) => mcp::serve_stdio(link()?, flags.settings()).await?,
        Command::Run(flags) => return crate::run::run(flags).await,
        Command::Chat(flags) => return crate::chat::run(flags).await,
        Command::Serve(flags) => serve(*flags).await?,
        Command::Worker(flags) => {
            let stop = onebrowser_platform::shutdown_signal()?;
            onebrowser_providers::worker::run(flags, chosen_browser().as_deref(), stop)
                .await
                .map_err(anyhow::Error::from_boxed)?;
        }
        Command::Stop if remote::is_chosen() => {
            anyhow::bail!("A remote server can be stopped only on its own machine.")
        }
        Command::Status(output) if remote::is_chosen() => remote_status(link()?, output).await?,
        Command::Status(output) => return status(output).await,
        Command::Stop if local::stop(&StateDir::open()?).await? => print("Stopped the server."),
        Command::Stop => print("No server is running."),
        Command::List(Output { json }) => {
            let Reply { text, data, .. } = link()?.list().await?;
            print(if json { format!("{:#}", data.unwrap_or_default()) } else { text });
        }
        Command::Close { id: Some(id), shell } => return Ok(show(link()?.close(id).await?, &shell.output)),
        Command::Close { id: None, shell } => return call("browser_close", json!({}), shell).await,
        Command::Openapi => print(format_args!("{:#}", *onebrowser_server::OPENAPI)),
        Command::Profile(flags) => crate::profile::run(flags, link()?).await?,
        Command::Token(flags) => crate::token::run(flags, link()?).await?,
        Command::Doctor(output) => return crate::doctor::run(output).await,
        Command::Export { id, from, to, actor, name } => {
            let params = json!({ "id": id, "from": from, "to": to, "actor": actor, "name": name });
            print(link()?.api("exportTest", params).await?["code"].as_str().unwrap_or_default().trim_end());
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut crate::verbs::add_to(crate::Cli::command()), "onebrowser", &mut script);
            print(String::from_utf8(script)?.trim_end());
        }
        Command::Tools => print(reference::markdown().trim_end()),
    }
    Ok(ExitCode::SUCCESS)
}

async fn open_playground(link: Link) -> Result<()> {
    let url = link.sign_in_link().await?;
    print(format_args!("This link signs you in to the playground, once:\n{url}"));
    if onebrowser_platform::display().is_some() {
        // The link has been printed, so a desktop that cannot open it is no failure.
        let _ = open::that_detached(url);
    }
    Ok(())
}

pub async fn call(tool: &str, args: Value, shell: ShellFlags) -> Result<ExitCode> {
    let output = Output { ..shell.output };
    let settings = shell.settings();
    // Without a workspace, the working folder is out of bounds.
    let base_dir = std::env::current_dir().ok().filter(|_| settings.workspace.is_some());
    let request = Request { tool: tool.into(), args, base_dir };
    let link = remote::link(true)?;
    Ok(show(
        with_progress("Waiting for the browser", link.call(settings, request, CancellationToken::new())).await,
        &output,
    ))
}

/// On a terminal, slow work shows a spinner until it ends.
pub async fn with_progress<T>(doing: &'static str, work: impl Future<Output = T>) -> T {
    let spin = async {
        tokio::time::sleep(Duration::from_millis(700)).await;
        let spinner = indicatif::ProgressBar::new_spinner().with_message(doing);
        loop {
            spinner.tick();
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::select! {
        result = work => result,
        never = spin => never,
    }
}

fn show(reply: Reply, output: &Output) -> ExitCode {
    match (output.json, reply.success) {
        (true, _) => print(format_args!("{:#}", json!(reply))),
        (false, true) => print(&reply.text),
        (false, false) => eprintln!("{}", reply.text),
    }
    if reply.success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Unlike `println!`, it does not panic when `head` has closed the pipe.
pub fn print(text: impl Display) {
    let _ = writeln!(io::stdout(), "{text}");
}

async fn remote_status(link: Link, Output { json }: Output) -> Result<()> {
    if let Some(local::Greeting { version, url, .. }) = link.greeting().await? {
        let words = format!("onebrowser {version} is running at {url}, and accepts your token.");
        print(if json { json!({ "running": true, "url": url, "version": version }).to_string() } else { words });
    }
    Ok(())
}

async fn status(Output { json }: Output) -> Result<ExitCode> {
    let state = StateDir::open()?;
    let Some(local::Greeting { version, pid, url, .. }) = local::status(&state).await? else {
        print(if json { json!({ "running": false }).to_string() } else { "No server is running.".into() });
        return Ok(ExitCode::from(NOT_RUNNING));
    };
    if json {
        print(
            json!({ "running": true, "url": url, "pid": pid, "version": version, "home": state.path(), "log": state.log_path() }),
        );
    } else {
        print(format_args!(
            "onebrowser {version} is running at {url}, as process {pid}.\nIts state is in {}, with its log, server.log.",
            state.path().display()
        ));
    }
    Ok(ExitCode::SUCCESS)
}

async fn serve(flags: ServeFlags) -> Result<()> {
    let level = std::env::var("ONEBROWSER_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::INFO);
    // Libraries' logs would hold tool arguments, passwords among them.
    let ours = Targets::new().with_target("onebrowser", level);
    tracing_subscriber::registry().with(tracing_subscriber::fmt::layer().with_writer(io::stderr)).with(ours).init();
    let options = Options {
        host: flags.host,
        port: flags.port,
        allowed_origins: flags.allow_origin,
        public_url: flags.public_url,
        address_rule: AddressRule { allowed: flags.allow_range },
        user_sessions: flags.user_sessions,
        lifetime: match (flags.on_demand, flags.owned) {
            (true, _) => Lifetime::WhileNeeded,
            (_, true) => Lifetime::WithParent,
            _ => Lifetime::UntilStopped,
        },
        grace: flags.grace,
        lease_time: flags.lease,
        browser: chosen_browser(),
        hub: HubOptions {
            most_sessions: flags.max_sessions.into(),
            providers: flags.providers,
            retention: Retention { age: flags.history_days, bytes: u64::from(flags.history_mb) << 20 },
        },
    };
    onebrowser_server::serve(StateDir::open()?, options, |url| print(format_args!("onebrowser is listening on {url}")))
        .await
}
