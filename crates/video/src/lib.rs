//! Turns timed JPEG pictures into H.264 in MP4, which ordinary players and browsers open.

use std::io::{Cursor, Write};
use std::time::Duration;

use image::imageops::{self, FilterType};
use image::{ImageFormat, ImageReader, RgbImage};
use muxide::api::{Muxer, MuxerBuilder, VideoCodec};
use openh264::encoder::{
    Encoder, EncoderConfig, FrameType, IntraFramePeriod, QpRange, RateControlMode, UsageType, VuiConfig,
};
use openh264::formats::{RgbSliceU8, YUVBuffer};
use openh264::{OpenH264API, Timestamp};

const LONGEST_SIDE: u32 = 1920;
const SHORTEST_SIDE: u32 = 16;
/// Players seek poorly across a long gap, so a still picture is repeated: this often, or this many times in all.
const REPEAT_EVERY: Duration = Duration::from_secs(1);
const MOST_REPEATS: u32 = 300;
const KEY_FRAME_EVERY: u32 = 60;
/// An MP4's last frame lasts as long as the one before it.
const LAST_FRAME: Duration = Duration::from_millis(40);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Picture(#[from] image::ImageError),
    #[error(transparent)]
    Encoder(#[from] openh264::Error),
    #[error(transparent)]
    Muxer(#[from] muxide::api::MuxerError),
}

/// Width and height, from the header alone.
pub fn size_of(jpeg: &[u8]) -> Option<(u32, u32)> {
    ImageReader::with_format(Cursor::new(jpeg), ImageFormat::Jpeg).into_dimensions().ok()
}

pub struct Video<Output: Write> {
    encoder: Encoder,
    muxer: Muxer<Output>,
    size: (u32, u32),
    repeat_every: Duration,
    /// What is on screen, and when it was last written.
    shown: Option<(YUVBuffer, Duration)>,
    length: Duration,
}

impl<Output: Write> Video<Output> {
    pub fn new(output: Output, (width, height): (u32, u32), length: Duration) -> Result<Self, Error> {
        let longest = width.max(height).max(LONGEST_SIDE);
        let fit = |side: u32| (side * LONGEST_SIDE / longest).max(SHORTEST_SIDE) & !1;
        let size = (fit(width), fit(height));
        let config = EncoderConfig::new()
            .usage_type(UsageType::ScreenContentRealTime)
            .rate_control_mode(RateControlMode::Off)
            .qp(QpRange::new(20, 28))
            .skip_frames(false)
            .adaptive_quantization(false)
            .background_detection(false)
            .intra_frame_period(IntraFramePeriod::from_num_frames(KEY_FRAME_EVERY))
            .vui(VuiConfig::bt601());
        Ok(Self {
            encoder: Encoder::with_api_config(OpenH264API::from_source(), config)?,
            muxer: MuxerBuilder::new(output)
                .video(VideoCodec::H264, size.0, size.1, 25.0)
                .with_fast_start(true)
                .build()?,
            size,
            repeat_every: REPEAT_EVERY.max(length / MOST_REPEATS),
            shown: None,
            length,
        })
    }

    /// Times must rise. The first picture shows from the start, and one of another size is fitted in.
    pub fn show(&mut self, jpeg: &[u8], at: Duration) -> Result<(), Error> {
        let picture = self.fitted(image::load_from_memory_with_format(jpeg, ImageFormat::Jpeg)?.into_rgb8());
        let picture =
            YUVBuffer::from_rgb8_source(RgbSliceU8::new(&picture, (self.size.0 as usize, self.size.1 as usize)));
        let at = if self.shown.is_some() { at } else { Duration::ZERO };
        self.hold_until(at)?;
        self.write(picture, at)
    }

    pub fn finish(mut self) -> Result<(), Error> {
        let last_written = self.shown.as_ref().map_or(Duration::ZERO, |(_, at)| *at);
        let end = self.length.max(last_written + 3 * LAST_FRAME);
        self.hold_until(end - 2 * LAST_FRAME)?;
        self.repeat(end - 2 * LAST_FRAME)?;
        self.repeat(end - LAST_FRAME)?;
        Ok(self.muxer.finish()?)
    }

    fn fitted(&self, picture: RgbImage) -> RgbImage {
        let ((width, height), (own_width, own_height)) = (self.size, picture.dimensions());
        // An odd side loses a pixel, which is better than scaling.
        let scale = (f64::from(width) / f64::from(own_width & !1)).min(f64::from(height) / f64::from(own_height & !1));
        let scaled = |side: u32| ((f64::from(side) * scale) as u32).max(1);
        let picture = match scale < 1.0 {
            true => imageops::resize(&picture, scaled(own_width), scaled(own_height), FilterType::Triangle),
            false => picture,
        };
        if picture.dimensions() == self.size {
            return picture;
        }
        let mut canvas = RgbImage::new(width, height);
        let margin = |whole: u32, side: u32| i64::from(whole.saturating_sub(side) / 2);
        imageops::replace(&mut canvas, &picture, margin(width, picture.width()), margin(height, picture.height()));
        canvas
    }

    fn hold_until(&mut self, end: Duration) -> Result<(), Error> {
        while let Some(next) =
            self.shown.as_ref().map(|(_, at)| *at + self.repeat_every).filter(|next| *next + LAST_FRAME < end)
        {
            self.repeat(next)?;
        }
        Ok(())
    }

    fn repeat(&mut self, at: Duration) -> Result<(), Error> {
        self.shown.take().map_or(Ok(()), |(picture, _)| self.write(picture, at))
    }

    fn write(&mut self, picture: YUVBuffer, at: Duration) -> Result<(), Error> {
        let encoded = self.encoder.encode_at(&picture, Timestamp::from_millis(at.as_millis() as u64))?;
        self.muxer.write_video(at.as_secs_f64(), &encoded.to_vec(), encoded.frame_type() == FrameType::IDR)?;
        self.shown = Some((picture, at));
        Ok(())
    }
}
