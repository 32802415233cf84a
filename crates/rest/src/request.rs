//! A request's parts. A malformed one is refused in YARN's shape.

use std::convert::Infallible;
use std::fmt::Display;
use std::str::FromStr;

use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::http::header::{ACCEPT, HOST};
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::{BASE, RemoteException};

pub(crate) async fn json_only(request: Request, next: Next) -> Response {
    let accepted = request.headers().get(ACCEPT).and_then(|types| types.to_str().ok());
    if accepted.is_some_and(|types| {
        types.contains("xml") && !types.contains("json") && !types.contains('*')
    }) {
        let message = "Creel answers in JSON alone; send `Accept: application/json`";
        return RemoteException(StatusCode::NOT_ACCEPTABLE, message.into()).into_response();
    }
    next.run(request).await
}

/// The parameters in a route's path.
pub(crate) struct Named<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Named<T> {
    type Rejection = RemoteException;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, RemoteException> {
        let path = Path::from_request_parts(parts, state).await;
        Ok(Self(path.map_err(|bad| RemoteException(bad.status(), bad.body_text()))?.0))
    }
}

pub(crate) struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = RemoteException;

    async fn from_request(request: Request, state: &S) -> Result<Self, RemoteException> {
        match Json::from_request(request, state).await {
            Ok(Json(body)) => Ok(Self(body)),
            Err(bad) if bad.status() == StatusCode::UNPROCESSABLE_ENTITY => {
                Err(RemoteException::bad_request(bad.body_text()))
            }
            Err(bad) => Err(RemoteException(bad.status(), bad.body_text())),
        }
    }
}

/// As in YARN, an unknown parameter is ignored, an empty one is absent, and a list may be joined
/// by commas or repeated.
pub(crate) struct Query(Vec<(String, String)>);

impl<S: Send + Sync> FromRequestParts<S> for Query {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::parse(parts.uri.query().unwrap_or_default()))
    }
}

impl Query {
    pub fn parse(query: &str) -> Self {
        let pairs = url::form_urlencoded::parse(query.as_bytes()).into_owned();
        Self(pairs.filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        let values = self.0.iter().filter(move |(key, _)| key == name);
        values.flat_map(|(_, value)| value.split(',')).map(str::trim).filter(|it| !it.is_empty())
    }

    pub fn number(&self, name: &str) -> Result<Option<u64>, RemoteException> {
        let refusal =
            |_| RemoteException::bad_request(format!("{name} must be a whole number, 0 or more"));
        self.text(name).map(str::parse).transpose().map_err(refusal)
    }
}

/// The URL of `/ws/v1/cluster`, as the caller reaches it.
pub(crate) struct Base(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Base {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let host = parts.headers.get(HOST).and_then(|host| host.to_str().ok());
        Ok(Self(host.map_or(BASE.into(), |host| creel_model::web_url(host) + BASE)))
    }
}

/// A number or a truth value. YARN also takes one in quotes.
#[derive(Default)]
pub(crate) struct Scalar<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Scalar<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(input)? {
            Value::String(text) => text,
            other => other.to_string(),
        };
        text.parse().map(Self).map_err(|bad| D::Error::custom(format!("{text}: {bad}")))
    }
}

/// YARN also takes a list of one without its brackets.
pub(crate) struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let items = match Value::deserialize(input)? {
            Value::Array(items) => items,
            Value::Null => Vec::new(),
            one => vec![one],
        };
        let items = items.into_iter().map(serde_json::from_value);
        items.collect::<Result<_, _>>().map(Self).map_err(D::Error::custom)
    }
}
