//! Puts the node together and runs it.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use creel_access::{Guard, Keyring, LogPasses, Policy};
use creel_config::{Config, NodeSettings};
use creel_daemon::{DataDir, Metrics, listen, now, read_or_create_secret};
use creel_files::FileSystems;
use creel_logs::LogArchive;
use creel_model::{NodeId, NodeRegistration};
use creel_protocol::Secret;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::access::Access;
use crate::accounts::Accounts;
use crate::folders::Folders;
use crate::health::Health;
use crate::launch::{Launcher, Surroundings};
use crate::lifecycle::Node;
use crate::localise::Localiser;
use crate::metrics::NodeMetrics;
use crate::rpc::Service;
use crate::services::Services;
use crate::shell::{Handle, Shell};
use crate::supervision::Supervision;
use crate::supervisor::{Limits, stop_containers};
use crate::tracker::Tracker;
use crate::viewers::{self, Viewers};
use crate::{ledger, logs, rest, scratch};

const TIDY_INTERVAL: Duration = Duration::from_mins(1);
/// The least between two tidyings.
const PAUSE: Duration = Duration::from_secs(1);

/// Runs a node until `stop`, which leaves its containers running, or until its manager orders a
/// shutdown, which ends them and is an error.
pub async fn run(config: Config, stop: CancellationToken) -> Result<()> {
    let keyring = Keyring::of_node(&config).await?;
    let secret = read_or_create_secret(&config.node_secret_file);
    let secret = Secret::new(secret.context("set `node-secret-file` to a copy of the manager's")?);
    let policy = Policy::of_node(&config, &keyring, LogPasses::new(&secret))?;
    let settings = config.node;
    ensure!(!settings.managers.is_empty(), "`node.managers` is empty; list at least one address");
    let data_dir = DataDir::lock(&settings.data_dir)?;
    let accounts = Accounts::new(&settings.isolation)?;
    if keyring.login().is_some() && !accounts.are_used() {
        tracing::warn!("containers can read this node's keytab; set `node.isolation.run-as`");
    }
    let folders = Folders::create(data_dir.path(), &settings, accounts.are_used())?;
    let rpc = listen(&settings.rpc, "node.rpc").await?;
    let web = listen(&settings.http, "node.http").await?;
    let introduction = introduce(&settings, rpc.local_addr()?, web.local_addr()?)?;
    let NodeRegistration { node: id, http_port, .. } = &introduction;
    let program = std::env::current_exe().context("cannot find this program's own file")?;

    let registry = Metrics::default();
    let metrics = NodeMetrics::new(&registry);
    let (services, service_routes) =
        Services::start(&settings, *http_port, &folders, &registry, &stop).await?;
    let limits = Limits::settle(&settings, folders.root())?;
    let cgroup = limits.cgroup.clone();
    let inherit = &settings.inherited_environment;
    let files = FileSystems::new(&config.file_systems).logged_in(keyring.login());
    let launcher = Launcher {
        localiser: Localiser::open(&folders, &files, settings.cache_size, &metrics.cache)?,
        services: services.clone(),
        surroundings: Surroundings::new(&folders, id, *http_port, &program, inherit)?,
        folders: folders.clone(),
        accounts: accounts.clone(),
        limits,
    };
    let restored = Node::restore(folders.local_apps(), ledger::read_all(&folders)?);
    let restored = restored.with_gpus(settings.gpu_indices());
    let node = Shell::spawn(restored, launcher, metrics.clone(), &registry);
    let archive = LogArchive::new(&config.log_aggregation, &files);
    let aggregator =
        logs::Aggregator::new(archive, &folders, accounts, &node, (id, *http_port), &registry);
    let health = Health::watch(&settings, &folders, node.news.clone(), &registry);
    let unread = registry.line("supervisor");
    let supervision =
        Supervision { folders: &folders, program: &program, cgroup, node: &node, unread };
    let reports = supervision.connect().await?;

    let access = Arc::new(Access::new(id.clone()));
    let service =
        Service { access: access.clone(), node: node.clone(), services: services.clone() };
    let guard = Guard::new(policy.clone(), Viewers::new(&folders, &settings.managers, &secret));
    let calls = guard.calls(service.dispatcher()).observed(registry.rpc_observer());
    let door = keyring.door(access.clone(), Arc::new(guard.clone()));
    tokio::spawn(creel_protocol::serve(rpc, calls, door, stop.clone()));
    let rest = rest::routes(&introduction, &node, &health, &folders);
    let routes = logs::http::routes(folders.clone()).merge(rest).merge(service_routes);
    guard.serve(web, (routes, creel_rest::word_refusal), registry, stop.clone());
    tokio::spawn(stop.clone().run_until_cancelled_owned(viewers::follow_settings(policy)));
    let mut tracker = Tracker::new(
        &settings.managers,
        &secret,
        introduction,
        access,
        node.clone(),
        health,
        metrics.clone(),
    );

    let shutdown_reason = tokio::select! {
        () = stop.cancelled() => None,
        reason = tracker.run() => Some(reason?),
        Err(error) = supervision.follow(reports, &metrics) => return Err(error),
        Err(error) = aggregator.run() => return Err(error),
        Err(error) = scratch::enforce(&settings.isolation, &folders, &node) => return Err(error),
        Err(error) = tidy(&node, settings.log_retention) => return Err(error),
    };
    if let Some(reason) = shutdown_reason {
        stop_containers(folders.root()).await?;
        aggregator.flush().await;
        bail!("the manager told this node to shut down: {reason}");
    }
    // Told that a node has left, MapReduce runs its maps again.
    if !services.are_in_use() {
        tracker.leave_if_idle().await;
    }
    node.clerk.settle().await;
    Ok(())
}

fn introduce(
    settings: &NodeSettings,
    rpc: SocketAddr,
    web: SocketAddr,
) -> Result<NodeRegistration> {
    let host = match (&settings.host, settings.rpc.rsplit_once(':')) {
        (Some(host), _) => host.clone(),
        (None, Some((host, _))) if !rpc.ip().is_unspecified() => host.into(),
        (None, _) => nix::unistd::gethostname()?.to_string_lossy().into_owned(),
    };
    Ok(NodeRegistration {
        node: NodeId { host: host.into(), port: rpc.port() },
        http_port: web.port(),
        capacity: settings.capacity(),
        version: env!("CARGO_PKG_VERSION").into(),
        stock: false,
        label: settings.label.clone(),
        rack: settings.rack.clone(),
        containers: Vec::new(),
        apps: Vec::new(),
    })
}

async fn tidy(node: &Handle, log_retention: Duration) -> Result<Infallible> {
    loop {
        node.with(|node| node.expire(now())).await?;
        node.with(Node::sweep).await?;
        node.clerk.assign(move |at| logs::remove_expired(at, log_retention)).await.await?;
        sleep(log_retention.clamp(PAUSE, TIDY_INTERVAL)).await;
    }
}
