//! How much each capacity queue would hold if every guarantee with demand behind it were met.

use std::collections::BTreeMap;

use crate::Scheduler;
use crate::limits::{Claim, divide};
use crate::state::{App, PartitionIx, Quantity, QueueIx, Request, UserIx};

#[derive(Clone, Copy, Default)]
pub(super) struct Balance {
    /// What it asks for and could use, beyond what it holds.
    pub(super) wanted: Quantity,
    /// What it holds and may not lose, whatever its guarantee.
    protected: Quantity,
    pub(super) ideal: Quantity,
}

/// The largest part of `wanted`, with its proportions kept, that fits in `room`.
fn scaled_to(wanted: Quantity, room: Quantity) -> Quantity {
    let parts = room.zip(wanted, |room, wanted| if wanted > 0.0 { room / wanted } else { 1.0 });
    wanted * parts.amounts().into_iter().fold(1.0, f64::min).max(0.0)
}

impl Scheduler {
    /// Unless `balancing`, a leaf claims nothing beyond its guarantee that it does not hold.
    pub(super) fn balances(&self, at: PartitionIx, balancing: bool) -> BTreeMap<QueueIx, Balance> {
        let order = self.tree.parents_first();
        let mut balances = BTreeMap::<QueueIx, Balance>::new();
        for &index in order.iter().rev() {
            let queue = &self.tree.queues[index];
            let lane = &queue.lanes[at];
            let mut own = balances.remove(&index).unwrap_or_default();
            if queue.leaf {
                own.wanted = self.usable_demand(index, at);
                own.protected =
                    if queue.spec.preemptable { Quantity::ZERO } else { lane.usage.used };
            }
            if index != QueueIx::ROOT {
                own.wanted = scaled_to(own.wanted, lane.room());
            }
            if let Some(parent) = queue.parent {
                let parent = balances.entry(parent).or_default();
                parent.wanted += own.wanted;
                parent.protected += own.protected;
            }
            balances.insert(index, own);
        }
        balances.entry(QueueIx::ROOT).or_default().ideal = self.cluster.partitions[at].total;
        for parent in order.into_iter().filter(|queue| !self.tree.queues[*queue].leaf) {
            self.divide_ideal(parent, at, balancing, &mut balances);
        }
        balances
    }

    fn divide_ideal(
        &self,
        parent: QueueIx,
        at: PartitionIx,
        balancing: bool,
        balances: &mut BTreeMap<QueueIx, Balance>,
    ) {
        let children = &self.tree.queues[parent].children;
        let bounds = |child: &QueueIx| {
            let (queue, Balance { mut wanted, protected, .. }) =
                (&self.tree.queues[*child], balances[child]);
            let (lane, used) = (&queue.lanes[at], queue.lanes[at].usage.used);
            if queue.leaf && !balancing {
                wanted = scaled_to(wanted, lane.guaranteed - used);
            }
            let cap = (used + wanted).round_up(Quantity::ZERO);
            (lane.due.guaranteed_share, cap.min_each(lane.guaranteed).max_each(protected), cap)
        };
        let bounds: Vec<_> = children.iter().map(bounds).collect();
        for resource in 0..self.names.all().len() {
            let total = balances[&parent].ideal[resource];
            let claim = |(weight, floor, cap): &(f64, Quantity, Quantity)| Claim {
                weight: *weight,
                floor: floor[resource],
                cap: cap[resource],
            };
            let mut claims: Vec<_> = bounds.iter().map(claim).collect();
            // Queues without a guarantee split what the others leave evenly.
            for (part, claim) in divide(total, &claims).into_iter().zip(&mut claims) {
                let cap = if claim.weight > 0.0 { part } else { claim.cap };
                *claim = Claim { weight: 1.0, floor: part, cap };
            }
            for (child, part) in children.iter().zip(divide(total, &claims)) {
                balances.entry(*child).or_default().ideal[resource] = part;
            }
        }
    }

    /// What the active apps of `leaf` ask for, as far as user limits and nodes would allow.
    fn usable_demand(&self, leaf: QueueIx, at: PartitionIx) -> Quantity {
        let queue = &self.tree.queues[leaf];
        let mut by_user = BTreeMap::<UserIx, Quantity>::new();
        for app in queue.apps.iter().map(|app| &self.apps[*app]).filter(|app| app.asking) {
            let requests =
                app.outstanding().filter(|it| it.partition == at && self.is_usable(app, it));
            let unreserved =
                |it: &Request| it.size * (it.count as usize - it.reserved.len()) as f64;
            *by_user.entry(app.user).or_default() += requests.map(unreserved).sum();
        }
        let allowed = by_user.into_iter().map(|(user, wanted)| {
            let wanted = self.cluster.calculator.counted(wanted);
            let room = || self.user_limit(leaf, user, at) - self.user_used(user, at);
            if queue.limits_users { scaled_to(wanted, room()) } else { wanted }
        });
        allowed.sum()
    }

    /// Nothing is killed for a request that no node could take, or a gang beyond its guarantee.
    fn is_usable(&self, app: &App, request: &Request) -> bool {
        let lane = &self.tree.queues[app.queue].lanes[request.partition];
        let need = request.size * f64::from(app.batch(request));
        let bound = if app.batch(request) > 1 { lane.guaranteed } else { lane.ceiling };
        self.cluster.calculator.fits(need, bound - lane.usage.used)
            && self.could_fit(app, request, |_, _| Quantity::ZERO)
    }
}
