//! What the manager can tell a node to do.

use std::time::Duration;

use creel_model::{
    AppId, AttemptId, ContainerId, ContainerStatus, ErrorKind, ExitStatus, SignalCommand, Time,
    YarnError,
};

use super::{Effect, MAX_SPENT, Node, Phase, Spent};
use crate::ledger::Record;
use crate::supervisor::{Order, Stop};

/// How long a token that the node never saw is taken to stay valid. YARN's last ten minutes.
const TOKEN_LIFETIME: Duration = Duration::from_mins(30);

impl Node {
    /// The manager has taken a container back, perhaps ahead of its start.
    pub fn revoke(&mut self, id: ContainerId, now: Time) {
        if !self.has_started(id) && self.spent.len() < MAX_SPENT {
            self.spent.insert(id, Spent { until: now + TOKEN_LIFETIME, started: false });
        }
        let why = "The ResourceManager stopped the container.";
        self.stop(ContainerStatus::complete(id, ExitStatus::KILLED_BY_MANAGER, why));
    }

    /// If the signal ends the container, it ends with its command's exit code.
    pub fn signal(&mut self, id: ContainerId, command: SignalCommand) -> Result<(), YarnError> {
        if matches!(self.live_mut(id)?, (_, Phase::Preparing | Phase::Cancelling(_))) {
            return Err(ErrorKind::Refused.because(format!("{id} has no process to signal yet")));
        }
        self.effects.push(Effect::Tell(Order::Signal(id, command)));
        Ok(())
    }

    /// The manager has learnt how a container ended.
    pub fn forget(&mut self, id: ContainerId, now: Time) {
        let has_ended = |_: &_, (_, phase): &mut _| matches!(phase, Phase::Ended(_));
        if let Some((_, (record, _))) = self.held.extract_if(id..=id, has_ended).next() {
            self.readings.remove(&id);
            // A resize may have brought its master a later token, which would start it too.
            let expires = record.expires.max(now + (record.expires - record.created));
            self.spent.insert(id, Spent { until: expires, started: true });
            self.effects.push(Effect::Save(Record { forgotten: true, expires, ..record }));
            self.effects.push(Effect::Tell(Order::Forget(id)));
        }
    }

    pub fn end_app(&mut self, id: AppId, now: Time) {
        let Some(app) = self.apps.get_mut(&id) else { return };
        app.is_ending = true;
        self.barred.insert(id.attempt(app.newest_attempt), now + TOKEN_LIFETIME);
        for container in self.live_containers(id).collect::<Vec<_>>() {
            let (exit, why) = (ExitStatus::KILLED_AFTER_APP_ENDED, "Its application has ended.");
            self.stop(ContainerStatus::complete(container, exit, why));
        }
        self.remove_app_if_over(id);
    }

    /// An app has left the subcluster, so this attempt and earlier ones must not run again.
    pub fn evict(&mut self, attempt: AttemptId, now: Time) {
        self.barred.insert(attempt, now + TOKEN_LIFETIME);
        let doomed = self.live_containers(attempt.app).filter(|id| id.attempt <= attempt);
        for id in doomed.collect::<Vec<_>>() {
            let why = "Its application has moved to another subcluster.";
            let verdict = ContainerStatus::complete(id, ExitStatus::ABORTED, why);
            self.halt(Stop { verdict, grace: false });
        }
    }

    /// This thaws containers, so it comes after the rest of a reply.
    pub fn extend_lease(&mut self, deadline: Time) {
        self.lease = self.lease.max(deadline);
        self.effects.push(Effect::Tell(Order::Lease(self.lease)));
    }

    /// As [`Self::extend_lease`], for one borrowed container.
    pub fn extend_loan(&mut self, id: ContainerId, deadline: Time) {
        match self.held.get(&id) {
            Some((_, Phase::Preparing)) => drop(self.early_loans.insert(id, deadline)),
            Some((_, Phase::Running)) => self.effects.push(Effect::Tell(Order::Loan(id, deadline))),
            _ => {}
        }
    }

    pub fn lease(&self) -> Time {
        self.lease
    }
}
