//! What outlasts a server, in SQLite. Each module adds the queries of one subject to [`Store`].

mod database;
mod sessions;
mod sign_ins;

pub use database::{Error, Result, Store};
pub use sessions::{ActionPage, StoppedSession};
