//! What a person needs to watch a tab and to use it from afar.

mod hand;
mod scene;
mod sign_in;
mod stroke;
mod subject;

pub use self::hand::{Aftermath, Hand, Press};
pub(crate) use self::scene::Audience;
pub use self::scene::{Highlight, Prompt, Scene, Spectator};
pub use self::stroke::Stroke;
pub use self::subject::{Menu, Spot, Subject};
