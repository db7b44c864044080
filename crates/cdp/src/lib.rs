//! Finds and launches Chromium, and speaks the DevTools protocol to it.

mod connection;
pub mod json;
mod launch;
mod locate;
pub mod protocol;

pub use connection::{Connection, Error, Event, Pending, Queue, Session};
pub use launch::{CustomLaunch, Launch, LaunchError, Process, remove_leftovers};
pub use locate::{Executable, NoBrowser, locate};
