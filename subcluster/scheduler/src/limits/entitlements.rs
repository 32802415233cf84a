//! Guarantees and maxima, as amounts of the nodes that there are.

use std::time::Duration;

use creel_model::Time;
use creel_queues::Entitlement;
use rustc_hash::FxHashMap;

use crate::Scheduler;
use crate::state::{PartitionIx, Quantity, QueueIx};

/// Settling walks every queue. Without a rest, a stream of nodes that join or fall silent would
/// leave a large cluster no time for heartbeats, and so silence more nodes.
const REST_PER_HUNDRED_QUEUES: Duration = Duration::from_millis(10);

impl Scheduler {
    /// The nodes now add up to another amount.
    pub(crate) fn note_new_size(&mut self, now: Time) {
        self.hear(now);
        self.stale.size = true;
        self.stale.limits |= !self.stale.rest.contains(&now);
    }

    pub(crate) fn next_settling(&self) -> Option<Time> {
        self.stale.size.then_some(self.stale.rest.end)
    }

    #[inline]
    pub(crate) fn settle_limits(&mut self) {
        if self.stale.limits || (self.stale.size && !self.stale.rest.contains(&self.now)) {
            self.renew_limits();
        }
    }

    fn renew_limits(&mut self) {
        let queues = self.tree.parents_first();
        self.stale.limits = false;
        if std::mem::take(&mut self.stale.size) {
            let rest = REST_PER_HUNDRED_QUEUES * (queues.len() / 100) as u32;
            self.stale.rest = self.now..self.now + rest;
        }
        for partition in self.cluster.partition_indexes() {
            let record = &mut self.cluster.partitions[partition];
            record.settled_total = record.total;
            let scale = self.cluster.calculator.scale(record.total);
            if std::mem::replace(&mut record.scale, scale) != scale {
                self.advisor.outdate_keys();
            }
            let mut dues = self.entitlements(partition);
            for queue in &queues {
                self.entitle(*queue, partition, dues.remove(queue).unwrap_or_default());
                self.note_reach(*queue, partition, self.room(*queue, partition));
            }
        }
        for index in queues {
            let queue = &mut self.tree.queues[index];
            queue.largest_container = self.names.bounds(&queue.spec.maximum_allocation);
            if !queue.leaf {
                self.stale.fair_shares.insert(index);
            }
        }
        (self.preemptor.changed, self.preemptor.gangs_changed) = (true, true);
        self.gate.review_all();
        self.alarms.note_relief();
        self.alarms.barred.note_new_terms();
    }

    /// What each queue is due of `partition` as it is now.
    pub(crate) fn entitlements(&self, partition: PartitionIx) -> FxHashMap<QueueIx, Entitlement> {
        let (at, partition) = (partition, &self.cluster.partitions[partition]);
        let (label, total) = (&partition.label, self.names.resource(partition.total));
        let mut dues = FxHashMap::default();
        dues.insert(QueueIx::ROOT, self.config.root_entitlement(label, &total));
        for index in self.tree.parents_first() {
            let parent = &self.tree.queues[index];
            if parent.children.is_empty() {
                continue;
            }
            let mut children = parent.children.clone();
            children.sort_by_key(|child| self.tree.queues[*child].app_count == 0);
            let specs: Vec<_> = children.iter().map(|it| &*self.tree.queues[*it].spec).collect();
            let parts = self.config.divide(label, &total, &parent.spec, &dues[&index], &specs);
            for (child, own) in children.into_iter().zip(parts) {
                let due = self.due_from_part(child, at, &dues[&index], &total).unwrap_or(own);
                dues.insert(child, due);
            }
        }
        dues
    }

    fn entitle(&mut self, index: QueueIx, partition: PartitionIx, due: Entitlement) {
        let record = &self.cluster.partitions[partition];
        let mut ceiling = self.names.quantity(&due.maximum);
        if self.is_fair() {
            // Fair reservations may add up to more than the cluster.
            ceiling =
                ceiling.zip(record.total, |it, all| if it < all { it } else { f64::INFINITY });
        }
        let weight_factor = self.part_of(index, partition).map_or(1.0, |part| part.weight_factor);
        let queue = &mut self.tree.queues[index];
        let lane = &mut queue.lanes[partition];
        lane.user_shares = 0.0;
        for user in queue.users.values() {
            if let Some(user) = self.tree.users[*user].lanes.get_mut(partition) {
                user.share = record.scale.dominant(user.used);
                lane.user_shares += user.share;
            }
        }
        (lane.guaranteed, lane.ceiling) = (self.names.quantity(&due.guaranteed), ceiling);
        lane.weight = queue.spec.weight * weight_factor;
        (lane.due, lane.standing.keyed_in) = (due, 0);
        self.tree.queues[index].lanes[partition].user_terms = self.user_terms(index, partition);
        self.stir(index, partition);
    }

    /// The lowest queue, from `leaf` up, that has no room for `need`.
    #[inline(always)]
    pub(crate) fn cramped(
        &self,
        leaf: QueueIx,
        at: PartitionIx,
        need: Quantity,
    ) -> Option<QueueIx> {
        let mut next = Some(leaf);
        while let Some(index) = next {
            let queue = &self.tree.queues[index];
            if !self.cluster.calculator.fits(need, queue.lanes[at].room()) {
                break;
            }
            next = queue.parent;
        }
        next
    }

    /// How much more `leaf` may take, given its ancestors.
    #[inline(always)]
    pub(crate) fn room(&self, leaf: QueueIx, partition: PartitionIx) -> Quantity {
        let rooms = self.tree.lineage(leaf).map(|(_, queue)| queue.lanes[partition].room());
        rooms.fold(Quantity::UNLIMITED, Quantity::min_each)
    }

    /// What is not allocated in `partition`.
    pub(crate) fn unallocated(&self, partition: PartitionIx) -> Quantity {
        let root = &self.tree.queues[QueueIx::ROOT].lanes[partition];
        self.cluster.partitions[partition].total.less(root.usage.allocated())
    }
}
