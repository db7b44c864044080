use std::io;
use std::path::PathBuf;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// A whole sentence, which says what to do instead.
    #[error("{0}")]
    Refused(String),
    #[error("Could not {verb} {path:?}: {source}.")]
    File { verb: &'static str, path: PathBuf, source: io::Error },
    #[error("{tool} did not finish in {seconds} s.")]
    TimedOut { tool: &'static str, seconds: u64 },
    #[error("The server already has {0} sessions, its limit. Close one first.")]
    Full(usize),
    #[error("You already have {0} sessions, your quota. Close one first.")]
    OverQuota(usize),
    #[error("Only the server's owner can choose a CDP URL, or a remote provider other than the server's default.")]
    OwnersProvider,
    #[error("The call was cancelled.")]
    Cancelled,
    #[error(transparent)]
    Page(#[from] onebrowser_page::Error),
    #[error(transparent)]
    Vault(#[from] onebrowser_store::vault::Error),
    #[error(transparent)]
    NoBrowser(#[from] onebrowser_cdp::NoBrowser),
    #[error(transparent)]
    Launch(#[from] onebrowser_cdp::LaunchError),
    #[error(transparent)]
    Provider(#[from] onebrowser_providers::Error),
}

pub(crate) fn refuse<T>(sentence: impl Into<String>) -> Result<T> {
    Err(Error::Refused(sentence.into()))
}
