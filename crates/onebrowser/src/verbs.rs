//! Every tool as a shell verb.

use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use onebrowser_sessions::catalogue::{self, Entry};
use onebrowser_sessions::verbs::{arguments, command, name_of};

use crate::arguments::ShellFlags;
use crate::commands;

/// These are commands of their own, which do more than the tools.
const COMMANDS: [&str; 2] = ["browser_list", "browser_close"];

fn tools() -> impl Iterator<Item = &'static Entry> {
    catalogue::ALL.iter().filter(|tool| !COMMANDS.contains(&tool.name))
}

pub fn find(verb: &str) -> Option<&'static Entry> {
    tools().find(|tool| name_of(tool) == verb)
}

pub fn add_to(cli: Command) -> Command {
    cli.subcommands(tools().map(|tool| ShellFlags::augment_args(command(tool))))
}

pub async fn run(tool: &Entry, given: &ArgMatches) -> Result<ExitCode> {
    commands::call(tool.name, arguments(tool, given).into(), ShellFlags::from_arg_matches(given)?).await
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_tool_clashes_with_a_command_or_a_shared_flag() {
        super::add_to(crate::arguments::Cli::command()).debug_assert();
    }
}
