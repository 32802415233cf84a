//! A subcluster's ResourceManager.

mod launcher;
mod lifecycle;
mod metrics;
mod plugins;
mod progress;
mod queues;
mod record;
mod service;
mod shell;
mod snapshot;
mod uplink;

use std::sync::Arc;

use anyhow::Result;
use creel_config::Config;
use creel_daemon::{DataDir, Metrics, http, listen, now, read_or_create_secret};
use creel_model::{MasterKey, Time};
use creel_protocol::{Secret, serve};
use creel_releases::Loader;
use creel_scheduler::Scheduler;
use creel_store::{Embedded, Store};
use tokio_util::sync::CancellationToken;

use crate::lifecycle::Manager;
use crate::plugins::Plugins;
use crate::record::Incarnation;
use crate::service::Service;
use crate::shell::Shell;

/// Serves until `stop`, or until the store fails.
pub async fn run(config: Config, stop: CancellationToken) -> Result<()> {
    let settings = &config.manager;
    let queues = queues::load(&config)?;
    let data = DataDir::lock(&settings.data_dir)?;
    let mut rpc = vec![listen(&settings.rpc, "manager.rpc").await?];
    for address in &settings.extra_rpc {
        rpc.push(listen(address, "manager.extra-rpc").await?);
    }
    let tracker = listen(&settings.tracker, "manager.tracker").await?;
    let web = listen(&settings.http, "manager.http").await?;

    let secret = Arc::new(Secret::new(read_or_create_secret(&config.secret_file)?));
    let store: Arc<dyn Store> = Arc::new(Embedded::open(&data.path().join("store.redb"))?);
    let incarnation = reincarnate(store.as_ref()).await?;
    let epoch = incarnation.epoch(settings);
    let metrics = Metrics::default();
    let plugins = Plugins::start(&config, &queues, store.clone(), Loader::new(&metrics)?).await?;
    let scheduler = Scheduler::new(queues, plugins.scheduling.policy().await, epoch);
    let mut manager = Manager::new(settings.clone(), config.limits.clone(), incarnation, scheduler);
    manager.recover_apps(store.read_all().await?, now());

    let shell = Shell::new(manager, store, secret.clone(), &metrics);
    metrics::register(&metrics, shell.handle());
    tracing::info!(rpc = %settings.rpc, tracker = %settings.tracker, http = %settings.http, epoch, "manager ready");
    let service = Arc::new(Service::new(shell.handle(), secret.clone(), plugins, config));
    for listener in rpc {
        tokio::spawn(serve(listener, service.public_calls(), secret.clone(), stop.clone()));
    }
    tokio::spawn(serve(tracker, service.tracker_calls(), secret, stop.clone()));
    tokio::spawn(http::serve(web, axum::Router::new(), metrics, stop.clone()));
    stop.run_until_cancelled(shell.run()).await.unwrap_or(Ok(()))
}

/// Counts this start before any id is issued. Keys stay, so that running masters' tokens hold.
async fn reincarnate(store: &(dyn Store + 'static)) -> Result<Incarnation> {
    const NAME: &str = "incarnation";
    let fresh_key = || MasterKey { id: 1, bytes: rand::random::<[u8; 32]>().to_vec().into() };
    let incarnation = match store.read::<Incarnation>(NAME).await? {
        Some(last) => Incarnation {
            restarts: last.restarts + 1,
            started: now().max(Time(last.started.0 + 1)),
            ..last
        },
        None => Incarnation {
            restarts: 0,
            started: now(),
            container_key: fresh_key(),
            node_key: fresh_key(),
        },
    };
    store.put(NAME, &incarnation).await?;
    Ok(incarnation)
}
