//! Clears up after ended apps, on a task of its own.

use std::sync::Arc;

use creel_access::Keyring;
use creel_config::Config;
use creel_daemon::Metrics;
use creel_delegation::{Custodian, Delegations};
use creel_files::FileSystems;
use creel_logs::LogArchive;
use creel_protocol::Secret;
use creel_staging::Janitor;
use creel_store::Store;
use tokio::task::JoinSet;

use crate::service::Service;

/// A manager has one only if it has no routers.
pub(crate) fn custodian(
    config: &Config,
    keyring: &Keyring,
    store: &Arc<dyn Store>,
    secret: &Secret,
    metrics: &Metrics,
) -> Option<Custodian> {
    config.manager.subcluster.is_none().then(|| {
        let issuer =
            Delegations::new(config, store.clone(), secret, keyring.short_names(), metrics);
        Custodian::new(
            config,
            store.clone(),
            &file_systems(config, keyring),
            issuer.into(),
            metrics,
        )
    })
}

fn file_systems(config: &Config, keyring: &Keyring) -> FileSystems {
    FileSystems::new(&config.file_systems).logged_in(keyring.login())
}

/// It works until the result is dropped.
pub(crate) fn spawn(
    config: &Config,
    keyring: &Keyring,
    store: Arc<dyn Store>,
    service: Arc<Service>,
    metrics: &Metrics,
) -> JoinSet<()> {
    let (files, mut tasks) = (file_systems(config, keyring), JoinSet::new());
    let janitor = Janitor::new(store, &files, &config.staging, metrics);
    tasks.spawn(async move { janitor.run().await });
    tasks.spawn(async move {
        if let Some(custodian) = &service.custodian {
            tokio::join!(custodian.run(&*service), custodian.delegations.tend());
        }
    });
    // In a federation, one router does this for all.
    if config.manager.subcluster.is_none()
        && let Some(logs) = LogArchive::new(&config.log_aggregation, &files)
    {
        tasks.spawn(async move { logs.enforce_retention().await });
    }
    tasks
}
