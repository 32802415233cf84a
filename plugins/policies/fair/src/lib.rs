//! FairScheduler's order: each queue ranks its children by its own `schedulingPolicy`.
//!
//! On queues that were not written for FairScheduler, where first-in-first-out is the default
//! rather than a choice, the apps of every queue share it fairly.

use creel_sdk::scheduling::{Cluster, Key, Ordering, Row, Scheduling, key_by};

#[derive(Default)]
pub struct Fair;

impl Scheduling for Fair {
    fn key(&mut self, cluster: &Cluster, row: &Row) -> Key {
        let parent = cluster.queue(row.parent);
        let as_written =
            !row.is_app || matches!(cluster.root().ordering, Ordering::Fair | Ordering::Drf);
        key_by(if as_written { parent.ordering } else { Ordering::Fair }, parent, row)
    }
}

creel_sdk::no_settings!(Fair);
creel_sdk::export_scheduling!(Fair);
