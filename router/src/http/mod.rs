//! The router's HTTP port: Creel's own API under `/api/v1`, and YARN's beside it.

mod aggregated;
mod apps;
mod client_settings;
mod cluster;
pub(crate) mod console;
mod controls;
mod described;
mod extractors;
mod history;
mod identity;
mod logs;
mod monitoring;
mod plugins;
mod proxy;
mod roster;
mod search;
mod timeline;
mod top;
mod yarn;

use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use creel_api::views::Failure;
use creel_config::Config;
use creel_model::YarnError;
use creel_rest::{RemoteException, Settings};

use self::described::{Operation, Part, Routes};
use self::extractors::{Asked, Body, Given, Named};
pub(crate) use self::proxy::Proxy;
use crate::Router;
use crate::directory::Directory;

struct Web {
    router: Arc<Router>,
    directory: Arc<Directory>,
    rpc_port: u16,
    nodes: logs::Nodes,
}

type State = axum::extract::State<Arc<Web>>;
type Reply<T> = Result<Json<T>, Problem>;

pub(crate) fn routes(
    router: Arc<Router>,
    directory: Arc<Directory>,
    rpc_port: u16,
    config: &Config,
) -> anyhow::Result<axum::Router> {
    let settings = Settings {
        role: "router",
        takes_submissions: config.router.rest_submission,
        aggregates_logs: router.logs.is_some(),
    };
    let yarn = creel_rest::routes(yarn::Federation(router.clone()), settings);
    let web = Web { router, directory, rpc_port, nodes: logs::Nodes::new(config)? };
    let unknown = async || {
        Problem(
            StatusCode::NOT_FOUND,
            "this router serves a console at /, /api/v1, /ws/v1/cluster, /jmx, /metrics and /healthz".into(),
        )
    };
    Ok(api().into_router().fallback(unknown).with_state(Arc::new(web)).merge(yarn))
}

/// Each of these also has a row in `docs/http-api.md`.
fn api() -> Routes {
    Routes::default()
        .get("/openapi.json", async || Json(api().document()), "This description")
        .get("/info", cluster::info, "The router's version and RPC port")
        .get("/subclusters", cluster::subclusters, "Every subcluster")
        .post("/subclusters/{name}", controls::change_subcluster, "Change its service or its limit")
        .get("/subclusters/{name}/evacuation", controls::evacuation, "What would move, and where")
        .get("/subclusters/{name}/history", history::page, "A page of what its apps ran")
        .post("/subclusters/{name}/handover", controls::hand_over, "Let a standby manager lead")
        .post("/subclusters/{name}/join", roster::join, "Add it, or replace its settings")
        .post("/subclusters/{name}/labels", roster::relabel, "Change its labels")
        .post("/subclusters/{name}/leave", roster::leave, "Take it out, once it has no apps")
        .get("/failover", controls::hold, "Whether failover is held")
        .post("/failover", controls::set_hold, "Hold or resume failover")
        .get("/timeline", timeline::list, "Failovers and changes, newest first")
        .merge(plugins::routes())
        .merge(client_settings::routes())
        .get("/targets", monitoring::targets, "Every daemon, for Prometheus's discovery")
        .get("/diagnoses", monitoring::diagnoses, "Routers' and managers' settings and logs")
        .get("/nodes", cluster::nodes, "Every node")
        .get("/queues", cluster::queues, "Each subcluster's queues")
        .get("/search/nodes", search::nodes, "A page of nodes")
        .get("/search/apps", search::apps, "A page of apps")
        .get("/top", top::apps, "The largest apps, with what they reserved and used")
        .get("/usage", top::usage, "Usage by user and queue")
        .get("/usage.csv", top::usage_csv, "Usage by user and queue, for a spreadsheet")
        .get("/apps", apps::list, "Every app")
        .get("/apps/{app}", apps::one, "One app, with its cost and attempts")
        .get("/apps/{app}/containers", apps::containers, "A page of its live containers")
        .get("/apps/{app}/why", apps::why, "What holds it back")
        .post("/apps/{app}/kill", apps::kill, "Kill it")
        .get("/apps/{app}/logs", logs::list, "Its containers' log files")
        .get("/containers/{container}/logs/{file}", logs::file, "One log file")
}

struct Problem(StatusCode, String);

impl From<YarnError> for Problem {
    fn from(error: YarnError) -> Self {
        let RemoteException(status, message) = error.into();
        Self(status, message)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, Json(Failure { error: self.1 })).into_response()
    }
}

/// Users' text, which a browser must not take for a page.
struct PlainText(axum::body::Body);

impl IntoResponse for PlainText {
    fn into_response(self) -> Response {
        let headers =
            [(CONTENT_TYPE, "text/plain; charset=utf-8"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
        (headers, self.0).into_response()
    }
}

impl Part for PlainText {
    fn describe(operation: &mut Operation) {
        operation.answers_with_text("text/plain");
    }
}
