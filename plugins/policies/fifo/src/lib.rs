//! Serves the apps of every queue by priority, then by arrival. Queues keep their configured order.

use creel_sdk::scheduling::{Cluster, Key, Ordering, Row, Scheduling, key_by};

#[derive(Default)]
pub struct Fifo;

impl Scheduling for Fifo {
    fn key(&mut self, cluster: &Cluster, row: &Row) -> Key {
        match row.is_app {
            true => key_by(Ordering::Fifo, cluster.queue(row.parent), row),
            false => cluster.configured_key(row),
        }
    }
}

creel_sdk::no_settings!(Fifo);
creel_sdk::export_scheduling!(Fifo);
