//! Reads the queue files and the lists of hosts, at start-up and on a refresh.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use creel_config::{Config, HostLists};
use creel_model::{ErrorKind, YarnError};
use creel_queues::QueueConfig;

pub(crate) fn load_queues(config: &Config) -> Result<QueueConfig> {
    let loaded = config.load_queues()?;
    for warning in &loaded.warnings {
        tracing::warn!("{}", warning.escape_debug());
    }
    Ok(loaded.config)
}

pub(crate) fn load_hosts(config: &Config) -> Result<Arc<HostLists>> {
    let (lists, warnings) = config.membership.read_what_exists()?;
    for warning in warnings {
        tracing::warn!("{}", warning.escape_debug());
    }
    Ok(Arc::new(lists))
}

pub(crate) async fn reload_hosts(config: PathBuf) -> Result<Arc<HostLists>, YarnError> {
    off_the_runtime(move || load_hosts(&Config::load(&config)?)).await
}

pub(crate) async fn reload_queues(config: PathBuf) -> Result<QueueConfig, YarnError> {
    off_the_runtime(move || load_queues(&Config::load(&config)?)).await
}

/// For work that blocks on files or DNS. Its failure is a refusal.
pub(crate) async fn off_the_runtime<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T, YarnError> {
    let read = tokio::task::spawn_blocking(work).await.unwrap_or_else(|crash| Err(crash.into()));
    read.map_err(|error| ErrorKind::Refused.because(format!("{error:#}")))
}
