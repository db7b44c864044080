//! The seam: all that differs between providers once a browser has been leased.

use std::sync::Arc;

use onebrowser_page::{Jar, Standing};

use crate::kubernetes::Worker;
use crate::socket::Socket;
use crate::{CdpUrl, Order};

pub(crate) enum Lease {
    Cdp(CdpUrl),
    Anchor { id: String, url: CdpUrl },
    Worker(Arc<Worker>),
}

impl Lease {
    /// As it stands inside a sentence.
    pub fn name(&self) -> String {
        match self {
            Self::Cdp(_) => "the browser at the CDP URL".into(),
            Self::Anchor { .. } => "Anchor Browser".into(),
            Self::Worker(worker) => format!("the worker pod {}", worker.name),
        }
    }

    pub fn standing(&self) -> Standing {
        match self {
            Self::Cdp(_) => Standing::Guest,
            Self::Anchor { .. } | Self::Worker(_) => Standing::Owner,
        }
    }

    pub fn jar(&self, order: Order) -> Jar {
        match self {
            Self::Anchor { .. } => Jar::Default,
            Self::Cdp(_) | Self::Worker(_) => Jar::New { proxy_server: order.proxy.and_then(|proxy| proxy.server) },
        }
    }

    pub async fn connect(&self) -> Result<Socket, String> {
        match self {
            Self::Cdp(url) | Self::Anchor { url, .. } => url.connect().await,
            Self::Worker(worker) => worker.connect().await,
        }
    }

    /// Why the browser will not be back, if its provider knows that.
    pub async fn obituary(&self) -> Option<String> {
        match self {
            Self::Cdp(_) | Self::Anchor { .. } => None,
            Self::Worker(worker) => worker.obituary().await,
        }
    }
}
