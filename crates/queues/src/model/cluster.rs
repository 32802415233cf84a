use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_model::Resource;
use serde::{Deserialize, Serialize};

use super::{Amount, Amounts, Ceiling, Partition, Queue};
use crate::{Rule, Setting};

/// Everything that a scheduler is told by its files.
///
/// The default is one `root.default` that a single user may fill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueueConfig {
    pub scheduler: SchedulerKind,
    pub root: Queue,
    /// Always `Dominant` for the fair scheduler, which fits every resource whatever its order.
    pub calculator: Calculator,
    /// Countable resources beside memory and vcores that the files declare.
    pub resource_types: Vec<String>,
    /// An ask is raised to this, and a smaller node is refused.
    pub minimum_allocation: Resource,
    /// An ask is rounded up to a multiple of this. A zero leaves that resource as asked.
    pub allocation_step: Resource,
    /// The largest container, which the largest node also bounds. Queues may lower it.
    pub maximum_allocation: Ceiling,
    /// A higher app priority is cut to this.
    pub maximum_priority: i32,
    /// How many apps one user may run at once over all queues. Further ones wait.
    pub max_running_apps_per_user: Option<u32>,
    /// Exceptions to `max_running_apps_per_user`.
    pub max_running_apps_by_user: BTreeMap<String, Option<u32>>,
    /// Labels whose idle nodes also serve unlabelled asks. Any other label is exclusive.
    pub shared_labels: BTreeSet<String>,
    pub locality: Locality,
    pub preemption: Preemption,
    /// Applied by [`QueueConfig::place`].
    pub placement: Vec<Rule>,
    /// Whether `placement` also applies to apps that name a queue other than `default`.
    pub placement_overrides: bool,
    /// The format that this came from, so that advice names settings as the operator wrote them.
    pub dialect: Dialect,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SchedulerKind {
    #[default]
    Capacity,
    Fair,
    /// One `root.default` without limits, served by priority and then arrival.
    Fifo,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Calculator {
    /// Only memory is compared and fitted, and every container has one vcore.
    #[default]
    Memory,
    /// Every resource is fitted, and amounts compare by their largest share of the cluster.
    Dominant,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    #[default]
    Toml,
    /// `capacity-scheduler.xml` or a fair allocation file, with `yarn-site.xml`.
    Hadoop {
        /// The settings that `creel.toml` overrides.
        set_in_toml: BTreeSet<Setting>,
    },
}

/// How long an ask waits for the place that it names. YARN counts missed offers, of which each
/// node makes one per heartbeat.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Locality {
    /// The FIFO scheduler prefers the named place but never waits for it.
    NoWait,
    Capacity {
        /// Offers to miss before another node of the rack will do. `None` does not wait.
        node_delay: Option<u32>,
        /// Further offers to miss before any node will do. `None` derives it from the ask.
        rack_additional_delay: Option<u32>,
        /// Whether a rack-local grant restarts the count, as a node-local one does.
        rack_full_reset: bool,
    },
    /// Offers to miss at each level, as a fraction of the number of nodes. `None` does not wait.
    Fair { node_threshold: Option<f64>, rack_threshold: Option<f64> },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preemption {
    Off,
    Capacity(CapacityPreemption),
    Fair(FairPreemption),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CapacityPreemption {
    /// The time between rounds.
    pub interval: Duration,
    /// The time from a warning to the kill.
    pub wait_before_kill: Duration,
    /// The fraction of the cluster that one round may take.
    pub round_limit: f64,
    /// A queue gives nothing until it is over its guarantee by this fraction.
    pub dead_zone: f64,
    /// The fraction of a queue's excess that one round takes.
    pub termination_factor: f64,
    /// If set, queues that have their guarantee also preempt towards their ideal share, and
    /// such victims get this long before the kill.
    pub balance_wait: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FairPreemption {
    /// Nothing is preempted until the cluster's busiest resource is used beyond this fraction.
    pub utilization_threshold: f64,
    /// The time from a warning to the kill.
    pub wait_before_kill: Duration,
}

impl SchedulerKind {
    /// Also the name of the bundled policy.
    pub fn name(self) -> &'static str {
        match self {
            Self::Capacity => "capacity",
            Self::Fair => "fair",
            Self::Fifo => "fifo",
        }
    }
}

impl QueueConfig {
    /// The node labels that it names.
    pub fn labels(&self) -> BTreeSet<String> {
        let named = self.queues().flat_map(|queue| {
            queue.partitions.keys().chain(&queue.labels).chain(&queue.default_label)
        });
        named.chain(&self.shared_labels).filter(|label| *label != "*").cloned().collect()
    }

    /// Every declared queue, parents first.
    pub fn queues(&self) -> impl Iterator<Item = &Queue> {
        let mut stack = vec![&self.root];
        std::iter::from_fn(move || {
            let queue = stack.pop()?;
            stack.extend(queue.children.iter().rev());
            Some(queue)
        })
    }

    /// A declared queue, by its full path.
    pub fn queue(&self, path: &str) -> Option<&Queue> {
        let mut names = path.split('.');
        let root = (names.next() == Some("root")).then_some(&self.root)?;
        names.try_fold(root, |queue, name| queue.children.iter().find(|it| it.name() == name))
    }

    /// How many apps `user` may run at once over all queues.
    pub fn max_running_apps_of(&self, user: &str) -> Option<u32> {
        *self.max_running_apps_by_user.get(user).unwrap_or(&self.max_running_apps_per_user)
    }
}

impl Default for QueueConfig {
    fn default() -> Self {
        let whole = |path| {
            let capacity = Amounts::all(Amount::Percent(100.0));
            let unlabelled = Partition { capacity, ..Partition::default() };
            Queue { partitions: [(String::new(), unlabelled)].into(), ..Queue::new(path) }
        };
        let root = Queue {
            leaf: false,
            order: super::Order::Utilization,
            children: vec![whole("root.default")],
            ..whole("root")
        };
        Self {
            scheduler: SchedulerKind::Capacity,
            root,
            calculator: Calculator::Dominant,
            resource_types: Vec::new(),
            minimum_allocation: Resource::new(128, 1),
            allocation_step: Resource::new(128, 1),
            maximum_allocation: Ceiling::default(),
            maximum_priority: i32::MAX,
            max_running_apps_per_user: None,
            max_running_apps_by_user: BTreeMap::new(),
            shared_labels: BTreeSet::new(),
            locality: Locality::Capacity {
                node_delay: Some(40),
                rack_additional_delay: None,
                rack_full_reset: true,
            },
            preemption: Preemption::Off,
            placement: Vec::new(),
            placement_overrides: false,
            dialect: Dialect::Toml,
        }
    }
}
