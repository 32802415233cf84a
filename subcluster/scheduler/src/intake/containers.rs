use creel_model::{ContainerId, ErrorKind, Time, YarnError};

use crate::state::{AppIx, Container, PartitionIx, RequestKey, Stage, Usage};
use crate::{Grant, Scheduler};

impl Scheduler {
    /// Frees a container's space. An unknown id is ignored.
    pub fn release(&mut self, id: ContainerId, now: Time) {
        let Some(&app) = self.app_ids.get(&id.app()) else { return };
        let Some(container) = self.apps[app].take_container(id) else { return };
        self.hear(now);
        self.occupy(app, &container, -Usage::container(container.size, container.is_master));
        self.stale.limits |= !self.cluster.nodes[container.node].usable;
        self.node_gained_space(container.node);
        self.preemptor.forget(id);
        self.alarms.note_relief();
    }

    /// Accounts for a container that a node already runs, whatever the limits say.
    pub fn recover(&mut self, grant: Grant, now: Time) -> Result<(), YarnError> {
        let app = self.find_app(grant.id.app())?;
        let node = self.cluster.find(&grant.node).ok_or_else(|| {
            ErrorKind::Refused.because(format!("{} is on unknown node {}", grant.id, grant.node))
        })?;
        if self.apps[app].container(grant.id).is_some() {
            return Ok(());
        }
        self.hear(now);
        let labelled = self.cluster.nodes[node].partition != PartitionIx::UNLABELLED;
        let container = Container {
            node,
            priority: grant.priority,
            is_master: grant.is_master,
            borrowed: labelled && grant.label.is_none_or(|label| label.is_empty()),

            started: now,
            size: self.names.quantity(&grant.size),
        };
        self.apps[app].add_container(grant.id, container);
        self.occupy(app, &container, Usage::container(container.size, container.is_master));
        self.cluster.excuse(node);
        self.stale.limits |= !self.cluster.nodes[node].usable;

        let current = self.apps[app].attempt.as_mut().filter(|it| it.id == grant.id.attempt);
        let Some(attempt) = current else { return Ok(()) };
        attempt.last_sequence = attempt.last_sequence.max(grant.id.sequence());
        if grant.is_master {
            self.edit_request(app, RequestKey::Master, |request| {
                (request.count, request.places) = (0, None);
            });
        }
        if !self.apps[app].awaits_master() {
            self.set_stage(app, Stage::Active);
        }
        Ok(())
    }

    /// Enters the coming or going of `container` in the books of its node and its app.
    pub(crate) fn occupy(&mut self, app: AppIx, container: &Container, change: Usage) {
        self.cluster.update(container.node, |node| {
            node.used += change.used;
            node.masters += change.masters;
            node.containers = node.containers.strict_add_signed(change.containers as i32);
        });
        self.book(app, self.cluster.nodes[container.node].partition, &change);
    }
}
