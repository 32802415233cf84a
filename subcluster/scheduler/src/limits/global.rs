//! Queues whose guarantees and maxima are parts of a federation's. Labelled nodes are not divided.

use std::sync::Arc;

use creel_model::{Load, Part, Parts, QueueLoad, Resource, Time};
use creel_queues::Entitlement;
use rustc_hash::FxHashMap;

use crate::Scheduler;
use crate::state::{PartitionIx, Quantity, QueueIx};

const UNLABELLED: PartitionIx = PartitionIx::UNLABELLED;

impl Scheduler {
    /// They take the place of what the queue file says. A queue that has none keeps to the file.
    pub fn set_parts(&mut self, parts: Arc<Parts>, now: Time) {
        self.hear(now);
        (self.parts, self.stale.limits) = (parts, true);
    }

    pub fn parts(&self) -> &Arc<Parts> {
        &self.parts
    }

    /// What the federation needs to know to divide its queues.
    pub fn load(&self) -> Load {
        let mut wants = FxHashMap::<QueueIx, Quantity>::default();
        let mut describe = |(index, report): (QueueIx, creel_model::QueueReport)| {
            let queue = &self.tree.queues[index];
            let usage = queue.lanes[UNLABELLED].usage;
            let below = queue.children.iter().filter_map(|child| wants.remove(child)).sum();
            let wanted = usage.demand().max_each(below).max_each(self.needed_for_masters(index));
            wants.insert(index, wanted);
            let load = QueueLoad {
                used: self.names.resource(usage.allocated()),
                wanted: self.names.resource(wanted),
                next_container: self
                    .names
                    .resource(usage.pending * (usage.wanted.max(1) as f64).recip()),
                maximum: report.maximum,
                largest_container: report.maximum_allocation,
                apps: queue.app_count,
                leaf: queue.leaf,
                stopped: self.tree.stopped_at(index).is_some(),
                creates_queues: queue.spec.auto_creation.is_some(),
            };
            (report.path, load)
        };
        let queues = self.tree.parents_first().into_iter().zip(self.queue_reports());
        Load {
            capacity: self.names.resource(self.cluster.partitions[UNLABELLED].total),
            counts_vcores: self.counts_vcores(),
            queues: queues.rev().map(&mut describe).collect(),
        }
    }

    /// The share under which a leaf's limit on ApplicationMasters would let the next one start.
    fn needed_for_masters(&self, leaf: QueueIx) -> Quantity {
        let queue = &self.tree.queues[leaf];
        let next = queue.unstarted.heads().pop_first();
        let next = next.and_then(|(turn, _)| self.apps[turn.app].profile.master.as_ref());
        match (next.filter(|master| master.partition == UNLABELLED), queue.spec.am_share("")) {
            (Some(master), Some(share)) if share > 0.0 => {
                (queue.lanes[UNLABELLED].master_charge + master.size) * share.recip()
            }
            _ => Quantity::ZERO,
        }
    }

    pub(crate) fn part_of(&self, queue: QueueIx, at: PartitionIx) -> Option<&Part> {
        let is_divided = at == UNLABELLED && queue != QueueIx::ROOT;
        self.parts.get(&self.tree.queues[queue].spec.path).filter(|_| is_divided)
    }

    /// Parts may be old, so guarantees shrink with the nodes, and a queue that was bounded by its
    /// parent alone grows with it.
    pub(super) fn due_from_part(
        &self,
        queue: QueueIx,
        at: PartitionIx,
        parent: &Entitlement,
        total: &Resource,
    ) -> Option<Entitlement> {
        let own = &self.part_of(queue, at)?.here;
        let above = &self.parts.get(self.tree.queues[queue].spec.parent_path()?)?.here;
        let made_for = &self.parts.get("root")?.here.maximum;
        let mut due = Entitlement::default();
        for (name, size) in total.amounts() {
            let maximum = match own.maximum.get(name) {
                bound if bound < above.maximum.get(name) => bound.min(parent.maximum.get(name)),
                _ => parent.maximum.get(name),
            };
            let shrink = (size as f64 / made_for.get(name).max(1) as f64).min(1.0);
            let guaranteed = (own.guaranteed.get(name) as f64 * shrink) as u64;
            due.guaranteed = due.guaranteed.with(name, guaranteed.min(maximum));
            due.maximum = due.maximum.with(name, maximum);
        }
        let share = |amount: &Resource| amount.memory_mb as f64 / total.memory_mb.max(1) as f64;
        (due.guaranteed_share, due.maximum_share) = (share(&due.guaranteed), share(&due.maximum));
        Some(due)
    }

    /// The largest guaranteed share that a queue has of any label. It limits the count of apps, so
    /// it must not vanish while the queue's guarantee is in other subclusters.
    pub(crate) fn best_share(&self, queue: QueueIx) -> f64 {
        let global = |at| {
            let whole = self.parts.get("root")?.global.maximum.memory_mb.max(1);
            Some(self.part_of(queue, at)?.global.guaranteed.memory_mb as f64 / whole as f64)
        };
        let lanes = self.tree.queues[queue].lanes.iter();
        lanes.map(|(at, lane)| global(at).unwrap_or(lane.due.guaranteed_share)).fold(0.0, f64::max)
    }
}
