//! The command line.

mod arguments;
mod chat;
mod commands;
mod config;
mod doctor;
mod profile;
mod reference;
mod remote;
mod run;
mod token;
mod verbs;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use onebrowser_server::AlreadyRunning;
use onebrowser_server::local::ALREADY_RUNNING_EXIT_CODE;

use crate::arguments::{Cli, Command};

/// As clap has it.
const USAGE_ERROR: u8 = 2;

fn main() -> ExitCode {
    // A test run starts one of these for each browser and app: see web/preload/src/stand-in.ts.
    if std::env::args_os().nth(1).is_some_and(|command| command == "idle") {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        return ExitCode::SUCCESS;
    }
    match config::variables(Cli::command) {
        Ok(variables) => onebrowser_platform::set_variables_at_start(variables),
        Err(error) => {
            eprintln!("{error:#}");
            return ExitCode::from(USAGE_ERROR);
        }
    }
    let mut arguments: Vec<_> = std::env::args_os().collect();
    if arguments.len() == 1 {
        arguments.push("open".into());
    }
    let matches = verbs::add_to(Cli::command()).subcommand_required(true).get_matches_from(arguments);
    let server = matches.get_one::<url::Origin>("server").map(url::Origin::ascii_serialization);
    onebrowser_platform::set_variables_at_start(
        server.map(|url| (remote::URL_VARIABLE.to_owned(), url)).into_iter().collect::<Vec<_>>(),
    );
    let (name, given) = matches.subcommand().expect("clap requires a command");
    let mut runtime = if name == "serve" {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        tokio::runtime::Builder::new_current_thread()
    };
    let runtime = runtime.enable_all().build().expect("the system gives a runtime its threads");
    let result = runtime.block_on(async {
        match verbs::find(name) {
            Some(tool) => verbs::run(tool, given).await,
            None => commands::run(Command::from_arg_matches(&matches)?).await,
        }
    });
    // Waiting would mean waiting for a thread that reads standard input.
    runtime.shutdown_background();
    result.unwrap_or_else(|error| {
        if error.is::<AlreadyRunning>() && given.get_flag("on_demand") {
            return ExitCode::from(ALREADY_RUNNING_EXIT_CODE);
        }
        eprintln!("{error:#}");
        ExitCode::FAILURE
    })
}
