//! Delegation tokens, and the tokens that come with a report.

use std::sync::Arc;
use std::time::Duration;

use creel_api::member::LastUseOfTokens;
use creel_daemon::now;
use creel_delegation::{Apps, Delegations, add_delegation_calls};
use creel_model::{AppId, AppReport, AttemptId, Blob, ErrorKind, YarnError};
use creel_protocol::{Caller, Dispatcher};
use creel_staging::Leftover;

use super::Service;

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    add_delegation_calls(calls, |service| service.delegations().map(|it| &**it))
        .on::<LastUseOfTokens, _>(async |service, _, app| service.since_clear_up(app).await)
}

impl Service {
    pub fn delegations(&self) -> Result<&Arc<Delegations>, YarnError> {
        self.custodian.as_ref().map(|custodian| &custodian.delegations).ok_or_else(|| {
            ErrorKind::Refused.because(
                "in a federation, the routers issue delegation tokens; point \
                 `yarn.resourcemanager.address` at one",
            )
        })
    }

    /// As in Hadoop, a master asks its clients for tokens only under Kerberos.
    pub(super) fn client_key(&self, attempt: AttemptId) -> Option<Blob> {
        self.config.security.is_kerberos().then(|| self.secret.client_key(attempt))
    }

    pub(super) fn with_tokens(&self, mut report: AppReport, caller: &Caller) -> AppReport {
        let (Caller::User(name), Some(attempt)) = (caller, report.attempt) else { return report };
        if !report.state.is_final() {
            let is_own_master = report.unmanaged && *name == report.user;
            report.master_token = is_own_master.then(|| self.secret.master_token(attempt, now()));
            report.client_token =
                self.config.security.is_kerberos().then(|| self.secret.client_token(attempt, name));
        }
        report
    }

    async fn since_clear_up(&self, app: AppId) -> Result<Duration, YarnError> {
        let unknown = || ErrorKind::AppNotFound.because(format!("{app} is not in this subcluster"));
        let asking = self.core.ask_durably(move |it, now| it.tokens_unused_for(app, now));
        // Asked durably, a staging folder is either still the app's or already in the store.
        let span = asking.await?.ok_or_else(unknown)?;
        match self.store.read::<Leftover>(&app.to_string()).await {
            Ok(leftover) => Ok(leftover.map_or(span, |_| Duration::ZERO)),
            Err(error) => Err(ErrorKind::Unavailable.because(error.to_string())),
        }
    }
}

impl Apps for Service {
    async fn tokens_unused_for(&self, app: AppId) -> Option<Duration> {
        match self.core.snapshot().app(app).ok()?.report.state.is_final() {
            true => Some(self.since_clear_up(app).await.unwrap_or_default()),
            false => Some(Duration::ZERO),
        }
    }
}
