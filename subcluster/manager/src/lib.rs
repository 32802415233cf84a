//! A subcluster's ResourceManager.

mod files;
mod formats;
mod janitor;
mod launcher;
mod lifecycle;
mod metrics;
mod plugins;
mod ports;
mod progress;
mod record;
mod service;
mod shell;
#[doc(hidden)]
pub mod simulation;
mod snapshot;
mod standby;
mod uplink;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use creel_api::member::StepDown;
use creel_config::{Config, HostLists};
use creel_daemon::{DataDir, Metrics, now, read_or_create_secret};
use creel_delegation::Tokens;
use creel_model::{NodeId, Time};
use creel_policy::scheduling::SchedulingPolicy;
use creel_protocol::Secret;
use creel_protocol::calls::ServiceState;
use creel_queues::QueueConfig;
use creel_releases::{Loader, Scheduling};
use creel_scheduler::Scheduler;
use creel_store::{Leadership, Store, subcluster_namespace};
use futures_util::future::LocalBoxFuture;
use tokio_util::sync::CancellationToken;

pub use crate::formats::formats;
use crate::lifecycle::{AddedLabels, KeyRing, Manager, NodeTerms, StoredParts};
use crate::plugins::Plugins;
use crate::ports::Ports;
use crate::record::Incarnation;
use crate::service::Service;
use crate::shell::Shell;

/// Serves until `stop`, as the active manager or as a standby.
///
/// Boxed, so that it is compiled here, for speed, and not in the program, which is compiled for size.
pub fn run(config: Config, stop: CancellationToken) -> LocalBoxFuture<'static, Result<()>> {
    Box::pin(serve_until(config, stop))
}

async fn serve_until(config: Config, stop: CancellationToken) -> Result<()> {
    creel_daemon::allow_many_open_files()?;
    let settings = &config.manager;
    let (mut queues, mut lists) = (files::load_queues(&config)?, files::load_hosts(&config)?);
    let data = DataDir::lock(&settings.data_dir)?;
    let secret = Arc::new(Secret::new(read_or_create_secret(&config.secret_file)?));
    let ports = Ports::bind(&config, &secret).await?;
    let namespace = subcluster_namespace(settings.subcluster.as_deref());
    let store = creel_store::open(&config.store, data.path(), &namespace)?;
    // Compiled now, so that taking over does not wait for it.
    let loader = Loader::new(&Metrics::default())?;
    let (subcluster, policy) = (settings.subcluster.clone(), queues.scheduler.name());
    Scheduling::start(&config.plugins, subcluster, policy, loader.clone()).await?;
    let term = async |leadership: &Leadership| {
        // The files may have been refreshed since this manager last read them.
        match files::reload_queues(config.path.clone()).await {
            Ok(fresh) => queues = fresh,
            Err(error) => tracing::warn!(cause = ?error.message, "keeping the queues last read"),
        }
        match files::reload_hosts(config.path.clone()).await {
            Ok(fresh) => lists = fresh,
            Err(error) => tracing::warn!(cause = ?error.message, "keeping the hosts last read"),
        }
        if let Err(error) = ports.policy.reload().await {
            tracing::warn!(cause = ?error.message, "keeping the access rules last read");
        }
        lead(&config, queues.clone(), lists.clone(), &secret, &ports, &loader, leadership).await
    };
    standby::take_turns(store, &ports, stop, term).await
}

/// One term. Callers wait at the sockets while it loads. Ends only if the store fails.
async fn lead(
    config: &Config,
    queues: QueueConfig,
    lists: Arc<HostLists>,
    secret: &Arc<Secret>,
    ports: &Ports,
    loader: &Loader,
    leadership: &Leadership,
) -> Result<()> {
    let (settings, metrics) = (&config.manager, standby::metrics(true));
    let store = creel_store::metered(leadership.store.clone(), &metrics);

    let plugins = Plugins::start(config, &queues, store.clone(), loader.renewed(&metrics)?).await?;
    let manager =
        recover(config, secret, queues, plugins.scheduling.policy().await, store.as_ref()).await?;
    let term = manager.term();
    let (shell, errands) = Shell::new(manager, store.clone(), secret, &metrics);
    let service = Arc::new(Service::new(
        shell.handle(),
        secret.clone(),
        store.clone(),
        plugins,
        janitor::custodian(config, &ports.keyring, &store, secret, &metrics),
        config.clone(),
        lists,
    ));
    metrics::register(&metrics, service.clone(), term);
    let _janitor = janitor::spawn(config, &ports.keyring, store.clone(), service.clone(), &metrics);
    let public = || {
        let lost = leadership.lost.clone();
        let calls = Service::with_refreshes(service.public_calls(), &ports.policy);
        calls.reporting(ServiceState::Active).on::<StepDown, _>(move |_, _, ()| {
            lost.cancel();
            async { Ok(()) }
        })
    };
    let tokens = service.delegations().cloned().map_or(ports.tokens.clone(), Tokens::with);
    let _serving = ports.serve(
        service.clone(),
        public,
        tokens,
        service.tracker_calls(),
        service.rest_routes(),
        metrics,
    )?;
    tracing::info!(rpc = %settings.rpc, tracker = %settings.tracker, http = %settings.http, "manager ready");
    // These stay off the threads that serve calls, so that a core that is stuck can be seen to be.
    tokio::select! {
        failed = shell.run() => failed,
        () = errands => Ok(()),
    }
}

async fn recover(
    config: &Config,
    secret: &Secret,
    queues: QueueConfig,
    policy: Box<dyn SchedulingPolicy>,
    store: &(dyn Store + 'static),
) -> Result<Manager> {
    let incarnation = reincarnate(store).await?;
    let scheduler = Scheduler::new(queues, policy, incarnation.epoch(&config.manager));
    let keys = KeyRing::new(secret.clone(), config.tokens.roll_interval);
    let mut manager =
        Manager::new(config.manager.clone(), config.limits.clone(), incarnation, keys, scheduler);
    let (terms, labels) = read_membership(store).await?;
    manager.recover_membership(terms, labels, now())?;
    manager.recover_parts(store.read(StoredParts::NAME).await?.unwrap_or_default(), now());
    manager.spans.rules = config.federation.clone();
    manager.patience_for_files = config.file_systems.give_up_after;
    manager.recover_apps(store.read_all().await?, now());
    Ok(manager)
}

async fn read_membership(
    store: &(dyn Store + 'static),
) -> Result<(BTreeMap<NodeId, NodeTerms>, AddedLabels)> {
    let terms = store.read_all_versioned().await?.into_iter();
    let terms: Result<_> = terms.map(|(name, stored)| Ok((name.parse()?, stored.value))).collect();
    Ok((terms?, store.read(AddedLabels::NAME).await?.unwrap_or_default()))
}

/// Counts this start before any id is issued. Keys stay, so that running masters' tokens hold.
async fn reincarnate(store: &(dyn Store + 'static)) -> Result<Incarnation> {
    let incarnation = match store.read::<Incarnation>(Incarnation::NAME).await? {
        Some(last) => Incarnation {
            restarts: last.restarts + 1,
            started: now().max(Time(last.started.0 + 1)),
            ..last
        },
        None => Incarnation::first(now()),
    };
    store.put(Incarnation::NAME, &incarnation).await?;
    Ok(incarnation)
}
