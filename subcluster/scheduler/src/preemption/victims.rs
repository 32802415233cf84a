//! The order in which containers are taken.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use creel_model::ContainerId;
use creel_policy::scheduling::{VICTIM_SHORTLIST, VictimRow};
use creel_queues::Order;
use rustc_hash::FxHashSet;

use crate::Scheduler;
use crate::state::{
    AppIx, Container, MEMORY, NodeIx, PartitionIx, Quantity, QueueIx, VCORES, ordered,
};

/// No more of a queue's apps are looked at in one round once they have offered this many.
const CANDIDATES_PER_QUEUE: usize = 8192;

#[derive(Clone, Copy)]
pub(super) struct Victim {
    pub(super) id: ContainerId,
    pub(super) app: AppIx,
    pub(super) leaf: QueueIx,
    pub(super) container: Container,
}

/// What a round has chosen so far.
#[derive(Default)]
pub(super) struct Haul {
    chosen: FxHashSet<ContainerId>,
    by_app: BTreeMap<AppIx, Quantity>,
    by_leaf: BTreeMap<QueueIx, Quantity>,
    /// The space on each node that is freed, less what is spoken for.
    gain: BTreeMap<NodeIx, Quantity>,
}

impl Haul {
    pub(super) fn has(&self, victim: &Victim) -> bool {
        self.chosen.contains(&victim.id)
    }

    pub(super) fn of_app(&self, app: AppIx) -> Quantity {
        self.by_app.get(&app).copied().unwrap_or_default()
    }

    pub(super) fn of_leaf(&self, leaf: QueueIx) -> Quantity {
        self.by_leaf.get(&leaf).copied().unwrap_or_default()
    }

    pub(super) fn gain(&self, node: NodeIx) -> Quantity {
        self.gain.get(&node).copied().unwrap_or_default()
    }

    pub(super) fn take(&mut self, victim: &Victim) -> ContainerId {
        let Container { node, size, .. } = victim.container;
        self.chosen.insert(victim.id);
        *self.by_app.entry(victim.app).or_default() += size;
        *self.by_leaf.entry(victim.leaf).or_default() += size;
        *self.gain.entry(node).or_default() += size;
        victim.id
    }

    pub(super) fn speak_for(&mut self, node: NodeIx, size: Quantity) {
        *self.gain.entry(node).or_default() -= size;
    }
}

/// The part of `pile` that comes from victims that are `akin`.
pub(super) fn piled(pile: &[Victim], akin: impl Fn(&Victim) -> bool) -> Quantity {
    pile.iter().filter(|victim| akin(victim)).map(|victim| victim.container.size).sum()
}

impl Scheduler {
    /// The apps of `leaf` that hold something in `at`, the last to be served first.
    pub(super) fn apps_in_reverse(&self, leaf: QueueIx, at: PartitionIx) -> Vec<AppIx> {
        let (queue, scale) = (&self.tree.queues[leaf], &self.cluster.partitions[at].scale);
        let mut apps: Vec<_> = queue.apps.iter().copied().collect();
        apps.retain(|app| self.apps[*app].usage(at).used != Quantity::ZERO);
        apps.sort_by_cached_key(|index| {
            let (app, used) = (&self.apps[*index], self.apps[*index].usage(at).used);
            let served = match queue.order {
                Order::Fair => used[MEMORY],
                Order::Drf => scale.dominant(used),
                _ => -f64::from(app.priority),
            };
            Reverse((ordered(served), app.arrival()))
        });
        apps
    }

    /// The containers of `apps`, which share a leaf, on the nodes that are `eligible`.
    pub(super) fn victims(
        &mut self,
        apps: &[AppIx],
        at: PartitionIx,
        eligible: impl Fn(NodeIx) -> bool,
    ) -> Vec<Victim> {
        let mut victims = Vec::new();
        for &index in apps {
            let (app, first) = (&self.apps[index], victims.len());
            if first >= CANDIDATES_PER_QUEUE {
                break;
            }
            victims.extend(app.containers().filter_map(|(id, container)| {
                let node = &self.cluster.nodes[container.node];
                (node.partition == at && node.usable && eligible(container.node))
                    .then_some(Victim { id, app: index, leaf: app.queue, container })
            }));
            victims[first..].sort_by_key(|it| Reverse((it.container.priority, it.id)));
        }
        victims.sort_by_key(|it| (it.container.is_master, !it.container.borrowed));
        let tasks = victims.partition_point(|victim| !victim.container.is_master);
        self.let_policy_order(&mut victims[..tasks.min(VICTIM_SHORTLIST)]);
        self.warned_first(&mut victims);
        victims
    }

    /// ApplicationMasters still go last.
    pub(super) fn warned_first(&self, victims: &mut [Victim]) {
        let warned = &self.preemptor.warned;
        victims.sort_by_cached_key(|it| (it.container.is_master, !warned.contains_key(&it.id)));
    }

    fn let_policy_order(&mut self, victims: &mut [Victim]) {
        let Some(leaf) = victims.first().map(|victim| victim.leaf) else { return };
        if !self.tree.queues[leaf].interests.scores_victims {
            return;
        }
        self.describe_apps(victims.iter().map(|victim| victim.app));
        let rows = victims.iter().map(|Victim { app, container, .. }| VictimRow {
            app: app.0,
            app_priority: self.apps[*app].priority,
            request_priority: container.priority,
            started: container.started.0 as f64,
            memory_mb: container.size[MEMORY],
            vcores: container.size[VCORES],
        });
        let (rows, now) = (rows.collect::<Vec<_>>(), self.now);
        let scores = self.advisor.score(now, rows.len(), |policy, scores| {
            policy.score_victims(now.0 as f64, leaf.0, &rows, scores)
        });
        let mut scored: Vec<_> = scores.unwrap_or_default().iter().zip(victims.to_vec()).collect();
        scored.sort_by_key(|(score, _)| ordered(**score));
        victims.iter_mut().zip(scored).for_each(|(place, (_, victim))| *place = victim);
    }

    /// Goes through `victims`, piling up on each node those that `may_take` allows on top of the
    /// pile, and stops at the first pile that `suffices`. Later calls go on from there.
    pub(super) fn clear_a_node<'a>(
        victims: &mut impl Iterator<Item = &'a Victim>,
        piles: &mut BTreeMap<NodeIx, Vec<Victim>>,
        may_take: impl Fn(&Victim, &[Victim]) -> bool,
        suffices: impl Fn(NodeIx, Quantity) -> bool,
    ) -> Option<(NodeIx, Vec<Victim>)> {
        victims.find_map(|victim| {
            let node = victim.container.node;
            // What other nodes have given since may have put some of the pile out of reach.
            let offered = piles.remove(&node).unwrap_or_default().into_iter().chain([*victim]);
            let pile = offered.fold(Vec::new(), |mut pile, victim| {
                if may_take(&victim, &pile) {
                    pile.push(victim);
                }
                pile
            });
            if !pile.is_empty() && suffices(node, piled(&pile, |_| true)) {
                return Some((node, pile));
            }
            piles.insert(node, pile);
            None
        })
    }
}
