//! `onebrowser chat`: the model's words on standard output, and its actions on standard error.

use std::io::{self, IsTerminal, Write};
use std::pin::pin;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use onebrowser_chat::{ACTOR, ASK_PERSON, Event, Message, Model, Thread, Usage};

use onebrowser_server::local::Link;
use onebrowser_sessions::Settings;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::signal::ctrl_c;

use crate::arguments::{ClientFlags, Output};
use crate::commands::print;

/// As a shell reports Ctrl-C.
const INTERRUPTED: u8 = 130;

#[derive(Args)]
#[command(mut_arg("allow_path", |flag| flag.hide(true)))]
pub struct ChatFlags {
    /// A task or a slash command. Without one, each line of standard input is a message
    message: Vec<String>,
    /// Continue this thread
    #[arg(long, value_name = "ID", group = "threads")]
    thread: Option<String>,
    /// Continue the latest thread
    #[arg(short, long, group = "threads")]
    r#continue: bool,
    /// List the threads
    #[arg(long, group = "threads", conflicts_with = "message")]
    list: bool,
    /// Delete this thread
    #[arg(long, value_name = "ID", group = "threads", conflicts_with = "message")]
    delete: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    client: ClientFlags,
}

pub async fn run(flags: ChatFlags) -> Result<ExitCode> {
    let (link, json) = (crate::remote::link(true)?, flags.output.json);
    if flags.list {
        let threads = link.threads(u32::MAX).await?;
        let line = |Thread { id, updated_at, title, .. }: &Thread| format!("{id}  {updated_at:.0}  {}", plain(title));
        if json {
            print(format_args!("{:#}", json!(threads)))
        } else {
            threads.iter().map(line).for_each(print)
        }
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(id) = flags.delete {
        return link.delete_thread(id).await.map(|()| ExitCode::SUCCESS);
    }
    let thread_id = match flags.r#continue {
        true => Some(link.threads(1).await?.pop().context("There is no thread to continue.")?.id),
        false => flags.thread,
    };
    let settings = Settings { name: ACTOR.into(), ..flags.client.settings() };
    ensure!(
        settings.allowed_paths.is_empty(),
        "A chat takes no --allow-path: it reaches only its session's own files."
    );
    let mut chat = Terminal { link, settings, thread_id, json, input: BufReader::new(tokio::io::stdin()).lines() };
    match flags.message.is_empty() {
        true => chat.converse().await,
        false => chat.turn(flags.message.join(" ")).await,
    }
    .map(ExitCode::from)
}

struct Terminal {
    link: Link,
    settings: Settings,
    thread_id: Option<String>,
    json: bool,
    input: Lines<BufReader<Stdin>>,
}

impl Terminal {
    /// A script ends at its first turn that does not succeed.
    async fn converse(&mut self) -> Result<u8> {
        let is_person = io::stdin().is_terminal();
        if is_person {
            eprintln!(
                "Say what the browser is to do. /help lists the commands, Ctrl-C stops a turn, and Ctrl-D leaves."
            );
        }
        loop {
            if is_person {
                eprint!("\n> ");
            }
            match unless_interrupted(self.input.next_line()).await? {
                None => return Ok(0),
                Some(line) if line.trim().is_empty() => {}
                Some(line) => match self.turn(line).await {
                    Err(error) if is_person => eprintln!("{error:#}"),
                    Ok(code) if is_person || code == 0 => {}
                    ended => return ended,
                },
            }
        }
    }

    /// Returns its exit code.
    async fn turn(&mut self, text: String) -> Result<u8> {
        let message = Message { text, thread_id: self.thread_id.clone(), model: Model::from_env() };
        let live_view_url = unless_interrupted(self.link.chat(self.settings.clone(), message)).await?;
        let mut screen = Screen { live_view_url, usage: Usage::default(), is_mid_line: false };
        let (mut code, mut awaits_enter, mut interrupt) = (0, false, pin!(ctrl_c()));
        loop {
            let mut next = pin!(self.link.next_chat_event());
            let event = loop {
                tokio::select! {
                    event = &mut next => break event?,
                    _ = &mut interrupt => {
                        interrupt.set(ctrl_c());
                        unless_interrupted(self.link.stop_chat()).await?;
                    }
                    _ = self.input.next_line(), if awaits_enter => {
                        awaits_enter = false;
                        self.link.resume_chat().await?;
                    }
                }
            };
            if self.json {
                print(json!(event))
            } else {
                screen.show(&event)
            }
            awaits_enter = matches!(&event, Event::ActionStart { r#type, .. } if r#type == ASK_PERSON)
                && io::stdin().is_terminal();
            match event {
                Event::Error { .. } => code = 1,
                Event::Done { thread_id, stopped } => {
                    self.thread_id = Some(thread_id);
                    return Ok(if stopped { INTERRUPTED } else { code });
                }
                _ => {}
            }
        }
    }
}

/// Once we have listened for Ctrl-C, it no longer ends the process by itself.
async fn unless_interrupted<T>(work: impl Future<Output = T>) -> T {
    tokio::select! {
        result = work => result,
        _ = ctrl_c() => std::process::exit(INTERRUPTED.into()),
    }
}

struct Screen {
    live_view_url: String,
    usage: Usage,
    is_mid_line: bool,
}

impl Screen {
    fn show(&mut self, event: &Event) {
        let aside = match event {
            Event::Message { content } => {
                self.is_mid_line = !content.ends_with('\n');
                let _ = write!(io::stdout(), "{}", plain(content)).and_then(|()| io::stdout().flush());
                return;
            }
            Event::Usage(usage) => return self.usage += *usage,
            Event::Start { .. } | Event::ActionComplete { .. } => return,
            Event::Extraction { data } => return print(plain(&format!("{data:#}"))),
            Event::ActionStart { r#type, target, .. } if r#type == ASK_PERSON => {
                format!("It needs you: {target}\nDo that at {}, then hand back or press Enter.", self.live_view_url)
            }
            Event::ActionStart { r#type, target, label, .. } => {
                format!("• {type} {}", label.as_ref().unwrap_or(target))
            }
            Event::ActionError { error, .. } => format!("  failed: {}", error.lines().next().unwrap_or_default()),
            Event::Screenshot { .. } => "  A terminal cannot show it. `/screenshot FILE` saves one.".into(),
            Event::Download { path, .. } => format!("  saved as {path}"),
            Event::Retry { message, delay } => format!("{message} Trying again in {} s.", delay.div_ceil(1000)),
            Event::Error { message } => message.clone(),
            Event::Done { thread_id, stopped } => {
                let Usage { input_tokens, cached_tokens, output_tokens } = self.usage;
                let tokens = format!("{input_tokens} tokens in ({cached_tokens} cached), {output_tokens} out; ");
                format!(
                    "{}[{}{thread_id}]",
                    if *stopped { "Stopped. " } else { "" },
                    if input_tokens > 0 { &tokens } else { "" }
                )
            }
        };
        if std::mem::take(&mut self.is_mid_line) {
            print("");
        }
        let _ = writeln!(io::stderr(), "{}", plain(aside.trim_end()));
    }
}

/// Words from a page or a model must not steer the terminal.
fn plain(text: &str) -> String {
    text.replace(|character: char| character.is_control() && !"\n\t".contains(character), "")
}
