use creel_model::{ContainerId, ErrorKind, Time, YarnError};

use crate::state::{AppIx, Change, Container, PartitionIx, RequestKey, Stage, prefetch_count};
use crate::{Grant, Scheduler};

/// The records of more containers than this would push each other out of the cache.
const FETCHED_AHEAD: usize = 128;

impl Scheduler {
    /// Frees a container's space. An unknown id is ignored.
    pub fn release(&mut self, id: ContainerId, now: Time) {
        self.directory.prefetch(id, &self.apps);
        let Some(app) = self.directory.find(id.app(), &self.apps) else { return };
        self.directory.note_table(id.app(), self.apps[app].table());
        self.tree.prefetch(self.apps[app].queue, self.apps[app].user);
        let Some(container) = self.apps[app].take_container(id) else { return };
        self.cluster.nodes.prefetch(container.node);
        self.hear(now);
        self.occupy(app, &container, -Change::container(container.size, container.is_master));
        let node = &self.cluster.nodes[container.node];
        // The grant that fills the space will name the node.
        prefetch_count(&node.id.host);
        if !node.usable {
            self.note_new_size(now);
        }
        self.node_gained_space(container.node);
        self.preemptor.forget(id);
        self.alarms.note_relief();
    }

    /// Changes nothing, but makes it quicker to release these containers next: their records are
    /// fetched side by side, where each release would wait for its own.
    pub fn expect_releases(&self, ids: impl Iterator<Item = ContainerId> + Clone) {
        let ids = ids.take(FETCHED_AHEAD);
        ids.clone().for_each(|id| self.directory.prefetch(id, &self.apps));
        let held = ids.filter_map(|id| self.app(id.app())?.container(id));
        held.for_each(|container| self.cluster.nodes.prefetch(container.node));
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
        let partition = self.cluster.nodes[node].partition;
        let labelled = partition != PartitionIx::UNLABELLED;
        let container = Container {
            node,
            partition,
            priority: grant.priority,
            is_master: grant.is_master,
            borrowed: labelled && grant.label.is_none_or(|label| label.is_empty()),
            started: now,
            size: self.names.quantity(&grant.size),
        };
        self.apps[app].add_container(grant.id, container);
        self.occupy(app, &container, Change::container(container.size, container.is_master));
        self.cluster.excuse(node);
        if !self.cluster.nodes[node].usable {
            self.note_new_size(now);
        }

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
    #[inline(always)]
    pub(crate) fn occupy(&mut self, app: AppIx, container: &Container, change: Change) {
        self.book_inline(app, container.partition, change);
        self.cluster.update(container.node, |node| {
            let size = change.size * change.containers as f64;
            node.used += size;
            if change.is_master {
                node.masters += size;
            }
            node.containers = node.containers.strict_add_signed(change.containers as i32);
        });
    }
}
