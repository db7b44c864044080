//! Films the tab that is in use.
//!
//! The screencast is off while the recorder rests between two frames, and while an action begins. It starts again with
//! what the page shows by then, so the last change is never lost. On a still page it stays on, which costs nothing.

use std::sync::Arc;
use std::time::Duration;

use onebrowser_page::{Picture, Tab};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::Recording;
use super::reel::Reel;
use crate::Session;

const REST: Duration = Duration::from_millis(200);
/// How often a page is looked at whose only motion is its caret.
const BLINKING_REST: Duration = Duration::from_secs(2);
/// After going back to the picture before last this often, a page may be blinking.
const BLINKS: u32 = 2;
const FLUSH_PATIENCE: Duration = Duration::from_secs(2);

/// Takes requests to record the present moment.
pub(crate) struct Recorder(mpsc::Sender<oneshot::Sender<()>>);

struct Filming {
    session: Arc<Session>,
    reel: Arc<parking_lot::Mutex<Reel>>,
    changes: watch::Receiver<()>,
    /// The last two that were kept, the newer first.
    kept: [Option<Arc<Picture>>; 2],
    returns: u32,
    is_blinking: bool,
}

impl Session {
    pub(crate) fn start_recording(self: &Arc<Self>, recording: Recording) {
        let (flushes, requests) = mpsc::channel(1);
        let filming = Filming {
            session: self.clone(),
            reel: Arc::new(Reel::new(recording).into()),
            changes: self.context.changes.subscribe(),
            kept: [None, None],
            returns: 0,
            is_blinking: false,
        };
        if self.recorder.set(Recorder(flushes)).is_ok() {
            tokio::spawn(self.closed.clone().run_until_cancelled_owned(filming.run(requests)));
        }
    }

    /// Brings the recording up to this moment. Call it before stopping the session.
    pub async fn flush_recording(&self) {
        let Some(Recorder(flushes)) = self.recorder.get() else { return };
        let (done, flushed) = oneshot::channel();
        let _ = timeout(FLUSH_PATIENCE, async { (flushes.send(done).await, flushed.await) }).await;
    }
}

impl Filming {
    async fn run(mut self, mut flushes: mpsc::Receiver<oneshot::Sender<()>>) {
        loop {
            tokio::select! {
                picture = self.next_change() => if let Some((tab, picture)) = picture {
                    self.keep(&tab, picture).await;
                },
                Some(_done) = flushes.recv() => {
                    let Some(tab) = self.tab() else { continue };
                    if let Ok(picture) = timeout(FLUSH_PATIENCE, tab.fresh_picture()).await {
                        self.keep(&tab, picture).await;
                    }
                }
            }
        }
    }

    fn tab(&self) -> Option<Arc<Tab>> {
        self.session.latest_tab(|_| true)
    }

    fn is_kept(&self, age: usize, picture: &Picture) -> bool {
        self.kept[age].as_ref().is_some_and(|kept| kept.jpeg == picture.jpeg)
    }

    /// Rests, and then waits for a picture that is worth keeping. `None` if an action has begun instead.
    async fn next_change(&mut self) -> Option<(Arc<Tab>, Arc<Picture>)> {
        if !self.is_blinking || timeout(BLINKING_REST, self.changes.changed()).await.is_ok() {
            self.is_blinking = false;
            sleep(REST).await;
        }
        if self.changes.borrow_and_update().has_changed() {
            self.returns = 0;
        }
        let Some(tab) = self.tab() else { return self.changes.changed().await.ok().and(None) };
        let (mut film, mut is_first) = (tab.film(), true);
        let picture = loop {
            tokio::select! {
                picture = film.next() => {
                    if self.is_blinking || !self.is_kept(0, &picture) {
                        break picture;
                    }
                    is_first = false;
                }
                _ = self.changes.changed() => {
                    self.returns = 0;
                    if !is_first || !self.tab().is_some_and(|now| Arc::ptr_eq(&now, &tab)) {
                        return None;
                    }
                }
            }
        };
        drop(film);
        let is_return = self.is_kept(1, &picture) || self.is_kept(0, &picture);
        self.returns = if is_return { self.returns.saturating_add(1) } else { 0 };
        self.is_blinking = is_return && (self.is_blinking || self.returns == BLINKS && tab.has_caret().await);
        (!self.is_blinking).then_some((tab, picture))
    }

    /// Every frame goes to the disk through here.
    async fn keep(&mut self, tab: &Arc<Tab>, picture: Arc<Picture>) {
        let Some(picture) = self.session.without_secrets(tab, picture).await else { return };
        self.kept = [Some(picture.clone()), self.kept[0].take()];
        let (reel, at) = (self.reel.clone(), self.session.clock.lock().began.elapsed().as_millis() as u64);
        if let Ok(Err(error)) = spawn_blocking(move || reel.lock().add(at, &picture.jpeg)).await {
            tracing::warn!(%error, "a frame was not recorded");
        }
    }
}
