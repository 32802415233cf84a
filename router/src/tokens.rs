//! When apps are done with their delegation tokens, wherever they ran.

use std::time::Duration;

use creel_api::member::LastUseOfTokens;
use creel_daemon::now;
use creel_delegation::Apps;
use creel_model::{AppId, ErrorKind, YarnError};
use creel_staging::Leftover;

use crate::Router;
use crate::home::{Home, Stage};
use crate::mirror::unavailable;

/// After an app's end, its last home is waited for no longer than nodes try to upload logs.
const LONGEST_CLEAR_UP: Duration = Duration::from_hours(7 * 24);

impl Apps for Router {
    async fn tokens_unused_for(&self, app: AppId) -> Option<Duration> {
        let span = match self.homes.latest(&app.to_string()).await {
            Ok(home) => self.since_clear_up(&home?.value).await,
            Err(error) => Err(error),
        };
        Some(span.unwrap_or_default())
    }
}

impl Router {
    /// An app that has moved has not ended, so only its last home has a say.
    async fn since_clear_up(&self, home: &Home) -> Result<Duration, YarnError> {
        let (Stage::Ended, Some(ended)) = (&home.stage, home.report.finished) else {
            return Ok(Duration::ZERO);
        };
        if self.store.read::<Leftover>(&home.name()).await.map_err(unavailable)?.is_some() {
            return Ok(Duration::ZERO);
        }
        let asking =
            async { self.member(&home.subcluster)?.call::<LastUseOfTokens>(home.report.id).await };
        match asking.await {
            Err(error)
                if error.kind != ErrorKind::Unavailable || now() - ended > LONGEST_CLEAR_UP =>
            {
                Ok(now() - ended)
            }
            answer => answer,
        }
    }
}
