//! Keeps each queue's ranking of its children up to date, and finds the first app in line.
//!
//! A change only lists what it outdates. The entries are renewed together before the next
//! decision, with one call to the policy.

use smallvec::SmallVec;

use super::advisor::BATCH;
use crate::Scheduler;
use crate::state::{AppIx, Entry, PartitionIx, Queue, QueueIx, Rank, Stage, UserIx, Wants};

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

    #[inline]
    fn list(&mut self, index: QueueIx, queue: &mut Queue, at: PartitionIx) {
        if !std::mem::replace(&mut queue.lanes[at].standing.outdated, true) {
            if self.queues.len() <= queue.depth {
                self.queues.resize_with(queue.depth + 1, Vec::new);
            }
            self.queues[queue.depth].push((index, at));
        }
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
        self.apps[app].lanes[at].waits_for = Wants::EITHER;
        self.list_app(app, at);
        self.stir(self.apps[app].queue, at);
    }

    /// Takes `app` out of line for all but `wants`.
    pub(super) fn park(&mut self, app: AppIx, at: PartitionIx, wants: Wants) {
        self.apps[app].lanes[at].waits_for = wants;
        self.list_app(app, at);
        let leaf = self.apps[app].queue;
        self.outdated.list(leaf, &mut self.tree.queues[leaf], at);
    }

    fn list_app(&mut self, app: AppIx, at: PartitionIx) {
        if !std::mem::replace(&mut self.apps[app].lanes[at].standing.outdated, true) {
            self.outdated.apps.push((app, at));
        }
    }

    pub(crate) fn outdate_queue(&mut self, queue: QueueIx, at: PartitionIx) {
        self.tree.climb(queue, |index, queue| self.outdated.list(index, queue, at));
    }

    /// Something changed in `queue`, so whoever its room was kept for may no longer be first.
    pub(crate) fn stir(&mut self, queue: QueueIx, at: PartitionIx) {
        self.tree.climb(queue, |index, queue| {
            queue.lanes[at].held_for = None;
            self.outdated.list(index, queue, at);
        });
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
        let queue = &mut self.tree.queues[leaf];
        if !queue.limits_users {
            queue.lanes[at].ranking.update(&mut standing.entry, entry);
        } else if standing.entry != entry {
            self.tree.users[user].lanes[at].ranking.update(&mut standing.entry, entry);
            self.enter_user(leaf, user, at);
        }
    }

    /// A user stands where the user's first app does.
    pub(crate) fn enter_user(&mut self, leaf: QueueIx, user: UserIx, at: PartitionIx) {
        let lane = &mut self.tree.users[user].lanes[at];
        let allowed = if lane.limited.is_some() { Wants::TO_BORROW } else { !Wants::NOTHING };
        let wants = lane.ranking.wants() & allowed;
        let first = lane.ranking.iter().next().filter(|_| wants != Wants::NOTHING);
        let entry = first.map(|first| Entry { rank: Rank { id: user.0, ..first.rank }, wants });
        self.tree.queues[leaf].lanes[at].ranking.update(&mut lane.entry, entry);
    }

    fn enter_queue(&mut self, index: QueueIx, at: PartitionIx) {
        self.review_user_limits(index, at);
        let wants = self.queue_wants(index, at);
        let queue = &mut self.tree.queues[index];
        let standing = &mut queue.lanes[at].standing;
        standing.outdated = false;
        let entry = standing.entry_for(queue.arrival, index.0, wants);
        let mut old = std::mem::replace(&mut standing.entry, entry);
        if let Some(index) = queue.parent {
            let parent = &mut self.tree.queues[index];
            let wanted = parent.lanes[at].ranking.wants();
            parent.lanes[at].ranking.update(&mut old, entry);
            if parent.lanes[at].ranking.wants() != wanted {
                self.outdated.list(index, parent, at);
            }
        }
    }

    /// What its children want, less what its maximum rules out.
    fn queue_wants(&self, queue: QueueIx, at: PartitionIx) -> Wants {
        let (lane, calculator) = (&self.tree.queues[queue].lanes[at], &self.cluster.calculator);
        let (wants, room) = (lane.ranking.wants(), lane.room());
        if lane.held_for.is_some() || !calculator.fits(calculator.minimum, room) {
            let kept = lane.held_for.is_some() && queue == QueueIx::ROOT;
            return if kept { Wants::NOTHING } else { wants & Wants::TO_BORROW };
        }
        wants & !self.cluster.partitions[at].shapes.too_large(wants, room, calculator)
    }

    /// The first app, down the order of each queue in turn, that wants any of `offer`.
    pub(super) fn first_in_line(&self, at: PartitionIx, mut offer: Wants) -> First {
        let mut index = QueueIx::ROOT;
        loop {
            let queue = &self.tree.queues[index];
            let lane = &queue.lanes[at];
            offer = offer & lane.standing.entry.map_or(Wants::NOTHING, |entry| entry.wants);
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
            if lane.is_some_and(|lane| lane.standing.entry.is_some()) {
                self.list_app(app, at);
                self.outdate_queue(self.apps[app].queue, at);
            }
        }
        size
    }
}
