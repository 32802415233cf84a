//! Removes each stored leftover's folder once its grace has passed.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use creel_config::StagingSettings;
use creel_daemon::{Metrics, now};
use creel_files::{Actor, FileSystems, is_outage, outage};
use creel_model::ResourceUrl;
use creel_store::{Store, Write};
use futures_util::future::join_all;
use prometheus::IntCounterVec;
use tracing::{debug, info, warn};

use crate::Leftover;
use crate::preserve::is_preserved;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
/// How long a folder that cannot be removed is tried again.
const PERSISTENCE: Duration = Duration::from_hours(7 * 24);
/// For one file system. Past this, the oldest are abandoned.
const MOST_WAITING: usize = 100_000;

pub struct Janitor {
    store: Arc<dyn Store>,
    files: FileSystems,
    settings: StagingSettings,
    outcomes: IntCounterVec,
}

impl Janitor {
    pub fn new(
        store: Arc<dyn Store>,
        files: &FileSystems,
        settings: &StagingSettings,
        metrics: &Metrics,
    ) -> Self {
        let help = "Ended apps' staging folders that have been dealt with.";
        let outcomes = metrics.counter("creel_staging_folders_total", help, &["outcome"]);
        for outcome in ["removed", "gone", "kept", "abandoned"] {
            outcomes.with_label_values(&[outcome]);
        }
        Self { store, files: files.clone(), settings: settings.clone(), outcomes }
    }

    /// Never ends.
    pub async fn run(&self) {
        loop {
            match self.store.read_all().await {
                Ok(leftovers) => self.sweep(leftovers).await,
                Err(cause) => debug!(%cause, "will look for staging folders later"),
            }
            tokio::time::sleep((self.settings.grace / 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
                .await;
        }
    }

    async fn sweep(&self, mut leftovers: Vec<Leftover>) {
        leftovers.retain(|leftover| now() - leftover.ended >= self.settings.grace);
        leftovers.sort_by_key(|leftover| Reverse(leftover.ended));
        let mut by_file_system: HashMap<_, Vec<_>> = HashMap::new();
        for leftover in leftovers {
            let root = ResourceUrl { path: String::new(), ..leftover.folder.clone() };
            by_file_system.entry(root).or_default().push(leftover);
        }
        join_all(by_file_system.into_values().map(|due| self.sweep_file_system(due))).await;
    }

    /// After one outage, the rest wait for the next sweep.
    async fn sweep_file_system(&self, newest_first: Vec<Leftover>) {
        let mut is_down = false;
        for (place, leftover) in newest_first.into_iter().enumerate() {
            let Leftover { app, folder, ended, .. } = &leftover;
            let tried = match is_down {
                true => Err(outage("its file system is unreachable")),
                false => self.remove(&leftover).await,
            };
            let is_stale = now() - *ended > self.settings.grace.saturating_add(PERSISTENCE);
            let outcome = match tried {
                Ok(outcome) => outcome,
                Err(cause) if is_lasting(&cause) || is_stale || place >= MOST_WAITING => {
                    warn!(%app, folder = ?folder.to_string(), %cause, "leaving a staging folder");
                    "abandoned"
                }
                Err(cause) => {
                    if !is_down {
                        warn!(%app, %cause, "cannot remove a staging folder yet");
                    }
                    is_down = is_outage(&cause);
                    continue;
                }
            };
            self.outcomes.with_label_values(&[outcome]).inc();
            // If this is lost, the next sweep finds the folder gone.
            let _ = self.store.commit(vec![Write::delete::<Leftover>(&app.to_string())]).await;
        }
    }

    async fn remove(
        &self,
        Leftover { app, user, folder, .. }: &Leftover,
    ) -> io::Result<&'static str> {
        if !self.settings.remove {
            return Ok("kept");
        }
        let location = self.files.locate(folder, &Actor::named(user).await?).await?;
        match location.status().await {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok("gone"),
            Err(error) => return Err(error),
            Ok(status) if !status.is_folder || is_preserved(&location).await? => return Ok("kept"),
            Ok(_) => location.remove_folder().await?,
        }
        info!(%app, folder = ?folder.to_string(), "removed a staging folder");
        Ok("removed")
    }
}

fn is_lasting(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported)
}
