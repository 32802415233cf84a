//! Keeps every total up to date as usage changes.

use crate::Scheduler;
use crate::state::{
    AppIx, Change, PLAIN, PartitionIx, Quantity, QueueIx, RESOURCES, Stage, Usage, UserIx, Wants,
};

impl Scheduler {
    /// Enters a change in what `app` holds or wants.
    #[inline(never)]
    pub(crate) fn book(&mut self, app: AppIx, at: PartitionIx, change: Change) {
        self.book_resources::<RESOURCES>(app, at, change);
    }

    /// The same for the changes that every placement makes. Each caller gets code of its own, which
    /// leaves out the totals that it does not change.
    #[inline(always)]
    pub(crate) fn book_inline(&mut self, app: AppIx, at: PartitionIx, change: Change) {
        if at == PartitionIx::UNLABELLED && self.cluster.calculator.is_plain(&change.size) {
            self.book_resources::<PLAIN>(app, PartitionIx::UNLABELLED, change);
        } else {
            self.book(app, at, change);
        }
    }

    /// `change` has none but the first `COUNT` resources.
    #[inline(always)]
    fn book_resources<const COUNT: usize>(
        &mut self,
        index: AppIx,
        at: PartitionIx,
        change: Change,
    ) {
        let (app, moves) = (&mut self.apps[index], !change.is_redemption());
        let (leaf, user, lane) = (app.queue, app.user, &mut app.lanes[at]);
        lane.usage.enter::<COUNT>(&change);
        lane.standing.outdate_key_if(moves);
        let wakes = moves || lane.waits_for != Wants::EITHER;
        if wakes {
            self.outdated.wake(index, lane, at);
        }
        let asking_may_change = change.wanted != 0 && app.asking != (lane.usage.wanted > 0);
        self.preemptor.gangs_changed |= app.is_gang && change.wanted != 0;
        self.preemptor.changed = true;
        self.tree.climb(
            leaf,
            #[inline(always)]
            |index, queue| {
                let lane = &mut queue.lanes[at];
                lane.usage.enter::<COUNT>(&change);
                if wakes {
                    lane.standing.outdate_key_if(moves);
                    self.outdated.stir(index, lane, at);
                }
            },
        );
        if let Some(used) = change.used() {
            self.book_user::<COUNT>(leaf, user, at, used);
        }
        if asking_may_change {
            self.note_asking(index);
        }
        if wakes {
            self.wake_to_borrow(index, at);
        }
    }

    /// Enters all that `app` holds and wants, or its opposite, with its queues and its user.
    fn book_whole(&mut self, app: AppIx, at: PartitionIx, usage: &Usage) {
        self.tree.climb(self.apps[app].queue, |_, queue| {
            let lane = &mut queue.lanes[at];
            lane.usage += usage;
            lane.standing.keyed_in = 0;
        });
        self.apps[app].lanes[at].standing.keyed_in = 0;
        self.book_user::<RESOURCES>(self.apps[app].queue, self.apps[app].user, at, usage.used);
    }

    #[inline(always)]
    fn book_user<const COUNT: usize>(
        &mut self,
        leaf: QueueIx,
        user: UserIx,
        partition: PartitionIx,
        change: Quantity,
    ) {
        let (queue, record) = (&mut self.tree.queues[leaf], &mut self.tree.users[user]);
        let own = &mut record.lanes[partition];
        own.used.add_first::<COUNT>(change);
        if queue.limits_users {
            let lane = &mut queue.lanes[partition];
            let share = self.cluster.partitions[partition].scale.dominant(own.used);
            lane.user_shares += share - std::mem::replace(&mut own.share, share);
            if record.asking > 0 {
                lane.active_used.add_first::<COUNT>(change);
            }
            if own.limited.is_some() {
                self.lift_user_limit(leaf, user, partition);
            }
        }
    }

    /// Keeps count of the users who want containers, among whom a queue is divided.
    pub(crate) fn note_asking(&mut self, app: AppIx) {
        let app = &mut self.apps[app];
        let wants = app.lanes.iter().any(|(_, lane)| lane.usage.wanted > 0);
        let asking = wants && app.stage == Stage::Active;
        if std::mem::replace(&mut app.asking, asking) == asking {
            return;
        }
        let (leaf, user) = (app.queue, &mut self.tree.users[app.user]);
        let sign = if asking { 1 } else { -1 };
        user.asking = user.asking.strict_add_signed(sign);
        if user.asking != u32::from(asking) {
            return;
        }
        let queue = &mut self.tree.queues[leaf];
        queue.active_users = queue.active_users.strict_add_signed(sign);
        queue.active_weight += user.weight * f64::from(sign);
        if queue.active_users == 0 {
            queue.active_weight = 0.0;
        }
        if queue.limits_users {
            for (partition, lane) in user.lanes.iter() {
                queue.lanes[partition].active_used += lane.used * f64::from(sign);
            }
            for partition in queue.lanes.partitions() {
                self.stir(leaf, partition);
            }
            self.alarms.note_relief();
        }
    }

    /// Enters `app`, with all that it holds and wants, in the books of its queue.
    pub(crate) fn attach(&mut self, app: AppIx, stage: Stage) {
        let leaf = self.apps[app].queue;
        let user = self.tree.enrol(leaf, self.apps[app].owner());
        (self.apps[app].user, self.apps[app].described_in) = (user, 0);
        self.tree.users[user].apps += 1;
        self.tree.queues[leaf].apps.insert(app);
        self.tree.climb(leaf, |_, queue| queue.app_count += 1);
        for partition in self.apps[app].lanes.partitions() {
            self.book_whole(app, partition, &self.apps[app].usage(partition));
        }
        self.set_stage(app, stage);
        self.note_occupancy(leaf);
    }

    /// Takes `app` out of its queue's books, and tells the stage that it was at.
    pub(crate) fn detach(&mut self, app: AppIx) -> Stage {
        let (leaf, user, stage) = (self.apps[app].queue, self.apps[app].user, self.apps[app].stage);
        self.unreserve_app(app);
        self.set_stage(app, Stage::Idle);
        for partition in self.apps[app].lanes.partitions() {
            self.book_whole(app, partition, &-self.apps[app].usage(partition));
            self.enter_app(app, partition, None);
            self.lift_user_limit(leaf, user, partition);
        }
        self.tree.climb(leaf, |_, queue| queue.app_count -= 1);
        self.tree.queues[leaf].apps.remove(&app);
        self.tree.users[user].apps -= 1;
        if self.tree.users[user].apps == 0 {
            for partition in self.tree.users[user].lanes.partitions() {
                self.lift_user_limit(leaf, user, partition);
            }
            self.tree.queues[leaf].users.remove(self.apps[app].owner());
            self.tree.users.remove(user);
        }
        self.alarms.note_relief();
        self.note_occupancy(leaf);
        stage
    }
}
