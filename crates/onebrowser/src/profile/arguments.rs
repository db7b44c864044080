//! The subcommands of `onebrowser profile`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Args)]
pub struct ProfileFlags {
    #[command(subcommand)]
    pub command: ProfileCommand,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum ProfileCommand {
    /// List the profiles
    List,
    /// Show a profile, without its passwords
    Show { name: String },
    /// Create a profile
    Create(Settings),
    /// Change a profile's display name, icon, viewport or proxy
    Edit(Settings),
    /// Delete a profile, with its logins and credentials
    Delete { name: String },
    /// Add a credential, or change one. The password is asked for, or read from standard input
    SetCredential {
        name: String,
        /// The name by which agents know it
        label: String,
        #[arg(long)]
        username: Option<String>,
        /// It is typed only there and on subdomains. Without one, you approve its first use
        #[arg(long)]
        domain: Option<String>,
        /// Also ask for a TOTP secret, or read it as the second line
        #[arg(long)]
        totp: bool,
    },
    /// Delete a credential
    RemoveCredential { name: String, label: String },
    /// Import Playwright's storageState, or the CSV of Chrome, Firefox, Bitwarden or 1Password
    Import {
        name: String,
        file: PathBuf,
        /// That of a CSV file which is not UTF-8, such as windows-1252
        #[arg(long)]
        encoding: Option<String>,
    },
    /// Export the cookies and storage as Playwright's storageState
    Export {
        name: String,
        /// [default: standard output]
        file: Option<PathBuf>,
    },
    /// Forget the saved logins of a profile or, without a name, of this workspace's default session
    Clear {
        name: Option<String>,
        /// Those of every workspace
        #[arg(long, conflicts_with = "name")]
        all_workspaces: bool,
    },
    /// List what agents are waiting for you to allow
    Approvals,
    /// Allow an agent's request
    Approve { id: String },
    /// Refuse an agent's request
    Deny { id: String },
    /// Encrypt everything again with a new key
    RotateKey {
        /// Ask for the new key, or read it from standard input. You then keep it in ONEBROWSER_VAULT_KEY
        #[arg(long)]
        own_key: bool,
    },
}

#[derive(Args)]
pub struct Settings {
    pub name: String,
    #[arg(long, value_name = "TEXT")]
    pub display_name: Option<String>,
    #[arg(long, value_name = "EMOJI")]
    pub icon: Option<String>,
    /// Such as 1440x900, or none
    #[arg(long, value_name = "SIZE", value_parser = viewport)]
    pub viewport: Option<serde_json::Value>,
    /// Such as http://host:8080, or none
    #[arg(long, value_name = "URL")]
    pub proxy: Option<String>,
    /// Its password is asked for, or read from standard input
    #[arg(long, value_name = "NAME")]
    pub proxy_username: Option<String>,
}

fn viewport(size: &str) -> Result<serde_json::Value, &'static str> {
    let sides = size
        .split_once(['x', 'X', '×', ','])
        .map(|(width, height)| [width, height].map(|side| side.trim().parse::<u32>()));
    match sides {
        Some([Ok(width), Ok(height)]) => Ok(serde_json::json!({ "width": width, "height": height })),
        _ if size == "none" => Ok(serde_json::Value::Null),
        _ => Err("expected a size such as 1440x900, or none"),
    }
}
