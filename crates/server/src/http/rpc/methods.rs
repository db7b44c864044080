//! Each route that takes and gives JSON is a method, named by its `operationId`. The method's parameters are those of
//! the route's path and query, and the fields of its body.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{Request, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tower::ServiceExt;

use crate::http::OPENAPI;
use crate::views::Audience;

const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const JSON: &str = "application/json";

pub(super) type Refusal = (i32, String);

struct Route {
    method: String,
    path: &'static str,
    parameters: &'static [Value],
}

static ROUTES: LazyLock<BTreeMap<&str, Route>> = LazyLock::new(|| {
    let entries = |value: &'static Value| value.as_object().into_iter().flatten();
    let mut routes = BTreeMap::new();
    for (path, methods) in entries(&OPENAPI["paths"]) {
        for (method, operation) in entries(methods) {
            let takes_json = operation.get("requestBody").is_none_or(|body| body["content"].get(JSON).is_some());
            let gives_json = operation["responses"]["200"]["content"].get(JSON).is_some();
            // A route with a `security` of its own is outside the guard.
            if takes_json && gives_json && operation.get("security").is_none() {
                let parameters = operation["parameters"].as_array().map_or(&[][..], Vec::as_slice);
                let route = Route { method: method.to_uppercase(), path, parameters };
                routes.insert(operation["operationId"].as_str().unwrap_or_default(), route);
            }
        }
    }
    routes
});

impl Route {
    fn request(&self, params: &Value) -> Result<Request<Body>, String> {
        let mut fields = match params {
            Value::Null => Default::default(),
            _ => params.as_object().cloned().ok_or("`params` must be an object.")?,
        };
        let (mut path, mut query) = (self.path.to_owned(), Vec::new());
        for parameter in self.parameters {
            let name = parameter["name"].as_str().unwrap_or_default();
            let given = fields.shift_remove(name).filter(|value| !value.is_null() && value != "");
            let text = given.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            let encoded = text.map(|text| utf8_percent_encode(&text, NON_ALPHANUMERIC).to_string());
            if parameter["in"] == "path" {
                path = path.replace(&format!("{{{name}}}"), &encoded.ok_or_else(|| format!("`{name}` is missing."))?);
            } else {
                query.extend(encoded.map(|value| format!("{name}={value}")));
            }
        }
        let request = Request::builder().method(&*self.method).uri(format!("{path}?{}", query.join("&")));
        request.body(Value::Object(fields).to_string().into()).map_err(|error| error.to_string())
    }
}

#[derive(Clone)]
pub(super) struct Methods {
    pub api: Router,
    pub audience: Audience,
}

impl Methods {
    /// An error's code is the route's status, but JSON-RPC's own for bad parameters.
    pub async fn call(&self, name: &str, params: &Value) -> Result<Value, Refusal> {
        let names = || ROUTES.keys().copied().collect::<Vec<_>>().join(", ");
        let route = ROUTES.get(name).ok_or_else(|| (METHOD_NOT_FOUND, format!("The methods are {}.", names())))?;
        let mut request = route.request(params).map_err(|reason| (INVALID_PARAMS, reason))?;
        request.extensions_mut().insert(self.audience.clone());
        let Ok(response) = self.api.clone().oneshot(request).await;
        let status = response.status();
        let body = to_bytes(response.into_body(), usize::MAX).await.unwrap_or_default();
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let message = || body["error"]["message"].as_str().unwrap_or_default().to_owned();
        match status {
            StatusCode::OK => Ok(body),
            StatusCode::BAD_REQUEST => Err((INVALID_PARAMS, message())),
            _ => Err((status.as_u16().into(), message())),
        }
    }
}
