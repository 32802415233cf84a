//! Names for the columns of the host's rows.

use std::time::Duration;

/// Orders siblings: the smallest goes first, compared from the left. Tied apps go by arrival,
/// and tied queues by name.
pub type Key = [f64; 3];

/// The optional facts and calls that a policy wants. One that wants none pays for none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interests {
    /// Wants to call [`Cluster::app`](super::Cluster::app).
    pub reads_apps: bool,
    pub scores_nodes: bool,
    pub scores_victims: bool,
    /// Keys depend on the time, and should be asked for again this often.
    pub rekey_every: Option<Duration>,
}

/// One resource, in fractions of all that the nodes with the row's label have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub used: f64,
    pub guaranteed: f64,
}

/// A queue or an app, as it stands on the nodes of one label. Reserved space counts as used.
#[derive(Clone, Copy, Debug, Default)]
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
    pub(super) fn read(columns: &[f64; 16]) -> Self {
        Self {
            is_app: columns[0] != 0.0,
            id: whole(columns[1]),
            parent: whole(columns[2]),
            priority: whole(columns[3]).cast_signed(),
            weight: columns[4],
            submitted: columns[5],
            used_mb: columns[6],
            used_vcores: columns[7],
            demand_mb: columns[8],
            demand_vcores: columns[9],
            guaranteed_mb: columns[10],
            guaranteed_share: columns[11],
            dominant: Share { used: columns[12], guaranteed: columns[13] },
            second: Share { used: columns[14], guaranteed: columns[15] },
        }
    }
}

/// The bits of a `u32` or an `i32` that came as a column. `as` would check the range, which takes
/// longer than most keys.
fn whole(column: f64) -> u32 {
    /// A sum this large has its units in the lowest bit.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    (column + SHIFT).to_bits() as u32
}

/// The container for which a node is being chosen.
#[derive(Clone, Copy, Debug, Default)]
pub struct AskRow {
    pub app: u32,
    pub queue: u32,
    pub is_master: bool,
    pub memory_mb: f64,
    pub vcores: f64,
}

impl AskRow {
    pub(super) fn read(&[app, queue, is_master, memory_mb, vcores]: &[f64; 5]) -> Self {
        Self {
            app: app as u32,
            queue: queue as u32,
            is_master: is_master != 0.0,
            memory_mb,
            vcores,
        }
    }
}

/// A node, before the container is placed on it.
#[derive(Clone, Copy, Debug, Default)]
pub struct NodeRow {
    pub id: u32,
    pub containers: u32,
    pub free_mb: f64,
    pub free_vcores: f64,
    pub total_mb: f64,
    pub total_vcores: f64,
}

impl NodeRow {
    pub(super) fn read(columns: &[f64; 6]) -> Self {
        let [id, containers, free_mb, free_vcores, total_mb, total_vcores] = *columns;
        let (id, containers) = (id as u32, containers as u32);
        Self { id, containers, free_mb, free_vcores, total_mb, total_vcores }
    }
}

/// A running container that preemption could take.
#[derive(Clone, Copy, Debug, Default)]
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
    pub(super) fn read(columns: &[f64; 6]) -> Self {
        let [app, app_priority, request_priority, started, memory_mb, vcores] = *columns;
        let (app_priority, request_priority) = (app_priority as i32, request_priority as i32);
        Self { app: app as u32, app_priority, request_priority, started, memory_mb, vcores }
    }
}
