//! Creel's own API, under `/api/v1`.

mod aggregated;
mod apps;
mod cluster;
pub(crate) mod console;
mod controls;
mod history;
mod identity;
mod logs;
mod monitoring;
mod plugins;
mod proxy;
mod timeline;

use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use creel_api::views::Failure;
use creel_model::{ErrorKind, YarnError};
use serde::de::DeserializeOwned;

pub(crate) use self::proxy::Proxy;
use crate::Router;
use crate::directory::Directory;

struct Web {
    router: Arc<Router>,
    directory: Arc<Directory>,
    rpc_port: u16,
    admin_token: String,
    /// For nodes' logs.
    client: reqwest::Client,
}

type State = axum::extract::State<Arc<Web>>;
type Reply<T> = Result<Json<T>, Problem>;

pub(crate) fn routes(
    router: Arc<Router>,
    directory: Arc<Directory>,
    rpc_port: u16,
    admin_token: String,
) -> anyhow::Result<axum::Router> {
    let web = Web { router, directory, rpc_port, admin_token, client: creel_api::http_client()? };
    let api = axum::Router::new()
        .route("/info", get(cluster::info))
        .route("/subclusters", get(cluster::subclusters))
        .route("/subclusters/{name}", post(controls::change_subcluster))
        .route("/subclusters/{name}/evacuation", get(controls::evacuation))
        .route("/subclusters/{name}/history", get(history::page))
        .route("/subclusters/{name}/handover", post(controls::hand_over))
        .route("/failover", get(controls::hold).post(controls::set_hold))
        .route("/timeline", get(timeline::list))
        .nest("/plugins", plugins::routes())
        .route("/targets", get(monitoring::targets))
        .route("/diagnoses", get(monitoring::diagnoses))
        .route("/nodes", get(cluster::nodes))
        .route("/queues", get(cluster::queues))
        .route("/apps", get(apps::list))
        .route("/apps/{app}", get(apps::one))
        .route("/apps/{app}/why", get(apps::why))
        .route("/apps/{app}/kill", post(apps::kill))
        .route("/apps/{app}/logs", get(logs::list))
        .route("/containers/{container}/logs/{file}", get(logs::file));
    let unknown = async || {
        Problem(
            StatusCode::NOT_FOUND,
            "this router serves a console at /, /api/v1, /metrics and /healthz".into(),
        )
    };
    Ok(axum::Router::new().nest("/api/v1", api).fallback(unknown).with_state(Arc::new(web)))
}

struct Problem(StatusCode, String);

impl From<YarnError> for Problem {
    fn from(error: YarnError) -> Self {
        let status = match error.kind {
            ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::AccessDenied | ErrorKind::InvalidToken => StatusCode::FORBIDDEN,
            ErrorKind::AppNotFound | ErrorKind::AttemptNotFound | ErrorKind::ContainerNotFound => {
                StatusCode::NOT_FOUND
            }
            _ => StatusCode::BAD_REQUEST,
        };
        Self(status, error.message)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, Json(Failure { error: self.1 })).into_response()
    }
}

/// A route's parameters. A malformed one is refused in the API's own shape.
struct Named<T>(T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Named<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(named)| Self(named)).map_err(|bad| Problem(bad.status(), bad.body_text()))
    }
}

/// A request's JSON, likewise.
struct Body<T>(T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let json = Json::from_request(request, state).await;
        json.map(|Json(body)| Self(body)).map_err(|bad| Problem(bad.status(), bad.body_text()))
    }
}
