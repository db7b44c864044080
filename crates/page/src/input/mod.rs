//! Real input: the mouse, the keyboard, drags, forms and files.

mod drag;
mod files;
mod forms;
mod keys;
mod mouse;
mod obstacle;

use futures::future::try_join_all;
use onebrowser_cdp::Pending;
use onebrowser_cdp::protocol::Done;

pub(crate) use self::files::FileChooser;
pub use self::forms::Typing;
pub(crate) use self::keys::{ALT, CONTROL, META, SHIFT, menu_commands};
pub use self::keys::{Chord, Modifiers};
pub use self::mouse::{Button, Click, Point};
pub(crate) use self::obstacle::Attempt;
use crate::{Error, Result, Tab};

impl Tab {
    /// Waits until the page has handled events that are all in flight, which is several times faster than one by one.
    async fn handled(&self, events: Vec<Pending<Done>>) -> Result<()> {
        self.update(|state| state.held_up = false);
        match self.answered(async { Ok(try_join_all(events).await?) }).await {
            // An event that takes the page away has been handled.
            Ok(_) | Err(Error::Navigated) => {}
            Err(error) => return Err(error),
        }
        self.recorder_has_delivered().await;
        Ok(())
    }
}
