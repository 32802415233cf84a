//! Reads the queue files, at start-up and on `refreshQueues`.

use std::path::PathBuf;

use anyhow::Result;
use creel_config::Config;
use creel_model::{ErrorKind, YarnError};
use creel_queues::QueueConfig;

pub(crate) fn load(config: &Config) -> Result<QueueConfig> {
    let loaded = config.load_queues()?;
    for warning in &loaded.warnings {
        tracing::warn!("{}", warning.escape_debug());
    }
    Ok(loaded.config)
}

pub(crate) async fn reload(config: PathBuf) -> Result<QueueConfig, YarnError> {
    let reading = tokio::task::spawn_blocking(move || load(&Config::load(&config)?));
    let read = reading.await.unwrap_or_else(|crash| Err(crash.into()));
    read.map_err(|error| ErrorKind::Refused.because(format!("{error:#}")))
}
