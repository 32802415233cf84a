//! Renews the outdated entries: asks the policy for their keys, and ranks them by the answers.

use super::outdated::Listed;
use super::rows::{app_row, queue_row};
use crate::Scheduler;
use crate::state::{
    App, AppIx, Calculator, Entry, Keyed, Partition, PartitionIx, QueueIx, QueueLane, Shapes,
    Stage, UserIx, Wants,
};

impl Scheduler {
    /// The four loops are kept out of line, where each has the registers to itself.
    pub(crate) fn reorder(&mut self) {
        self.gather_app_rows();
        self.gather_queue_rows();
        self.describe_apps_in_rows();
        self.advisor.fetch_keys(self.now);
        self.enter_apps();
        self.enter_queues();
    }

    #[inline(never)]
    fn gather_app_rows(&mut self) {
        let mut listed = std::mem::take(&mut self.outdated.apps);
        listed.retain(|listed| {
            let app = self.apps.get_mut(listed.index);
            app.is_some_and(|app| std::mem::take(&mut app.lanes[listed.at].standing.outdated))
        });
        for listed in &mut listed {
            let (index, at) = (listed.index, listed.at);
            if self.is_fair() {
                self.bar_unvisited(index, at);
            }
            let (app, partition) = (&self.apps[index], &self.cluster.partitions[at]);
            let lane = &app.lanes[at];
            if lane.standing.keyed_in != self.advisor.generation()
                && app_wants(app, partition, at).is_any()
            {
                let row = || app_row(index, app, lane, &partition.scale);
                listed.row = Some(self.advisor.add_row(row));
            }
        }
        self.outdated.apps = listed;
    }

    #[inline(never)]
    fn gather_queue_rows(&mut self) {
        let (queues, advisor) = (&self.tree.queues, &mut self.advisor);
        for listed in &mut self.outdated.queues {
            let (index, queue) = (listed.index, &queues[listed.index]);
            let Some(parent) = queue.parent else { continue };
            let (lane, partition) = (&queue.lanes[listed.at], &self.cluster.partitions[listed.at]);
            if lane.standing.keyed_in != advisor.generation()
                && (lane.usage.wanted > 0 || partition.shared)
                && queues[parent].children.len() > 1
            {
                let row = || queue_row(index, parent, queue, lane, &partition.scale);
                listed.row = Some(advisor.add_row(row));
            }
        }
    }

    #[inline(never)]
    fn enter_apps(&mut self) {
        for place in 0..self.outdated.apps.len() {
            let Listed { index, at, row } = self.outdated.apps[place];
            self.enter_app(index, at, self.advisor.key(row));
        }
        self.outdated.apps.clear();
    }

    #[inline(never)]
    fn enter_queues(&mut self) {
        // This list grows: a queue whose wants have changed lists its parent again.
        let mut place = 0;
        while let Some(&Listed { index, at, row }) = self.outdated.queues.get(place) {
            self.enter_queue(index, at, row);
            place += 1;
        }
        self.outdated.queues.clear();
    }

    #[inline(always)]
    pub(crate) fn enter_app(&mut self, index: AppIx, at: PartitionIx, key: Option<Keyed>) {
        let app = &mut self.apps[index];
        let wants = app_wants(app, &self.cluster.partitions[at], at);
        let (leaf, user, arrival) = (app.queue, app.user, app.arrival());
        let standing = &mut app.lanes[at].standing;
        let entry = standing.entry_for(key, arrival, index.0, wants);
        if standing.seat.entry.ranks_as(&entry) {
            standing.seat.entry = entry;
            return;
        }
        let queue = &mut self.tree.queues[leaf];
        if queue.limits_users {
            self.tree.users[user].lanes[at].ranking.update(&mut standing.seat, entry);
            self.enter_user(leaf, user, at);
        } else {
            queue.lanes[at].ranking.update(&mut standing.seat, entry);
        }
    }

    /// A user stands where the user's first app does.
    pub(crate) fn enter_user(&mut self, leaf: QueueIx, user: UserIx, at: PartitionIx) {
        let lane = &mut self.tree.users[user].lanes[at];
        let allowed = if lane.limited.is_some() { Wants::TO_BORROW } else { Wants::ALL };
        let first = lane.ranking.first(Wants::ALL).copied().unwrap_or_default();
        let entry = Entry { id: user.0, wants: lane.ranking.wants() & allowed, ..first };
        if !lane.seat.entry.ranks_as(&entry) {
            self.tree.queues[leaf].lanes[at].ranking.update(&mut lane.seat, entry);
        }
    }

    #[inline(always)]
    fn enter_queue(&mut self, index: QueueIx, at: PartitionIx, row: Option<u32>) {
        let queue = &self.tree.queues[index];
        // The root stays marked as outdated, so that it is not listed again.
        let Some(above) = queue.parent else { return };
        if !queue.lanes[at].limited_users.is_empty() {
            self.review_user_limits(index, at);
        }
        let (partition, calculator) = (&self.cluster.partitions[at], &self.cluster.calculator);
        let [queue, parent] = self.tree.queues.pair_mut(index, above);
        let (lane, parent) = (&mut queue.lanes[at], &mut parent.lanes[at]);
        let wants = queue_wants(lane, index, partition, calculator);
        lane.standing.outdated = false;
        let entry = lane.standing.entry_for(self.advisor.key(row), queue.arrival, index.0, wants);
        if parent.ranking.update(&mut lane.standing.seat, entry) {
            self.outdated.list_queue(above, parent, at);
        }
    }
}

#[inline(always)]
fn app_wants(app: &App, partition: &Partition, at: PartitionIx) -> Wants {
    let lane = &app.lanes[at];
    let may_borrow = partition.shared
        && app.lanes[PartitionIx::UNLABELLED].usage.is_asking()
        && !app.awaits_master();
    let own = if lane.usage.is_asking() { !Wants::TO_BORROW } else { Wants::NOTHING };
    let all = if may_borrow { own | Wants::TO_BORROW } else { own };
    if app.stage == Stage::Active { lane.waits_for & all } else { Wants::NOTHING }
}

/// What a queue's children want, less what its maximum rules out.
#[inline(always)]
pub(super) fn queue_wants(
    lane: &QueueLane,
    queue: QueueIx,
    partition: &Partition,
    calculator: &Calculator,
) -> Wants {
    let (wants, shapes) = (lane.ranking.wants(), &partition.shapes);
    if lane.held_for.is_none() && shapes.all_fit(lane.room(), calculator) {
        return wants;
    }
    narrowed_wants(lane, queue, shapes, calculator)
}

#[cold]
fn narrowed_wants(
    lane: &QueueLane,
    queue: QueueIx,
    shapes: &Shapes,
    calculator: &Calculator,
) -> Wants {
    let (wants, room) = (lane.ranking.wants(), lane.room());
    match lane.held_for {
        None if calculator.fits(calculator.minimum, room) => {
            wants & !shapes.too_large(wants, room, calculator)
        }
        Some(_) if queue == QueueIx::ROOT => Wants::NOTHING,
        _ => wants & Wants::TO_BORROW,
    }
}
