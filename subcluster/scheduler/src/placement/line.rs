//! Keeps each queue's ranking of its children up to date, and finds the first app in line.
//!
//! A change only lists what it outdates. The entries are renewed together before the next
//! decision, with one call to the policy.

use smallvec::SmallVec;

use super::advisor::BATCH;
use crate::Scheduler;
use crate::state::{
    AppIx, AppLane, Cluster, Entry, PartitionIx, Queue, QueueIx, QueueLane, Rank, Stage, UserIx,
    Wants,
};

#[derive(Default)]
pub(crate) struct Outdated {
    apps: Vec<(AppIx, PartitionIx)>,
    /// By depth, since a queue's entry depends on its children's.
    queues: Vec<Vec<(QueueIx, PartitionIx)>>,
    /// Apps whose keys are all old, which are renewed a batch at a time.
    backlog: Vec<(AppIx, PartitionIx)>,
}

impl Outdated {
    pub(super) fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    pub(super) fn is_long(&self) -> bool {
        self.apps.len() >= BATCH
    }

    /// The app's own part of [`Scheduler::wake`].
    #[inline]
    pub(crate) fn wake(&mut self, app: AppIx, lane: &mut AppLane, at: PartitionIx) {
        lane.waits_for = Wants::EITHER;
        self.list_app(app, lane, at);
    }

    /// One queue's part of [`Scheduler::stir`].
    #[inline(always)]
    pub(crate) fn stir(&mut self, index: QueueIx, queue: &mut Queue, at: PartitionIx) {
        queue.lanes[at].held_for = None;
        self.list(index, queue, at);
    }

    fn list_app(&mut self, app: AppIx, lane: &mut AppLane, at: PartitionIx) {
        if !std::mem::replace(&mut lane.standing.outdated, true) {
            self.apps.push((app, at));
        }
    }

    #[inline(always)]
    fn list(&mut self, index: QueueIx, queue: &mut Queue, at: PartitionIx) {
        if !std::mem::replace(&mut queue.lanes[at].standing.outdated, true) {
            if self.queues.len() <= queue.depth {
                self.deepen(queue.depth);
            }
            self.queues[queue.depth].push((index, at));
        }
    }

    #[cold]
    fn deepen(&mut self, depth: usize) {
        self.queues.resize_with(depth + 1, Vec::new);
    }
}

pub(super) enum First {
    Nobody,
    App(AppIx),
    /// The way leads through a queue whose children need new keys.
    Unranked(QueueIx),
}

impl Scheduler {
    /// Gives `app` another look in `at`, and wherever it could borrow for that.
    pub(crate) fn wake(&mut self, app: AppIx, at: PartitionIx) {
        self.wake_in(app, at);
        self.wake_to_borrow(app, at);
    }

    pub(crate) fn wake_to_borrow(&mut self, app: AppIx, at: PartitionIx) {
        if at == PartitionIx::UNLABELLED && !self.config.shared_labels.is_empty() {
            for other in self.cluster.partition_indexes() {
                if self.cluster.partitions[other].shared {
                    self.wake_in(app, other);
                }
            }
        }
    }

    pub(crate) fn wake_everywhere(&mut self, app: AppIx) {
        self.apps[app].lanes.partitions().for_each(|at| self.wake(app, at));
    }

    fn wake_in(&mut self, app: AppIx, at: PartitionIx) {
        self.outdated.wake(app, &mut self.apps[app].lanes[at], at);
        self.stir(self.apps[app].queue, at);
    }

    /// Takes `app` out of line for all but `wants`.
    pub(super) fn park(&mut self, app: AppIx, at: PartitionIx, wants: Wants) {
        self.apps[app].lanes[at].waits_for = wants;
        self.outdated.list_app(app, &mut self.apps[app].lanes[at], at);
        let leaf = self.apps[app].queue;
        self.outdated.list(leaf, &mut self.tree.queues[leaf], at);
    }

    pub(crate) fn outdate_queue(&mut self, queue: QueueIx, at: PartitionIx) {
        self.tree.climb(queue, |index, queue| self.outdated.list(index, queue, at));
    }

    /// Something changed in `queue`, so whoever its room was kept for may no longer be first.
    pub(crate) fn stir(&mut self, queue: QueueIx, at: PartitionIx) {
        self.tree.climb(queue, |index, queue| self.outdated.stir(index, queue, at));
    }

    pub(super) fn release_holds(&mut self) {
        for queue in self.tree.queues.indexes() {
            for at in self.tree.queues[queue].lanes.partitions() {
                if self.tree.queues[queue].lanes[at].held_for.is_some() {
                    self.stir(queue, at);
                }
            }
        }
    }

    /// Renews every entry that is out of date.
    pub(crate) fn reorder(&mut self) {
        let mut apps = std::mem::take(&mut self.outdated.apps);
        apps.retain(|(app, at)| {
            let app = self.apps.get_mut(*app);
            app.is_some_and(|app| std::mem::take(&mut app.lanes[*at].standing.outdated))
        });
        if self.is_fair() {
            apps.iter().for_each(|&(app, at)| self.bar_unvisited(app, at));
        }
        self.renew_keys(&apps);
        for (app, at) in apps.drain(..) {
            self.enter_app(app, at);
        }
        self.outdated.apps = apps;
        for depth in (0..self.outdated.queues.len()).rev() {
            while let Some((queue, at)) = self.outdated.queues[depth].pop() {
                self.enter_queue(queue, at);
            }
        }
    }

    fn renew_keys(&mut self, apps: &[(AppIx, PartitionIx)]) {
        let generation = self.advisor.generation();
        let mut partitions = SmallVec::<[PartitionIx; 16]>::new();
        for &(app, at) in apps {
            let stale = self.apps[app].lanes[at].standing.keyed_in != generation;
            if stale && self.app_wants(app, at) != Wants::NOTHING {
                let row = self.app_row(app, at);
                self.advisor.rows.push(row);
                partitions.push(at);
            }
        }
        for &(index, at) in self.outdated.queues.iter().flatten() {
            let queue = &self.tree.queues[index];
            let lane = &queue.lanes[at];
            if let Some(parent) = queue.parent
                && lane.standing.keyed_in != generation
                && (lane.usage.wanted > 0 || self.cluster.partitions[at].shared)
                && self.tree.queues[parent].children.len() > 1
            {
                let row = self.queue_row(index, parent, at);
                self.advisor.rows.push(row);
                partitions.push(at);
            }
        }
        if !partitions.is_empty() {
            self.fetch_keys(&partitions);
        }
    }

    fn app_wants(&self, app: AppIx, at: PartitionIx) -> Wants {
        let app = &self.apps[app];
        let lane = &app.lanes[at];
        let may_borrow = self.cluster.partitions[at].shared
            && app.lanes[PartitionIx::UNLABELLED].usage.is_asking()
            && !app.awaits_master();
        let own = if lane.usage.is_asking() { !Wants::TO_BORROW } else { Wants::NOTHING };
        let all = if may_borrow { own | Wants::TO_BORROW } else { own };
        if app.stage == Stage::Active { lane.waits_for & all } else { Wants::NOTHING }
    }

    pub(crate) fn enter_app(&mut self, index: AppIx, at: PartitionIx) {
        let wants = self.app_wants(index, at);
        let app = &mut self.apps[index];
        let (leaf, user, arrival) = (app.queue, app.user, app.arrival());
        let standing = &mut app.lanes[at].standing;
        let entry = standing.entry_for(arrival, index.0, wants);
        if standing.entry == entry || !(standing.entry.is_ranked() || entry.is_ranked()) {
            return;
        }
        let queue = &mut self.tree.queues[leaf];
        if queue.limits_users {
            self.tree.users[user].lanes[at].ranking.update(&mut standing.entry, entry);
            self.enter_user(leaf, user, at);
        } else {
            queue.lanes[at].ranking.update(&mut standing.entry, entry);
        }
    }

    /// A user stands where the user's first app does.
    pub(crate) fn enter_user(&mut self, leaf: QueueIx, user: UserIx, at: PartitionIx) {
        let lane = &mut self.tree.users[user].lanes[at];
        let allowed = if lane.limited.is_some() { Wants::TO_BORROW } else { !Wants::NOTHING };
        let wants = lane.ranking.wants() & allowed;
        let first = lane.ranking.first().map_or_else(Rank::default, |first| first.rank);
        let entry = Entry { rank: Rank { id: user.0, ..first }, wants };
        if lane.entry != entry {
            self.tree.queues[leaf].lanes[at].ranking.update(&mut lane.entry, entry);
        }
    }

    fn enter_queue(&mut self, index: QueueIx, at: PartitionIx) {
        if self.tree.queues[index].limits_users {
            self.review_user_limits(index, at);
        }
        let queue = &mut self.tree.queues[index];
        let lane = &mut queue.lanes[at];
        let wants = queue_wants(lane, index, &self.cluster, at);
        let entry = lane.standing.entry_for(queue.arrival, index.0, wants);
        lane.standing.outdated = false;
        let Some(above) = queue.parent else {
            lane.standing.entry = entry;
            return;
        };
        let [queue, parent] = self.tree.queues.pair_mut(index, above);
        if parent.lanes[at].ranking.update(&mut queue.lanes[at].standing.entry, entry) {
            self.outdated.list(above, parent, at);
        }
    }

    /// The first app, down the order of each queue in turn, that wants any of `offer`.
    pub(super) fn first_in_line(&self, at: PartitionIx, mut offer: Wants) -> First {
        let mut index = QueueIx::ROOT;
        loop {
            let queue = &self.tree.queues[index];
            let lane = &queue.lanes[at];
            offer = offer & lane.standing.entry.wants;
            let mut line = lane.ranking.wanting(offer).map(|entry| entry.rank);
            let Some(first) = line.next() else { return First::Nobody };
            if lane.ranked_in != self.advisor.generation() {
                return First::Unranked(index);
            } else if queue.limits_users {
                return First::App(self.first_of_users(first, line, at, offer));
            } else if queue.leaf {
                return First::App(AppIx(first.id));
            }
            index = QueueIx(first.id);
        }
    }

    /// A user's first app may not want the offer, so a later user's can come before the next.
    fn first_of_users(
        &self,
        first: Rank,
        rest: impl Iterator<Item = Rank>,
        at: PartitionIx,
        offer: Wants,
    ) -> AppIx {
        let best_of = |user: Rank| {
            let mut apps = self.tree.users[UserIx(user.id)].lanes[at].ranking.wanting(offer);
            apps.next().expect("a user wants only what an app wants").rank
        };
        let mut best = best_of(first);
        for user in rest {
            if user > best {
                break;
            }
            best = best.min(best_of(user));
        }
        AppIx(best.id)
    }

    /// Lists all the ranked children of `index` for new keys.
    pub(super) fn rerank(&mut self, index: QueueIx, at: PartitionIx) {
        self.tree.queues[index].lanes[at].ranked_in = self.advisor.generation();
        let queue = &self.tree.queues[index];
        let ids = queue.lanes[at].ranking.iter().map(|entry| entry.rank.id);
        if !queue.leaf {
            ids.collect::<Vec<_>>().into_iter().for_each(|id| self.outdate_queue(QueueIx(id), at));
        } else {
            // Apps of a user who is at the limit are not in the leaf's own ranking.
            self.outdated.backlog.extend(queue.apps.iter().map(|app| (*app, at)));
        }
    }

    /// Moves a batch from the backlog to the outdated apps, and tells its size.
    pub(super) fn draw_backlog(&mut self) -> usize {
        let size = self.outdated.backlog.len().min(BATCH);
        for (app, at) in self.outdated.backlog.split_off(self.outdated.backlog.len() - size) {
            let lane = self.apps.get(app).and_then(|app| app.lanes.get(at));
            if lane.is_some_and(|lane| lane.standing.entry.is_ranked()) {
                self.outdated.list_app(app, &mut self.apps[app].lanes[at], at);
                self.outdate_queue(self.apps[app].queue, at);
            }
        }
        size
    }
}

/// What a queue's children want, less what its maximum rules out.
#[inline]
fn queue_wants(lane: &QueueLane, queue: QueueIx, cluster: &Cluster, at: PartitionIx) -> Wants {
    let (wants, room) = (lane.ranking.wants(), lane.room());
    let (shapes, calculator) = (&cluster.partitions[at].shapes, &cluster.calculator);
    match lane.held_for {
        None if shapes.all_fit(room, calculator) => wants,
        None if calculator.fits(calculator.minimum, room) => {
            wants & !shapes.too_large(wants, room, calculator)
        }
        Some(_) if queue == QueueIx::ROOT => Wants::NOTHING,
        _ => wants & Wants::TO_BORROW,
    }
}
