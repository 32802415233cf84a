//! A running container grows or shrinks in place.

use creel_model::{ContainerId, ErrorKind, Resource, Time, YarnError};

use crate::Scheduler;
use crate::state::{AppIx, Change, Container, Quantity};

impl Scheduler {
    /// Gives a container a new size, and tells that size as rounded. Shrinking always succeeds.
    /// Growth takes only space that is free now, so `None` means: ask again later.
    pub fn resize(
        &mut self,
        id: ContainerId,
        size: &Resource,
        now: Time,
    ) -> Result<Option<Resource>, YarnError> {
        let app = self.find_app(id.app())?;
        let ended = || ErrorKind::ContainerNotFound.because(format!("{id} is not running"));
        let old = self.apps[app].container(id).ok_or_else(ended)?;
        self.settle_limits();
        let terms = self.terms(app);
        self.vet_size(size, &terms)?;
        let size = self.container_size(size, self.largest_allowed(&terms));
        let new = Container { size, ..old };
        let growth = new.size.less(old.size);
        if growth != Quantity::ZERO && !self.may_grow(app, &old, growth) {
            return Ok(None);
        }
        self.hear(now);
        self.apps[app].add_container(id, new);
        self.occupy(app, &old, -Change::container(old.size, old.is_master));
        self.occupy(app, &new, Change::container(new.size, new.is_master));
        if !self.cluster.nodes[new.node].usable {
            self.note_new_size(now);
        }
        self.node_gained_space(new.node);
        self.alarms.note_relief();
        Ok(Some(self.names.resource(new.size)))
    }

    fn may_grow(&self, app: AppIx, container: &Container, growth: Quantity) -> bool {
        let (app, node) = (&self.apps[app], &self.cluster.nodes[container.node]);
        node.usable
            && node.reservation.is_none()
            && self.cluster.calculator.fits(growth, node.free())
            && (container.borrowed
                || self.cramped(app.queue, node.partition, growth).is_none()
                    && !self.is_over_limit(app.queue, app.user, node.partition))
    }
}
