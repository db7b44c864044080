//! One screencast for each tab, which runs only while somebody needs it. The latest picture wins.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use onebrowser_cdp::Error::Refused;
use onebrowser_cdp::protocol::page;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use crate::Tab;

const JPEG_QUALITY: u8 = 75;
const LONGEST_SIDE: u32 = 2560;
/// Encoding all 60 frames of a second would take a whole core.
const FRAME_GAP: Duration = Duration::from_millis(30);
const MOTION_PATIENCE: Duration = Duration::from_millis(100);
const DRAW_PATIENCE: Duration = Duration::from_millis(500);
const RETRY_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(1);

pub struct Picture {
    pub jpeg: Vec<u8>,
    /// What it shows, in the CSS pixels that input is given in. A phone fits more of those than it has.
    pub width: f64,
    pub height: f64,
}

#[derive(Default)]
pub(crate) struct Screencast {
    latest: watch::Sender<Option<Arc<Picture>>>,
    /// It is there while `latest` has receivers, and is locked while they change.
    running: Mutex<Option<Running>>,
}

struct Running {
    task: AbortHandle,
    /// Chromium sends a further frame only for each of these that it gets back.
    receipts: mpsc::UnboundedSender<i64>,
}

/// A share in a tab's screencast.
pub struct Film {
    tab: Arc<Tab>,
    pictures: Option<watch::Receiver<Option<Arc<Picture>>>>,
}

impl Film {
    /// What the tab shows now, and after that whatever is newest once it has changed.
    pub async fn next(&mut self) -> Arc<Picture> {
        let pictures = self.pictures.as_mut().expect("only dropping takes them");
        loop {
            pictures.changed().await.expect("the tab holds the sender");
            if let Some(picture) = pictures.borrow_and_update().clone() {
                return picture;
            }
        }
    }
}

impl Drop for Film {
    fn drop(&mut self) {
        let Screencast { latest, running } = &self.tab.screencast;
        let mut running = running.lock();
        self.pictures = None;
        if let Some(Running { task, .. }) = running.take_if(|_| latest.receiver_count() == 0) {
            task.abort();
            self.tab.session.post(page::StopScreencast {});
            latest.send_replace(None);
        }
    }
}

impl Tab {
    pub fn film(self: &Arc<Self>) -> Film {
        let mut running = self.screencast.running.lock();
        let mut pictures = self.screencast.latest.subscribe();
        pictures.mark_changed();
        running.get_or_insert_with(|| {
            let (receipts, received) = mpsc::unbounded_channel();
            Running { task: tokio::spawn(self.clone().run_screencast(received)).abort_handle(), receipts }
        });
        Film { tab: self.clone(), pictures: Some(pictures) }
    }

    /// A picture that holds every change made so far, unless the page is stuck.
    pub async fn fresh_picture(self: &Arc<Self>) -> Arc<Picture> {
        let _ = timeout(DRAW_PATIENCE, self.unless_blocked(self.drawn())).await;
        self.film().next().await
    }

    async fn run_screencast(self: Arc<Self>, mut receipts: mpsc::UnboundedReceiver<i64>) {
        loop {
            // Side by side: a busy page is slow to answer the start, and its frames do not wait for that.
            tokio::select! {
                () = async { self.start_screencast().await; std::future::pending().await } => {}
                () = self.pace(&mut receipts) => {}
            }
        }
    }

    /// Returns if the last frame of a motion may be missing, which a new start makes up for.
    async fn pace(&self, receipts: &mut mpsc::UnboundedReceiver<i64>) {
        let mut patience = Duration::MAX;
        while let Ok(receipt) = timeout(patience, receipts.recv()).await {
            let Some(session_id) = receipt else { return std::future::pending().await };
            // An older Chromium, as a test may pin, sends several at once and drops those that follow.
            if !receipts.is_empty() {
                patience = MOTION_PATIENCE;
            }
            self.session.post(page::AckScreencastFrame { session_id });
            sleep(FRAME_GAP).await;
        }
    }

    /// Chromium begins with a picture, also of an idle page. It refuses while a navigation commits.
    async fn start_screencast(&self) {
        let start = || {
            self.screencast.running.lock().as_ref().map(|_| {
                self.session.post(page::StopScreencast {});
                self.session.send(page::StartScreencast {
                    format: "jpeg",
                    quality: JPEG_QUALITY,
                    max_width: LONGEST_SIDE,
                    max_height: LONGEST_SIDE,
                    max_frames_in_flight: 1,
                    send_last_frame: true,
                })
            })
        };
        let mut pause = RETRY_PAUSE;
        while let Some(started) = start() {
            if !matches!(started.await, Err(Refused { .. })) || self.is_closed() {
                return;
            }
            sleep(pause).await;
            pause = LONGEST_RETRY_PAUSE.min(pause * 2);
        }
    }

    pub(crate) fn take_picture(&self, frame: page::ScreencastFrame) {
        let running = self.screencast.running.lock();
        // The stop may have been refused too.
        let Some(Running { receipts, .. }) = &*running else { return self.session.post(page::StopScreencast {}) };
        let _ = receipts.send(frame.session_id);
        let page::ScreencastMetadata { page_scale_factor: scale, device_width, device_height } = frame.metadata;
        if let Ok(jpeg) = BASE64_STANDARD.decode(frame.data) {
            let picture = Picture { jpeg, width: device_width / scale, height: device_height / scale };
            self.screencast.latest.send_replace(Some(Arc::new(picture)));
        }
    }
}
