//! Sessions, their clients, the tool catalogue and the action log. It knows no wire format.

mod address;
mod call;
pub mod catalogue;
mod client;
mod error;
mod files;
mod hub;
mod log;
mod outcome;
mod pool;
mod seat;
mod secrets;
mod session;
mod tools;

pub use call::{Image, Reply};
pub use client::{Client, DEFAULT_BUDGET, Request, SMALLEST_BUDGET, Settings};
pub use files::{usable_workspace, workspace_of};
pub use hub::Hub;
pub use log::Action;
pub use onebrowser_page::{next_ref, skip_refs_below};
pub use session::{Session, SessionInfo, listing};
