//! CapacityScheduler's order: each queue ranks its children by its own `ordering-policy`.

use creel_sdk::scheduling::{Cluster, Key, Row, Scheduling};

#[derive(Default)]
pub struct Capacity;

impl Scheduling for Capacity {
    fn key(&mut self, cluster: &Cluster, row: &Row) -> Key {
        cluster.configured_key(row)
    }
}

creel_sdk::no_settings!(Capacity);
creel_sdk::export_scheduling!(Capacity);
