//! YARN's REST API and `/jmx`, in Hadoop 3.5's shapes, over anything that is a [`Cluster`].

// `json!` takes a few levels for each field, and YARN's objects have dozens.
#![recursion_limit = "512"]

mod apps;
mod attempts;
mod changes;
mod error;
mod filters;
mod jmx;
mod nodes;
mod object_name;
mod request;
mod scheduler;
mod shapes;
mod submission;
mod submission_body;
mod summary;
mod tokens;

use std::sync::Arc;

use axum::Json;
use axum::middleware::from_fn;
use axum::routing::{any, get, post, put};
use creel_api::overview::{Overview, QueuesWanted};
use creel_api::search::{Findings, NodeSearch, Survey};
use creel_model::{
    AppId, AppReport, AttemptId, AttemptReport, ContainerId, ContainerReport, ErrorKind, NewApp,
    NodeReport, Submission, Time, Token, YarnError,
};
use creel_protocol::{Caller, DelegationId, Kill};
use creel_queues::LiveQueues;
use serde_json::Value;

pub use crate::error::{RemoteException, word_refusal};
pub use crate::summary::HADOOP_VERSION;

pub trait Answer<T>: Future<Output = Result<T, YarnError>> + Send {}

impl<T, F: Future<Output = Result<T, YarnError>> + Send> Answer<T> for F {}

/// A router or a manager. Its guard has allowed each request that reaches it.
pub trait Cluster: Send + Sync + 'static {
    /// One for each subcluster.
    fn overviews(&self) -> impl Answer<Vec<Overview>>;
    /// One for each subcluster.
    fn live_queues(&self, wanted: QueuesWanted) -> impl Answer<Vec<Arc<LiveQueues>>>;
    fn nodes(&self, search: NodeSearch) -> impl Answer<Vec<NodeReport>>;
    fn survey(&self, survey: Survey) -> impl Answer<Findings<AppReport>>;
    fn app(&self, id: AppId) -> impl Answer<AppReport>;
    fn attempts(&self, id: AppId) -> impl Answer<Vec<AttemptReport>>;
    fn containers(&self, attempt: AttemptId) -> impl Answer<Vec<ContainerReport>>;
    fn container(&self, id: ContainerId) -> impl Answer<ContainerReport>;
    /// Where a browser finds the app's own pages, given where its master says they are.
    fn tracking_url(&self, id: AppId, own: Option<&str>) -> Option<String>;

    fn new_app(&self) -> impl Answer<NewApp>;
    fn submit(&self, user: &str, submission: Submission) -> impl Answer<()>;
    /// Answers whether it has been carried out yet.
    fn kill(&self, by: Caller, kill: Kill) -> impl Answer<bool>;
    fn move_app(&self, by: Caller, id: AppId, queue: String) -> impl Answer<()>;
    fn set_priority(&self, by: Caller, id: AppId, priority: i32) -> impl Answer<i32>;
    fn set_expiry(&self, by: Caller, id: AppId, end: Time) -> impl Answer<Time>;

    /// Also gives what the token says, and its first expiry.
    fn issue_token(
        &self,
        owner: &str,
        proxy: Option<String>,
        renewer: &str,
    ) -> impl Answer<(Token, DelegationId, Time)>;
    fn renew_token(&self, user: &str, token: &Token) -> impl Answer<Time>;
    fn cancel_token(&self, user: &str, token: &Token) -> impl Answer<()>;
}

pub struct Settings {
    /// The table of `creel.toml` that holds `rest-submission`.
    pub role: &'static str,
    pub takes_submissions: bool,
    pub aggregates_logs: bool,
}

struct Rest<C> {
    cluster: C,
    settings: Settings,
    started: Time,
}

type State<C> = axum::extract::State<Arc<Rest<C>>>;
type Reply = Result<Json<Value>, RemoteException>;

const BASE: &str = "/ws/v1/cluster";

pub fn routes<C: Cluster>(cluster: C, settings: Settings) -> axum::Router {
    let rest = Arc::new(Rest { cluster, settings, started: creel_daemon::now() });
    let app = axum::Router::new()
        .route("/", get(apps::one))
        .route("/appattempts", get(attempts::list))
        .route("/appattempts/{attempt}", get(attempts::one))
        .route("/appattempts/{attempt}/containers", get(attempts::containers))
        .route("/appattempts/{attempt}/containers/{container}", get(attempts::container))
        .route("/state", get(changes::state).put(changes::kill))
        .route("/queue", get(changes::queue).put(changes::move_app))
        .route("/priority", get(changes::priority).put(changes::set_priority))
        .route("/timeouts", get(changes::timeouts))
        .route("/timeouts/LIFETIME", get(changes::timeout))
        .route("/timeout", put(changes::set_timeout));
    let cluster = axum::Router::new()
        .route("/", get(summary::info))
        .route("/info", get(summary::info))
        .route("/metrics", get(summary::metrics))
        .route("/scheduler", get(scheduler::describe))
        .route("/nodes", get(nodes::list))
        .route("/nodes/{node}", get(nodes::one))
        .route("/appstatistics", get(apps::statistics))
        .route("/apps", get(apps::list).post(submission::submit))
        .route("/apps/new-application", post(submission::new_app))
        .route("/delegation-token", post(tokens::issue).delete(tokens::cancel))
        .route("/delegation-token/expiration", post(tokens::renew))
        .nest("/apps/{app}", app)
        .fallback(unserved);
    let all = axum::Router::new()
        .nest(BASE, cluster)
        .route(&format!("{BASE}/"), get(summary::info))
        .route("/jmx", get(jmx::beans));
    finish(all.with_state(rest))
}

/// A standby says that it is one, and sends every other request away.
pub fn standby_routes() -> axum::Router {
    let started = creel_daemon::now();
    let info = get(async move || summary::cluster_info(started, "STANDBY"));
    let refuse = any(async || {
        RemoteException::from(ErrorKind::Unavailable.because("this manager is a standby"))
    });
    let cluster = axum::Router::new().route("/", info.clone()).route("/info", info);
    finish(axum::Router::new().nest(BASE, cluster.fallback(refuse.clone())).route("/jmx", refuse))
}

fn finish(routes: axum::Router) -> axum::Router {
    routes.layer(from_fn(request::json_only))
}

async fn unserved() -> RemoteException {
    RemoteException::not_found("Creel does not serve this part of YARN's REST API".into())
}
