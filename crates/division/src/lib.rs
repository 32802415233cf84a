//! Dividing the federation's queues among subclusters, and choosing apps to move between them.
//!
//! Loads go in and plans come out, so the router and the simulator run the same code.
//! [`divide`] walks the `tree` of queues once for each resource. Among each set of siblings,
//! `contest` finds where each should run, and `bounds` puts its guarantee and maximum there.

mod bounds;
mod contest;
mod ledger;
mod moves;
mod parts;
mod tree;

use std::collections::BTreeSet;
use std::time::Duration;

use creel_model::{Load, QueueLoad, Resource};
use creel_queues::lineage;

pub use moves::{Move, Waiter, choose_moves, is_due};
pub use parts::divide;

/// How often loads should be read, queues divided and apps moved.
pub const ROUND: Duration = Duration::from_secs(2);

/// One subcluster.
#[derive(Clone, Debug, Default)]
pub struct Site {
    pub load: Load,
    /// Queues whose rules keep them, and all below them, out of it.
    pub barred: BTreeSet<String>,
    pub takes_new_apps: bool,
}

/// An amount of one resource in each site.
type Row = Vec<f64>;

impl Site {
    fn allows(&self, queue: &str) -> bool {
        !lineage(queue).any(|path| self.barred.contains(path))
    }

    fn fits(&self, need: &Resource, room: &Resource) -> bool {
        let counts = |name: &str| self.load.counts_vcores || name != Resource::VCORES;
        need.amounts().all(|(name, amount)| !counts(name) || amount <= room.get(name))
    }

    fn queue(&self, path: &str) -> Option<&QueueLoad> {
        self.load.queues.get(path)
    }
}

fn sum(row: &[f64]) -> f64 {
    row.iter().sum()
}
