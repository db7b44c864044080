//! A context's cookie jar. The caller's type has the fields of Chromium's cookies.

use futures::future::join_all;
use onebrowser_cdp::protocol::{network, storage};
use onebrowser_cdp::{self as cdp, json};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::to_raw_value;

use crate::{Context, Error, Result};

impl Context {
    pub async fn cookies<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let jar = self.browser().session.send(storage::GetCookies { browser_context_id: self.name() }).await?;
        json::parse(jar.cookies.get()).map_err(|_| Error::Invalid("Chromium's cookies were not understood.".into()))
    }

    /// The cookies that the open pages can see, as text to compare. It is far quicker than reading a large jar.
    pub async fn cookies_in_sight(&self) -> String {
        let jars = join_all(self.tabs().iter().map(|tab| tab.session.send(network::GetCookies {}))).await;
        jars.iter().flatten().map(|jar| jar.cookies.get()).collect()
    }

    /// Returns those that Chromium took.
    pub async fn set_cookies<T: Serialize>(&self, cookies: Vec<T>) -> Result<Vec<T>> {
        let (mut taken, mut batches) = (Vec::new(), vec![cookies]);
        while let Some(mut batch) = batches.pop() {
            if batch.is_empty() {
                continue;
            }
            let cookies = to_raw_value(&batch).expect("cookies are plain data");
            match self.browser().session.send(storage::SetCookies { cookies, browser_context_id: self.name() }).await {
                Ok(_) => taken.extend(batch),
                // One invalid cookie makes it refuse them all.
                Err(cdp::Error::Refused { .. }) if batch.len() > 1 => {
                    batches.extend([batch.split_off(batch.len() / 2), batch])
                }
                Err(cdp::Error::Refused { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(taken)
    }
}
