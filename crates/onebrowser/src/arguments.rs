//! The commands other than the tools' verbs, and the flags that all clients share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::{Args, Parser, Subcommand};
use onebrowser_providers::seconds;
use onebrowser_providers::worker::WorkerFlags;
use onebrowser_sessions::{DEFAULT_BUDGET, MOST_KEPT, SMALLEST_BUDGET, Settings, workspace_of};

/// One server that owns the browsers of your tests, editor and AI agents.
#[derive(Parser)]
#[command(name = "onebrowser", version)]
pub struct Cli {
    /// Use the server at this URL, with the token in ONEBROWSER_TOKEN
    #[arg(id = "server", long = "server", global = true, value_name = "URL", env = "ONEBROWSER_URL", value_parser = server_url)]
    _server: Option<url::Origin>,
    #[command(subcommand)]
    _command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open the playground, signed in. This is what `onebrowser` alone does
    Open,
    /// Serve MCP on standard input and output, in the shared browser
    Mcp(ClientFlags),
    /// Run a command so that its Playwright uses the shared browser, and keep the pages of failed tests
    Run(RunFlags),
    /// Tell the chat agent what to do in the browser
    Chat(crate::chat::ChatFlags),
    /// Run the server in the foreground. Clients start one by themselves when there is none
    Serve(Box<ServeFlags>),
    /// Run one Chromium for a server on another machine. Worker pods run this
    Worker(WorkerFlags),
    /// Say whether the server is running, and where. Exits with 3 if it is not
    Status(Output),
    /// Stop the server and close its browsers
    Stop,
    /// List the browser sessions and their tabs
    List(Output),
    /// Close a session or, without an id, this shell's own tabs
    Close {
        /// A session's id, from `list`
        id: Option<String>,
        #[command(flatten)]
        shell: ShellFlags,
    },
    /// Manage profiles: saved logins and credentials
    #[command(alias = "profiles")]
    Profile(crate::profile::ProfileFlags),
    /// Manage the tokens of the server's other users
    #[command(alias = "tokens")]
    Token(crate::token::TokenFlags),
    /// Check the set-up, and say how to mend what is wrong
    Doctor(Output),
    /// Print a session's log as a Playwright test
    Export {
        /// A session's id. It may have stopped
        id: String,
        /// The first action: its place in the log, from 1, or its id
        #[arg(long, value_name = "ACTION")]
        from: Option<String>,
        /// The last action
        #[arg(long, value_name = "ACTION")]
        to: Option<String>,
        /// Only the actions of this actor
        #[arg(long)]
        actor: Option<String>,
        /// The test's title
        #[arg(long)]
        name: Option<String>,
    },
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the reference of all tools, in Markdown
    Tools,
    /// Print the OpenAPI document of the HTTP API
    Openapi,
}

#[derive(Args)]
pub struct Output {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Session")]
pub struct ClientFlags {
    /// Open no window, even where there is a display
    #[arg(long, env = "ONEBROWSER_HEADLESS", value_parser = clap::builder::FalseyValueParser::new())]
    headless: bool,
    /// Use a private session that keeps nothing and is hidden from other agents
    #[arg(long, conflicts_with = "session")]
    isolated: bool,
    /// Use this profile's logins and credentials, in place of the workspace's logins
    #[arg(long, value_name = "NAME", conflicts_with = "session")]
    profile: Option<String>,
    /// Start in this session, from `list`
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Also allow files in this folder, beside the workspace. May be repeated
    #[arg(long, value_name = "FOLDER", value_parser = existing_folder)]
    allow_path: Vec<PathBuf>,
    /// How much of a page one reply may show
    #[arg(long, value_name = "TOKENS", env = "ONEBROWSER_BUDGET", default_value_t = DEFAULT_BUDGET)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(SMALLEST_BUDGET as u64..))]
    budget: usize,
}

#[derive(Args)]
pub struct ShellFlags {
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    flags: ClientFlags,
    /// Verbs with one name share one tab in a workspace. Give each agent its own
    #[arg(long, value_name = "NAME", env = "ONEBROWSER_CLIENT", default_value = "shell")]
    client: String,
}

#[derive(Args)]
pub struct RunFlags {
    /// Start each browser context signed in as this profile. Nothing is written back
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Keep the config's webServer running until the failed pages are closed
    #[arg(long)]
    pub hold: bool,
    /// The command is an editor: its Pick Locator and its recorder work on the agents' pages
    #[arg(long)]
    pub ide: bool,
    /// Run nothing, and print the variables that the editor would get, as JSON
    #[arg(long, requires = "ide", conflicts_with = "command")]
    pub print_env: bool,
    /// How many failed pages the workspace keeps
    #[arg(long, value_name = "COUNT", env = "ONEBROWSER_KEEP", default_value_t = 10)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(..=MOST_KEPT as u64))]
    pub keep: usize,
    /// How long a failed page is kept after its last use
    #[arg(long, value_name = "SECONDS", env = "ONEBROWSER_KEEP_FOR", default_value = "1800", value_parser = seconds)]
    pub keep_for: Duration,
    /// Such as: -- npx playwright test
    #[arg(required_unless_present = "print_env", trailing_var_arg = true)]
    pub command: Vec<std::ffi::OsString>,
}

#[derive(Args)]
pub struct ServeFlags {
    /// The address to listen on
    #[arg(long, env = "ONEBROWSER_LISTEN_HOST", default_value = "127.0.0.1")]
    pub host: String,
    /// 0 picks a free one [default: the last one, if it is free]
    #[arg(long, env = "ONEBROWSER_LISTEN_PORT")]
    pub port: Option<u16>,
    /// End when the parent process does
    #[arg(long)]
    pub owned: bool,
    /// Let pages of this origin call the API, with the token. May be repeated
    #[arg(long, value_name = "ORIGIN", env = "ONEBROWSER_ALLOW_ORIGIN", value_delimiter = ',', value_parser = web_origin)]
    pub allow_origin: Vec<url::Origin>,
    /// Where a reverse proxy offers the server, such as https://browsers.example.com
    #[arg(long, value_name = "URL", env = "ONEBROWSER_PUBLIC_URL", value_parser = server_url)]
    pub public_url: Option<url::Origin>,
    /// Let users' pages reach this private address or range, such as 10.1.0.0/16. May be repeated
    #[arg(long, value_name = "RANGE", env = "ONEBROWSER_ALLOW_RANGE", value_delimiter = ',', value_parser = range)]
    pub allow_range: Vec<ipnet::IpNet>,
    /// How many sessions each user may have open, unless their token has a quota of its own
    #[arg(long, value_name = "COUNT", env = "ONEBROWSER_USER_SESSIONS", default_value_t = 10)]
    pub user_sessions: u16,
    /// How long the tab of a shell or an HTTP client is kept after its last use
    #[arg(long, value_name = "SECONDS", env = "ONEBROWSER_LEASE", default_value = "1800", value_parser = seconds)]
    pub lease: Duration,
    /// How long a server that a client started stays once nothing needs it
    #[arg(long, value_name = "SECONDS", env = "ONEBROWSER_GRACE", default_value = "5", value_parser = seconds)]
    pub grace: Duration,
    /// How many sessions may be open at once, those of tests aside
    #[arg(long, value_name = "COUNT", env = "ONEBROWSER_MAX_SESSIONS", default_value_t = 128)]
    pub max_sessions: u16,
    /// How long stopped sessions are kept, with their logs, recordings and files
    #[arg(long, value_name = "DAYS", env = "ONEBROWSER_HISTORY_DAYS", default_value = "30", value_parser = days)]
    pub history_days: Duration,
    /// How much room they may take together
    #[arg(long, value_name = "MB", env = "ONEBROWSER_HISTORY_MB", default_value_t = 2000)]
    pub history_mb: u32,
    /// How clients start it.
    #[arg(long, hide = true)]
    pub on_demand: bool,
    #[command(flatten)]
    pub providers: onebrowser_providers::Options,
}

fn existing_folder(path: &str) -> Result<PathBuf, &'static str> {
    std::path::absolute(path).ok().filter(|path| path.is_dir()).ok_or("there is no such folder")
}

fn web_origin(origin: &str) -> Result<url::Origin, &'static str> {
    let origin = url::Url::parse(origin).ok().map(|url| url.origin());
    origin.filter(url::Origin::is_tuple).ok_or("expected an origin such as https://app.example.com")
}

pub fn server_url(text: &str) -> Result<url::Origin, &'static str> {
    let is_bare = |url: &url::Url| matches!(url.scheme(), "http" | "https") && url.path() == "/";
    let url = url::Url::parse(text).ok().filter(is_bare);
    url.map(|url| url.origin()).ok_or("expected an http or https URL without a path")
}

fn range(text: &str) -> Result<ipnet::IpNet, &'static str> {
    let address = text.parse::<std::net::IpAddr>().map(Into::into);
    address.or_else(|_| text.parse()).map_err(|_| "expected an address, or a range such as 10.1.0.0/16")
}

fn days(count: &str) -> Result<Duration, &'static str> {
    seconds(count).ok().and_then(|time| time.checked_mul(24 * 60 * 60)).ok_or("expected a number of days")
}

/// The server runs in another folder and may have another PATH, so it is given the full path.
pub fn chosen_browser() -> Option<PathBuf> {
    let choice = std::env::var_os("ONEBROWSER_CHROME").filter(|choice| !choice.is_empty())?;
    Some(which::which(&choice).unwrap_or(choice.into()))
}

impl ClientFlags {
    pub fn settings(self) -> Settings {
        Settings {
            workspace: std::env::current_dir().ok().and_then(|folder| workspace_of(&folder)),
            allowed_paths: self.allow_path,
            display: onebrowser_platform::display().filter(|_| !self.headless),
            browser: chosen_browser(),
            isolated: self.isolated,
            session: self.session,
            profile: self.profile,
            budget: self.budget,
            ..Settings::default()
        }
    }
}

impl ShellFlags {
    pub fn settings(self) -> Settings {
        Settings { name: self.client, shows_images: false, ..self.flags.settings() }
    }
}
