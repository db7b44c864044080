//! The HTTP edge.

mod api;
mod assets;
mod body;
mod cdp;
mod dispatch;
mod error;
mod guard;
mod link;
mod live;
mod mcp;
mod rpc;

use std::io;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::get;
use axum::serve::ListenerExt;
use axum::{Json, Router, ServiceExt, middleware};
use futures::FutureExt;
use serde_json::json;
use tokio::net::TcpListener;

pub use self::api::DOCUMENT as OPENAPI;
use self::error::Failure;
pub(crate) use self::rpc::call_method;
use crate::server::Server;

async fn no_such_method() -> Failure {
    Failure::new(StatusCode::METHOD_NOT_ALLOWED, "This route has no such method.")
}

/// Every route, for the owner or for one user.
pub(crate) fn router(server: Arc<Server>) -> Router {
    let api = api::router().layer(middleware::map_response(error::reshape_rejection));
    Router::new()
        .route_service("/mcp", mcp::service(&server))
        .merge(link::routes())
        .route_layer(middleware::from_fn(guard::refuse_playground))
        .route("/rpc", get(rpc::connect).with_state((server.clone(), api.clone().with_state(server.clone()))))
        .route("/openapi.json", get(async || Json(&*OPENAPI)))
        .merge(api)
        .fallback(async || Failure::new(StatusCode::NOT_FOUND, "There is no such route."))
        .method_not_allowed_fallback(no_such_method)
        .layer(middleware::from_fn_with_state(server.clone(), guard::require_token))
        // These need no token.
        .nest(api::PREFIX, api::sign_in::open_routes().into())
        .route("/cdp/{id}/{key}", get(cdp::connect))
        .route("/healthz", get(async || Json(json!({ "status": "ok" }))))
        .merge(assets::routes())
        .merge(live::routes())
        .method_not_allowed_fallback(no_such_method)
        .layer(guard::cors())
        .layer(middleware::from_fn_with_state(server.clone(), guard::refuse_foreigners))
        .with_state(server)
}

pub(crate) async fn serve(listener: TcpListener, server: Arc<Server>) -> io::Result<()> {
    let router = router(server.clone());
    let service = tower::service_fn(move |request| dispatch::dispatch(server.clone(), router.clone(), request).map(Ok));
    // Nagle's algorithm would hold the end of each streamed reply back.
    axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), service.into_make_service()).await
}
