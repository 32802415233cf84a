//! Lets apps into line and out of it, and finds the first.

use super::advisor::BATCH;
use super::reorder::queue_wants;
use crate::Scheduler;
use crate::state::{AppIx, Entry, PartitionIx, QueueIx, UserIx, Wants};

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

    #[inline]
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
        self.outdated.list_queue(leaf, &mut self.tree.queues[leaf].lanes[at], at);
    }

    pub(crate) fn outdate_queue(&mut self, queue: QueueIx, at: PartitionIx) {
        self.tree
            .climb(queue, |index, queue| self.outdated.list_queue(index, &mut queue.lanes[at], at));
    }

    /// Something changed in `queue`, so whoever its room was kept for may no longer be first.
    pub(crate) fn stir(&mut self, queue: QueueIx, at: PartitionIx) {
        self.tree.climb(queue, |index, queue| self.outdated.stir(index, &mut queue.lanes[at], at));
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

    /// The first app, down the order of each queue in turn, that wants any of `offer`.
    pub(super) fn first_in_line(&self, at: PartitionIx, mut offer: Wants) -> First {
        let mut index = QueueIx::ROOT;
        let (root, partition) = (&self.tree.queues[index].lanes[at], &self.cluster.partitions[at]);
        offer = offer & queue_wants(root, index, partition, &self.cluster.calculator);
        loop {
            let queue = &self.tree.queues[index];
            let lane = &queue.lanes[at];
            // A user's first app may not want the offer, and the next may be far behind.
            let first_app = |user: &Entry| {
                self.tree.users.prefetch(UserIx(user.id));
                self.apps.prefetch(AppIx(user.lead));
                let apps = &self.tree.users[UserIx(user.id)].lanes[at].ranking;
                apps.first(offer).expect("a user wants only what an app wants")
            };
            let first = match queue.limits_users {
                true => lane.ranking.first_member(offer, first_app),
                false => lane.ranking.first(offer),
            };
            let Some(first) = first else { return First::Nobody };
            if lane.ranked_in != self.advisor.generation() {
                return First::Unranked(index);
            } else if queue.leaf {
                if !queue.limits_users {
                    self.apps.prefetch(AppIx(first.id));
                }
                return First::App(AppIx(first.id));
            }
            (index, offer) = (QueueIx(first.id), offer & first.wants);
            // The root's children are always in the cache.
            if queue.parent.is_some() {
                self.tree.queues.prefetch(index);
            }
        }
    }

    /// Lists all the ranked children of `index` for new keys.
    pub(super) fn rerank(&mut self, index: QueueIx, at: PartitionIx) {
        self.tree.queues[index].lanes[at].ranked_in = self.advisor.generation();
        let queue = &self.tree.queues[index];
        let ids = queue.lanes[at].ranking.iter().map(|entry| entry.id);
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
            if lane.is_some_and(|lane| lane.standing.seat.entry.is_ranked()) {
                self.outdated.list_app(app, &mut self.apps[app].lanes[at], at);
                self.outdate_queue(self.apps[app].queue, at);
            }
        }
        size
    }
}
