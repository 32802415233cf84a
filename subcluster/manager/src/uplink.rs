//! The manager's calls to the routers.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use creel_api::federation::{Announce, Announcement, ConfirmApps, RenewLease, Verdict};
use creel_api::span::{Borrow, FindLenders};
use creel_config::ManagerSettings;
use creel_model::{YarnError, check_version};
use creel_protocol::calls::GetGroupsForUser;
use creel_protocol::{Client, Identity, Method, Secret};
use tokio::sync::Semaphore;
use tokio::time::sleep;

use crate::lifecycle::SpanCall;
use crate::shell::Handle;

const RENEWALS_PER_LEASE: u32 = 5;
/// An operator's change to the breaker arrives with a renewal.
const LONGEST_BETWEEN_RENEWALS: Duration = Duration::from_secs(1);
const SHORTEST_RENEWAL_TIMEOUT: Duration = Duration::from_millis(500);
const TIMEOUT: Duration = Duration::from_secs(10);
const SURVEY_TIMEOUT: Duration = Duration::from_secs(3);
const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(1);
/// Each is a write for a router. The rest wait here, where they take less memory and delay nobody.
const ANNOUNCEMENTS_AT_ONCE: usize = 512;

pub(crate) struct Uplink {
    routers: Vec<Client>,
    /// Counts up past each router that fails.
    turn: AtomicUsize,
    announcing: Semaphore,
}

impl Uplink {
    /// `None` for a manager on its own.
    pub fn new(settings: &ManagerSettings, secret: &Secret) -> Option<Self> {
        let connect = |address: &str| Client::new(address, Identity::Token(secret.daemon_token()));
        let routers: Vec<_> = settings.routers.iter().map(|address| connect(address)).collect();
        let (turn, announcing) = (AtomicUsize::new(0), Semaphore::new(ANNOUNCEMENTS_AT_ONCE));
        (!routers.is_empty()).then_some(Self { routers, turn, announcing })
    }

    pub async fn keep_lease(self: Arc<Self>, core: Handle) {
        let (mut interval, mut last_problem) = (LONGEST_BETWEEN_RENEWALS, None);
        loop {
            // A hung router must not use up the lease, while a slow store gets longer each time.
            let timeout = if last_problem.is_some() { interval * 4 } else { interval };
            let outcome = self.renew(&core, timeout.max(SHORTEST_RENEWAL_TIMEOUT)).await;
            let problem = outcome.as_ref().err().map(|error| error.kind);
            if let Err(error) = &outcome
                && problem != last_problem
            {
                tracing::warn!(cause = ?error.message, "cannot renew the lease");
            }
            last_problem = problem;
            if let Ok(lease) = outcome {
                interval = (lease / RENEWALS_PER_LEASE).min(LONGEST_BETWEEN_RENEWALS);
            }
            sleep(if problem.is_some() { FIRST_RETRY } else { interval }).await;
        }
    }

    /// Goes through the core, so that a manager whose core has hung loses its lease.
    async fn renew(&self, core: &Handle, timeout: Duration) -> Result<Duration, YarnError> {
        let (renewal, asked) = core.ask(|manager, now| (manager.renewal(now), now)).await?;
        let lease = self.call::<RenewLease>(renewal, timeout).await?;
        check_version("the router", &lease.version)?;
        let (epoch, duration) = (lease.epoch, lease.duration);
        let mut moved = Vec::new();
        if let Some(holdings) =
            core.ask(move |manager, _| manager.holdings_to_confirm(epoch)).await?
        {
            let gone = self.call::<ConfirmApps>(holdings.clone(), TIMEOUT).await?;
            moved.extend(gone.iter().filter_map(|app| Some((*app, *holdings.apps.get(app)?))));
        }
        core.ask(move |manager, now| manager.lease_granted(&lease, asked, &moved, now)).await?;
        Ok(duration)
    }

    /// Tries until a router answers.
    pub async fn announce(self: Arc<Self>, announcement: Box<Announcement>, core: Handle) {
        let mut pause = FIRST_RETRY;
        let verdict = loop {
            match self.try_to_announce(&announcement).await {
                Ok(verdict) => break verdict,
                Err(_) => sleep(pause).await,
            }
            pause = LONGEST_RETRY.min(pause * 2);
        };
        let _ = core.ask(move |manager, now| manager.announced(&announcement, verdict, now)).await;
    }

    async fn try_to_announce(&self, announcement: &Announcement) -> Result<Verdict, YarnError> {
        let _turn = self.announcing.acquire().await;
        Box::pin(async { self.call::<Announce>(announcement.clone(), TIMEOUT).await }).await
    }

    pub async fn groups(&self, user: String) -> Result<Vec<String>, YarnError> {
        self.call::<GetGroupsForUser>(user, TIMEOUT).await
    }

    /// Tries once. The core makes the next call when it is due.
    pub async fn call_for_span(self: Arc<Self>, call: SpanCall, core: Handle) {
        let _ = match call {
            SpanCall::Survey(enquiry) => {
                let market = self.call::<FindLenders>(enquiry.clone(), SURVEY_TIMEOUT).await.ok();
                core.ask(move |manager, now| manager.surveyed(enquiry, market, now)).await
            }
            SpanCall::Borrow(call, timeout) => {
                let reply = self.call::<Borrow>(call.clone(), timeout).await.ok();
                core.ask(move |manager, now| manager.loan_answered(call, reply, now)).await
            }
            SpanCall::ConfirmGuests(asked) => {
                let gone = self.call::<ConfirmApps>(asked.clone(), TIMEOUT).await;
                let gone = gone.unwrap_or_default();
                core.ask(move |manager, now| manager.dismiss_orphans(&asked, &gone, now)).await
            }
        };
    }

    async fn call<M: Method>(
        &self,
        request: M::Request,
        timeout: Duration,
    ) -> Result<M::Response, YarnError> {
        let turn = self.turn.load(Relaxed);
        let router = self.routers[turn % self.routers.len()].clone();
        let reply = router.with_timeout(timeout).call::<M>(request).await;
        reply.inspect_err(|_| _ = self.turn.fetch_max(turn + 1, Relaxed))
    }
}
