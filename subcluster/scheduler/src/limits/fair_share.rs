//! Weighted shares between floors and caps.

use creel_queues::Order;

use crate::Scheduler;
use crate::state::{MEMORY, PartitionIx, Quantity, QueueIx};

const BISECTIONS: usize = 25;

/// One sibling's claim on one resource.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Claim {
    pub(crate) weight: f64,
    pub(crate) floor: f64,
    pub(crate) cap: f64,
}

/// Finds the ratio at which `weight × ratio`, held between each floor and cap, adds up to `total`.
pub(crate) fn divide(total: f64, claims: &[Claim]) -> Vec<f64> {
    let share = |claim: &Claim, ratio: f64| {
        (claim.weight * ratio).max(claim.floor).min(claim.cap) as u64 as f64
    };
    let sum = |ratio| claims.iter().map(|claim| share(claim, ratio)).sum::<f64>();
    let target = total.min(sum(f64::MAX));
    let (mut low, mut high) = (0.0, 1.0);
    while sum(high) < target {
        high *= 2.0;
    }
    for _ in 0..BISECTIONS {
        let middle = (low + high) / 2.0;
        let planned = sum(middle);
        *(if planned < target { &mut low } else { &mut high }) = middle;
        if planned == target {
            break;
        }
    }
    claims.iter().map(|claim| share(claim, high)).collect()
}

impl Scheduler {
    pub(crate) fn settle_fair_shares(&mut self) {
        while let Some(parent) = self.stale.fair_shares.pop_first() {
            self.alarms.barred.note_new_terms();
            if self.is_fair() && self.tree.queues.get(parent).is_some() {
                self.cluster.partition_indexes().for_each(|at| self.share_out(parent, at));
            }
        }
    }

    /// Divides a parent's share among its busy children.
    fn share_out(&mut self, index: QueueIx, at: PartitionIx) {
        if index == QueueIx::ROOT {
            self.tree.queues[index].lanes[at].fair_share = self.cluster.partitions[at].total;
        }
        let parent = &self.tree.queues[index];
        let children = parent.children.clone();
        let mut shares = vec![Quantity::ZERO; children.len()];
        let resources = if parent.order == Order::Drf { self.names.all().len() } else { 1 };
        for resource in 0..resources {
            let claims = children.iter().map(|child| {
                let (child, idle) = (&self.tree.queues[*child], 0.0);
                let lane = &child.lanes[at];
                let cap = if child.runnable > 0 { lane.ceiling[resource] } else { idle };
                Claim { weight: lane.weight, floor: lane.guaranteed[resource], cap }
            });
            let parts = divide(parent.lanes[at].fair_share[resource], &claims.collect::<Vec<_>>());
            shares.iter_mut().zip(parts).for_each(|(share, part)| share[resource] = part);
        }
        for (child, share) in children.into_iter().zip(shares) {
            let queue = &mut self.tree.queues[child];
            if std::mem::replace(&mut queue.lanes[at].fair_share, share) == share {
                continue;
            }
            if queue.leaf {
                self.gate.review(child);
                self.alarms.note_relief();
            } else {
                self.stale.fair_shares.insert(child);
            }
        }
    }

    /// Compares as the order of `leaf` does: by dominant share, or by memory alone.
    #[inline(always)]
    pub(crate) fn is_below(
        &self,
        leaf: QueueIx,
        at: PartitionIx,
        used: Quantity,
        share: Quantity,
    ) -> bool {
        let scale = &self.cluster.partitions[at].scale;
        match self.tree.queues[leaf].order {
            Order::Drf => scale.dominant(used) < scale.dominant(share),
            _ => used[MEMORY] < share[MEMORY],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NO_FLOORS: [f64; 4] = [0.0; 4];
    const NO_CAPS: [f64; 4] = [f64::INFINITY; 4];
    const EVEN: [f64; 4] = [1.0; 4];
    const UNEVEN: [f64; 4] = [2.0, 1.0, 1.0, 0.5];

    fn shares(total: f64, weights: [f64; 4], floors: [f64; 4], caps: [f64; 4]) -> Vec<u64> {
        let claim = |n: usize| Claim { weight: weights[n], floor: floors[n], cap: caps[n] };
        divide(total, &[0, 1, 2, 3].map(claim)).into_iter().map(|share| share as u64).collect()
    }

    #[test]
    fn shares_follow_weights() {
        assert_eq!(shares(40.0, EVEN, NO_FLOORS, NO_CAPS), [10, 10, 10, 10]);
        assert_eq!(shares(45.0, UNEVEN, NO_FLOORS, NO_CAPS), [20, 10, 10, 5]);
    }

    #[test]
    fn what_a_cap_cuts_off_goes_to_the_others() {
        assert_eq!(shares(40.0, EVEN, NO_FLOORS, [100.0, 50.0, 11.0, 3.0]), [13, 13, 11, 3]);
        assert_eq!(shares(45.0, UNEVEN, NO_FLOORS, [10.0, 11.0, 30.0, 20.0]), [10, 11, 16, 8]);
        assert_eq!(shares(16e9, EVEN, NO_FLOORS, [4e9; 4]), [4_000_000_000; 4]);
    }

    #[test]
    fn floors_are_served_first() {
        assert_eq!(shares(40.0, EVEN, [20.0, 18.0, 0.0, 2.0], NO_CAPS), [20, 18, 0, 2]);
        assert_eq!(shares(45.0, UNEVEN, [20.0, 0.0, 5.0, 15.0], NO_CAPS), [20, 5, 5, 15]);
    }

    #[test]
    fn a_weight_of_zero_gets_its_floor_alone() {
        assert_eq!(
            shares(40.0, [0.0, 0.0, 1.0, 1.0], [4.0, 0.0, 0.0, 0.0], NO_CAPS),
            [4, 0, 18, 18]
        );
        assert_eq!(shares(40.0, [0.0; 4], NO_FLOORS, NO_CAPS), [0; 4]);
    }
}
