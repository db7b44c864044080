//! The server's edges: the local socket, HTTP and MCP. It does not know how a click works.

mod http;
mod keys;
mod lifetime;
pub mod local;
pub mod mcp;
mod remote;
mod runs;
mod server;
mod state;
mod users;
mod views;

pub use http::OPENAPI;
pub use remote::Remote;
pub use server::{AlreadyRunning, Lifetime, Options, serve};
pub use state::StateDir;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
