//! An unmanaged application, and its master's line to the server.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use creel_model::{
    Allocate, Allocation, AppId, AppState, Ask, ContainerId, ErrorKind, FinalStatus, MasterExit,
    MasterRegistration, Submission, YarnError,
};
use creel_protocol::calls::{
    self, FinishApplicationMaster, GetApplicationReport, GetNewApplication,
    RegisterApplicationMaster, SubmitApplication,
};
use creel_protocol::{Client, Identity};

use crate::site::{Site, connect};

pub(crate) const APP_NAME: &str = "creel bench";
pub(crate) const USER: &str = "bench";
const RETRY_PAUSE: Duration = Duration::from_millis(50);
/// Two minutes' worth.
const MOST_TRIES: usize = 2400;

pub(crate) struct App {
    id: AppId,
    site: Arc<Site>,
    scheduler: Client,
    /// `None` while it must register.
    response_id: Option<i32>,
}

impl App {
    pub async fn submit(site: &Arc<Site>, user: &Client, queue: &str) -> Result<Self> {
        let id = insist(site, || user.call::<GetNewApplication>(())).await?.id;
        let (name, queue) = (String::from(APP_NAME), String::from(queue));
        let submission = Submission { name, queue, unmanaged: true, ..Submission::new(id) };
        insist(site, || user.call::<SubmitApplication>(submission.clone())).await?;
        let accepted = || async {
            let report = user.call::<GetApplicationReport>(id).await?;
            match (report.state, report.master_token) {
                (AppState::Accepted, Some(token)) => Ok(token),
                (state, _) if state.is_final() => {
                    Err(ErrorKind::Refused.because(report.diagnostics))
                }
                (state, _) => Err(ErrorKind::Unavailable.because(format!("it is still {state}"))),
            }
        };
        let token =
            insist(site, accepted).await.with_context(|| format!("{id} was not accepted"))?;
        let scheduler = connect(&site.server.masters, Identity::Token(token));
        Ok(Self { id, site: site.clone(), scheduler, response_id: None })
    }

    /// `None` if the server is away or has forgotten this master, and may not have the asks.
    pub async fn allocate(
        &mut self,
        asks: Vec<Ask>,
        releases: Vec<ContainerId>,
    ) -> Result<Option<Allocation>> {
        match self.call(asks, releases).await {
            Ok(reply) => return Ok(Some(reply)),
            Err(error) => match error.kind {
                ErrorKind::MasterNotRegistered => self.response_id = None,
                ErrorKind::Unavailable => drop(self.site.tally.unanswered.fetch_add(1, Relaxed)),
                _ => bail!("the server refused the master of {}: {error}", self.id),
            },
        }
        Ok(None)
    }

    async fn call(
        &mut self,
        asks: Vec<Ask>,
        releases: Vec<ContainerId>,
    ) -> Result<Allocation, YarnError> {
        if self.response_id.is_none() {
            self.scheduler.call::<RegisterApplicationMaster>(MasterRegistration::default()).await?;
        }
        let response_id = *self.response_id.get_or_insert(0);
        let request = Allocate { response_id, asks, releases, ..Allocate::default() };
        let reply = self.scheduler.call::<calls::Allocate>(request).await?;
        self.response_id = Some(reply.response_id);
        Ok(reply)
    }

    pub async fn finish(self) -> Result<()> {
        Ok(self.scheduler.call::<FinishApplicationMaster>(success()).await.map(drop)?)
    }
}

pub(crate) fn success() -> MasterExit {
    let (diagnostics, tracking_url) = Default::default();
    MasterExit { final_status: FinalStatus::Succeeded, diagnostics, tracking_url }
}

/// Repeats a call for as long as the answer is "not now".
pub(crate) async fn insist<T, Call>(site: &Site, call: impl Fn() -> Call) -> Result<T>
where
    Call: Future<Output = Result<T, YarnError>>,
{
    for _ in 1..MOST_TRIES {
        match call().await {
            Err(error) if error.kind == ErrorKind::Unavailable => site.wait(RETRY_PAUSE).await?,
            outcome => return Ok(outcome?),
        }
    }
    Ok(call().await?)
}
