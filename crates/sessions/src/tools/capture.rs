//! How the page looks: pictures of it, its size and its media features.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use onebrowser_page::{Area, ImageType, MediaFeature, Screenshot};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::arguments::{Note, Target};
use crate::call::{Call, Image};
use crate::catalogue::Tool;
use crate::error::{Error, Result, refuse};
use crate::seat::Place;

const LARGEST_SIDE: u32 = 10_000;

fn decode(base64: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(base64).map_err(|error| Error::Refused(format!("The browser sent a damaged file: {error}.")))
}

#[derive(Deserialize, JsonSchema, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum Format {
    Png,
    Jpeg,
    Webp,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Scale {
    Css,
    Device,
}

/// Take a picture of the viewport, the whole page or one element. To act on the page, its refs serve better.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TakeScreenshot {
    /// Only this element.
    #[serde(alias = "selector")]
    target: Option<Target>,
    #[serde(rename = "element")]
    _element: Option<Note>,
    /// The whole page, not just the viewport.
    #[serde(default)]
    full_page: bool,
    /// By default the file name's, else png.
    r#type: Option<Format>,
    /// One image pixel for each CSS pixel (the default), or for each device pixel.
    scale: Option<Scale>,
    /// Leave the default white background transparent. Not for jpeg.
    #[serde(default)]
    omit_background: bool,
    /// Save it to this file in the workspace instead.
    filename: Option<PathBuf>,
}

impl Tool for TakeScreenshot {
    const NAME: &'static str = "browser_take_screenshot";
    const ALIAS: Option<&'static str> = Some("browser_screenshot");
    const POSITIONAL: &'static [&'static str] = &["filename"];
    const READ_ONLY: bool = true;
    const ACTION: &'static str = "screenshot";

    /// The others scroll, resize or repaint the page.
    fn only_watches(&self) -> bool {
        self.target.is_none() && !self.full_page && !self.omit_background
    }

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let area = match (self.target, self.full_page) {
            (Some(_), true) => return refuse("Give either `target` or `fullPage`."),
            (Some(Target(target)), false) => Area::Element(target),
            (None, true) => Area::FullPage,
            (None, false) => Area::Viewport,
        };
        let extension = self
            .filename
            .as_deref()
            .and_then(Path::extension)
            .map(|extension| extension.to_string_lossy().to_lowercase());
        let image_type = match (self.r#type, extension.as_deref()) {
            (Some(Format::Jpeg), _) | (None, Some("jpg" | "jpeg")) => ImageType::Jpeg,
            (Some(Format::Webp), _) | (None, Some("webp")) => ImageType::Webp,
            _ => ImageType::Png,
        };
        let transparent = self.omit_background && image_type != ImageType::Jpeg;
        let options = Screenshot { area, image_type, device_pixels: self.scale == Some(Scale::Device), transparent };
        let destination = call.destination(self.filename.as_deref()).await?;
        let Place { session, tab } = call.place().await?;
        session.conceal(&tab).await?;
        let (base64, was_cut) = tab.unless_blocked(tab.screenshot(&options)).await?;
        if destination.is_some() || !call.client.settings.shows_images {
            call.save(destination, &format!("screenshot.{}", image_type.name()), &decode(&base64)?).await?;
        } else {
            call.say("Took a screenshot.");
            call.images.push(Image { base64, mime_type: format!("image/{}", image_type.name()) });
        }
        if was_cut {
            call.say("It is cut off at 16,383 pixels, the largest image that the browser draws.");
        }
        Ok(())
    }
}

/// Save the page as a PDF.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PdfSave {
    /// A file in the workspace. By default a new one in .onebrowser/.
    filename: Option<PathBuf>,
}

impl Tool for PdfSave {
    const NAME: &'static str = "browser_pdf_save";
    const POSITIONAL: &'static [&'static str] = &["filename"];
    const READ_ONLY: bool = true;

    /// Printing fires events in the page.
    fn only_watches(&self) -> bool {
        false
    }

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let destination = call.destination(self.filename.as_deref()).await?;
        let Place { session, tab } = call.place().await?;
        if session.conceal(&tab).await? {
            return refuse(
                "The page's text holds a password or code from the vault, which a PDF would keep. Take a screenshot.",
            );
        }
        let pdf = tab.unless_blocked(tab.pdf()).await?;
        call.save(destination, "page.pdf", &decode(&pdf)?).await
    }
}

/// Set the size of your tab's viewport.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resize {
    /// In CSS pixels.
    width: u32,
    /// In CSS pixels.
    height: u32,
}

impl Tool for Resize {
    const NAME: &'static str = "browser_resize";
    const POSITIONAL: &'static [&'static str] = &["width", "height"];

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        let Self { width, height } = self;
        if ![width, height].iter().all(|side| (1..=LARGEST_SIDE).contains(side)) {
            return refuse(format!("`width` and `height` are from 1 to {LARGEST_SIDE}."));
        }
        let tab = call.tab().await?;
        call.act(&tab, async {
            tab.resize(width, height).await.map(|()| format!("The viewport is {width} by {height}."))
        })
        .await
    }
}

/// A value to emulate, or null to stop. Left out, nothing changes.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected one of the listed values, or null")]
#[schemars(description = "")]
enum Override<T> {
    Set(T),
    Clear(()),
}

/// Tells null from a missing argument.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<Override<T>>, D::Error> {
    Ok(Some(Option::deserialize(deserializer)?.map_or(Override::Clear(()), Override::Set)))
}

macro_rules! choices {
    ($($name:ident { $($choice:ident),* })*) => {$(
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        enum $name { $($choice),* }
    )*};
}

choices! {
    ColorScheme { Light, Dark }
    ReducedMotion { Reduce, NoPreference }
    ForcedColors { Active, None }
    Contrast { More, NoPreference }
    MediaType { Screen, Print }
}

/// Emulate CSS media features in your tab. Those left out stay as they are, and null ends an override.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct EmulateMedia {
    /// prefers-color-scheme
    #[serde(default, deserialize_with = "given")]
    color_scheme: Option<Override<ColorScheme>>,
    /// prefers-reduced-motion
    #[serde(default, deserialize_with = "given")]
    reduced_motion: Option<Override<ReducedMotion>>,
    /// forced-colors
    #[serde(default, deserialize_with = "given")]
    forced_colors: Option<Override<ForcedColors>>,
    /// prefers-contrast
    #[serde(default, deserialize_with = "given")]
    contrast: Option<Override<Contrast>>,
    /// The media type.
    #[serde(default, deserialize_with = "given")]
    media: Option<Override<MediaType>>,
}

impl Tool for EmulateMedia {
    const NAME: &'static str = "browser_emulate_media";

    async fn run(self, call: &mut Call<'_>) -> Result<()> {
        fn change(feature: MediaFeature, value: Option<impl Serialize>) -> Option<(MediaFeature, String)> {
            Some((feature, serde_json::to_value(value?).ok()?.as_str().unwrap_or_default().into()))
        }
        let changes = [
            change(MediaFeature::ColorScheme, self.color_scheme),
            change(MediaFeature::ReducedMotion, self.reduced_motion),
            change(MediaFeature::ForcedColors, self.forced_colors),
            change(MediaFeature::Contrast, self.contrast),
            change(MediaFeature::Type, self.media),
        ];
        let tab = call.tab().await?;
        call.act(&tab, async {
            tab.emulate_media(changes.into_iter().flatten()).await.map(|()| "Set the media features.".into())
        })
        .await
    }
}
