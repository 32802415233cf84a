//! Taking an application in.

use creel_api::member::Delivery;
use creel_model::{ErrorKind, Time, YarnError};
use creel_scheduler::AppSpec;

use super::Manager;
use super::app::{App, Phase};
use crate::record::{AppRecord, Spent};

impl Manager {
    /// A repeat of a submission succeeds and starts nothing.
    pub fn submit(&mut self, delivery: Delivery, now: Time) -> Result<(), YarnError> {
        let id = delivery.submission.id;
        match self.apps.get(&id) {
            Some(app) if app.user() == delivery.user => return Ok(()),
            Some(_) => {
                return Err(ErrorKind::Refused
                    .because(format!("{id} is another user's application; ask for a new id")));
            }
            None => self.check_breaker()?,
        }
        let admitted = self.scheduler.admit(spec(&delivery), now)?;
        tracing::info!(app = %id, user = ?delivery.user, queue = ?admitted.queue, "accepted");
        let record = AppRecord {
            queue: admitted.queue,
            priority: admitted.priority,
            expires: admitted.lifetime.map(|lifetime| delivery.submitted + lifetime),
            delivery,
            attempts: Vec::new(),
            failures: Vec::new(),
            outcome: None,
            spent: Spent::default(),
            preempted: Spent::default(),
            log_nodes: Default::default(),
        };
        self.apps.insert(id, App::new(record, Phase::Ended, now));
        self.active.insert(id);
        self.start_attempt(id, now);
        Ok(())
    }

    fn check_breaker(&self) -> Result<(), YarnError> {
        let (active, limit) = (self.active.len(), self.limits.active_apps);
        if active < limit {
            return Ok(());
        }
        Err(ErrorKind::Refused.because(format!(
            "{active} applications are accepted or running, and `limits.active-apps` is {limit}; \
             submit again when some have ended, or raise the limit"
        )))
    }
}

pub(super) fn spec(delivery: &Delivery) -> AppSpec {
    let Delivery { submission, user, groups, submitted } = delivery;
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
