use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_model::Resource;
use serde::{Deserialize, Serialize};

use super::{Acl, Amounts, Ceiling, PriorityAcl};

/// One queue. A setting that belongs to another scheduler holds a value that limits nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queue {
    /// The full path, such as `root.etl.nightly`.
    pub path: String,
    /// Only a leaf holds apps. A parent may have no children yet.
    pub leaf: bool,
    /// The declared children, in order of name.
    pub children: Vec<Queue>,
    /// Set on a queue that placement creates: the path of its nearest declared ancestor.
    pub created_under: Option<String>,
    /// Set on a parent under which placement may create queues.
    pub auto_creation: Option<Box<AutoCreation>>,
    /// A created queue is removed once it has been empty for this long.
    pub idle_expiry: Option<Duration>,
    /// `None` if neither the queue nor an ancestor states one: a new queue then runs, and an
    /// existing one keeps the state that it has.
    pub state: Option<State>,
    /// How a parent orders its children, or a leaf its apps.
    pub order: Order,
    /// Whether fair ordering divides an app's usage by `log2(1 + demand in MB)`.
    pub size_based_weight: bool,

    /// Shares by node label. The unlabelled part of the cluster is `""`, and always present.
    pub partitions: BTreeMap<String, Partition>,
    /// The labels that the queue may ask for; `*` stands for all.
    pub labels: BTreeSet<String>,
    /// The label of an ask that names none.
    pub default_label: Option<String>,
    /// Fair: the queue's weight among its siblings.
    pub weight: f64,
    /// Fair: the minimum share.
    pub minimum: Resource,
    /// Capacity: the queue's rank under a parent ordered by `PriorityUtilization`.
    pub priority: i32,
    /// The largest container. Never above the cluster's.
    pub maximum_allocation: Ceiling,

    /// Capacity: one user may take this many times the guarantee. `None` is up to the maximum.
    pub user_limit_factor: Option<f64>,
    /// Capacity: the percentage of the queue below which a user is not squeezed by others.
    pub minimum_user_limit_percent: f64,
    /// Capacity: a user that is not listed has weight 1.
    pub user_weights: BTreeMap<String, f64>,
    /// Capacity: beyond this many running and waiting apps, a leaf refuses. See [`Self::app_counts`].
    pub max_apps: AppLimit,
    /// Beyond this many running apps in the subtree, further ones wait.
    pub max_running_apps: Option<u32>,
    pub default_app_priority: i32,
    pub default_lifetime: Option<Duration>,
    pub maximum_lifetime: Option<Duration>,

    /// Whether the queue's containers may be preempted.
    pub preemptable: bool,
    /// Fair: when the queue may preempt others.
    pub starvation: Starvation,

    /// Everyone who may submit, those allowed by an ancestor or as administrators included.
    pub submitters: Acl,
    /// Everyone who may kill or move other users' apps, those allowed by an ancestor included.
    pub administrators: Acl,
    /// Lowest maximum first. Applied by [`crate::QueueConfig::app_priority`].
    pub priority_acls: Vec<PriorityAcl>,
}

/// A queue's part of the nodes that carry one label. [`crate::QueueConfig::divide`] turns it
/// into amounts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Partition {
    /// Capacity: the guarantee, out of the parent's. A resource that is left out gets none.
    pub capacity: Amounts,
    /// A percentage is of the parent's maximum (capacity) or of the cluster (fair).
    /// A resource that is left out is bounded by the parent alone.
    pub maximum: Amounts,
    /// The fraction that ApplicationMasters may hold. `None` turns the check off, for users too.
    pub am_share: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Running,
    Stopped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// Leaves: by priority, then arrival.
    Fifo,
    /// Capacity leaves and any fair queue: by memory in use.
    Fair,
    /// Any fair queue: by dominant share.
    Drf,
    /// Capacity parents: the least served child first.
    Utilization,
    /// Capacity parents: by the children's `priority`, then as `Utilization`.
    PriorityUtilization,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AppLimit {
    Unlimited,
    Fixed(u32),
    /// This many for the whole cluster, of which the queue gets its guaranteed share.
    ShareOf(u32),
}

/// How many apps, running and waiting, a leaf admits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AppCounts {
    pub queue: u32,
    pub per_user: u32,
}

/// A timeout of `None` never runs out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Starvation {
    pub min_share_timeout: Option<Duration>,
    pub fair_share_timeout: Option<Duration>,
    /// An app below this fraction of its fair share is starving.
    pub fair_share_threshold: f64,
}

/// The queues that [`crate::QueueConfig::place`] creates under a parent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AutoCreation {
    pub style: CreationStyle,
    /// No child is created under a parent that has this many.
    pub max_queues: u32,
    pub leaf: Queue,
    /// `None` if only leaves may be created here.
    pub parent: Option<Queue>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CreationStyle {
    /// `auto-queue-creation-v2` and the fair scheduler: created queues share like any others.
    Flexible,
    /// `auto-create-child-queue`: a leaf gets its whole guarantee or, if that is used up, none.
    Legacy,
    /// As `Legacy`, but a leaf whose guarantee does not fit is not created.
    LegacyStrict,
}

impl Queue {
    /// A leaf without a guarantee or a limit.
    pub fn new(path: &str) -> Self {
        Self {
            path: path.into(),
            leaf: true,
            children: Vec::new(),
            created_under: None,
            auto_creation: None,
            idle_expiry: None,
            state: None,
            order: Order::Fifo,
            size_based_weight: false,
            partitions: [(String::new(), Partition::default())].into(),
            labels: ["*".into()].into(),
            default_label: None,
            weight: 1.0,
            minimum: Resource::default(),
            priority: 0,
            maximum_allocation: Ceiling::default(),
            user_limit_factor: None,
            minimum_user_limit_percent: 100.0,
            user_weights: BTreeMap::new(),
            max_apps: AppLimit::Unlimited,
            max_running_apps: None,
            default_app_priority: 0,
            default_lifetime: None,
            maximum_lifetime: None,
            preemptable: true,
            starvation: Starvation {
                min_share_timeout: None,
                fair_share_timeout: None,
                fair_share_threshold: 0.5,
            },
            submitters: Acl::Everyone,
            administrators: Acl::NOBODY,
            priority_acls: Vec::new(),
        }
    }

    /// The last part of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit_once('.').map_or(&self.path, |(_, name)| name)
    }

    pub fn parent_path(&self) -> Option<&str> {
        self.path.rsplit_once('.').map(|(parent, _)| parent)
    }

    /// Every queue may use unlabelled nodes, `""`.
    pub fn may_use_label(&self, label: &str) -> bool {
        label.is_empty() || self.labels.contains("*") || self.labels.contains(label)
    }

    /// The fraction that ApplicationMasters may hold on nodes with `label`, if it is limited.
    pub fn am_share(&self, label: &str) -> Option<f64> {
        self.partitions.get(label).or_else(|| self.partitions.get(""))?.am_share
    }

    /// The weight, if the capacity is written as one.
    pub fn capacity_weight(&self) -> Option<f64> {
        self.partitions.get("")?.capacity.get(Resource::MEMORY)?.weight()
    }

    /// `best_share` is the largest guaranteed share that the leaf has of any label.
    pub fn app_counts(&self, best_share: f64) -> Option<AppCounts> {
        // The nudge keeps 10,000 × 0.07 from being cut to 699.
        let whole = |count: f64| (count + 1e-6) as u32;
        let queue = match self.max_apps {
            AppLimit::Unlimited => return None,
            AppLimit::Fixed(count) => count,
            AppLimit::ShareOf(count) => whole(f64::from(count) * best_share),
        };
        let per_user = self.user_limit_factor.map_or(queue, |factor| {
            queue.min(whole(f64::from(queue) * self.minimum_user_limit_percent / 100.0 * factor))
        });
        Some(AppCounts { queue, per_user })
    }

    /// How long an app that asks for `requested` may live.
    pub fn lifetime(&self, requested: Option<Duration>) -> Option<Duration> {
        let wanted = requested.filter(|span| !span.is_zero()).or(self.default_lifetime);
        wanted.into_iter().chain(self.maximum_lifetime).min()
    }
}

/// A queue's path, then its parent's, and so on to the root.
pub fn lineage(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('.')?.0))
}
