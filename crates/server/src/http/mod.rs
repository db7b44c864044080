//! The HTTP edge.

mod assets;
mod cdp;
mod error;
mod guard;
mod mcp;
mod rpc;
mod sessions;

use std::io;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::{delete, get};
use axum::serve::ListenerExt;
use axum::{Json, Router, middleware};
use serde_json::json;
use tokio::net::TcpListener;

use self::error::Failure;
use crate::server::Server;

pub(crate) async fn serve(listener: TcpListener, server: Arc<Server>) -> io::Result<()> {
    let router = Router::new()
        .route("/json/list", get(sessions::list))
        .route("/json/browser/{id}", delete(sessions::close))
        .route("/api/browser-automation/sessions/{id}/actions", get(sessions::actions))
        .route("/rpc", get(rpc::connect))
        .route_service("/mcp", mcp::service(&server))
        .fallback(async || Failure::new(StatusCode::NOT_FOUND, "There is no such route."))
        .method_not_allowed_fallback(async || {
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "This route has no such method.")
        })
        .layer(middleware::from_fn_with_state(server.clone(), guard::require_token))
        .route("/cdp/{id}/{key}", get(cdp::connect))
        .route("/healthz", get(async || Json(json!({ "status": "ok" }))))
        .merge(assets::routes())
        .layer(guard::cors())
        .layer(middleware::from_fn_with_state(server.clone(), guard::refuse_foreigners))
        .with_state(server);
    // Nagle's algorithm would hold the end of each streamed reply back.
    axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await
}
