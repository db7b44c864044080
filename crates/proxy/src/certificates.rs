//! Puppeteer asks the whole browser to ignore certificate errors. Here that holds for the client's own pages alone.

use onebrowser_cdp::Session;
use serde_json::value::{RawValue, to_raw_value};

use crate::commands::Command;
use crate::peer::Peer;
use crate::rules::Ruling;

pub(crate) const IGNORE_ERRORS: &str = "Security.setIgnoreCertificateErrors";

pub(crate) fn tell_page(page: &Session, wish: &RawValue) {
    page.forward(IGNORE_ERRORS, wish, |_| {});
}

impl Peer {
    pub(crate) fn ignore_certificate_errors(&self, command: &Command) -> Result<Ruling, String> {
        let wish = to_raw_value(&command.parse()?).expect("it is JSON");
        let mut state = self.state.lock();
        let pages: Vec<_> =
            state.attachments.values().filter(|own| own.page_id.is_some()).map(|own| own.session.clone()).collect();
        state.certificate_wish = Some(wish.clone());
        drop(state);
        pages.iter().for_each(|page| tell_page(page, &wish));
        Ok(Ruling::Done)
    }
}
