//! YARN's REST API for a node, `/ws/v1/node`.

mod logs;
mod views;

use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{Path, Query};
use axum::response::Redirect;
use axum::routing::get;
use axum::{Json, Router};
use creel_model::{AppId, ContainerId, ErrorKind, NodeRegistration, Time, YarnError};
use creel_rest::RemoteException;
use serde::Deserialize;
use serde_json::{Value, json};

use self::views::{APP_STATES, App, Apps, Container, Containers, NodeInfo};
use crate::folders::Folders;
use crate::health::Health;
use crate::shell::Handle;

struct Rest {
    introduction: NodeRegistration,
    started: Time,
    node: Handle,
    health: Health,
    folders: Folders,
}

type State = axum::extract::State<Arc<Rest>>;
type Reply<T = Json<Value>> = Result<T, RemoteException>;

pub(crate) fn routes(
    introduction: &NodeRegistration,
    node: &Handle,
    health: &Health,
    folders: &Folders,
) -> Router {
    let rest = Rest {
        introduction: introduction.clone(),
        started: creel_daemon::now(),
        node: node.clone(),
        health: health.clone(),
        folders: folders.clone(),
    };
    let api = Router::new()
        .route("/", get(info))
        .route("/info", get(info))
        .route("/apps", get(apps))
        .route("/apps/{app}", get(app))
        .route("/containers", get(containers))
        .route("/containers/{container}", get(container))
        .route("/containers/{container}/logs", get(logs::list))
        .route("/containers/{container}/logs/{file}", get(logs::file))
        .route("/containerlogs/{container}/{file}", get(logs::file));
    Router::new()
        .nest("/ws/v1/node", api)
        .route("/node/containerlogs/{container}/{user}", get(link_to_logs))
        .with_state(Arc::new(rest))
}

impl Rest {
    async fn apps(&self, only: Option<AppId>) -> Result<Vec<App>, YarnError> {
        let mut apps = self.node.with(move |node| App::all(node, only)).await?;
        let folders = self.folders.clone();
        // An app keeps its folder here after its last container has been forgotten.
        from_disk(move || {
            for app in apps.iter_mut().filter(|app| app.user.is_empty()) {
                let owner = crate::logs::owner_of(&folders, app.id).ok().flatten();
                app.user = owner.map(|owner| owner.user).unwrap_or_default();
            }
            apps
        })
        .await
    }

    async fn containers(&self, only: Option<ContainerId>) -> Result<Vec<Container>, YarnError> {
        let held = self.node.with(move |node| {
            let wanted = node.containers().filter(|(it, _)| only.is_none_or(|id| id == it.id));
            wanted.cloned().collect::<Vec<_>>()
        });
        let (held, folders, node) = (held.await?, self.folders.clone(), self.introduction.clone());
        from_disk(move || held.into_iter().map(|it| Container::new(it, &node, &folders)).collect())
            .await
    }
}

async fn info(rest: State) -> Json<Value> {
    Json(
        json!({"nodeInfo": NodeInfo::new(&rest.introduction, rest.health.current(), rest.started)}),
    )
}

#[derive(Deserialize)]
struct AppFilter {
    #[serde(default)]
    state: String,
    user: Option<String>,
}

async fn apps(rest: State, Query(AppFilter { state, user }): Query<AppFilter>) -> Reply {
    if !state.is_empty() && !APP_STATES.contains(&&*state) {
        return Err(refusal(format!("{state:?} is not one of {}", APP_STATES.join(", "))));
    }
    if user.as_deref() == Some("") {
        return Err(refusal("`user` is empty; give a name, or leave it out".into()));
    }
    let mut app = rest.apps(None).await?;
    app.retain(|app| {
        (state.is_empty() || app.state == state) && user.as_ref().is_none_or(|it| *it == app.user)
    });
    Ok(Json(json!({"apps": Apps { app }})))
}

async fn app(rest: State, Path(id): Path<String>) -> Reply {
    let found = rest.apps(Some(parse(&id)?)).await?.pop();
    let absent = || ErrorKind::AppNotFound.because(format!("this node has no app {id}"));
    Ok(Json(json!({"app": found.ok_or_else(absent)?})))
}

async fn containers(rest: State) -> Reply {
    Ok(Json(json!({"containers": Containers { container: rest.containers(None).await? }})))
}

async fn container(rest: State, Path(id): Path<String>) -> Reply {
    let found = rest.containers(Some(parse(&id)?)).await?.pop();
    Ok(Json(json!({"container": found.ok_or_else(|| absent(format!("container {id}")))?})))
}

/// Frameworks link to this page of YARN's, as Spark's UI does for each executor.
async fn link_to_logs(Path((id, _user)): Path<(String, String)>) -> Reply<Redirect> {
    Ok(Redirect::temporary(&format!("/ws/v1/node/containers/{}/logs", parse::<ContainerId>(&id)?)))
}

fn parse<Id: FromStr<Err: ToString>>(text: &str) -> Reply<Id> {
    text.parse().map_err(|error: Id::Err| refusal(error.to_string()))
}

fn refusal(why: String) -> RemoteException {
    ErrorKind::Refused.because(why).into()
}

fn absent(what: String) -> YarnError {
    ErrorKind::ContainerNotFound.because(format!("this node has no {what}"))
}

async fn from_disk<T: Send + 'static>(
    read: impl FnOnce() -> T + Send + 'static,
) -> Result<T, YarnError> {
    tokio::task::spawn_blocking(read).await.map_err(|_| creel_daemon::backlog::stopping())
}
