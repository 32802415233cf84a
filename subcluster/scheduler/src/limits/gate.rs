//! An attempt starts once the limits on running apps, then those on ApplicationMasters, allow.

use std::collections::BTreeSet;

use creel_queues::SchedulerKind;
use rustc_hash::FxHashMap;

use crate::Scheduler;
use crate::state::{App, AppIx, PartitionIx, Quantity, QueueIx, Stage, Turn, UserIx, Waiting};

#[derive(Default)]
pub(crate) struct Gate {
    queued: Waiting<UserIx>,
    review_queued: bool,
    running_by_user: FxHashMap<String, u32>,
    /// Leaves with apps that wait for the limits on ApplicationMasters.
    waiting_leaves: BTreeSet<QueueIx>,
    to_review: BTreeSet<QueueIx>,
}

/// The limit on running apps that keeps an app queued.
pub(crate) enum RunningBar {
    Queue { queue: QueueIx, limit: u32 },
    User { running: u32, limit: u32 },
}

/// The limit on ApplicationMasters that keeps an app from starting.
pub(crate) struct MasterBar {
    /// The user's limit, as opposed to the queue's.
    pub(crate) per_user: bool,
    pub(crate) held: Quantity,
    /// The limit is the AM share of this.
    pub(crate) base: Quantity,
    pub(crate) limit: Quantity,
}

impl Gate {
    pub(crate) fn review(&mut self, leaf: QueueIx) {
        if self.waiting_leaves.contains(&leaf) {
            self.to_review.insert(leaf);
        }
    }

    pub(crate) fn review_all(&mut self) {
        self.review_queued = true;
        self.to_review.clone_from(&self.waiting_leaves);
    }

    /// Leaves in which a change in usage might let an app in.
    pub(crate) fn waiting_leaves(&self) -> usize {
        self.waiting_leaves.len()
    }

    pub(crate) fn forget_queues(&mut self) {
        self.to_review.clear();
    }
}

impl Scheduler {
    pub(crate) fn open_gate(&mut self) {
        if std::mem::take(&mut self.gate.review_queued) {
            self.start_queued();
            self.settle_fair_shares();
        }
        while let Some(leaf) = self.gate.to_review.pop_first() {
            if self.tree.queues.get(leaf).is_some() {
                self.activate_runnable(leaf);
            }
        }
    }

    fn start_queued(&mut self) {
        let mut heads = self.gate.queued.heads();
        while let Some((turn, line)) = heads.pop_first() {
            let app = &self.apps[turn.app];
            if self.running_bar(app).is_none() {
                heads.extend(self.gate.queued.behind(turn, line));
                if app.profile.yields_to.is_none() {
                    self.set_stage(turn.app, Stage::Runnable);
                }
            }
        }
    }

    fn activate_runnable(&mut self, leaf: QueueIx) {
        let contenders = self.contenders(leaf);
        let mut heads = self.tree.queues[leaf].unstarted.heads();
        while let Some((turn, line)) = heads.pop_first() {
            if self.master_bar(&self.apps[turn.app], contenders).is_none() {
                heads.extend(self.tree.queues[leaf].unstarted.behind(turn, line));
                self.set_stage(turn.app, Stage::Active);
            }
        }
    }

    /// How many of the user's apps wait for the limits on running apps.
    pub(crate) fn queued_of(&self, user: &str) -> usize {
        let is_theirs = |turn: &Turn| self.apps[turn.app].owner() == user;
        let lines = self.gate.queued.lines().filter(|line| line.first().is_some_and(is_theirs));
        lines.map(BTreeSet::len).sum()
    }

    pub(crate) fn running_bar(&self, app: &App) -> Option<RunningBar> {
        let of_queue = self.tree.lineage(app.queue).find_map(|(queue, record)| {
            let limit = record.spec.max_running_apps.filter(|limit| record.runnable >= *limit)?;
            Some(RunningBar::Queue { queue, limit })
        });
        of_queue.or_else(|| {
            let limit = self.config.max_running_apps_of(app.owner())?;
            let running = self.gate.running_by_user.get(app.owner()).copied().unwrap_or(0);
            (running >= limit).then_some(RunningBar::User { running, limit })
        })
    }

    /// The users who share a leaf's allowance for ApplicationMasters: those who want containers,
    /// and those whose apps all wait.
    pub(crate) fn contenders(&self, leaf: QueueIx) -> usize {
        let queue = &self.tree.queues[leaf];
        if queue.spec.minimum_user_limit_percent >= 100.0 {
            return 1;
        }
        let users = queue.users.values().map(|user| &self.tree.users[*user]);
        users.filter(|user| user.asking > 0 || (user.runnable > 0 && user.active == 0)).count()
    }

    pub(crate) fn master_bar(&self, app: &App, contenders: usize) -> Option<MasterBar> {
        let label = &self.cluster.partitions[app.profile.master.as_ref()?.partition].label;
        self.master_bar_under(app, contenders, self.tree.queues[app.queue].spec.am_share(label)?)
    }

    /// What would bar the app if its queue's AM share were `share`.
    pub(crate) fn master_bar_under(
        &self,
        app: &App,
        contenders: usize,
        share: f64,
    ) -> Option<MasterBar> {
        let master = app.profile.master.as_ref()?;
        let (leaf, at) = (app.queue, master.partition);
        let bar = |per_user, held, base: Quantity| {
            let limit = self.master_limit(base, share);
            let fits = self.cluster.calculator.fits(held + master.size, limit);
            (!fits).then_some(MasterBar { per_user, held, base, limit })
        };
        let charge = self.tree.queues[leaf].lanes[at].master_charge;
        match self.config.scheduler {
            SchedulerKind::Fifo => None,
            SchedulerKind::Fair => bar(false, charge, self.master_base(leaf, at)),
            // The first ApplicationMaster always starts.
            SchedulerKind::Capacity if charge == Quantity::ZERO => None,
            SchedulerKind::Capacity => {
                bar(false, charge, self.master_base(leaf, at)).or_else(|| {
                    let user = &self.tree.users[app.user];
                    let base = self.user_master_base(leaf, at, user.weight, contenders);
                    bar(true, user.lanes[at].master_charge, base)
                })
            }
        }
    }

    pub(crate) fn master_limit(&self, base: Quantity, share: f64) -> Quantity {
        let step = if self.is_fair() { Quantity::ZERO } else { self.cluster.calculator.minimum };
        (base * share).round_up(step)
    }

    /// What a leaf's AM share is a share of.
    pub(crate) fn master_base(&self, leaf: QueueIx, at: PartitionIx) -> Quantity {
        let (lane, calculator) = (&self.tree.queues[leaf].lanes[at], &self.cluster.calculator);
        if self.is_fair() {
            let stand_in = self.unallocated(at).min_each(lane.ceiling);
            return lane.fair_share.zip(stand_in, |it, or| if it > 0.0 { it } else { or });
        }
        let reach = self.master_reach(leaf, at).round_down(calculator.minimum);
        let elastic = at == PartitionIx::UNLABELLED && calculator.fits(lane.guaranteed, reach);
        if elastic { reach } else { lane.guaranteed }
    }

    /// The same for one user of a capacity leaf.
    pub(crate) fn user_master_base(
        &self,
        leaf: QueueIx,
        at: PartitionIx,
        weight: f64,
        contenders: usize,
    ) -> Quantity {
        let queue = &self.tree.queues[leaf];
        let even = (contenders.max(1) as f64).recip();
        let part = even.max(queue.spec.minimum_user_limit_percent / 100.0);
        let factor = queue.spec.user_limit_factor.map_or(1.0, |it| it * (part * weight).min(1.0));
        queue.lanes[at].guaranteed * factor
    }

    /// What others borrow while a leaf takes nothing does not cut its allowance for
    /// ApplicationMasters. It does if the leaf turns that room down for a user's limit.
    fn master_reach(&self, leaf: QueueIx, at: PartitionIx) -> Quantity {
        let lane = &self.tree.queues[leaf].lanes[at];
        let reach = lane.usage.used + self.room(leaf, at);
        if lane.limited_users.is_empty() { reach.max_each(lane.last_reach) } else { reach }
    }

    /// `room` is the leaf's [room](Self::room).
    #[inline(always)]
    pub(crate) fn note_reach(&mut self, leaf: QueueIx, at: PartitionIx, room: Quantity) {
        let lane = &mut self.tree.queues[leaf].lanes[at];
        lane.last_reach = lane.usage.used + room;
    }

    pub(crate) fn set_stage(&mut self, app: AppIx, stage: Stage) {
        let old = std::mem::replace(&mut self.apps[app].stage, stage);
        if old == stage {
            return;
        }
        let crossed = |level| i32::from(stage >= level) - i32::from(old >= level);
        self.count_runnable(app, crossed(Stage::Runnable));
        self.count_active(app, crossed(Stage::Active));

        let record = &self.apps[app];
        let (leaf, user, turn) = (record.queue, record.user, record.turn(app));
        let line = (user, record.profile.master.as_ref().map(|it| (it.partition, it.size.whole())));
        let (gate, queue) = (&mut self.gate, &mut self.tree.queues[leaf]);
        match old {
            Stage::Idle => {}
            Stage::Queued => gate.queued.remove(user, turn),
            Stage::Runnable => queue.unstarted.remove(line, turn),
            Stage::Active => drop(queue.started.remove(&app)),
        }
        match stage {
            Stage::Idle => {}
            Stage::Queued => gate.queued.insert(user, turn),
            Stage::Runnable => queue.unstarted.insert(line, turn),
            Stage::Active => drop(queue.started.insert(app)),
        }
        gate.review_queued |= stage == Stage::Queued;
        if queue.unstarted.is_empty() {
            gate.waiting_leaves.remove(&leaf);
        } else {
            gate.waiting_leaves.insert(leaf);
        }
        if stage != Stage::Active {
            gate.review(leaf);
        }
        self.preemptor.changed = true;
        self.note_asking(app);
        self.wake_everywhere(app);
    }

    fn count_runnable(&mut self, app: AppIx, change: i32) {
        if change == 0 {
            return;
        }
        let app = &self.apps[app];
        let count = |count: &mut u32| *count = count.strict_add_signed(change);
        self.tree.climb(app.queue, |_, queue| {
            let was_idle = queue.runnable == 0;
            count(&mut queue.runnable);
            if was_idle || queue.runnable == 0 {
                self.stale.fair_shares.extend(queue.parent);
            }
        });
        count(&mut self.tree.users[app.user].runnable);
        let running = self.gate.running_by_user.entry(app.owner().into()).or_default();
        count(running);
        if *running == 0 {
            self.gate.running_by_user.remove(app.owner());
        }
        self.gate.review_queued |= change < 0;
        self.alarms.barred.note_new_terms();
    }

    fn count_active(&mut self, app: AppIx, change: i32) {
        let app = &self.apps[app];
        self.tree.climb(app.queue, |_, it| it.active = it.active.strict_add_signed(change));
        let user = &mut self.tree.users[app.user];
        user.active = user.active.strict_add_signed(change);
        if let Some(master) = &app.profile.master {
            let charge = master.size * f64::from(change);
            user.lanes[master.partition].master_charge += charge;
            self.tree.queues[app.queue].lanes[master.partition].master_charge += charge;
        }
    }
}
