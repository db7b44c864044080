//! One screencast for each tab, which runs only while somebody needs it. The latest picture wins.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use onebrowser_cdp::Error::Refused;
use onebrowser_cdp::protocol::page;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use crate::Tab;

const JPEG_QUALITY: u8 = 80;
const LONGEST_SIDE: u32 = 2560;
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
    /// It runs while this has receivers.
    latest: watch::Sender<Option<Arc<Picture>>>,
    /// Locked while the receivers change.
    starter: Mutex<Option<AbortHandle>>,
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
        let Screencast { latest, starter } = &self.tab.screencast;
        let mut starter = starter.lock();
        self.pictures = None;
        if latest.receiver_count() == 0 {
            starter.take().iter().for_each(AbortHandle::abort);
            self.tab.session.post(page::StopScreencast {});
            latest.send_replace(None);
        }
    }
}

impl Tab {
    pub fn film(self: &Arc<Self>) -> Film {
        let mut starter = self.screencast.starter.lock();
        let mut pictures = self.screencast.latest.subscribe();
        pictures.mark_changed();
        starter.get_or_insert_with(|| tokio::spawn(self.clone().start_screencast()).abort_handle());
        Film { tab: self.clone(), pictures: Some(pictures) }
    }

    /// A picture that holds every change made so far, unless the page is stuck.
    pub async fn fresh_picture(self: &Arc<Self>) -> Arc<Picture> {
        let _ = tokio::time::timeout(DRAW_PATIENCE, self.unless_blocked(self.drawn())).await;
        self.film().next().await
    }

    /// Chromium begins with a picture, also of an idle page. It refuses while a navigation commits.
    async fn start_screencast(self: Arc<Self>) {
        let start = || {
            let _starter = self.screencast.starter.lock();
            (self.screencast.latest.receiver_count() > 0).then(|| {
                // An earlier stop may have been refused.
                self.session.post(page::StopScreencast {});
                self.session.send(page::StartScreencast {
                    format: "jpeg",
                    quality: JPEG_QUALITY,
                    max_width: LONGEST_SIDE,
                    max_height: LONGEST_SIDE,
                    send_last_frame: true,
                })
            })
        };
        let mut pause = RETRY_PAUSE;
        while let Some(started) = start() {
            if !matches!(started.await, Err(Refused { .. })) || self.is_closed() {
                return;
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_RETRY_PAUSE.min(pause * 2);
        }
    }

    pub(crate) fn take_picture(&self, frame: page::ScreencastFrame) {
        let _starter = self.screencast.starter.lock();
        if self.screencast.latest.receiver_count() == 0 {
            return self.session.post(page::StopScreencast {});
        }
        self.session.post(page::AckScreencastFrame { session_id: frame.session_id });
        let page::ScreencastMetadata { page_scale_factor: scale, device_width, device_height } = frame.metadata;
        if let Ok(jpeg) = BASE64_STANDARD.decode(frame.data) {
            let picture = Picture { jpeg, width: device_width / scale, height: device_height / scale };
            self.screencast.latest.send_replace(Some(Arc::new(picture)));
        }
    }
}
