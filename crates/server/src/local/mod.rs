//! The local socket, over which the command line reaches the server.

mod link;
mod listener;
mod protocol;
mod start;

pub use link::{Link, status, stop};
pub(crate) use listener::{accept, listen};
pub use protocol::Greeting;
pub use start::ALREADY_RUNNING_EXIT_CODE;
