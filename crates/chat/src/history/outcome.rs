//! A tool's reply as the model gets it: marked as data, with only such images as a model's server accepts.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use onebrowser_sessions::text::{clip, tokens};
use onebrowser_sessions::{Image, Reply};
use regex::Regex;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// Anthropic's limits, which are the tighter ones.
const LONGEST_SIDE: usize = 8000;
const LARGEST_IMAGE_BYTES: usize = 5 << 20;
/// A larger image is scaled down to about this by the model's server.
const MOST_IMAGE_TOKENS: usize = 4800;
/// Counting an image's bytes too keeps a request's size in bounds.
const IMAGE_BYTES_PER_TOKEN: usize = 200;
/// Enough of the file to hold its size in pixels, in base64.
const IMAGE_HEADER: usize = 4096;
/// Enough to say what was done, and on which page.
const SUMMARY_CHARACTERS: usize = 240;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outcome {
    pub call_id: String,
    pub failed: bool,
    pub images: Vec<Image>,
    /// It holds what the model asked to read, which outlasts a mere view of the page.
    pub is_finding: bool,
    /// Words that a page may have chosen.
    data: String,
    /// Chosen after the page has spoken, so that it cannot know how its words will be closed.
    mark: String,
    /// Our own words.
    remark: String,
}

impl Outcome {
    pub fn of(call_id: String, reply: Reply) -> Self {
        static TAG: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?i)<(\W*page[\W_]*data)").expect("the pattern is valid"));
        let count = reply.images.len();
        let images: Vec<_> = reply.images.into_iter().filter(is_acceptable).collect();
        let remark =
            if images.len() < count { "The image is too large to show you. Take one of the viewport." } else { "" };
        Self {
            call_id,
            failed: !reply.success,
            is_finding: reply.data.is_some(),
            data: TAG.replace_all(&reply.text, "&lt;$1").into(),
            mark: Uuid::new_v4().simple().to_string()[..8].into(),
            remark: remark.into(),
            images,
        }
    }

    /// For a call that got no reply.
    pub fn unfinished(call_id: String, remark: &str) -> Self {
        Self { call_id, failed: true, remark: remark.into(), ..Self::default() }
    }

    pub fn text(&self) -> String {
        let Self { data, mark, remark, .. } = self;
        let verdict = if self.failed { "Error: " } else { "" };
        let marked =
            if mark.is_empty() { String::new() } else { format!("<page_data_{mark}>\n{data}\n</page_data_{mark}>\n") };
        format!("{verdict}{marked}{remark}").trim_end().into()
    }

    pub(super) fn node_before(&self, mark: &str) -> Option<String> {
        let line = self.data[..self.data.rfind(mark)?].lines().last()?;
        Some(clip(line.trim_start_matches([' ', '+', '-']).trim_end(), SUMMARY_CHARACTERS).into())
    }

    pub(super) fn estimate_tokens(&self) -> usize {
        let of_image = |image: &Image| {
            let pixels = size_of(image).map_or(usize::MAX, |size| size.width * size.height);
            (pixels / 750).min(MOST_IMAGE_TOKENS).max(image.base64.len() / IMAGE_BYTES_PER_TOKEN)
        };
        tokens(&self.text()) + self.images.iter().map(of_image).sum::<usize>()
    }

    pub(super) fn drop_images(&mut self) {
        self.replace_images("The image has been dropped.");
    }

    pub(super) fn replace_images(&mut self, remark: &str) {
        if !std::mem::take(&mut self.images).is_empty() {
            self.remark = remark.into();
        }
    }

    pub(super) fn shorten(&mut self) {
        self.drop_images();
        let summary = clip(&self.data, SUMMARY_CHARACTERS).into_owned();
        if summary.len() < self.data.len() {
            self.data = summary;
            self.remark = "The rest has been dropped to save room.".into();
        }
    }
}

fn size_of(image: &Image) -> Option<imagesize::ImageSize> {
    let header = image.base64.get(..IMAGE_HEADER).unwrap_or(&image.base64);
    imagesize::blob_size(&BASE64_STANDARD.decode(header).ok()?).ok()
}

fn is_acceptable(image: &Image) -> bool {
    image.base64.len() <= LARGEST_IMAGE_BYTES
        && size_of(image).is_none_or(|size| size.width.max(size.height) <= LONGEST_SIDE)
}
