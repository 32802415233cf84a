//! The fair scheduler's preemption: for apps and queues that have starved beyond their timeouts.

use std::collections::BTreeMap;
use std::time::Duration;

use creel_model::{AppId, Time};
use creel_queues::{FairPreemption, Order};

use super::victims::{Haul, Victim, piled};
use super::{Promise, Seizure};
use crate::Scheduler;
use crate::state::{
    App, AppIx, MEMORY, NodeIx, PartitionIx, Quantity, QueueIx, Request, Stage, ordered,
};

/// The most starved apps that one round finds victims for.
const CLAIMANTS_PER_ROUND: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Starving {
    App(AppId, PartitionIx),
    Queue(String, PartitionIx),
}

struct Round {
    at: PartitionIx,
    wait: Duration,
    shares: BTreeMap<AppIx, Quantity>,
    victims: Vec<Victim>,
    haul: Haul,
    seizures: Vec<Seizure>,
}

impl Scheduler {
    pub(super) fn fair_round(&mut self, settings: &FairPreemption) -> Vec<Seizure> {
        let since = std::mem::take(&mut self.preemptor.starving);
        let mut leaves = self.tree.queues.indexes();
        leaves.retain(|queue| !self.tree.queues[*queue].apps.is_empty());
        let mut seizures = Vec::new();
        for at in self.cluster.partition_indexes() {
            let root = self.tree.queues[QueueIx::ROOT].lanes[at].usage;
            if root.wanted == 0 {
                continue;
            }
            let shares = leaves.iter().flat_map(|leaf| self.app_shares(*leaf, at)).collect();
            let claims = leaves.iter().flat_map(|leaf| self.claims(*leaf, at, &shares, &since));
            let mut claims: Vec<_> = claims.collect();
            claims.retain(|(app, claim)| self.claimed(*app, at, *claim).next().is_some());
            let busy = self.cluster.partitions[at].scale.dominant(root.allocated());
            if claims.is_empty() || busy <= settings.utilization_threshold {
                continue;
            }
            // There may not be victims for all, so those who lack least are made whole first.
            claims.sort_by_key(|(app, claim)| (ordered(claim[MEMORY]), self.apps[*app].arrival()));
            let victims = self.victims_above_share(&leaves, at, &shares);
            let (wait, haul) = (settings.wait_before_kill, Haul::default());
            let mut round = Round { at, wait, shares, victims, haul, seizures };
            for (app, claim) in claims.into_iter().take(CLAIMANTS_PER_ROUND) {
                for (request, count) in self.claimed(app, at, claim) {
                    self.make_room(&mut round, &self.apps[app], request, count);
                }
            }
            seizures = round.seizures;
        }
        seizures
    }

    /// The leaf's fair share, divided among its running apps, oldest first.
    fn app_shares(&self, leaf: QueueIx, at: PartitionIx) -> Vec<(AppIx, Quantity)> {
        let queue = &self.tree.queues[leaf];
        let mut apps: Vec<_> = queue.apps.iter().map(|app| (*app, &self.apps[*app])).collect();
        apps.retain(|(_, app)| app.stage >= Stage::Runnable);
        apps.sort_by_key(|(_, app)| app.arrival());
        let weight = |number: usize, app: &App| match queue.order {
            Order::Fifo => f64::from(number == 0),
            _ if queue.spec.size_based_weight => {
                (1.0 + app.usage(at).demand()[MEMORY].max(0.0)).log2()
            }
            _ => 1.0,
        };
        let weights: Vec<_> = apps.iter().enumerate().map(|(n, (_, app))| weight(n, app)).collect();
        let all = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let share =
            |weight: f64| (queue.lanes[at].fair_share * (weight / all)).round_down(Quantity::ZERO);
        apps.into_iter().zip(weights).map(|((app, _), weight)| (app, share(weight))).collect()
    }

    /// How much each app of `leaf` may preempt for, towards its own share or the leaf's minimum.
    fn claims(
        &mut self,
        leaf: QueueIx,
        at: PartitionIx,
        shares: &BTreeMap<AppIx, Quantity>,
        since: &BTreeMap<Starving, Time>,
    ) -> Vec<(AppIx, Quantity)> {
        let queue = &self.tree.queues[leaf];
        let (lane, limits) = (&queue.lanes[at], queue.spec.starvation);
        let mut apps: Vec<_> =
            queue.apps.iter().copied().filter(|it| self.apps[*it].asking).collect();
        apps.sort_by_key(|app| {
            (self.apps[*app].usage(at).used[MEMORY] as u64, self.apps[*app].arrival())
        });
        let lacking = lane.guaranteed.min_each(lane.usage.demand()).less(lane.usage.allocated());
        let who = Starving::Queue(queue.spec.path.clone(), at);
        let mut of_minimum = self.overdue(who, lacking, limits.min_share_timeout, since);

        let mut claims = Vec::new();
        for app in apps {
            let usage = self.apps[app].usage(at);
            let due = (shares[&app] * limits.fair_share_threshold).min_each(usage.demand());
            let starved = self.is_below(leaf, at, usage.allocated(), due);
            let lacking = if starved { due.less(usage.allocated()) } else { Quantity::ZERO };
            let who = Starving::App(self.apps[app].id, at);
            let claim = self.overdue(who, lacking, limits.fair_share_timeout, since);
            of_minimum = of_minimum.less(claim);
            claims.push((app, claim));
        }
        for (app, claim) in &mut claims {
            let more = self.apps[*app].usage(at).pending.less(*claim).min_each(of_minimum);
            of_minimum -= more;
            *claim += more;
        }
        claims
    }

    /// What is `lacking`, if it has been for the whole timeout, and otherwise nothing.
    fn overdue(
        &mut self,
        who: Starving,
        lacking: Quantity,
        timeout: Option<Duration>,
        since: &BTreeMap<Starving, Time>,
    ) -> Quantity {
        let Some(timeout) = timeout.filter(|_| lacking != Quantity::ZERO) else {
            return Quantity::ZERO;
        };
        let since = since.get(&who).copied().unwrap_or(self.now);
        self.preemptor.starving.insert(who, since);
        if self.now < since + timeout {
            self.preemptor.remind(since + timeout);
            return Quantity::ZERO;
        }
        lacking
    }

    /// How many whole containers of each request `claim` covers.
    fn claimed(
        &self,
        app: AppIx,
        at: PartitionIx,
        mut claim: Quantity,
    ) -> impl Iterator<Item = (&Request, u32)> {
        let app = &self.apps[app];
        let by_memory = self.tree.queues[app.queue].order != Order::Drf;
        app.outstanding().filter(move |it| it.partition == at).filter_map(move |request| {
            let each =
                claim.zip(request.size, |claim, size| if size > 0.0 { claim / size } else { 0.0 });
            let count =
                request.count.min(if by_memory { each[MEMORY] } else { each.largest() } as u32);
            (count >= app.batch(request)).then(|| {
                claim = claim.less(request.size * f64::from(count));
                (request, count)
            })
        })
    }

    fn victims_above_share(
        &mut self,
        leaves: &[QueueIx],
        at: PartitionIx,
        shares: &BTreeMap<AppIx, Quantity>,
    ) -> Vec<Victim> {
        let mut leaves = leaves.to_vec();
        leaves.retain(|leaf| self.tree.queues[*leaf].spec.preemptable);
        leaves.sort_by_key(|leaf| {
            let lane = &self.tree.queues[*leaf].lanes[at];
            ordered(lane.fair_share[MEMORY] - lane.usage.used[MEMORY])
        });
        let mut victims = Vec::new();
        for leaf in leaves {
            let mut apps = self.apps_in_reverse(leaf, at);
            let above =
                |app, share| self.is_below(leaf, at, share, self.apps[app].usage(at).allocated());
            apps.retain(|app| shares.get(app).is_some_and(|share| above(*app, *share)));
            victims.extend(self.victims(&apps, at, |_| true));
        }
        self.warned_first(&mut victims);
        victims
    }

    /// Clears space for `count` containers, each on one node, and pushes no app below its share.
    fn make_room(&self, round: &mut Round, app: &App, request: &Request, count: u32) {
        let (at, size) = (round.at, request.size);
        // Under a maximum that has been reached, only space freed below it is of use.
        let full = self.cramped(app.queue, at, size).filter(|_| request.reserved.is_empty());
        let is_within =
            |leaf| full.is_none_or(|full| self.tree.lineage(leaf).any(|(it, _)| it == full));
        let spare = |haul: &Haul, node: NodeIx| match full {
            Some(_) => haul.gain(node),
            None => haul.gain(node) + self.cluster.nodes[node].free(),
        };
        let (mut victims, mut piles) = (round.victims.iter(), BTreeMap::new());
        let mut roomy = None;
        for _ in 0..count {
            let haul = &round.haul;
            let may_take = |victim: &Victim, pile: &[Victim]| {
                let lost = haul.of_app(victim.app) + piled(pile, |it| it.app == victim.app);
                let kept = self.apps[victim.app].lanes[at].usage.allocated()
                    - lost
                    - victim.container.size;
                !haul.has(victim)
                    && self.apps[victim.app].id != app.id
                    && !self.is_below(victim.leaf, at, kept, round.shares[&victim.app])
                    && app.accepts(request, &self.cluster.nodes[victim.container.node]).is_some()
                    && is_within(victim.leaf)
            };
            let suffices =
                |node, freed| self.cluster.calculator.fits(size, spare(haul, node) + freed);
            let left_over =
                roomy.filter(|node| suffices(*node, Quantity::ZERO)).map(|it| (it, Vec::new()));
            let found = left_over
                .or_else(|| Self::clear_a_node(&mut victims, &mut piles, may_take, suffices));
            let Some((node, pile)) = found else { return };
            let containers = pile.iter().map(|victim| round.haul.take(victim)).collect();
            round.haul.speak_for(node, size);
            roomy = Some(node);
            let promise = Some(Promise { app: app.id, request: request.key, node });
            round.seizures.push(Seizure { containers, wait: round.wait, promise });
        }
    }
}
