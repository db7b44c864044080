//! Hands each request to the server of the user whom its key names, and all others to the owner's.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use tower::ServiceExt;

use super::error::Failure;
use super::{api, guard};
use crate::server::Server;
use crate::users::Realm;

fn key_of(request: &Request) -> Option<&str> {
    let path = request.uri().path();
    if let Some(rest) = path.strip_prefix("/live/").or_else(|| path.strip_prefix("/cdp/")) {
        return rest.split('/').nth(1);
    }
    // That one has its key in its body.
    let signs_in = request.method() == Method::POST && path.strip_prefix(api::PREFIX) == Some("/sign-in");
    guard::bearer(request).filter(|_| !signs_in)
}

pub(super) async fn dispatch(owner: Arc<Server>, owners_router: Router, request: Request) -> Response {
    let key = key_of(&request).unwrap_or_default();
    let Realm { server, router } = match owner.realm_of(key).await {
        Ok(Some(realm)) => realm,
        Ok(None) => return owners_router.oneshot(request).await.into_response(),
        Err(error) => return Failure::internal(format_args!("{error:#}")).into_response(),
    };
    let Some(Ok(response)) = server.stopping.run_until_cancelled(router.oneshot(request)).await else {
        return guard::unauthorized("The token has been revoked, or the server is stopping.");
    };
    if response.body().size_hint().exact().is_some() {
        return response;
    }
    let revoked = server.stopping.clone().cancelled_owned();
    response.map(|body| Body::from_stream(body.into_data_stream().take_until(revoked)))
}
