//! A page that another CDP client owns, such as a test's. We attach to it only when somebody looks, so until then its
//! history is taken from its owner's events.

use std::collections::VecDeque;
use std::sync::Arc;

use onebrowser_cdp::protocol::{debugger, fetch, input, page, runtime, target};
use onebrowser_cdp::{Event, Session};
use parking_lot::Mutex;

use crate::attach::auto_attach;

const HISTORY_BYTES: usize = 4 << 20;
/// Such as a request for a `data:` URL.
const LARGEST_EVENT_BYTES: usize = 256 << 10;
const RECORDED: [&str; 10] = [
    "Network.requestWillBeSent",
    "Network.responseReceived",
    "Network.loadingFinished",
    "Network.loadingFailed",
    "Runtime.consoleAPICalled",
    "Runtime.exceptionThrown",
    "Log.entryAdded",
    "Page.frameNavigated",
    "Page.javascriptDialogOpening",
    "Page.javascriptDialogClosed",
];

pub(crate) struct Recorded {
    pub session: Session,
    pub method: &'static str,
    pub params: String,
}

#[derive(Default)]
struct History {
    events: VecDeque<Recorded>,
    bytes: usize,
}

pub struct TenantPage {
    /// The owner's own. It holds the page's viewport, locale and the like, so it must stay attached.
    pub(crate) session: Session,
    /// The owner's sessions for the page's frames and workers.
    children: Mutex<Vec<Session>>,
    /// `None` once a tab has taken it.
    history: Mutex<Option<History>>,
    _parent: Arc<dyn Send + Sync>,
}

impl TenantPage {
    /// `parent` is whatever keeps `session` attached.
    pub fn new(session: Session, parent: Arc<dyn Send + Sync>) -> Arc<Self> {
        Arc::new(Self {
            session,
            children: Mutex::default(),
            history: Mutex::new(Some(History::default())),
            _parent: parent,
        })
    }

    /// Takes each event of the owner's sessions. Those of the history are not parsed unless somebody looks.
    pub fn observe(&self, session: &Session, event: &Event) {
        match target::Event::parse(event) {
            Some(target::Event::Attached(child)) => self.children.lock().push(session.attached(&child.session_id)),
            Some(target::Event::Detached(gone)) => self.children.lock().retain(|child| child.id() != gone.session_id),
            _ => {}
        }
        if let Some(method) = RECORDED.into_iter().find(|method| *method == event.method)
            && event.params.len() <= LARGEST_EVENT_BYTES
            && let Some(history) = &mut *self.history.lock()
        {
            history.bytes += event.params.len();
            history.events.push_back(Recorded { session: session.clone(), method, params: event.params.into() });
            while history.bytes > HISTORY_BYTES {
                history.bytes -= history.events.pop_front().map_or(0, |oldest| oldest.params.len());
            }
        }
    }

    pub(crate) fn take_history(&self) -> VecDeque<Recorded> {
        self.history.lock().take().unwrap_or_default().events
    }

    fn sessions(&self) -> Vec<Session> {
        [self.session.clone()].into_iter().chain(self.children.lock().iter().cloned()).collect()
    }

    /// The owner has let go, so nobody would resume a new frame or worker.
    pub fn orphan(self: &Arc<Self>) {
        self.session.post(page::StopScreencast {});
        for session in self.sessions() {
            let (page, source) = (Arc::downgrade(self), session.clone());
            session.listen(move |event| page.upgrade().iter().for_each(|page| page.observe(&source, event)));
            session.post(auto_attach(false));
        }
    }

    pub(crate) fn put_to_sleep(&self) {
        for session in self.sessions() {
            // Chromium lets a pause overtake the commands before it, and would then refuse it.
            let enabled = session.send(debugger::Enable {});
            tokio::spawn(async move { enabled.await.map(|_| session.post(debugger::Pause {})) });
        }
    }

    /// Ends whatever would wait for an answer from the owner.
    pub(crate) fn wake(&self) {
        for session in self.sessions() {
            session.post(debugger::Disable {});
            session.post(fetch::Disable {});
            session.post(page::SetInterceptFileChooser { enabled: false });
            session.post(input::SetInterceptDrags { enabled: false });
            session.post(runtime::Resume {});
        }
    }
}

impl Drop for TenantPage {
    fn drop(&mut self) {
        self.sessions().iter().for_each(Session::forget);
    }
}
