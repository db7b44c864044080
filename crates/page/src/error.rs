use onebrowser_cdp as cdp;

use crate::Dialog;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message says what went wrong and, where there is one, the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The caller's input is wrong, and nothing was done.
    #[error("{0}")]
    Invalid(String),
    #[error("Ref {reference} is stale: {why}")]
    Stale { reference: String, why: String },
    #[error("Nothing on the page matches {0}.")]
    NoMatch(String),
    #[error("{target} matches {count} elements. Choose one by its ref:\n{listing}")]
    Ambiguous { target: String, count: usize, listing: String },
    #[error("Cannot {verb} {element}: it {obstacle}.")]
    Obstructed { verb: &'static str, element: String, obstacle: String },
    #[error("Could not open {url}: {reason}.")]
    Unreachable { url: String, reason: String },
    #[error("The page is still waiting for {0}. Wait with browser_wait, or open another URL.")]
    StillLoading(String),
    #[error("The script failed: {0}")]
    Script(String),
    #[error("{0} Answer it with browser_handle_dialog.")]
    Dialog(Dialog),
    #[error("The page is not responding: its script may be stuck in a loop. browser_navigate recovers the tab.")]
    Frozen,
    #[error("The page has crashed. browser_navigate recovers the tab.")]
    Crashed,
    #[error("The tab has closed.")]
    Closed,
    #[error("The page navigated away in the meantime.")]
    Navigated,
    /// The element is gone, or has become `successor`. [`Error::Stale`] is this with the ref's name.
    #[error("The element is no longer on the page.")]
    ElementChanged { successor: Option<String> },
    #[error("{0}.")]
    Cdp(cdp::Error),
}

/// How Chromium says that the document behind a command has been replaced.
const DOCUMENT_GONE: [&str; 5] = [
    "uniqueContextId not found",
    "Cannot find context",
    "Execution context was destroyed",
    "Inspected target navigated or closed",
    "Could not find object with given id",
];

impl From<cdp::Error> for Error {
    fn from(error: cdp::Error) -> Self {
        match &error {
            cdp::Error::Detached => Self::Navigated,
            cdp::Error::Refused { message, .. } if DOCUMENT_GONE.iter().any(|sign| message.contains(sign)) => {
                Self::Navigated
            }
            cdp::Error::Refused { message, .. } if message == "Target crashed" => Self::Crashed,
            _ => Self::Cdp(error),
        }
    }
}
