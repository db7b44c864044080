//! A session as a caller sees it: with the URLs that the caller may have.

use onebrowser_sessions::{Session, SessionInfo};
use serde::Serialize;
use utoipa::ToSchema;

use crate::keys::{Access, KeyHash};
use crate::server::Server;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    /// It holds the token, or could read it.
    Token,
    Playground(KeyHash),
}

/// Each carries a key of its own, which opens this one session.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SessionUrls {
    /// Only for callers that hold the token.
    #[serde(skip_serializing_if = "Option::is_none")]
    cdp_url: Option<String>,
    pub live_view_url: String,
    view_only_url: String,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Session)]
pub(crate) struct SessionView {
    #[serde(flatten)]
    pub info: SessionInfo,
    #[serde(flatten)]
    urls: SessionUrls,
}

/// The caller, and the address under which it knows us.
#[derive(Debug, Clone)]
pub(crate) struct Audience {
    pub caller: Caller,
    pub base_url: String,
}

impl Server {
    pub fn urls(&self, id: &str, Audience { caller, base_url }: &Audience) -> SessionUrls {
        let url = |route, access| format!("{base_url}/{route}/{id}/{}", self.keys.for_session(id, access));
        SessionUrls {
            cdp_url: (*caller == Caller::Token).then(|| url("cdp", Access::Cdp).replacen("http", "ws", 1)),
            live_view_url: url("live", Access::Control),
            view_only_url: url("live", Access::View),
        }
    }

    pub fn view(&self, info: SessionInfo, audience: &Audience) -> SessionView {
        SessionView { urls: self.urls(&info.id, audience), info }
    }

    pub async fn view_open_sessions(&self, audience: &Audience) -> Vec<SessionView> {
        let described = Session::describe_all(&self.hub.sessions()).await;
        described.into_iter().map(|info| self.view(info, audience)).collect()
    }

    /// For a client on the local socket.
    pub fn local_audience(&self) -> Audience {
        Audience { caller: Caller::Token, base_url: self.public_url().unwrap_or_else(|| self.url.clone()) }
    }
}
