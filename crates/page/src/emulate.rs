//! The viewport's size and the CSS media features.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use onebrowser_cdp::protocol::emulation;
use serde_json::json;

use crate::{Result, Tab};

pub(crate) const DEFAULT_VIEWPORT: Viewport = Viewport { width: 1280, height: 720 };

#[derive(Debug, Clone, Copy)]
pub(crate) struct Viewport {
    pub width: u32,
    pub height: u32,
}

impl Viewport {
    pub fn command(self) -> emulation::SetDeviceMetrics {
        // A scale of zero keeps the display's own.
        emulation::SetDeviceMetrics { width: self.width, height: self.height, device_scale_factor: 0.0, mobile: false }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MediaFeature {
    Type,
    ColorScheme,
    ReducedMotion,
    ForcedColors,
    Contrast,
}

#[derive(Default)]
pub(crate) struct Media(BTreeMap<MediaFeature, String>);

impl Media {
    /// `None` if nothing was ever emulated. Even an empty command would undo what another client has set.
    pub fn command(&self) -> Option<emulation::SetEmulatedMedia> {
        let value = |feature| self.0.get(&feature).cloned().unwrap_or_default();
        let features = [
            ("prefers-color-scheme", MediaFeature::ColorScheme),
            ("prefers-reduced-motion", MediaFeature::ReducedMotion),
            ("forced-colors", MediaFeature::ForcedColors),
            ("prefers-contrast", MediaFeature::Contrast),
        ];
        (!self.0.is_empty()).then(|| emulation::SetEmulatedMedia {
            media: value(MediaFeature::Type),
            features: features.map(|(name, feature)| json!({ "name": name, "value": value(feature) })).into(),
        })
    }
}

impl Tab {
    pub async fn resize(&self, width: u32, height: u32) -> Result<()> {
        self.answered(async { Ok(self.steward().send(Viewport { width, height }.command()).await?) }).await?;
        self.drawn().await
    }

    /// An empty value ends the override. Features that are not named stay as they are.
    pub async fn emulate_media(&self, changes: impl IntoIterator<Item = (MediaFeature, String)>) -> Result<()> {
        let command = self.update(|state| {
            state.media.0.extend(changes);
            state.media.command()
        });
        let Some(command) = command else { return Ok(()) };
        let sent: Vec<_> = self.document_sessions().iter().map(|session| session.send(command.clone())).collect();
        self.answered(async { Ok(try_join_all(sent).await?) }).await?;
        self.drawn().await
    }

    /// Waits for a frame, with which the page hears of a resize or a scroll.
    pub(crate) async fn drawn(&self) -> Result<()> {
        self.call(&self.world(self.id()).await?, "drawn", ()).await
    }
}
