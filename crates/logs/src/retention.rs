//! Removing aggregated logs once `log-aggregation.retention` has passed.

use std::io;
use std::time::Duration;

use creel_daemon::now;
use creel_files::{Actor, Location, Status, is_outage};
use creel_model::{AppId, Time};
use tracing::{info, warn};

use crate::{LogArchive, entries};

/// As in YARN, since a sweep lists every app.
const SWEEPS_PER_RETENTION: u32 = 10;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

impl LogArchive {
    /// Never ends, unless logs are kept for ever.
    pub async fn enforce_retention(&self) {
        let Some(retention) = self.settings.retention else { return };
        loop {
            let cutoff =
                Time((now() - Time::default()).saturating_sub(retention).as_millis() as u64);
            if let Err(cause) = self.remove_before(cutoff).await {
                warn!(%cause, "cannot look for expired logs");
            }
            tokio::time::sleep((retention / SWEEPS_PER_RETENTION).max(SHORTEST_PAUSE)).await;
        }
    }

    pub(crate) async fn remove_before(&self, cutoff: Time) -> io::Result<()> {
        let root = self.files.locate(&self.root, &Actor::this_process().await?).await?;
        for (user, _) in folders_in(&root).await? {
            match self.remove_of_user(&user, cutoff).await {
                Err(cause) if !is_outage(&cause) => {
                    warn!(?user, %cause, "cannot remove expired logs")
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    async fn remove_of_user(&self, user: &str, cutoff: Time) -> io::Result<()> {
        let buckets = self.buckets_in(&self.user_folder(user).await?);
        for (bucket, _) in folders_in(&buckets).await? {
            let bucket = buckets.join(&bucket);
            for (name, status) in folders_in(&bucket).await? {
                let (Ok(app), folder) = (name.parse::<AppId>(), bucket.join(&name)) else {
                    continue;
                };
                if last_upload(&folder, status).await?.is_some_and(|at| at < cutoff.0 as i64) {
                    folder.remove_folder().await?;
                    info!(%app, "removed expired logs");
                }
            }
        }
        Ok(())
    }
}

async fn folders_in(
    folder: &Location,
) -> io::Result<impl Iterator<Item = (String, Status)> + use<>> {
    Ok(entries(folder).await?.into_iter().filter(|(_, status)| status.is_folder))
}

/// On S3, only files have times.
async fn last_upload(folder: &Location, status: Status) -> io::Result<Option<i64>> {
    match status.modified.millis() {
        None => Ok(entries(folder).await?.iter().filter_map(|(_, it)| it.modified.millis()).max()),
        known => Ok(known),
    }
}
