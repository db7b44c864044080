//! Sessions, their clients, the tool catalogue and the action log. It knows no wire format.

pub mod address;
mod call;
pub mod catalogue;
mod client;
mod clock;
mod error;
mod events;
mod files;
mod history;
mod hub;
mod listing;
mod log;
mod metrics;
mod outcome;
mod pool;
mod requested;
mod seat;
mod secrets;
mod session;
mod tenancy;
mod tools;

pub use call::{Image, Reply};
pub use client::{Client, DEFAULT_BUDGET, Request, SMALLEST_BUDGET, Settings};
pub use clock::TimeLimits;
pub use events::Event;
pub use files::{usable_workspace, workspace_of};
pub use history::Retention;
pub use hub::{Hub, HubOptions, MOST_KEPT};
pub use listing::{SessionInfo, SessionStatus, listing};
pub use log::{Action, ActionLog, ActionStatus, Downloaded, Entry};
pub use onebrowser_page::{next_ref, skip_refs_below};
pub use requested::{CreateError, NewSession};
pub use session::{Kind, Opening, Session, Visit};
pub use tenancy::{Phase, Run, RunOptions, Test};
