//! What outlasts a server, in SQLite. Each module adds the queries of one subject to [`Store`].

mod database;
mod leases;
mod sessions;
mod sign_ins;
mod threads;
mod users;
pub mod vault;

pub use database::{Error, Result, Store};
pub use sessions::{ActionPage, StoppedSession};
pub use threads::{THREAD_BULK_BYTES, ThreadChange};
pub use users::User;
