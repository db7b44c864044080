//! The bundle of `web/playground`.

pub use rust_embed::EmbeddedFile;

/// A release build holds the files. A debug build reads them from disk, so `make playground` is enough to change them.
#[derive(rust_embed::Embed)]
#[folder = "../../web/playground/dist"]
pub struct Files;
