//! What a scheduler asks of its policy.
//!
//! The scheduler owns limits, shares and the ordered indexes. A policy only orders things that
//! the scheduler would allow anyway, so no answer can break a limit.
//!
//! Text is told once, under small integer ids, and always before a row uses the id. Rows hold
//! numbers alone, and `columns` flattens each for a cheap crossing into WebAssembly.
//! Times are in milliseconds, on the clock that `now` reads.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Fault;

/// Orders siblings: the smallest goes first, compared from the left. Tied apps go in order of
/// arrival and tied queues in order of name, created ones last. Infinities are allowed; NaN fails the call.
pub type Key = [f64; 3];

/// The most nodes that [`SchedulingPolicy::score_nodes`] is shown at once.
pub const NODE_SHORTLIST: usize = 8;

/// The most containers that [`SchedulingPolicy::score_victims`] is shown at once.
pub const VICTIM_SHORTLIST: usize = 256;

/// Chooses the order of queues and apps and, if it wants to, nodes and preemption victims.
///
/// Each method that answers appends one value per row to its empty `out`, in the rows' order.
///
/// After a [`Fault`] the policy may have lost all that it was told. The scheduler carries on with
/// the keys it has and its own choice of nodes and victims. A moment later it starts again from
/// [`SchedulingPolicy::describe_queues`].
pub trait SchedulingPolicy: Send {
    /// Adds queues, or replaces those whose ids are known. Parents come before their children.
    /// This is the first call, and it is repeated when the configuration changes.
    fn describe_queues(&mut self, queues: &[QueueFacts]) -> Result<(), Fault>;

    /// What the policy wants to do for the children of `queue`, once that has been described.
    /// The answer can differ between queues, so that each subtree can have its own policy.
    fn interests(&self, queue: u32) -> Interests;

    /// Adds apps, or replaces those whose ids are known: an id is used again after its app ends,
    /// and an app is described again after it moves. Needs [`Interests::reads_apps`].
    fn describe_apps(&mut self, apps: &[AppFacts]) -> Result<(), Fault>;

    /// Adds or replaces nodes, each just before its first shortlist.
    fn describe_nodes(&mut self, nodes: &[NodeFacts]) -> Result<(), Fault>;

    /// Gives a key to each queue and app that changed since the last call. A placement costs
    /// at most one call. Rows that have nothing to place, or no sibling to compete with, may
    /// be left out.
    fn keys(&mut self, now: f64, rows: &[Row], out: &mut Vec<Key>) -> Result<(), Fault>;

    /// Scores nodes for one container; the smallest score wins, and the earlier row wins a tie.
    /// All have room and the same locality. The list holds both the emptiest and the fullest
    /// of such nodes. Needs [`Interests::scores_nodes`].
    fn score_nodes(
        &mut self,
        now: f64,
        ask: &AskRow,
        nodes: &[NodeRow],
        out: &mut Vec<f64>,
    ) -> Result<(), Fault>;

    /// Scores containers of the leaf `queue`, which must give some up; the smallest score is
    /// taken first, and the earlier row on a tie. They come in YARN's order, which equal scores
    /// therefore keep. ApplicationMasters are never listed, since they always go last.
    /// Needs [`Interests::scores_victims`].
    fn score_victims(
        &mut self,
        now: f64,
        queue: u32,
        victims: &[VictimRow],
        out: &mut Vec<f64>,
    ) -> Result<(), Fault>;
}

/// The optional calls that a policy wants. One that wants none pays for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interests {
    /// Wants [`AppFacts`] before an app's id appears in a row.
    pub reads_apps: bool,
    pub scores_nodes: bool,
    pub scores_victims: bool,
    /// Keys depend on the time, and should be asked for again this often.
    pub rekey_every: Option<Duration>,
}

/// The order that a queue's configuration asks for among its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ordering {
    /// Higher priority first.
    Fifo,
    /// By memory. Those below `min(guarantee, demand)` go first, by their fraction of it; the
    /// rest go by `used / weight`, and those of weight 0 last, by `used`.
    Fair,
    /// Those whose [`Row::dominant`] resource is below its guarantee go first, by their fraction
    /// of it; the rest go by its share over their weight. [`Row::second`] breaks ties likewise.
    Drf,
    /// By `dominant.used / guaranteed_share`, then the larger guarantee. Queues with no
    /// guarantee go last, by `dominant.used`.
    Utilization,
    /// As `Utilization`, but among queues on the same side of their guarantee the higher
    /// priority goes first.
    PriorityUtilization,
}

#[derive(Clone, Debug, PartialEq)]
pub struct QueueFacts {
    pub id: u32,
    /// `None` for root.
    pub parent: Option<u32>,
    /// Such as `root.etl.nightly`.
    pub path: String,
    pub leaf: bool,
    pub ordering: Ordering,
    /// Weigh each app by `log2(1 + demand_mb)`, so that large apps get more.
    pub size_based_weight: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct AppFacts {
    pub id: u32,
    pub queue: u32,
    /// Such as `application_1700000000000_0001`.
    pub application_id: String,
    pub name: String,
    pub user: String,
    pub tags: Vec<String>,
    pub priority: i32,
    pub submitted: f64,
    /// When its lifetime runs out.
    pub deadline: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeFacts {
    pub id: u32,
    pub host: String,
    pub rack: String,
    pub label: Option<String>,
}

/// One resource of a [`Row`], in fractions of all that the nodes with the row's label have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Share {
    pub used: f64,
    pub guaranteed: f64,
}

/// A queue or an app, as it stands on the nodes of one label. Reserved space counts as used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Row {
    /// Apps and queues are numbered apart.
    pub is_app: bool,
    pub id: u32,
    /// The queue among whose children this one is ranked.
    pub parent: u32,
    pub priority: i32,
    /// 1 for an app.
    pub weight: f64,
    /// When an app was submitted; 0 for a queue.
    pub submitted: f64,
    pub used_mb: f64,
    pub used_vcores: f64,
    /// Used and still wanted together.
    pub demand_mb: f64,
    pub demand_vcores: f64,
    /// A capacity queue's guarantee or a fair queue's minimum; 0 for an app.
    pub guaranteed_mb: f64,
    /// The guarantee's largest fraction of any resource that the scheduler counts.
    pub guaranteed_share: f64,
    /// The counted resource of which it uses the largest fraction.
    pub dominant: Share,
    /// The next largest; zeros if only memory is counted.
    pub second: Share,
}

impl Row {
    pub const WIDTH: usize = 16;

    /// The fields in the order declared.
    pub fn columns(&self) -> [f64; Self::WIDTH] {
        [
            self.is_app.into(),
            self.id.into(),
            self.parent.into(),
            self.priority.into(),
            self.weight,
            self.submitted,
            self.used_mb,
            self.used_vcores,
            self.demand_mb,
            self.demand_vcores,
            self.guaranteed_mb,
            self.guaranteed_share,
            self.dominant.used,
            self.dominant.guaranteed,
            self.second.used,
            self.second.guaranteed,
        ]
    }
}

/// The container for which a node is being chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct AskRow {
    pub app: u32,
    pub queue: u32,
    pub is_master: bool,
    pub memory_mb: f64,
    pub vcores: f64,
}

impl AskRow {
    pub const WIDTH: usize = 5;

    /// The fields in the order declared.
    pub fn columns(&self) -> [f64; Self::WIDTH] {
        [self.app.into(), self.queue.into(), self.is_master.into(), self.memory_mb, self.vcores]
    }
}

/// A node, before the container is placed on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct NodeRow {
    pub id: u32,
    pub containers: u32,
    pub free_mb: f64,
    pub free_vcores: f64,
    pub total_mb: f64,
    pub total_vcores: f64,
}

impl NodeRow {
    pub const WIDTH: usize = 6;

    /// The fields in the order declared.
    pub fn columns(&self) -> [f64; Self::WIDTH] {
        let Self { id, containers, free_mb, free_vcores, total_mb, total_vcores } = *self;
        [id.into(), containers.into(), free_mb, free_vcores, total_mb, total_vcores]
    }
}

/// A running container that preemption could take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct VictimRow {
    pub app: u32,
    pub app_priority: i32,
    /// Of the request that it answered; a smaller number matters more to its app.
    pub request_priority: i32,
    pub started: f64,
    pub memory_mb: f64,
    pub vcores: f64,
}

impl VictimRow {
    pub const WIDTH: usize = 6;

    /// The fields in the order declared.
    pub fn columns(&self) -> [f64; Self::WIDTH] {
        let Self { app, app_priority, request_priority, started, memory_mb, vcores } = *self;
        [app.into(), app_priority.into(), request_priority.into(), started, memory_mb, vcores]
    }
}
