//! One Chromium shown to many CDP clients. Each gets its own browser session on the one pipe, and sees only its own
//! contexts. Bodies pass unparsed, except those of the few commands and events that are ruled on.

mod certificates;
mod commands;
mod downloads;
mod editor;
mod events;
mod fenced;
mod guest;
mod manners;
mod outbox;
mod peer;
mod placement;
mod rules;
mod steps;
mod tenancy;

pub use peer::{LARGEST_MESSAGE_BYTES, Role, serve};
