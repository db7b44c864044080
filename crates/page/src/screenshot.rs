//! Pictures and PDFs of the page.

use onebrowser_cdp::protocol::{emulation, page};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::input::Attempt;
use crate::script::Element;
use crate::{Result, Tab, Target};

/// Chromium's largest texture. WebP allows one pixel less.
const LONGEST_SIDE: f64 = 16_383.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ImageType {
    Png,
    Jpeg,
    Webp,
}

impl ImageType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Jpeg => "jpeg",
            Self::Webp => "webp",
        }
    }
}

pub enum Area {
    Viewport,
    FullPage,
    Element(Target),
}

pub struct Screenshot {
    pub area: Area,
    pub image_type: ImageType,
    pub device_pixels: bool,
    pub transparent: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Viewport {
    #[serde(flatten)]
    rect: Rect,
    pixel_ratio: f64,
}

impl Tab {
    /// Returns the image in base64, and whether it was cut off at the largest size.
    pub async fn screenshot(&self, options: &Screenshot) -> Result<(String, bool)> {
        let in_viewport = match &options.area {
            Area::Element(target) => Some(self.persist("capture", target, |element, _| self.box_of(element)).await?),
            _ => None,
        };
        let Viewport { rect: visible, pixel_ratio } = self.call(&self.world(self.id()).await?, "viewport", ()).await?;
        let wanted = match (in_viewport, &options.area) {
            (Some(rect), _) => Rect { x: visible.x + rect.x, y: visible.y + rect.y, ..rect },
            (None, Area::FullPage) => {
                let page::Size { width, height } = self.session.send(page::GetLayoutMetrics {}).await?.css_content_size;
                Rect { x: 0.0, y: 0.0, width, height }
            }
            _ => visible,
        };
        // Scaling goes through the viewport's emulation, which a running test would notice.
        let scale = if options.device_pixels || self.read(|state| state.watching) { 1.0 } else { 1.0 / pixel_ratio };
        let limit = |side: f64| side.clamp(1.0, LONGEST_SIDE / (scale * pixel_ratio)).ceil();
        let clip =
            page::Clip { x: wanted.x, y: wanted.y, width: limit(wanted.width), height: limit(wanted.height), scale };

        if options.transparent {
            self.steward()
                .post(emulation::SetDefaultBackground { color: Some(json!({ "r": 0, "g": 0, "b": 0, "a": 0 })) });
        }
        let capture = self.steward().send(page::CaptureScreenshot {
            format: options.image_type.name(),
            capture_beyond_viewport: wanted.width > visible.width || wanted.height > visible.height,
            optimize_for_speed: true,
            // A clip costs a further frame.
            clip: (scale != 1.0 || !matches!(options.area, Area::Viewport)).then_some(clip),
        });
        let image = self.answered(async { Ok(capture.await?) }).await;
        if options.transparent {
            self.steward().post(emulation::SetDefaultBackground { color: None });
        }
        Ok((image?.data, clip.height < wanted.height || clip.width < wanted.width))
    }

    /// The element's box in the main frame's viewport, once scrolled into view.
    async fn box_of(&self, element: Element) -> Result<Attempt<Rect>> {
        let mut world = self.world_of(element)?;
        let mut rect = match self.attempt(&world, "boxOf", [element.id]).await? {
            Ok(rect) => rect,
            obstructed => return Ok(obstructed),
        };
        while let Some(owner) = self.owner_of(&world.frame_id).await? {
            self.call::<()>(&world, "drawn", ()).await?; // the scroll reaches another process with a frame
            world = self.world_of(owner)?;
            rect = self.call(&world, "boxThroughFrame", (owner.id, rect)).await?;
        }
        Ok(Ok(rect))
    }

    /// The page as a PDF, in base64.
    pub async fn pdf(&self) -> Result<String> {
        Ok(self.session.send(page::PrintToPdf { print_background: true }).await?.data)
    }
}
