//! The capacity scheduler's limit on one user's part of a queue.

use crate::Scheduler;
use crate::state::{PartitionIx, Quantity, QueueIx, User, UserIx, UserTerms, ordered};

impl UserTerms {
    /// Settles most cases without working the limit out.
    fn assure(&self, user: &User, at: PartitionIx) -> bool {
        /// Far more than rounding can take off a limit.
        const MARGIN: f64 = 0.999;
        user.weight >= 1.0 && user.lanes[at].share < self.assured * MARGIN
    }
}

impl Scheduler {
    pub(crate) fn user_cap(&self, leaf: QueueIx, partition: PartitionIx) -> Quantity {
        self.tree.queues[leaf].lanes[partition].user_terms.cap
    }

    pub(super) fn user_terms(&self, leaf: QueueIx, partition: PartitionIx) -> UserTerms {
        let (queue, minimum) = (&self.tree.queues[leaf], self.cluster.calculator.minimum);
        let (lane, scale) = (&queue.lanes[partition], &self.cluster.partitions[partition].scale);
        let guarantee = scale.larger(lane.guaranteed, minimum);
        let cap = match queue.spec.user_limit_factor.filter(|_| lane.guaranteed != Quantity::ZERO) {
            Some(factor) => (guarantee * factor).round_down(Quantity::ZERO),
            None => lane.ceiling.round_down(minimum),
        };
        let floor = queue.spec.minimum_user_limit_percent / 100.0;
        let assured = f64::min(scale.dominant(guarantee * floor), scale.dominant(cap));
        UserTerms { cap, floor, assured }
    }

    /// A user of weight 1 gets an even part of what active users hold, and no less than the
    /// minimum percentage of the queue.
    pub(crate) fn user_share(&self, leaf: QueueIx, partition: PartitionIx) -> Quantity {
        let (queue, minimum) = (&self.tree.queues[leaf], self.cluster.calculator.minimum);
        let (lane, partition) = (&queue.lanes[partition], &self.cluster.partitions[partition]);
        let scale = &partition.scale;
        let guarantee = scale.larger(lane.guaranteed, minimum);
        let consumed = (partition.total * lane.user_shares).round_up(minimum);
        let over = scale.compare(consumed, guarantee).is_ge();
        let current = if over { consumed + minimum } else { guarantee };
        let floor = current * lane.user_terms.floor;
        let part = if queue.active_weight > 0.0 { queue.active_weight.recip() } else { 0.0 };
        scale.larger((lane.active_used + minimum) * part, floor)
    }

    pub(crate) fn user_limit(&self, leaf: QueueIx, user: UserIx, at: PartitionIx) -> Quantity {
        let scale = &self.cluster.partitions[at].scale;
        self.weigh(scale.smaller(self.user_share(leaf, at), self.user_cap(leaf, at)), user)
    }

    /// Turns an amount for a user of weight 1 into `user`'s.
    pub(crate) fn weigh(&self, amount: Quantity, user: UserIx) -> Quantity {
        let (minimum, weight) = (self.cluster.calculator.minimum, self.tree.users[user].weight);
        let rounded = amount.round_up(minimum);
        if weight == 1.0 { rounded } else { (rounded * weight).round_down(minimum) }
    }

    pub(crate) fn user_used(&self, user: UserIx, partition: PartitionIx) -> Quantity {
        self.tree.users[user].lanes[partition].used
    }

    /// A user exactly at the limit still gets one more container, of any size.
    #[inline(always)]
    pub(crate) fn is_over_limit(&self, leaf: QueueIx, user: UserIx, at: PartitionIx) -> bool {
        let queue = &self.tree.queues[leaf];
        queue.limits_users
            && !queue.lanes[at].user_terms.assure(&self.tree.users[user], at)
            && self.exceeds_limit(leaf, user, at)
    }

    fn exceeds_limit(&self, leaf: QueueIx, user: UserIx, at: PartitionIx) -> bool {
        let scale = &self.cluster.partitions[at].scale;
        scale.compare(self.user_used(user, at), self.user_limit(leaf, user, at)).is_gt()
    }

    /// Takes all of the user's apps out of line.
    pub(crate) fn impose_user_limit(&mut self, leaf: QueueIx, user: UserIx, at: PartitionIx) {
        let record = &mut self.tree.users[user];
        let place = ordered(record.lanes[at].share / record.weight);
        record.lanes[at].limited = Some(place);
        self.tree.queues[leaf].lanes[at].limited_users.insert((place, user));
        self.enter_user(leaf, user, at);
        self.outdate_queue(leaf, at);
    }

    /// Puts the user's apps back in line, where the limit is checked again.
    pub(crate) fn lift_user_limit(&mut self, leaf: QueueIx, user: UserIx, at: PartitionIx) {
        if let Some(place) = self.tree.users[user].lanes[at].limited.take() {
            self.tree.queues[leaf].lanes[at].limited_users.remove(&(place, user));
            self.enter_user(leaf, user, at);
        }
    }

    /// Lets back the users whom the limit has risen above.
    #[cold]
    pub(crate) fn review_user_limits(&mut self, leaf: QueueIx, at: PartitionIx) {
        while let Some(&(_, user)) = self.tree.queues[leaf].lanes[at].limited_users.first()
            && !self.is_over_limit(leaf, user, at)
        {
            self.lift_user_limit(leaf, user, at);
        }
    }
}
