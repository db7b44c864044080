//! A tab's frames, their script contexts and their navigations, as Chromium's events tell them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use onebrowser_cdp::Session;
use onebrowser_cdp::protocol::{page, runtime};
use tokio::time::Instant;

use crate::Readiness;
use crate::script::{Element, WORLD_NAME};

/// A page may ask for a navigation that never starts, to `mailto:` say.
const REQUEST_PATIENCE: Duration = Duration::from_millis(500);

/// Where script runs in one document: the page's own world, or ours.
#[derive(Clone)]
pub(crate) struct World {
    /// Unique in this process, so it also names the document.
    pub serial: u64,
    pub session: Session,
    pub id: i64,
    pub unique_id: String,
    pub frame_id: String,
}

pub(crate) struct Navigation {
    pub url: String,
    pub since: Instant,
    /// `None` until the browser has taken up the page's request.
    pub loader_id: Option<String>,
}

pub(crate) struct Frame {
    pub parent: Option<String>,
    pub session: Session,
    pub url: String,
    pub loader_id: String,
    pub page_world: Option<World>,
    pub our_world: Option<World>,
    /// The element that holds this frame, once looked up.
    pub owner: Option<Element>,
    navigation: Option<Navigation>,
    pub committed: Option<Instant>,
    pub reached: Option<Readiness>,
}

impl Frame {
    /// The navigation that has not committed yet.
    pub fn navigation(&self) -> Option<&Navigation> {
        let is_live =
            |navigation: &&Navigation| navigation.loader_id.is_some() || navigation.since.elapsed() < REQUEST_PATIENCE;
        self.navigation.as_ref().filter(is_live)
    }

    fn reach(&mut self, readiness: Readiness) {
        self.reached = self.reached.max(Some(readiness));
    }
}

pub(crate) struct Frames {
    main_id: String,
    by_id: HashMap<String, Frame>,
}

impl Frames {
    pub fn new(main_id: &str, session: &Session) -> Self {
        let mut frames = Self { main_id: main_id.into(), by_id: HashMap::new() };
        frames.place(main_id, session).url = "about:blank".into();
        frames
    }

    pub fn main(&self) -> &Frame {
        &self.by_id[&self.main_id]
    }

    pub fn get(&self, id: &str) -> Option<&Frame> {
        self.by_id.get(id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Frame> {
        self.by_id.get_mut(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Frame)> {
        self.by_id.iter()
    }

    pub fn our_world(&self, serial: u64) -> Option<&World> {
        self.by_id.values().filter_map(|frame| frame.our_world.as_ref()).find(|world| world.serial == serial)
    }

    /// The frame, which `session` now serves. It moves between sessions as it moves between sites.
    pub fn place(&mut self, id: &str, session: &Session) -> &mut Frame {
        let frame = self.by_id.entry(id.into()).or_insert_with(|| Frame {
            parent: None,
            session: session.clone(),
            url: String::new(),
            loader_id: String::new(),
            page_world: None,
            our_world: None,
            owner: None,
            navigation: None,
            committed: None,
            reached: None,
        });
        frame.session = session.clone();
        frame
    }

    /// Takes in documents that committed before we were listening, as one opened with a modifier key may have.
    pub fn catch_up(&mut self, session: &Session, page::FrameTree { frame: found, child_frames }: page::FrameTree) {
        if self.get(&found.id).is_some_and(|frame| frame.committed.is_some()) {
            return;
        }
        let frame = self.place(&found.id, session);
        frame.parent = found.parent_id.or(frame.parent.take());
        // The empty document that each frame begins with has no address.
        if !matches!(found.url.as_str(), "" | ":" | "about:blank") {
            frame.url = found.unreachable_url.unwrap_or(found.url + &found.url_fragment);
            frame.navigation.take_if(|navigation| navigation.loader_id.as_ref() == Some(&found.loader_id));
            frame.loader_id = found.loader_id;
        }
        child_frames.into_iter().for_each(|child| self.catch_up(session, child));
    }

    fn remove_children(&mut self, id: &str) {
        let children: Vec<_> = self.by_id.extract_if(|_, frame| frame.parent.as_deref() == Some(id)).collect();
        children.iter().for_each(|(child, _)| self.remove_children(child));
    }

    pub fn drop_worlds(&mut self, is_gone: impl Fn(&World) -> bool) {
        for frame in self.by_id.values_mut() {
            frame.page_world.take_if(|world| is_gone(world));
            frame.our_world.take_if(|world| is_gone(world));
        }
    }

    pub fn add_world(&mut self, session: &Session, context: runtime::ExecutionContext) {
        static LAST_SERIAL: AtomicU64 = AtomicU64::new(0);
        let runtime::ExecutionContext { id, unique_id, name, aux_data: data } = context;
        if data.frame_id.is_empty() || !(data.is_default || name == WORLD_NAME) {
            return;
        }
        let frame = self.place(&data.frame_id, session);
        let serial = LAST_SERIAL.fetch_add(1, Ordering::Relaxed) + 1;
        let slot = if data.is_default { &mut frame.page_world } else { &mut frame.our_world };
        *slot = Some(World { serial, session: session.clone(), id, unique_id, frame_id: data.frame_id });
    }

    /// A document's request has failed, or has turned into a download.
    pub fn abandon_navigation(&mut self, loader_id: &str) {
        for frame in self.by_id.values_mut() {
            frame.navigation.take_if(|navigation| navigation.loader_id.as_deref() == Some(loader_id));
        }
    }

    pub fn apply(&mut self, session: &Session, event: page::Event) {
        let mut change = |id: &str, change: &mut dyn FnMut(&mut Frame)| self.by_id.get_mut(id).map_or((), change);
        let begun = |url: &str, loader_id| Some(Navigation { url: url.into(), since: Instant::now(), loader_id });
        match event {
            page::Event::RequestedNavigation(event) => change(&event.frame_id, &mut |frame| {
                // The browser's event may overtake the page's.
                if frame.navigation().is_none() {
                    frame.navigation = begun(&event.url, None);
                }
            }),
            page::Event::StartedNavigating(event) => {
                change(&event.frame_id, &mut |frame| {
                    frame.navigation = begun(&event.url, Some(event.loader_id.clone()))
                });
            }
            page::Event::NavigatedWithinDocument(event) => change(&event.frame_id, &mut |frame| {
                frame.url = event.url.clone();
                frame.navigation.take_if(|navigation| navigation.url == event.url || navigation.loader_id.is_none());
            }),
            page::Event::StoppedLoading(event) => change(&event.frame_id, &mut |frame| {
                frame.navigation.take_if(|navigation| navigation.loader_id.is_some());
                frame.reach(Readiness::Load);
            }),
            page::Event::Lifecycle(event) => change(&event.frame_id, &mut |frame| match event.name.as_str() {
                _ if event.loader_id != frame.loader_id && !frame.loader_id.is_empty() => {}
                "DOMContentLoaded" => frame.reach(Readiness::DomContentLoaded),
                "load" => frame.reach(Readiness::Load),
                "networkIdle" => frame.reach(Readiness::NetworkIdle),
                _ => {}
            }),
            page::Event::FrameAttached(event) => {
                self.place(&event.frame_id, session).parent = Some(event.parent_frame_id)
            }
            page::Event::FrameDetached(event) if event.reason == "remove" && event.frame_id != self.main_id => {
                self.by_id.remove(&event.frame_id);
                self.remove_children(&event.frame_id);
            }
            page::Event::FrameNavigated(page::FrameNavigated { frame: committed, .. }) => {
                self.remove_children(&committed.id);
                let frame = self.place(&committed.id, session);
                frame.parent = committed.parent_id.or(frame.parent.take());
                frame.url = committed.unreachable_url.unwrap_or(committed.url + &committed.url_fragment);
                frame
                    .navigation
                    .take_if(|navigation| navigation.loader_id.as_ref().is_none_or(|id| *id == committed.loader_id));
                frame.loader_id = committed.loader_id;
                frame.committed = Some(Instant::now());
                frame.reached = None;
            }
            _ => {}
        }
    }
}
