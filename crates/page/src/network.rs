//! The most recent requests of a tab, its frames and its workers.

use std::collections::VecDeque;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use onebrowser_cdp::Session;
use onebrowser_cdp::protocol::network;
use tokio::time::Instant;

use crate::{Error, Result, Tab, text};

const REQUESTS_KEPT: usize = 1000;
const LONGEST_URL: usize = 4000;

#[derive(Clone)]
pub struct Request {
    /// Counts from 1 and is never reused in a tab.
    pub number: u64,
    /// Chromium's resource type, such as `Document` or `Fetch`.
    pub kind: String,
    pub sent: network::Request,
    pub response: Option<network::Response>,
    pub failure: Option<String>,
    pub(crate) id: String,
    pub(crate) began: Instant,
    pub(crate) finished: bool,
    pub(crate) frame_id: String,
    redirected: bool,
    session: Session,
}

pub enum Body {
    Text(String),
    Binary(Vec<u8>),
}

#[derive(Default)]
pub(crate) struct NetworkLog {
    requests: VecDeque<Request>,
    last_number: u64,
    /// The request that fetched the current page.
    page_number: u64,
}

impl NetworkLog {
    pub fn newest_first(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter().rev()
    }

    fn find(&mut self, id: &str) -> Option<&mut Request> {
        self.requests.iter_mut().rev().find(|request| request.id == id)
    }

    /// The main frame has committed the document that `loader_id` fetched.
    pub fn turn_page(&mut self, loader_id: &str) {
        let first_hop = self.requests.iter().find(|request| request.id == loader_id);
        self.page_number = first_hop.map_or(self.last_number + 1, |request| request.number);
    }

    pub fn apply(&mut self, session: &Session, event: network::Event) {
        match event {
            network::Event::WillBeSent(event) => self.add(session, event),
            network::Event::ResponseReceived(event) => {
                if let Some(request) = self.find(&event.request_id) {
                    request.response = Some(event.response);
                }
            }
            network::Event::Finished(network::Finished { request_id }) => self.finish(session, &request_id, None),
            network::Event::Failed(event) => self.finish(session, &event.request_id, Some(event.error_text)),
        }
    }

    fn finish(&mut self, session: &Session, id: &str, failure: Option<String>) {
        if let Some(request) = self.find(id) {
            // A frame's or worker's own request starts in its parent's session and ends in its own.
            request.session = session.clone();
            request.finished = true;
            request.failure = request.failure.take().or(failure);
        }
    }

    fn add(&mut self, session: &Session, mut event: network::WillBeSent) {
        if event.request.url.starts_with("data:") {
            return;
        }
        if let Some(redirect) = event.redirect_response
            && let Some(previous) = self.find(&event.request_id)
        {
            (previous.response, previous.finished, previous.redirected) = (Some(redirect), true, true);
        }
        if self.requests.len() == REQUESTS_KEPT {
            self.requests.pop_front();
        }
        self.last_number += 1;
        event.request.url = text::clip(&event.request.url, LONGEST_URL).into();
        self.requests.push_back(Request {
            number: self.last_number,
            kind: event.r#type,
            sent: event.request,
            response: None,
            failure: None,
            id: event.request_id,
            began: Instant::now(),
            finished: false,
            frame_id: event.frame_id,
            redirected: false,
            session: session.clone(),
        });
    }
}

impl Request {
    pub async fn sent_body(&self) -> Result<Option<String>> {
        if !self.sent.has_post_data {
            return Ok(None);
        }
        let body = self.session.send(network::GetRequestPostData { request_id: self.id.clone() }).await;
        body.map(|body| Some(body.post_data)).map_err(|_| not_kept())
    }

    pub async fn response_body(&self) -> Result<Body> {
        if self.redirected || !self.finished {
            return Err(Error::Invalid("This request has no body: it was redirected, or has not finished.".into()));
        }
        match self.session.send(network::GetResponseBody { request_id: self.id.clone() }).await {
            Ok(body) if body.base64_encoded => {
                let bytes = BASE64_STANDARD.decode(body.body).map_err(|_| not_kept())?;
                Ok(String::from_utf8(bytes).map_or_else(|error| Body::Binary(error.into_bytes()), Body::Text))
            }
            Ok(body) => Ok(Body::Text(body.body)),
            Err(_) => Err(not_kept()),
        }
    }
}

fn not_kept() -> Error {
    Error::Invalid("The browser has not kept this body: it was too large, or belongs to an earlier page.".into())
}

impl Tab {
    /// Oldest first. Without `all`, only those of the current page.
    pub fn requests(&self, all: bool) -> Vec<Request> {
        self.read(|state| {
            let first = if all { 0 } else { state.network.page_number };
            state.network.requests.iter().filter(|request| request.number >= first).cloned().collect()
        })
    }

    /// The request that fetched the current page.
    pub fn page_request(&self) -> Option<Request> {
        self.read(|state| {
            state.network.newest_first().find(|request| request.id == state.frames.main().loader_id).cloned()
        })
    }
}
