//! Delegation tokens, and the tokens that clients call masters with.

use std::time::Duration;

use creel_api::member::LastUseOfTokens;
use creel_model::{AppId, ErrorKind, YarnError};
use creel_protocol::Dispatcher;
use creel_staging::Leftover;

use super::Service;

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    calls.on::<LastUseOfTokens, _>(async |service, _, app| service.tokens_unused_for(app).await)
}

impl Service {
    async fn tokens_unused_for(&self, app: AppId) -> Result<Duration, YarnError> {
        // Durably, so that a staging folder is either still the app's or else in the store.
        let span = self.core.ask_durably(move |it, now| it.tokens_unused_for(app, now)).await?;
        match self.store.read::<Leftover>(&app.to_string()).await {
            Ok(Some(_)) => Ok(Duration::ZERO),
            Ok(None) => {
                span.ok_or_else(|| ErrorKind::AppNotFound.because(format!("{app} is not here")))
            }
            Err(error) => Err(ErrorKind::Unavailable.because(error.to_string())),
        }
    }
}
