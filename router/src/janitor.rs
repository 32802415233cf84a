//! One router clears up after ended apps: expired logs, their delegation tokens, and the staging
//! folders of those that ended with no manager to say so.

use std::sync::Arc;
use std::time::Duration;

use creel_config::Config;
use creel_daemon::Metrics;
use creel_logs::LogArchive;
use creel_model::YarnError;
use creel_staging::{Janitor, Leftover, staging_folder};
use creel_store::Write;
use futures_util::future::{OptionFuture, join3};

use crate::Router;
use crate::home::{Home, Kept, Stage};
use crate::mirror::unavailable;

const PAUSE_BETWEEN_ELECTIONS: Duration = Duration::from_secs(1);

impl Router {
    /// Never ends.
    pub(crate) fn clear_up(
        self: Arc<Self>,
        config: &Config,
        metrics: &Metrics,
    ) -> impl Future<Output = ()> + use<> {
        let janitor = Janitor::new(self.store.clone(), &self.files, &config.staging, metrics);
        async move {
            loop {
                if let Ok(leadership) = self.store.clone().lead("janitor").await {
                    let logs =
                        OptionFuture::from(self.logs.as_ref().map(LogArchive::enforce_retention));
                    let work = join3(janitor.run(), logs, self.custodian.run(&*self));
                    leadership.lost.run_until_cancelled(work).await;
                }
                tokio::time::sleep(PAUSE_BETWEEN_ELECTIONS).await;
            }
        }
    }

    /// What to store along with `home`, if this router has just ended it.
    pub(crate) async fn leftover_of(&self, home: &Home) -> Result<Option<Write>, YarnError> {
        let (Stage::Ended, Some(ended)) = (&home.stage, home.report.finished) else {
            return Ok(None);
        };
        let kept = self.store.read::<Kept>(&home.name()).await.map_err(unavailable)?;
        let folder = kept.and_then(|Kept(delivery)| staging_folder(&delivery.submission));
        let (app, user) = (home.report.id, home.report.user.clone());
        Ok(folder.map(|folder| Leftover { app, user, folder, ended }.to_write()))
    }
}
