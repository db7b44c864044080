//! What keeps an action from its element.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::frames::World;
use crate::script::Described;
use crate::{Result, Tab, text};

/// Matches `Obstacle` in web/injected/src/driver/aim.ts.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub(crate) enum Reason {
    Hidden,
    Disabled,
    Moving,
    Offscreen,
    ReadOnly,
    Unfocusable,
    IgnoresPointer,
    Covered {
        by: Described,
    },
    NoOption {
        wanted: String,
        options: Vec<String>,
    },
    /// Waiting will not help.
    Unsuited {
        reason: String,
    },
    /// It was ready, but was not there when the press arrived.
    Evaded,
}

pub(crate) struct Obstacle {
    pub reason: Reason,
    /// Where the reason was found, which for a frame's cover is the parent document.
    pub world: World,
}

/// An action's result, or the obstacle that makes it worth another try.
pub(crate) type Attempt<T> = std::result::Result<T, Obstacle>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Answer<T> {
    Ready(T),
    Obstacle(Reason),
}

impl Obstacle {
    pub fn is_final(&self) -> bool {
        matches!(self.reason, Reason::Unsuited { .. })
    }

    /// Completes the sentence "it …".
    pub fn explain(&self, tab: &Tab) -> String {
        match &self.reason {
            Reason::Hidden => "is not visible".into(),
            Reason::Disabled => "is disabled".into(),
            Reason::Moving => "keeps moving".into(),
            Reason::Offscreen => "is outside the visible area, and cannot be scrolled into it".into(),
            Reason::ReadOnly => "is read-only".into(),
            Reason::Unfocusable => "does not keep the keyboard's focus".into(),
            Reason::IgnoresPointer => "ignores the pointer (pointer-events: none)".into(),
            Reason::Evaded => {
                "is no longer under the pointer once the pointer is there. No other element was pressed".into()
            }
            Reason::Covered { by } => format!("is covered by {}", tab.label_with_ref(&self.world, by)),
            Reason::Unsuited { reason } => reason.clone(),
            Reason::NoOption { wanted, options } => {
                let options: Vec<_> = options.iter().map(|option| text::quote(&text::clip(option, 60))).collect();
                format!("has no option {}. Its options begin: {}", text::quote(wanted), options.join(", "))
            }
        }
    }
}

impl Tab {
    /// Calls a method of the script that answers with an `Attempt`.
    pub(crate) async fn attempt<T: DeserializeOwned>(
        &self,
        world: &World,
        method: &str,
        arguments: impl Serialize,
    ) -> Result<Attempt<T>> {
        Ok(match self.call(world, method, arguments).await? {
            Answer::Ready(ready) => Ok(ready),
            Answer::Obstacle(reason) => Err(Obstacle { reason, world: world.clone() }),
        })
    }
}
