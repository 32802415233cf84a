//! The capacity scheduler's preemption: from queues above their ideal share, a little each round.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_queues::CapacityPreemption;

use super::Seizure;
use super::ideal::Balance;
use super::victims::{Haul, Victim, piled};
use crate::Scheduler;
use crate::state::{NodeIx, PartitionIx, Quantity, QueueIx, ordered};

struct Round<'a> {
    settings: &'a CapacityPreemption,
    at: PartitionIx,
    balances: BTreeMap<QueueIx, Balance>,
    haul: Haul,
    /// How much more it may take.
    allowance: Quantity,
    seizures: Vec<Seizure>,
}

impl Scheduler {
    pub(super) fn capacity_round(&mut self, settings: &CapacityPreemption) -> Vec<Seizure> {
        let mut seizures = Vec::new();
        for at in self.cluster.partition_indexes() {
            if self.tree.queues[QueueIx::ROOT].lanes[at].usage.wanted == 0 {
                continue;
            }
            let allowance = self.cluster.partitions[at].total * settings.round_limit;
            let (balances, haul) = Default::default();
            let mut round = Round { settings, at, balances, haul, allowance, seizures };
            self.clear_reserved_nodes(&mut round);
            self.trim_queues(&mut round, false, settings.wait_before_kill);
            if let Some(wait) = settings.balance_wait {
                self.trim_queues(&mut round, true, wait);
            }
            seizures = round.seizures;
        }
        seizures
    }

    fn trim_queues(&mut self, round: &mut Round, balancing: bool, wait: Duration) {
        let (at, settings) = (round.at, round.settings);
        let scale = self.cluster.partitions[at].scale;
        let mut excesses = Vec::new();
        round.balances = self.balances(at, balancing);
        for (&leaf, balance) in &round.balances {
            let queue = &self.tree.queues[leaf];
            let (used, guaranteed) = (queue.lanes[at].usage.used, queue.lanes[at].guaranteed);
            let over = scale.compare(used, guaranteed * (1.0 + settings.dead_zone)).is_gt();
            if queue.leaf && queue.spec.preemptable && over {
                excesses.push((leaf, self.cluster.calculator.counted(used.less(balance.ideal))));
            }
        }
        let all = scale.dominant(excesses.iter().map(|(_, excess)| *excess).sum());
        let part = (settings.round_limit / all).min(1.0) * settings.termination_factor;
        for (leaf, excess) in excesses {
            let owed = (excess * part).round_up(Quantity::ZERO).less(round.haul.of_leaf(leaf));
            if owed != Quantity::ZERO {
                self.take_from(round, leaf, owed, wait);
            }
        }
    }

    /// Takes reservations, then tasks, then ApplicationMasters down to their share.
    fn take_from(&mut self, round: &mut Round, leaf: QueueIx, mut owed: Quantity, wait: Duration) {
        let helps = |size: Quantity, owed: Quantity| size.min_each(owed).largest() > 0.0;
        let apps = self.apps_in_reverse(leaf, round.at);
        let requests = apps.iter().flat_map(|app| self.apps[*app].requests.iter());
        let requests = requests.filter(|request| request.partition == round.at);
        let reserved = requests.flat_map(|it| it.reserved.iter().map(|node| (*node, it.size)));
        for (node, size) in reserved.collect::<Vec<_>>() {
            if helps(size, owed) {
                self.unreserve(node);
                (owed, self.due) = (owed.less(size), true);
            }
        }

        let (queue, partition) = (&self.tree.queues[leaf], &self.cluster.partitions[round.at]);
        let lane = &queue.lanes[round.at];
        let masters_share = lane.guaranteed * queue.spec.am_share(&partition.label).unwrap_or(0.0);
        let (mut masters, scale) = (lane.usage.masters, partition.scale);
        for victim in self.victims(&apps, round.at, |_| true) {
            let size = victim.container.size;
            let spared =
                victim.container.is_master && scale.compare(masters, masters_share).is_le();
            // A round may always take one, or a small cluster could never preempt.
            let allowed =
                round.seizures.is_empty() || self.cluster.calculator.fits(size, round.allowance);
            let fit = helps(size, owed) && allowed && !spared && !round.haul.has(&victim);
            if fit && !self.would_return(round, &victim) {
                owed = owed.less(size);
                round.allowance -= size;
                if victim.container.is_master {
                    masters -= size;
                }
                let containers = vec![round.haul.take(&victim)];
                round.seizures.push(Seizure { containers, wait, promise: None });
            }
        }
    }

    /// A leaf that is less than a container over its ideal falls below it by losing one. Unless a
    /// queue that is short is then ahead in line, it wins the space back, and loses it for ever.
    fn would_return(&self, round: &Round, victim: &Victim) -> bool {
        let scale = self.cluster.partitions[round.at].scale;
        let lost = round.haul.of_leaf(victim.leaf) + victim.container.size;
        let lane = |queue: QueueIx| &self.tree.queues[queue].lanes[round.at];
        let kept = |queue, lost| lane(queue).usage.used - lost;
        let is_short =
            |queue, lost| scale.compare(kept(queue, lost), round.balances[&queue].ideal).is_lt();
        let served = |queue, lost| {
            let guaranteed = scale.dominant(lane(queue).guaranteed);
            if guaranteed > 0.0 { scale.dominant(kept(queue, lost)) / guaranteed } else { f64::MAX }
        };
        let is_overtaken = |own: QueueIx, parent: QueueIx| {
            self.tree.queues[parent].children.iter().any(|&other| {
                other != own
                    && is_short(other, Quantity::ZERO)
                    && served(other, Quantity::ZERO) < served(own, lost)
            })
        };
        let mut lineage = self.tree.lineage(victim.leaf);
        is_short(victim.leaf, lost)
            && !lineage.any(|(own, queue)| queue.parent.is_some_and(|it| is_overtaken(own, it)))
    }

    /// Space freed here and there is no use to a large container. So a node that is reserved
    /// within a guarantee is cleared, and the queues that lose by it get the scattered space.
    fn clear_reserved_nodes(&mut self, round: &mut Round) {
        let at = round.at;
        let owed = self.reservations_within_guarantees(at);
        if owed.is_empty() {
            return;
        }
        let owners: BTreeSet<QueueIx> = owed.values().map(|(leaf, _)| *leaf).collect();
        let scale = self.cluster.partitions[at].scale;
        let mut lenders = self.tree.queues.indexes();
        lenders.retain(|index| {
            let (queue, lane) = (&self.tree.queues[*index], &self.tree.queues[*index].lanes[at]);
            let served =
                scale.compare(lane.usage.used + self.unallocated(at), lane.guaranteed).is_gt();
            queue.leaf && queue.spec.preemptable && served && !owners.contains(index)
        });
        let surplus = |leaf: QueueIx| {
            let lane = &self.tree.queues[leaf].lanes[at];
            scale.dominant(lane.usage.used) - scale.dominant(lane.guaranteed)
        };
        lenders.sort_by_cached_key(|leaf| ordered(-surplus(*leaf)));
        let mut victims = Vec::new();
        for leaf in lenders {
            let apps = self.apps_in_reverse(leaf, at);
            victims.extend(self.victims(&apps, at, |node| owed.contains_key(&node)));
        }
        self.warned_first(&mut victims);

        let (mut victims, mut piles, mut cleared) =
            (victims.iter(), BTreeMap::new(), BTreeSet::new());
        loop {
            let may_take = |victim: &Victim, pile: &[Victim]| {
                let lane = &self.tree.queues[victim.leaf].lanes[at];
                let lost =
                    round.haul.of_leaf(victim.leaf) + piled(pile, |it| it.leaf == victim.leaf);
                let kept = lane.usage.used + self.unallocated(at) - lost;
                !victim.container.is_master
                    && !cleared.contains(&victim.container.node)
                    && scale.compare(kept, lane.guaranteed).is_gt()
            };
            let suffices = |node: NodeIx, freed| {
                self.cluster.calculator.fits(owed[&node].1, self.cluster.nodes[node].free() + freed)
            };
            let found = Self::clear_a_node(&mut victims, &mut piles, may_take, suffices);
            let Some((node, pile)) = found else { return };
            cleared.insert(node);
            let containers = pile.iter().map(|victim| round.haul.take(victim)).collect();
            let wait = round.settings.wait_before_kill;
            round.seizures.push(Seizure { containers, wait, promise: None });
            round.allowance -= piled(&pile, |_| true);
            if !self.cluster.calculator.fits(self.cluster.calculator.minimum, round.allowance) {
                return;
            }
        }
    }

    /// Each reserved node, with its leaf and size, as far as the leaf's guarantee covers it.
    fn reservations_within_guarantees(
        &self,
        at: PartitionIx,
    ) -> BTreeMap<NodeIx, (QueueIx, Quantity)> {
        let mut covered = BTreeMap::<QueueIx, Quantity>::new();
        let reserved = self.cluster.partitions[at].reserved.by_size().flat_map(|(_, line)| line);
        let within = reserved.filter_map(|(_, node)| {
            let reservation = self.cluster.nodes[node].reservation?;
            let leaf = self.apps[reservation.app].queue;
            let lane = &self.tree.queues[leaf].lanes[at];
            let held = covered.entry(leaf).or_insert(lane.usage.allocated());
            *held += reservation.size;
            self.cluster
                .calculator
                .fits(*held, lane.guaranteed)
                .then_some((node, (leaf, reservation.size)))
        });
        within.collect()
    }
}
