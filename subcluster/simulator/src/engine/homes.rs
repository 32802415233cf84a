//! Which scheduler has an app: its admission, and its moves.

use creel_model::{Ask, ErrorKind, YarnError};
use creel_scheduler::{Admitted, AppSpec};

use super::Engine;
use super::apps::id_of;

impl Engine<'_> {
    /// An app that has been admitted keeps its queue.
    pub(super) fn spec_of(&self, index: usize) -> AppSpec {
        let app = &self.scenario.apps[index];
        let placed = self.masters.get(&index).map(|master| master.queue.clone());
        let dealt = || self.leaf_queues.get(index % self.leaf_queues.len().max(1)).cloned();
        AppSpec {
            id: id_of(index),
            user: app.user.clone(),
            groups: app.groups.clone(),
            name: app.name.clone(),
            queue: placed.or_else(|| app.queue.clone()).or_else(dealt).unwrap_or("default".into()),
            priority: app.priority,
            tags: app.tags.clone(),
            label: app.label.clone(),
            lifetime: app.lifetime,
            master_asks: app.master.iter().map(|size| Ask::anywhere(size.clone(), 1)).collect(),
            submitted: app.at,
            recovered: false,
        }
    }

    /// Tries the subcluster that the scenario sends it to, and then those that routing ranks.
    pub(super) fn find_home(
        &mut self,
        index: usize,
        spec: &AppSpec,
    ) -> Result<(usize, Admitted), YarnError> {
        let is_up =
            |home: &usize| self.router.as_ref().is_some_and(|it| it.up().any(|up| up == *home));
        let sent_to = self.scenario.apps[index].subcluster.filter(is_up);
        if let Some(found) = sent_to.and_then(|home| Some((home, self.offer(spec, home).ok()?))) {
            return Ok(found);
        }
        let mut outcome = Err(ErrorKind::Refused.because("No subcluster is taking applications."));
        for home in self.route(spec).unwrap_or(vec![0]) {
            outcome = outcome.or_else(|_| Ok((home, self.offer(spec, home)?)));
        }
        outcome
    }

    /// Moves an app that has no container. Returns whether `to` took it.
    pub(super) fn transfer(&mut self, app: usize, to: usize) -> bool {
        let is_taken = self.offer(&self.spec_of(app), to).is_ok();
        if is_taken
            && let (Some(master), Some(router)) = (self.masters.get_mut(&app), &mut self.router)
        {
            self.schedulers[master.home].remove_app(id_of(app), self.now);
            router.members[master.home].traffic.moved_out += 1;
            router.members[to].traffic.moved_in += 1;
            (master.home, master.since, self.last_change) = (to, self.now, self.now);
            self.schedulers[to].start_attempt(master.attempt, self.now);
        }
        is_taken
    }

    /// Rules are about the queue that placement chooses, so they are checked after it.
    fn offer(&mut self, spec: &AppSpec, home: usize) -> Result<Admitted, YarnError> {
        let admitted = self.schedulers[home].admit(spec.clone(), self.now)?;
        if self.router.as_ref().is_some_and(|router| !router.allows(&admitted.queue, home)) {
            self.schedulers[home].remove_app(spec.id, self.now);
            return Err(ErrorKind::Refused.because(format!(
                "The rules in `federation.queues` let {} run in no subcluster that would take it.",
                admitted.queue
            )));
        }
        Ok(admitted)
    }
}
