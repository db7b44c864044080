//! What outlasts a server, in SQLite. Each module adds the queries of one subject to [`Store`].

mod database;

pub use database::{Error, Result, Store};
