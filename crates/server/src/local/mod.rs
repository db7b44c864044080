//! The local socket, over which the command line reaches the server.

mod chat;
mod link;
mod listener;
mod protocol;
mod start;

pub use link::{Link, status, stop};
pub(crate) use listener::{accept, listen, serve_connection, serve_remote};
pub use protocol::Greeting;
pub(crate) use protocol::line;
pub use start::ALREADY_RUNNING_EXIT_CODE;

pub use crate::runs::Begun;

pub(crate) const SOCKET: &str = "server";
