//! Every queue and user in full, for YARN's REST API.

use creel_model::{AppId, Resource};
use creel_queues::{Lane, LiveQueue, LiveQueues, LiveUser};
use rustc_hash::FxHashMap;

use crate::Scheduler;
use crate::limits::{Claim, divide};
use crate::state::{MEMORY, PartitionIx, Quantity, QueueIx, Usage, UserIx, VCORES};

impl Scheduler {
    /// As of the last `schedule`. It walks all queues and users, so call it seldom.
    pub fn live_queues(&self) -> LiveQueues {
        let steady = self.steady_shares();
        let queues = self.tree.parents_first().into_iter().map(|index| {
            let queue = self.live_queue(index, steady.get(&index).copied().unwrap_or_default());
            (queue.spec.path.clone(), queue)
        });
        let partitions = self.cluster.partitions.iter();
        LiveQueues {
            scheduler: self.config.scheduler,
            calculator: self.config.calculator,
            minimum_allocation: self.config.minimum_allocation.clone(),
            totals: partitions
                .map(|(_, it)| (it.label.clone(), self.names.resource(it.total)))
                .collect(),
            queues: queues.collect(),
        }
    }

    /// What the app still asks for.
    pub fn pending(&self, id: AppId) -> Resource {
        self.names.resource(self.app_usage(id).pending)
    }

    fn live_queue(&self, index: QueueIx, steady_share: Quantity) -> LiveQueue {
        let queue = &self.tree.queues[index];
        let labels =
            self.cluster.partitions.iter().filter(|(_, it)| queue.spec.may_use_label(&it.label));
        let labels: Vec<_> = labels.map(|(at, it)| (&it.label, at)).collect();
        let contenders = self.contenders(index);
        let mut usages = FxHashMap::<_, Usage>::default();
        for app in queue.apps.iter().map(|app| &self.apps[*app]) {
            for (at, lane) in app.lanes.iter() {
                *usages.entry((app.user, at)).or_default() += &lane.usage;
            }
        }
        let user = |(name, ix): (&String, &UserIx)| {
            let user = &self.tree.users[*ix];
            let lanes = labels.iter().map(|&(label, at)| {
                let usage = usages.get(&(*ix, at)).copied().unwrap_or_default();
                let limit = queue.limits_users.then(|| self.user_limit(index, *ix, at));
                let lane = self.lane(index, at, usage, (user.weight, contenders));
                let maximum =
                    limit.map_or(lane.maximum.clone(), |limit| self.names.resource(limit));
                (label.clone(), Lane { maximum, ..lane })
            });
            let (running_apps, pending_apps) = (user.active, user.apps - user.active);
            let (weight, asking_apps) = (user.weight, user.asking);
            (
                name.clone(),
                LiveUser {
                    weight,
                    running_apps,
                    pending_apps,
                    asking_apps,
                    lanes: lanes.collect(),
                },
            )
        };
        let lanes = labels.iter().map(|&(label, at)| {
            (label.clone(), self.lane(index, at, queue.lanes[at].usage, (1.0, contenders)))
        });
        let best_share =
            queue.lanes.iter().map(|(_, lane)| lane.due.guaranteed_share).fold(0.0, f64::max);
        LiveQueue {
            spec: (*queue.spec).clone(),
            app_counts: queue.spec.app_counts(best_share),
            steady_share: self.names.resource(steady_share),
            lanes: lanes.collect(),
            users: queue.users.iter().map(user).collect(),
        }
    }

    /// The queue's limits, beside its own `usage` or a user's.
    fn lane(
        &self,
        index: QueueIx,
        at: PartitionIx,
        usage: Usage,
        (weight, contenders): (f64, usize),
    ) -> Lane {
        let (queue, amount) = (&self.tree.queues[index], |quantity| self.names.resource(quantity));
        let lane = &queue.lanes[at];
        let share = queue.spec.am_share(&self.cluster.partitions[at].label).filter(|_| queue.leaf);
        let limit = |base: &dyn Fn() -> Quantity| {
            share.map_or(Quantity::ZERO, |share| self.master_limit(base(), share))
        };
        Lane {
            due: if self.is_fair() { amount(lane.fair_share) } else { lane.due.guaranteed.clone() },
            maximum: lane.due.maximum.clone(),
            used: amount(usage.allocated()),
            reserved: amount(usage.reserved),
            pending: amount(usage.pending),
            masters: amount(usage.masters),
            master_limit: amount(limit(&|| self.master_base(index, at))),
            user_master_limit: amount(limit(&|| {
                self.user_master_base(index, at, weight, contenders)
            })),
        }
    }

    /// Fair: each queue's share of the unlabelled nodes if all queues were busy.
    fn steady_shares(&self) -> FxHashMap<QueueIx, Quantity> {
        let (at, mut shares) = (PartitionIx::UNLABELLED, FxHashMap::default());
        if !self.is_fair() {
            return shares;
        }
        shares.insert(QueueIx::ROOT, self.cluster.partitions[at].total);
        for parent in self.tree.parents_first() {
            let children = &self.tree.queues[parent].children;
            for resource in [MEMORY, VCORES] {
                let claims = children.iter().map(|child| {
                    let (child, lane) =
                        (&self.tree.queues[*child], &self.tree.queues[*child].lanes[at]);
                    Claim {
                        weight: child.spec.weight,
                        floor: lane.guaranteed[resource],
                        cap: lane.ceiling[resource],
                    }
                });
                let parts = divide(shares[&parent][resource], &claims.collect::<Vec<_>>());
                for (child, part) in children.iter().zip(parts) {
                    shares.entry(*child).or_default()[resource] = part;
                }
            }
        }
        shares
    }
}
