//! The pages that we drive can reach this port, and so can any site that the user visits. None may get in.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, HOST, HeaderName, ORIGIN, SEC_WEBSOCKET_PROTOCOL, WWW_AUTHENTICATE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};
use url::{Host, Url};

use super::error::Failure;
use crate::server::{Options, Server};
use crate::views::{Audience, Caller};

/// The subprotocol that we answer a WebSocket with.
pub(super) const SOCKET_PROTOCOL: &str = "onebrowser";

fn header(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

/// A rebound DNS name is how another site would pass for us. An address cannot be rebound.
fn is_our_host(url: &Url, options: &Options) -> bool {
    let is_local =
        options.host == "localhost" || options.host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.eq_ignore_ascii_case(&options.host),
        Some(Host::Ipv4(ip)) => ip.is_loopback() || !is_local,
        Some(Host::Ipv6(ip)) => ip.is_loopback() || !is_local,
        None => false,
    }
}

pub(super) async fn refuse_foreigners(
    State(server): State<Arc<Server>>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let forbidden = |message| Failure::new(StatusCode::FORBIDDEN, message);
    let Options { public_url, allowed_origins, .. } = &server.options;
    let asked = header(&request, HOST).and_then(|host| Url::parse(&format!("http://{host}")).ok());
    let own = asked.as_ref().filter(|url| is_our_host(url, &server.options)).map(Url::origin);
    // A reverse proxy may leave the port out.
    let is_public = matches!((public_url, asked.as_ref().and_then(Url::host)), (Some(url::Origin::Tuple(_, public, _)), Some(host)) if *public == host);
    if own.is_none() && !is_public {
        return Err(forbidden(
            "The Host header does not name this server. `onebrowser serve --public-url` gives it a name.",
        ));
    }
    // Another port on localhost is another origin.
    let is_allowed =
        |origin: url::Origin| own.iter().chain(public_url).chain(allowed_origins).any(|known| *known == origin);
    if header(&request, ORIGIN).is_some_and(|origin| !Url::parse(origin).is_ok_and(|url| is_allowed(url.origin()))) {
        return Err(forbidden("This origin is not allowed. `onebrowser serve --allow-origin` allows one."));
    }
    Ok(next.run(request).await)
}

/// Any origin that gets this far is an allowed one.
pub(super) fn cors() -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([super::mcp::SESSION_HEADER])
}

/// A browser cannot set headers on a WebSocket, so there it offers `bearer.KEY` as a second subprotocol.
pub(super) fn bearer(request: &Request) -> Option<&str> {
    let credentials = header(request, AUTHORIZATION).and_then(|value| value.split_once(' '));
    let from_header =
        credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, key)| key.trim());
    let offered = header(request, SEC_WEBSOCKET_PROTOCOL).unwrap_or_default().split(',');
    from_header.or_else(|| offered.map(str::trim).find_map(|protocol| protocol.strip_prefix("bearer.")))
}

pub(super) fn unauthorized(advice: &str) -> Response {
    ([(WWW_AUTHENTICATE, "Bearer")], Failure::new(StatusCode::UNAUTHORIZED, advice)).into_response()
}

pub(super) async fn require_token(
    State(server): State<Arc<Server>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let caller = match bearer(&request) {
        Some(key) if server.keys.is_token(key) => Some(Caller::Token),
        Some(key) => server.keys.signed_in(key).await?.map(Caller::Playground),
        None => None,
    };
    let Some(caller) = caller else {
        return Ok(unauthorized(
            "Send `Authorization: Bearer TOKEN`, with the token from server.json in the state folder or a user's that has not been revoked.",
        ));
    };
    // The Host has been checked, and is what a caller behind a forwarded port can reach.
    let base_url =
        server.public_url().unwrap_or_else(|| format!("http://{}", header(&request, HOST).unwrap_or_default()));
    request.extensions_mut().insert(Audience { caller, base_url });
    let _hold = server.holds.hold();
    Ok(next.run(request).await)
}

/// For routes that reach the user's files, or give tokens.
pub(super) async fn refuse_playground(
    Extension(audience): Extension<Audience>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    match audience.caller {
        Caller::Token => Ok(next.run(request).await),
        Caller::Playground(_) => Err(Failure::new(StatusCode::FORBIDDEN, "This route needs the token.")),
    }
}
