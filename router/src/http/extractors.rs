//! A request's parts. A malformed one is refused in the API's own shape.

use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::openapi::path::ParameterIn;
use utoipa::{IntoParams, ToSchema};

use super::Problem;
use super::described::{Operation, Part};

/// The parameters in a route's path.
pub(super) struct Named<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Named<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(named)| Self(named)).map_err(|bad| Problem(bad.status(), bad.body_text()))
    }
}

impl<T> Part for Named<T> {
    /// The path names them.
    fn describe(_: &mut Operation) {}
}

pub(super) struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let json = Json::from_request(request, state).await;
        json.map(|Json(body)| Self(body)).map_err(|bad| Problem(bad.status(), bad.body_text()))
    }
}

impl<T: ToSchema> Part for Body<T> {
    fn describe(operation: &mut Operation) {
        operation.body::<T>();
    }
}

/// The query. Other parameters are ignored.
pub(super) struct Given<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Given<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        read(&parts.uri).map(Self)
    }
}

impl<T: IntoParams> Part for Given<T> {
    fn describe(operation: &mut Operation) {
        operation.query::<T>();
    }
}

/// The query, as one or two sets of parameters. An empty one counts as absent. An unknown one is
/// refused, since a misspelt filter would otherwise match everything.
pub(super) struct Asked<A, B = NoMore>(pub A, pub B);

#[derive(Deserialize, IntoParams)]
pub(super) struct NoMore {}

impl<A, B, S> FromRequestParts<S> for Asked<A, B>
where
    A: DeserializeOwned + IntoParams,
    B: DeserializeOwned + IntoParams,
    S: Send + Sync,
{
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let refuse = |message: String| Problem(StatusCode::BAD_REQUEST, message);
        let place = || Some(ParameterIn::Query);
        let known = A::into_params(place).into_iter().chain(B::into_params(place));
        let known: Vec<_> = known.map(|parameter| parameter.name).collect();
        let mut given = Vec::new();
        for pair in parts.uri.query().unwrap_or_default().split('&').filter(|it| !it.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            if !known.iter().any(|known| known == name) {
                let known = known.join(", ");
                return Err(refuse(format!(
                    "{name:?} is not one of this route's parameters: {known}"
                )));
            }
            given.extend((!value.is_empty()).then_some(pair));
        }
        let uri = format!("/?{}", given.join("&"));
        let uri = Uri::try_from(uri).map_err(|bad| refuse(bad.to_string()))?;
        Ok(Self(read(&uri)?, read(&uri)?))
    }
}

fn read<T: DeserializeOwned>(uri: &Uri) -> Result<T, Problem> {
    let query = Query::try_from_uri(uri);
    query.map(|Query(asked)| asked).map_err(|bad| Problem(bad.status(), bad.body_text()))
}

impl<A: IntoParams, B: IntoParams> Part for Asked<A, B> {
    fn describe(operation: &mut Operation) {
        operation.query::<A>();
        operation.query::<B>();
    }
}
