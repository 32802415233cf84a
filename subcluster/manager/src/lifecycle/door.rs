//! Taking an application in.

use creel_api::id_is_taken;
use creel_api::member::{Delivery, Receipt};
use creel_model::{AppId, ErrorKind, Time, YarnError};
use creel_scheduler::AppSpec;

use super::Manager;
use super::app::{App, Phase};
use crate::record::{AppRecord, Spent};

impl Manager {
    /// A repeat of a submission succeeds and starts nothing.
    pub fn submit(&mut self, delivery: Delivery, now: Time) -> Result<Receipt, YarnError> {
        let id = delivery.submission.id;
        if let Some(app) = self.apps.get(&id) {
            if app.user() != delivery.user {
                return Err(id_is_taken(id));
            }
            if app.generation() >= delivery.past.generation && !app.record.moved {
                self.resident(id).map_err(|_| {
                    ErrorKind::Unavailable.because(format!("{id} has a later home"))
                })?;
                return Ok(self.receipt(id));
            }
            // The app has been elsewhere and is back, so the old copy must go first.
            if !self.evict(id, app.generation(), now) {
                return Err(ErrorKind::Unavailable
                    .because(format!("the last containers of {id} are being stopped")));
            }
        }
        self.admit(delivery, None, now)
    }

    /// For an app that is not here yet, whether this is its home or it is a guest.
    pub(super) fn admit(
        &mut self,
        delivery: Delivery,
        guest_of: Option<String>,
        now: Time,
    ) -> Result<Receipt, YarnError> {
        let id = delivery.submission.id;
        if let Some(refusal) = self.breaker() {
            return Ok(Receipt::Full(refusal));
        }
        let admitted = self.scheduler.admit(spec(&delivery), now)?;
        tracing::info!(app = %id, user = ?delivery.user, queue = ?admitted.queue, guest_of, "accepted");
        self.counts.totals_of(&admitted.queue).apps_submitted += u64::from(guest_of.is_none());
        // Only its home may end an app.
        let lifetime = admitted.lifetime.filter(|_| guest_of.is_none());
        let record = AppRecord {
            queue: admitted.queue,
            priority: admitted.priority,
            expires: lifetime.map(|lifetime| delivery.submitted + lifetime),
            failures: delivery.past.failures.clone(),
            delivery,
            attempts: Vec::new(),
            outcome: None,
            unannounced: false,
            fenced: false,
            moved: false,
            history: Default::default(),
            spent: Spent::default(),
            preempted: Spent::default(),
            measured: Default::default(),
            preemptions: Default::default(),
            log_nodes: Default::default(),
            staging_folder: None,
            loans: Default::default(),
            borrowed_log_nodes: Default::default(),
            guest_of,
        };
        self.apps.insert(id, App::new(record, Phase::Ended, now));
        self.active.insert(id);
        self.start_attempt(id, now);
        Ok(self.receipt(id))
    }

    fn receipt(&self, id: AppId) -> Receipt {
        let app = &self.apps[&id];
        Receipt::Taken(self.report_for_routers(app, app.public_outcome()).into())
    }

    pub(super) fn active_apps_limit(&self) -> usize {
        self.tenure.active_apps.unwrap_or(self.limits.active_apps)
    }

    /// Why no more apps are taken, if none are.
    pub(super) fn breaker(&self) -> Option<String> {
        let (active, limit) = (self.active.len(), self.active_apps_limit());
        (active >= limit).then(|| creel_api::member::breaker_refusal(active, limit))
    }
}

pub(super) fn spec(delivery: &Delivery) -> AppSpec {
    let Delivery { submission, user, groups, submitted, .. } = delivery;
    AppSpec {
        id: submission.id,
        user: user.clone(),
        groups: groups.clone(),
        name: submission.name.clone(),
        queue: submission.queue.clone(),
        priority: submission.priority,
        tags: submission.tags.clone(),
        label: submission.label.clone(),
        lifetime: submission.lifetime,
        master_asks: if submission.unmanaged { Vec::new() } else { submission.master_asks.clone() },
        submitted: *submitted,
        recovered: false,
    }
}
