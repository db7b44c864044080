//! Drives tabs: snapshots, refs, input and settling. It knows nothing of sessions or clients.

mod attach;
mod browser;
mod console;
mod context;
mod download;
mod emulate;
mod error;
mod evaluate;
mod frames;
mod input;
mod navigate;
mod network;
mod screenshot;
mod script;
mod settle;
mod snapshot;
mod tab;
mod targeting;
mod tenant;
pub mod text;

pub use browser::Browser;
pub use console::{ConsoleMessage, Level};
pub use context::{Context, Files, PageChange, PageInfo};
pub use download::{Download, Progress};
pub use emulate::MediaFeature;
pub use error::{Error, Result};
pub use evaluate::Format;
pub use input::{Button, Chord, Click, Modifiers, Point, Typing};
pub use navigate::Readiness;
pub use network::{Body, Request};
pub use screenshot::{Area, ImageType, Screenshot};
pub use snapshot::{Snapshot, View, next_ref, skip_refs_below};
pub use tab::{Dialog, Notice, Tab};
pub use targeting::Target;
pub use tenant::TenantPage;
