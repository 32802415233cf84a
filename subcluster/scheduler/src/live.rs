//! Every queue and user in full, for YARN's REST API.

use std::collections::BTreeMap;

use creel_model::{AppId, Resource};
use creel_queues::{Lane, LiveQueue, LiveQueues, LiveUser};
use rustc_hash::FxHashMap;

use crate::Scheduler;
use crate::limits::{Claim, divide};
use crate::state::{MEMORY, PartitionIx, Quantity, QueueIx, Usage, UserIx, VCORES};

impl Scheduler {
    /// As of the last `schedule`. It walks all queues and, `with_users`, all apps.
    pub fn live_queues(&self, with_users: bool) -> LiveQueues {
        let steady = self.steady_shares();
        let queues = self.tree.parents_first().into_iter().map(|index| {
            let mut queue = self.live_queue(index, steady.get(&index).copied().unwrap_or_default());
            if with_users {
                queue.users = self.live_users(index);
            }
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
        let (queue, contenders) = (&self.tree.queues[index], self.contenders(index));
        LiveQueue {
            spec: queue.spec.clone(),
            app_counts: queue.spec.app_counts(self.best_share(index)),
            steady_share: self.names.resource(steady_share),
            lanes: self.by_label(index, |at| {
                self.lane(index, at, queue.lanes[at].usage, (1.0, contenders))
            }),
            asking_apps: queue.users.values().map(|user| self.tree.users[*user].asking).sum(),
            users: BTreeMap::new(),
        }
    }

    fn live_users(&self, leaf: QueueIx) -> BTreeMap<String, LiveUser> {
        let (queue, contenders) = (&self.tree.queues[leaf], self.contenders(leaf));
        let mut usages = FxHashMap::<_, Usage>::default();
        for app in queue.apps.iter().map(|app| &self.apps[*app]) {
            for (at, lane) in app.lanes.iter() {
                *usages.entry((app.user, at)).or_default() += &lane.usage;
            }
        }
        let live_user = |index: UserIx| {
            let user = &self.tree.users[index];
            let lanes = self.by_label(leaf, |at| {
                let usage = usages.get(&(index, at)).copied().unwrap_or_default();
                let mut lane = self.lane(leaf, at, usage, (user.weight, contenders));
                if queue.limits_users {
                    lane.maximum = self.names.resource(self.user_limit(leaf, index, at));
                }
                lane
            });
            let (running_apps, pending_apps) = (user.active, user.apps - user.active);
            LiveUser {
                weight: user.weight,
                running_apps,
                pending_apps,
                asking_apps: user.asking,
                lanes,
            }
        };
        queue.users.iter().map(|(name, user)| (name.clone(), live_user(*user))).collect()
    }

    /// For each label that the queue may use.
    fn by_label(
        &self,
        index: QueueIx,
        lane: impl Fn(PartitionIx) -> Lane,
    ) -> BTreeMap<String, Lane> {
        let spec = &self.tree.queues[index].spec;
        let usable = self.cluster.partitions.iter().filter(|(_, it)| spec.may_use_label(&it.label));
        usable.map(|(at, partition)| (partition.label.clone(), lane(at))).collect()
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
