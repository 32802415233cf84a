//! Containers' logs, fetched from the nodes that ran them.

use std::collections::BTreeSet;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use creel_api::member::GetLogNodes;
use creel_api::views::{ContainerLogs, Logs};
use creel_model::{AppId, ContainerId, ErrorKind, YarnError};
use futures_util::{StreamExt, stream};
use reqwest::Url;
use serde::Deserialize;

use super::{Named, Problem, Reply, State, Web};

const NODES_AT_ONCE: usize = 64;
const LIST_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) async fn list(web: State, Named(app): Named<AppId>) -> Reply<Logs> {
    let web = &web;
    let asking = stream::iter(web.log_nodes(app).await?)
        .map(|node| async move { (web.list_on(&node, app).await, node) });
    let mut answers = asking.buffer_unordered(NODES_AT_ONCE);
    let mut logs = Logs::default();
    while let Some((answer, node)) = answers.next().await {
        match answer {
            Ok(held) => logs
                .containers
                .extend(held.into_iter().map(|one| ContainerLogs { node: node.clone(), ..one })),
            Err(error) => drop(logs.unreachable.insert(node, error.root_cause().to_string())),
        }
    }
    logs.containers.sort_by_key(|logs| logs.container);
    Ok(Json(logs))
}

#[derive(Deserialize)]
pub(super) struct Source {
    node: String,
    #[serde(default)]
    offset: u64,
}

pub(super) async fn file(
    web: State,
    Named((container, file)): Named<(ContainerId, String)>,
    Query(Source { node, offset }): Query<Source>,
) -> Result<Response, Problem> {
    if !web.log_nodes(container.app()).await?.contains(&node) {
        return Err(Problem(
            StatusCode::NOT_FOUND,
            format!("{node:?} ran nothing for {}", container.app()),
        ));
    }
    let fetching = async {
        let url = node_url(&node, &["containers", &container.to_string(), "logs", &file])?;
        anyhow::Ok(
            web.client.get(url).query(&[("offset", offset)]).send().await?.error_for_status()?,
        )
    };
    let reply = fetching.await.map_err(|error| {
        Problem(
            StatusCode::BAD_GATEWAY,
            format!("cannot read {file:?} of {container} from {node}: {}", error.root_cause()),
        )
    })?;
    let headers =
        [(CONTENT_TYPE, "text/plain; charset=utf-8"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    Ok((headers, Body::from_stream(reply.bytes_stream())).into_response())
}

impl Web {
    async fn log_nodes(&self, app: AppId) -> Result<BTreeSet<String>, YarnError> {
        match self.router.home_of(app).await?.call::<GetLogNodes>(app).await {
            // The router has it, and its manager never did.
            Err(error) if error.kind == ErrorKind::AppNotFound => Ok(BTreeSet::new()),
            answer => answer,
        }
    }

    async fn list_on(&self, node: &str, app: AppId) -> anyhow::Result<Vec<ContainerLogs>> {
        let request = self.client.get(node_url(node, &["apps", &app.to_string(), "logs"])?);
        Ok(request.timeout(LIST_TIMEOUT).send().await?.error_for_status()?.json().await?)
    }
}

fn node_url(node: &str, path: &[&str]) -> anyhow::Result<Url> {
    let mut url = Url::parse(&format!("http://{node}/api/v1"))?;
    url.path_segments_mut().expect("an http URL has a path").extend(path);
    Ok(url)
}
