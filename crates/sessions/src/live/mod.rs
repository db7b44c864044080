//! The live view: a person watches a session, and uses it.

mod errands;
mod input;
pub(crate) mod journal;
mod messages;
mod picker;
mod viewer;

pub use self::messages::{LARGEST_UPLOAD_BYTES, Message, Update};
pub use self::viewer::Viewer;
