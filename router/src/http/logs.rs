//! Containers' logs, fetched from the nodes that ran them or, failing that, from their uploads.

use std::collections::BTreeSet;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use creel_access::{LogPasses, Visitor};
use creel_api::member::GetLogNodes;
use creel_api::views::{ContainerLogs, Logs};
use creel_config::Config;
use creel_daemon::read_or_create_secret;
use creel_logs::LogArchive;
use creel_model::{AppId, ContainerId, ErrorKind, YarnError, web_url};
use creel_protocol::Secret;
use futures_util::{StreamExt, stream};
use reqwest::{RequestBuilder, Url};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Given, Named, PlainText, Problem, Reply, State, Web, aggregated};
use crate::home::Stage;

const NODES_AT_ONCE: usize = 64;
const LIST_TIMEOUT: Duration = Duration::from_secs(5);

/// How the router calls nodes.
pub(super) struct Nodes {
    client: reqwest::Client,
    passes: LogPasses,
}

impl Nodes {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        let secret = Secret::new(read_or_create_secret(&config.node_secret_file)?);
        let client = creel_api::http_client_for(&web_url(""), config.tls.ca_file.as_deref())?;
        Ok(Self { client, passes: LogPasses::new(&secret) })
    }
}

pub(super) async fn list(web: State, Named(app): Named<AppId>, visitor: Visitor) -> Reply<Logs> {
    let nodes = web.log_nodes(app).await;
    let (mut logs, every_node_has_some) =
        web.list_on_each(nodes.iter().flatten().cloned().collect(), app).await;
    let home = web.router.homes.cached(&app.to_string());
    // Its present home knows nothing of the nodes of an earlier one.
    let may_be_uploaded = home.is_none_or(|home| {
        home.value.stage == Stage::Ended && (!every_node_has_some || home.value.past.generation > 0)
    });
    if may_be_uploaded && let Some((archive, user)) = web.archive_for(app, &visitor) {
        aggregated::fill_in(&mut logs, archive, &user, app).await;
    }
    match nodes {
        Err(error) if logs.containers.is_empty() && logs.unreachable.is_empty() => {
            Err(error.into())
        }
        _ => Ok(Json(logs)),
    }
}

#[derive(Deserialize, IntoParams)]
pub(super) struct Source {
    node: String,
    #[serde(default)]
    #[param(required = false)]
    offset: u64,
}

pub(super) async fn file(
    web: State,
    Named((container, file)): Named<(ContainerId, String)>,
    Given(Source { node, offset }): Given<Source>,
    visitor: Visitor,
) -> Result<PlainText, Problem> {
    let body = match web.archive_for(container.app(), &visitor) {
        Some((archive, user)) if aggregated::names_a_file(&node) => {
            aggregated::read(archive, &user, &node, (container, &file), offset).await?
        }
        _ => web.read_on(&node, (container, &file), offset).await?,
    };
    Ok(PlainText(body))
}

impl Web {
    /// With the app's user. As in `yarn logs`, a forgotten app is taken to be the caller's.
    fn archive_for(&self, app: AppId, visitor: &Visitor) -> Option<(&LogArchive, String)> {
        let user = match self.router.homes.cached(&app.to_string()) {
            Some(home) => home.value.report.user.clone(),
            None => visitor.name()?.into(),
        };
        Some((self.router.logs.as_ref()?, user))
    }

    /// Also says whether there are nodes, and each listed something.
    async fn list_on_each(&self, nodes: Vec<String>, app: AppId) -> (Logs, bool) {
        let (mut logs, mut all_have_some) = (Logs::default(), !nodes.is_empty());
        let asking =
            stream::iter(nodes).map(|node| async move { (self.list_on(&node, app).await, node) });
        let mut answers = asking.buffer_unordered(NODES_AT_ONCE);
        while let Some((answer, node)) = answers.next().await {
            all_have_some &= answer.as_ref().is_ok_and(|held| !held.is_empty());
            match answer {
                Ok(held) => logs.containers.extend(
                    held.into_iter().map(|one| ContainerLogs { node: node.clone(), ..one }),
                ),
                Err(error) => drop(logs.unreachable.insert(node, error.root_cause().to_string())),
            }
        }
        logs.containers.sort_by_key(|logs| logs.container);
        (logs, all_have_some)
    }

    async fn read_on(
        &self,
        node: &str,
        (container, file): (ContainerId, &str),
        offset: u64,
    ) -> Result<Body, Problem> {
        if !self.log_nodes(container.app()).await?.contains(node) {
            let why = format!("{node:?} ran nothing for {}", container.app());
            return Err(Problem(StatusCode::NOT_FOUND, why));
        }
        let fetching = async {
            let path = ["containers", &container.to_string(), "logs", file];
            let request = self.ask_node(node, container.app(), &path)?.query(&[("offset", offset)]);
            anyhow::Ok(request.send().await?.error_for_status()?)
        };
        let reply = fetching.await.map_err(|error| {
            let why =
                format!("cannot read {file:?} of {container} from {node}: {}", error.root_cause());
            Problem(StatusCode::BAD_GATEWAY, why)
        })?;
        Ok(Body::from_stream(reply.bytes_stream()))
    }

    async fn log_nodes(&self, app: AppId) -> Result<BTreeSet<String>, YarnError> {
        match self.router.home_of(app).await?.call::<GetLogNodes>(app).await {
            // The router has it, and its manager never did.
            Err(error) if error.kind == ErrorKind::AppNotFound => Ok(BTreeSet::new()),
            answer => answer,
        }
    }

    async fn list_on(&self, node: &str, app: AppId) -> anyhow::Result<Vec<ContainerLogs>> {
        let request = self.ask_node(node, app, &["apps", &app.to_string(), "logs"])?;
        let reply = request.timeout(LIST_TIMEOUT).send().await?;
        let kind = reply.headers().get(reqwest::header::CONTENT_TYPE);
        anyhow::ensure!(
            !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")),
            "it is not a Creel node; `yarn logs` reads from Hadoop's NodeManagers"
        );
        Ok(reply.error_for_status()?.json().await?)
    }

    fn ask_node(&self, node: &str, app: AppId, path: &[&str]) -> anyhow::Result<RequestBuilder> {
        let mut url = Url::parse(&format!("{}/api/v1", web_url(node)))?;
        url.path_segments_mut().expect("an http URL has a path").extend(path);
        Ok(self.nodes.client.get(url).bearer_auth(self.nodes.passes.issue(app)))
    }
}
