//! FairScheduler's order: each queue ranks its children by its own `schedulingPolicy`.
//!
//! On queues that were not written for FairScheduler, where first-in-first-out is the default
//! rather than a choice, the apps of every queue share it fairly.

use creel_sdk::scheduling::{Cluster, Key, Ordering, Row, Scheduling, key_by};

#[derive(Default)]
pub struct Fair;

impl Scheduling for Fair {
    fn key(&mut self, cluster: &Cluster, row: &Row) -> Key {
        match cluster.root().ordering {
            Ordering::Fair | Ordering::Drf => cluster.configured_key(row),
            _ if row.is_app => key_by(Ordering::Fair, cluster.queue(row.parent), row),
            _ => cluster.configured_key(row),
        }
    }
}

creel_sdk::no_settings!(Fair);
creel_sdk::export_scheduling!(Fair);
