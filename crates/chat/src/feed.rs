//! A running turn as others see it: its events from the start, for any number of followers, and its controls.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::{Stream, StreamExt};
use onebrowser_store::THREAD_BULK_BYTES;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use crate::Event;

#[derive(Default)]
struct Record {
    /// `None` for one that has made way.
    events: Vec<Option<Arc<Event>>>,
    /// The places and sizes of the bulky ones, oldest first.
    bulky: VecDeque<(usize, usize)>,
    has_ended: bool,
}

/// Followers read at their own pace, so a slow one holds up nobody and has no queue.
pub struct Feed {
    pub thread_id: String,
    record: watch::Sender<Record>,
    pub(crate) stopping: CancellationToken,
    pub(crate) resumed: Notify,
}

impl Feed {
    pub(crate) fn new(thread_id: String) -> Arc<Self> {
        Arc::new(Self {
            thread_id,
            record: watch::Sender::default(),
            stopping: CancellationToken::new(),
            resumed: Notify::new(),
        })
    }

    pub(crate) fn push(&self, event: Event) {
        self.record.send_modify(|Record { events, bulky, .. }| {
            let bulk = event.bulk();
            if bulk > 0 {
                while bulky.iter().map(|(_, size)| size).sum::<usize>() > THREAD_BULK_BYTES
                    && let Some((oldest, _)) = bulky.pop_front()
                {
                    events[oldest] = None;
                }
                bulky.push_back((events.len(), bulk));
            }
            events.push(Some(Arc::new(event)));
        });
    }

    pub(crate) fn end(&self) {
        self.record.send_modify(|record| record.has_ended = true);
    }

    /// Every event so far, then each as it comes.
    pub fn follow(&self) -> impl Stream<Item = Arc<Event>> + use<> {
        futures::stream::unfold((self.record.subscribe(), 0), |(mut watcher, next)| async move {
            let record = watcher.wait_for(|record| record.has_ended || record.events.len() > next).await.ok()?;
            let (skipped, event) =
                record.events[next..].iter().enumerate().find_map(|(at, event)| Some((at, event.clone()?)))?;
            drop(record);
            Some((event, (watcher, next + skipped + 1)))
        })
    }

    /// Takes effect at once. The future tells when the thread can go on, and may be dropped.
    pub fn stop(&self) -> impl Future<Output = ()> + use<> {
        self.stopping.cancel();
        let mut watcher = self.record.subscribe();
        async move { drop(watcher.wait_for(|record| record.has_ended).await) }
    }

    /// The events after the sender's own message. Dropping the stream stops the turn, unless that is to `keep_running`.
    pub fn follow_as_sender(&self, keep_running: bool) -> impl Stream<Item = Arc<Event>> + use<> {
        let hang_up = (!keep_running).then(|| self.stopping.clone().drop_guard());
        self.follow().skip(1).inspect(move |_| {
            let _held = &hang_up;
        })
    }

    /// The person has done what the agent asked of them. Nothing happens if it has not asked.
    pub fn resume(&self) {
        self.resumed.notify_waiters();
    }
}
