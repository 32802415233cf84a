//! The live queues, and the users within them.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::offset_of;
use std::sync::Arc;

use creel_model::Time;
use creel_policy::scheduling::Interests;
use creel_queues::{Entitlement, Order, Placed, QueueConfig, QueueView, SchedulerKind, State};
use rustc_hash::FxHashMap;

use super::lanes::Lanes;
use super::prefetch::Record;
use super::{
    AppIx, Arena, PartitionIx, Quantity, QueueIx, RESOURCES, Ranking, Seat, Standing, Usage,
    UserIx, Waiting,
};

/// Most queues have no more children in line than this.
const FEW_CHILDREN: usize = 16;
/// Most users have no more apps in line in one leaf than this.
const FEW_APPS: usize = 6;

/// The part of a ranking that is in use, in most leaves.
const USUAL_RANKING: usize = size_of::<Ranking<3>>();

type MasterSize = (PartitionIx, [u64; RESOURCES]);

#[repr(C)]
pub(crate) struct Queue {
    pub(crate) parent: Option<QueueIx>,
    pub(crate) leaf: bool,
    /// Its ranking then holds users, whose own rankings hold the apps, so that a user who reaches
    /// the limit leaves the line in one step.
    pub(crate) limits_users: bool,
    /// This and the next two are copied from `spec`, which is far away in memory.
    pub(crate) has_default_label: bool,
    pub(crate) order: Order,
    pub(crate) priority: i32,
    /// Breaks ties among siblings.
    pub(crate) arrival: u64,
    pub(crate) children: Vec<QueueIx>,
    /// Those that count against the limit on running apps.
    pub(crate) runnable: u32,
    /// Users with an active app that wants containers.
    pub(crate) active_users: u32,
    pub(crate) active_weight: f64,
    pub(crate) interests: Interests,
    /// Its settings, without the children.
    pub(crate) spec: Arc<creel_queues::Queue>,
    /// The configured bound on a container.
    pub(crate) largest_container: Quantity,
    pub(crate) lanes: Lanes<QueueLane>,
    pub(crate) stopped: bool,
    /// Apps in the subtree.
    pub(crate) app_count: u32,
    pub(crate) active: u32,
    pub(crate) apps: BTreeSet<AppIx>,
    /// The runnable apps that are not yet active.
    pub(crate) unstarted: Waiting<(UserIx, Option<MasterSize>)>,
    pub(crate) started: BTreeSet<AppIx>,
    pub(crate) users: BTreeMap<String, UserIx>,
    /// When it goes, if it was created on demand and is empty.
    pub(crate) expires: Option<Time>,
    /// The policy's session in which it was last described.
    pub(crate) described_in: u64,
}

/// A queue in one partition.
#[derive(Default)]
#[repr(C)]
pub(crate) struct QueueLane {
    pub(crate) standing: Standing,
    /// The app for which the queue's remaining room is kept, until something in it changes.
    pub(crate) held_for: Option<AppIx>,
    /// The policy's generation that all the keys in `ranking` come from.
    pub(crate) ranked_in: u64,
    pub(crate) weight: f64,
    /// Users over their limit, those closest to it first.
    pub(crate) limited_users: BTreeSet<(u64, UserIx)>,
    pub(crate) usage: Usage,
    /// The maximum, or infinite where only the nodes bound the queue.
    pub(crate) ceiling: Quantity,
    pub(crate) guaranteed: Quantity,
    /// What its active users hold.
    pub(crate) active_used: Quantity,
    /// Under capacity, how far a leaf could have grown at its last grant or change of limits.
    pub(crate) last_reach: Quantity,
    pub(crate) fair_share: Quantity,
    pub(crate) user_terms: UserTerms,
    /// The sum of its users' dominant shares.
    pub(crate) user_shares: f64,
    pub(crate) ranking: Ranking<FEW_CHILDREN>,
    /// What the ApplicationMasters of its active apps ask for, placed or not.
    pub(crate) master_charge: Quantity,
    pub(crate) due: Entitlement,
}

/// The parts of a leaf's user limit that change only with the nodes or the queues.
#[derive(Default)]
pub(crate) struct UserTerms {
    /// The most that a user of weight 1 may reach, however few others there are.
    pub(crate) cap: Quantity,
    /// The fraction of the queue that each user may have, however many others there are.
    pub(crate) floor: f64,
    /// A dominant share that a user of weight 1 may always reach.
    pub(crate) assured: f64,
}

impl Record for Queue {
    const HOT: usize = offset_of!(Self, lanes) + offset_of!(QueueLane, ranking) + USUAL_RANKING;
}

impl Record for User {
    const HOT: usize = offset_of!(Self, lanes) + offset_of!(UserLane, ranking) + USUAL_RANKING;
}

impl QueueLane {
    #[inline(always)]
    pub(crate) fn room(&self) -> Quantity {
        self.ceiling - self.usage.used
    }
}

/// A user in one leaf.
#[derive(Default)]
#[repr(C)]
pub(crate) struct User {
    pub(crate) weight: f64,
    pub(crate) apps: u32,
    pub(crate) runnable: u32,
    pub(crate) active: u32,
    /// Active apps that want containers.
    pub(crate) asking: u32,
    pub(crate) lanes: Lanes<UserLane>,
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct UserLane {
    /// Its place in [`QueueLane::limited_users`].
    pub(crate) limited: Option<u64>,
    /// The dominant share of `used`, in a leaf that limits its users.
    pub(crate) share: f64,
    pub(crate) used: Quantity,
    pub(crate) seat: Seat,
    pub(crate) ranking: Ranking<FEW_APPS>,
    pub(crate) master_charge: Quantity,
}

#[derive(Default)]
pub(crate) struct Tree {
    pub(crate) queues: Arena<QueueIx, Queue>,
    pub(crate) users: Arena<UserIx, User>,
    by_path: FxHashMap<String, QueueIx>,
    arrivals: u64,
}

impl Tree {
    /// The declared queues, empty.
    pub(crate) fn new(config: &QueueConfig) -> Self {
        let mut tree = Self::default();
        for spec in config.queues() {
            tree.add(spec.clone(), config.scheduler);
        }
        tree
    }

    pub(crate) fn find(&self, path: &str) -> Option<QueueIx> {
        self.by_path.get(path).copied()
    }

    /// The leaf that placement chose, which is created if need be.
    pub(crate) fn realise(&mut self, placed: Placed, kind: SchedulerKind) -> QueueIx {
        let leaf = match placed {
            Placed::Existing(path) => self.find(&path),
            Placed::Create(specs) => specs.into_iter().fold(None, |_, it| Some(self.add(it, kind))),
        };
        leaf.expect("placement names a leaf")
    }

    fn add(&mut self, mut spec: creel_queues::Queue, kind: SchedulerKind) -> QueueIx {
        spec.children = Vec::new();
        let parent = spec.parent_path().and_then(|path| self.find(path));
        let has_user_limit = spec.user_limit_factor.is_some()
            || spec.minimum_user_limit_percent < 100.0
            || !spec.user_weights.is_empty();
        self.arrivals += 1;
        let path = spec.path.clone();
        let queue = self.queues.insert(Queue {
            parent,
            leaf: spec.leaf,
            arrival: self.arrivals,
            limits_users: kind == SchedulerKind::Capacity && spec.leaf && has_user_limit,
            interests: Interests::default(),
            priority: spec.priority,
            order: spec.order,
            has_default_label: spec.default_label.is_some(),
            lanes: Lanes::default(),
            children: Vec::new(),
            largest_container: Quantity::UNLIMITED,
            stopped: spec.state == Some(State::Stopped),
            app_count: 0,
            runnable: 0,
            active: 0,
            apps: BTreeSet::new(),
            unstarted: Waiting::default(),
            started: BTreeSet::new(),
            users: BTreeMap::new(),
            active_users: 0,
            active_weight: 0.0,
            expires: None,
            described_in: 0,
            spec: Arc::new(spec),
        });
        self.by_path.insert(path, queue);
        if let Some(parent) = parent {
            self.queues[parent].children.push(queue);
        }
        queue
    }

    /// Removes a queue that has no apps and no children.
    pub(crate) fn remove(&mut self, queue: QueueIx) {
        let removed = self.queues.remove(queue);
        self.by_path.remove(&removed.spec.path);
        if let Some(parent) = removed.parent {
            self.queues[parent].children.retain(|child| *child != queue);
        }
    }

    /// `queue`, then its parent, and so on to the root.
    pub(crate) fn lineage(&self, queue: QueueIx) -> impl Iterator<Item = (QueueIx, &Queue)> {
        let with_queue = |index| (index, &self.queues[index]);
        std::iter::successors(Some(with_queue(queue)), move |(_, it)| it.parent.map(with_queue))
    }

    /// Changes `queue` and each of its ancestors.
    #[inline(always)]
    pub(crate) fn climb(&mut self, queue: QueueIx, mut change: impl FnMut(QueueIx, &mut Queue)) {
        let mut next = Some(queue);
        while let Some(index) = next {
            let queue = &mut self.queues[index];
            change(index, queue);
            next = queue.parent;
        }
    }

    #[inline]
    pub(crate) fn prefetch(&self, leaf: QueueIx, user: UserIx) {
        self.queues.prefetch(leaf);
        self.users.prefetch(user);
    }

    pub(crate) fn parents_first(&self) -> Vec<QueueIx> {
        let (mut order, mut stack) = (Vec::new(), vec![QueueIx::ROOT]);
        while let Some(queue) = stack.pop() {
            order.push(queue);
            stack.extend(self.queues[queue].children.iter().rev());
        }
        order
    }

    /// The stopped queue that keeps new apps out of `queue`.
    pub(crate) fn stopped_at(&self, queue: QueueIx) -> Option<&Queue> {
        self.lineage(queue).map(|(_, queue)| queue).filter(|queue| queue.stopped).last()
    }

    /// The record of `name` in `leaf`, which is made if need be.
    pub(crate) fn enrol(&mut self, leaf: QueueIx, name: &str) -> UserIx {
        let queue = &mut self.queues[leaf];
        let weight = queue.spec.user_weights.get(name).copied().unwrap_or(1.0);
        let create = || self.users.insert(User { weight, ..User::default() });
        *queue.users.entry(name.into()).or_insert_with(create)
    }
}

impl QueueView for Tree {
    fn at(&self, path: &str) -> Option<&creel_queues::Queue> {
        Some(&self.queues[self.find(path)?].spec)
    }

    fn named(&self, name: &str) -> Vec<&creel_queues::Queue> {
        self.queues.iter().map(|(_, queue)| &*queue.spec).filter(|it| it.name() == name).collect()
    }

    fn child_count(&self, path: &str) -> usize {
        self.find(path).map_or(0, |queue| self.queues[queue].children.len())
    }
}
