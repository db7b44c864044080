//! Recordings: the pictures of the tab in use, each in a file that is named for its time.

mod recorder;
mod reel;

pub(crate) use self::recorder::Recorder;
pub use self::reel::Recording;
