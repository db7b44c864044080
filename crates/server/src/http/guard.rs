//! The pages that we drive can reach this port, and so can any site that the user visits. None may get in.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, HOST, HeaderName, ORIGIN, WWW_AUTHENTICATE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};
use url::{Host, Url};

use super::error::Failure;
use crate::server::{Options, Server};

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
    let own = header(&request, HOST).and_then(|host| Url::parse(&format!("http://{host}")).ok());
    let own = own
        .filter(|url| is_our_host(url, &server.options))
        .ok_or_else(|| forbidden("The Host header does not name this server."))?;
    // Another port on localhost is another origin.
    let is_allowed = |origin: url::Origin| origin == own.origin() || server.options.allowed_origins.contains(&origin);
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

pub(super) async fn require_token(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let credentials = header(&request, AUTHORIZATION).and_then(|value| value.split_once(' '));
    let is_ours = |token: &str| bool::from(token.trim().as_bytes().ct_eq(server.token.as_bytes()));
    if credentials.is_some_and(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && is_ours(token)) {
        let _hold = server.holds.hold();
        return next.run(request).await;
    }
    let advice = "Send `Authorization: Bearer TOKEN`, with the token from server.json in the state folder.";
    ([(WWW_AUTHENTICATE, "Bearer")], Failure::new(StatusCode::UNAUTHORIZED, advice)).into_response()
}
