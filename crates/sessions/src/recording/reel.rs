//! A recording on disk. A file appears whole or not at all and there is no index, so a crash leaves nothing to mend.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use onebrowser_video::Video;
use tokio_util::sync::CancellationToken;

use crate::Hub;

const MOST_BYTES: usize = 100 << 20;
const MOST_FRAMES: usize = 10_000;
/// The video has the size that is most common at this many moments.
const SIZES_SAMPLED: u32 = 30;

#[derive(Clone)]
pub struct Recording {
    folder: PathBuf,
}

impl Hub {
    pub fn recording(&self, session_id: &str) -> Recording {
        Recording { folder: self.session_dir(session_id).join("recording") }
    }
}

/// These block.
impl Recording {
    /// `at` is in milliseconds from the session's start.
    pub fn path_of(&self, at: u64) -> PathBuf {
        self.folder.join(format!("{at}.jpg"))
    }

    /// The times of its frames, in order.
    pub fn frames(&self) -> Vec<u64> {
        let time = |file: fs::DirEntry| file.file_name().to_str()?.strip_suffix(".jpg")?.parse().ok();
        let mut frames: Vec<_> = fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(time).collect();
        frames.sort_unstable();
        frames
    }

    pub fn write_video(
        &self,
        frames: &[u64],
        length: Duration,
        output: impl io::Write,
        cancel: &CancellationToken,
    ) -> Result<(), onebrowser_video::Error> {
        // A frame may have been thinned out since, or emptied by a power cut.
        let read = |at: &u64| {
            let jpeg = fs::read(self.path_of(*at)).ok()?;
            Some((*at, onebrowser_video::size_of(&jpeg)?, jpeg))
        };
        let on_show = |part| {
            let moment = (length * part / SIZES_SAMPLED).as_millis() as u64;
            frames.get(frames.partition_point(|at| *at <= moment).saturating_sub(1))
        };
        let sizes: Vec<_> = (1..=SIZES_SAMPLED).filter_map(on_show).filter_map(read).map(|(_, size, _)| size).collect();
        let size = sizes.iter().copied().max_by_key(|size| sizes.iter().filter(|other| *other == size).count());
        let mut video = Video::new(output, size.unwrap_or_default(), length)?;
        for (at, _, jpeg) in frames.iter().take_while(|_| !cancel.is_cancelled()).filter_map(read) {
            video.show(&jpeg, Duration::from_millis(at))?;
        }
        if cancel.is_cancelled() { Ok(()) } else { video.finish() }
    }
}

/// Writes a recording, and keeps it within its bounds.
pub(super) struct Reel {
    recording: Recording,
    /// Time and size.
    frames: Vec<(u64, usize)>,
    most_bytes: usize,
}

impl Reel {
    pub fn new(recording: Recording) -> Self {
        Self { recording, frames: Vec::new(), most_bytes: MOST_BYTES }
    }

    pub fn add(&mut self, at: u64, jpeg: &[u8]) -> io::Result<()> {
        if self.frames.is_empty() {
            fs::create_dir_all(&self.recording.folder)?;
        }
        let at = self.frames.last().map_or(at, |(last, _)| at.max(last + 1));
        let partial = self.recording.folder.join("partial");
        fs::write(&partial, jpeg)?;
        fs::rename(partial, self.recording.path_of(at))?;
        self.frames.push((at, jpeg.len()));
        while self.frames.len() > MOST_FRAMES
            || self.frames.iter().map(|(_, size)| size).sum::<usize>() > self.most_bytes
        {
            // The frame that is on show for the shortest time. The first and the last stay.
            let briefest = (1..self.frames.len() - 1).min_by_key(|at| {
                let [before, own, after] = [at - 1, *at, at + 1].map(|at| self.frames[at].0);
                (after - own) * 2 + (own - before)
            });
            let Some(briefest) = briefest else { break };
            fs::remove_file(self.recording.path_of(self.frames.remove(briefest).0))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_reel_thins_out_evenly_and_keeps_what_stood_still() {
        let folder = tempfile::tempdir().unwrap();
        let recording = Recording { folder: folder.path().join("recording") };
        let mut reel = Reel { most_bytes: 200, ..Reel::new(recording.clone()) };
        for at in (0..100).chain(500..600) {
            reel.add(at * 200, &[0; 10]).unwrap();
        }
        let frames = recording.frames();
        assert_eq!(frames.len(), 20);
        assert!([0, 99, 599].iter().all(|at| frames.contains(&(at * 200))), "{frames:?}");
        assert!((7..=13).contains(&frames.iter().filter(|at| **at < 100 * 200).count()), "{frames:?}");
    }
}
