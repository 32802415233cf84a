//! What users and operators do to live apps and queues.

use creel_model::{AppId, AttemptId, ErrorKind, Explanation, Time, YarnError};
use creel_scheduler::Scheduler;

use super::Manager;
use super::app::App;
use crate::snapshot::app_not_found;

/// Who asks for a change. The guard has allowed it.
pub(crate) enum Actor {
    Administrator,
    User(String),
}

impl Actor {
    pub(super) fn name(&self) -> &str {
        match self {
            Self::Administrator => "an administrator",
            Self::User(name) => name,
        }
    }
}

impl Manager {
    /// Killing an app that has an outcome changes nothing.
    pub fn kill(
        &mut self,
        id: AppId,
        actor: &Actor,
        note: Option<String>,
        now: Time,
    ) -> Result<(), YarnError> {
        if !self.holds(id) {
            return Err(app_not_found(id));
        }
        if self.resident(id)?.record.outcome.is_some() {
            return Ok(());
        }
        let note = note.map(|note| format!(" {note}")).unwrap_or_default();
        self.kill_app(id, format!("Killed by {}.{note}", actor.name()), now);
        Ok(())
    }

    pub fn fail_on_request(
        &mut self,
        id: AttemptId,
        actor: &Actor,
        now: Time,
    ) -> Result<(), YarnError> {
        self.changeable_app(id.app)?;
        if self.live_attempt(id).is_none() {
            return Err(ErrorKind::AttemptNotFound
                .because(format!("{id} is not the live attempt of {}", id.app)));
        }
        self.fail_attempt(id, format!("Failed on request by {}.", actor.name()), true, now);
        Ok(())
    }

    pub fn move_app(
        &mut self,
        id: AppId,
        queue: &str,
        actor: &Actor,
        now: Time,
    ) -> Result<(), YarnError> {
        self.changeable_app(id)?;
        let queue = self.scheduler.move_app(id, queue, now)?;
        tracing::info!(app = %id, ?queue, by = ?actor.name(), "moved");
        self.changeable_app(id)?.record.queue = queue;
        self.save(id);
        Ok(())
    }

    pub fn set_priority(&mut self, id: AppId, priority: i32, now: Time) -> Result<i32, YarnError> {
        self.changeable_app(id)?;
        let priority = self.scheduler.set_priority(id, priority, now)?;
        self.changeable_app(id)?.record.priority = priority;
        self.save(id);
        Ok(priority)
    }

    /// Returns the time that was set, which the queue's maximum lifetime may bring forward.
    pub fn set_expiry(&mut self, id: AppId, wanted: Time, now: Time) -> Result<Time, YarnError> {
        if wanted <= now {
            return Err(
                ErrorKind::Refused.because("that end of lifetime has passed; give a later one")
            );
        }
        let longest = self.scheduler.maximum_lifetime(id);
        let record = &mut self.changeable_app(id)?.record;
        let expires =
            longest.map_or(wanted, |longest| wanted.min(record.delivery.submitted + longest));
        record.expires = Some(expires);
        self.save(id);
        Ok(expires)
    }

    pub fn explain(&self, id: AppId, now: Time) -> Result<Option<Explanation>, YarnError> {
        Ok(self.wait_of(self.resident(id)?, now))
    }

    pub(super) fn wait_of(&self, app: &App, now: Time) -> Option<Explanation> {
        if app.record.outcome.is_some() {
            return None;
        }
        self.wait_for_lease(app, now)
            .or_else(|| self.wait_for_files(app, now))
            .or_else(|| self.wait_for_lenders(app.id(), self.scheduler.why(app.id(), now), now))
    }

    /// Changes queues or policy, and shows the result at once.
    pub fn adjust_scheduler<T>(&mut self, change: impl FnOnce(&mut Scheduler) -> T) -> T {
        self.publisher.cluster_changed_state();
        change(&mut self.scheduler)
    }

    pub(super) fn resident(&self, id: AppId) -> Result<&App, YarnError> {
        let app = self.apps.get(&id).filter(|app| app.is_resident());
        Ok(app.ok_or_else(|| app_not_found(id))?)
    }

    pub(super) fn changeable_app(&mut self, id: AppId) -> Result<&mut App, YarnError> {
        let app = self
            .apps
            .get_mut(&id)
            .filter(|app| app.is_resident())
            .ok_or_else(|| app_not_found(id))?;
        if app.record.outcome.is_some() {
            return Err(ErrorKind::Refused
                .because(format!("{id} is {}, and cannot be changed", app.state())));
        }
        Ok(app)
    }
}
