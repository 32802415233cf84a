//! The queues as the router's own files define them.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use creel_config::Config;
use creel_daemon::lock;
use creel_model::{ErrorKind, YarnError};
use creel_queues::QueueConfig;

use crate::Router;

pub(super) struct QueueFile {
    settings: PathBuf,
    /// With the count of refreshes that it reflects.
    loaded: Mutex<(u64, Arc<QueueConfig>)>,
}

impl QueueFile {
    pub fn load(config: &Config, refreshes: u64) -> anyhow::Result<Self> {
        let queues = Arc::new(config.load_queues()?.config);
        Ok(Self { settings: config.path.clone(), loaded: Mutex::new((refreshes, queues)) })
    }

    async fn read(&self) -> Result<QueueConfig, YarnError> {
        let path = self.settings.clone();
        let read = move || anyhow::Ok(Config::load(&path)?.load_queues()?.config);
        let outcome =
            tokio::task::spawn_blocking(read).await.unwrap_or_else(|lost| Err(lost.into()));
        outcome.map_err(|error| {
            ErrorKind::Refused.because(format!("The router cannot read its queues: {error:#}"))
        })
    }
}

impl Router {
    /// Reads the files again after a refresh, through whichever router it came.
    pub(super) async fn global_queues(&self) -> Option<Arc<QueueConfig>> {
        let file = self.global.queue_file.as_ref()?;
        let (refreshes, (reflected, mut queues)) =
            (self.controls().queue_refreshes, lock(&file.loaded).clone());
        if reflected != refreshes {
            match file.read().await {
                Ok(fresh) => queues = Arc::new(fresh),
                Err(error) => tracing::error!(cause = ?error.message, "keeping the old queues"),
            }
            *lock(&file.loaded) = (refreshes, queues.clone());
        }
        Some(queues)
    }

    /// Wraps a refresh of the managers' queues, so that the global ones change with them.
    pub(crate) async fn refresh_global_queues(
        &self,
        managers: impl Future<Output = Result<(), YarnError>>,
    ) -> Result<(), YarnError> {
        let Some(file) = &self.global.queue_file else { return managers.await };
        file.read().await?;
        managers.await?;
        self.change_controls(|controls| controls.queue_refreshes += 1).await
    }
}
