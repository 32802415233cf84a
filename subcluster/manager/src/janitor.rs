//! Clears up after ended apps, on a task of its own.

use std::sync::Arc;

use creel_access::Keyring;
use creel_config::Config;
use creel_daemon::Metrics;
use creel_files::FileSystems;
use creel_logs::LogArchive;
use creel_staging::Janitor;
use creel_store::Store;
use tokio::task::JoinSet;

/// It works until the result is dropped.
pub(crate) fn spawn(
    config: &Config,
    keyring: &Keyring,
    store: Arc<dyn Store>,
    metrics: &Metrics,
) -> JoinSet<()> {
    let (files, mut tasks) =
        (FileSystems::new(&config.file_systems).logged_in(keyring.login()), JoinSet::new());
    let janitor = Janitor::new(store, &files, &config.staging, metrics);
    tasks.spawn(async move { janitor.run().await });
    // In a federation, one router does this for all.
    if config.manager.subcluster.is_none()
        && let Some(logs) = LogArchive::new(&config.log_aggregation, &files)
    {
        tasks.spawn(async move { logs.enforce_retention().await });
    }
    tasks
}
