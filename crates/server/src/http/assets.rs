//! The playground's pages and static files. They hold no data, so they need no token.

use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use onebrowser_playground::Files;

use super::error::Failure;
use crate::server::Server;

/// Nothing loads from another origin, so text from a page or a model cannot call home. Radix writes `<style>` elements.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; font-src 'self'; \
    img-src 'self' data: blob:; media-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'";
const NOBODY: &str = "'none'";

pub(super) fn routes() -> Router<Arc<Server>> {
    let asset = async |Path(name): Path<String>, request: HeaderMap| file(&format!("assets/{name}"), NOBODY, &request);
    Router::new()
        .route("/", get(async |request: HeaderMap| file("index.html", NOBODY, &request)))
        .route("/assets/{name}", get(asset))
}

/// A file of the bundle, such as `live.html`. `frame_ancestors` says who may frame it, in the words of a CSP.
pub(super) fn file(name: &str, frame_ancestors: &str, request: &HeaderMap) -> Result<Response, Failure> {
    // A debug build looks on disk, where `..` would lead somewhere.
    let file = (!name.contains("..")).then(|| Files::get(name)).flatten();
    let file = file.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "There is no such file."))?;
    let version = format!("\"{}\"", BASE64_URL_SAFE_NO_PAD.encode(file.metadata.sha256_hash()));
    let is_cached = request.get(IF_NONE_MATCH).is_some_and(|known| *known == version);
    let headers = [
        (CONTENT_TYPE, file.metadata.mimetype().to_owned()),
        (CONTENT_SECURITY_POLICY, format!("{POLICY}; frame-ancestors {frame_ancestors}")),
        (X_CONTENT_TYPE_OPTIONS, "nosniff".into()),
        (REFERRER_POLICY, "no-referrer".into()),
        // Asked about each time, since the next server on this port may be of another release.
        (CACHE_CONTROL, "no-cache".into()),
        (ETAG, version),
    ];
    Ok(if is_cached {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, file.data).into_response()
    })
}
