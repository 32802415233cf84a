//! Puts each container on the fullest node that has room, which leaves other nodes wholly free:
//! for large containers, or to be switched off.

use creel_sdk::scheduling::{AskRow, Cluster, Interests, NodeRow, Scheduling};

#[derive(Default)]
struct Binpack;

impl Scheduling for Binpack {
    fn interests(&self) -> Interests {
        Interests { scores_nodes: true, ..Interests::default() }
    }

    fn score_node(&mut self, _: &Cluster, ask: &AskRow, node: &NodeRow) -> f64 {
        let memory_left = (node.free_mb - ask.memory_mb) / node.total_mb.max(1.0);
        let vcores_left = (node.free_vcores - ask.vcores).max(0.0) / node.total_vcores.max(1.0);
        // An empty node is opened last, even if this container would fill it.
        let opening = if node.containers == 0 { 2.0 } else { 0.0 };
        opening + memory_left + vcores_left
    }
}

creel_sdk::no_settings!(Binpack);
creel_sdk::export_scheduling!(Binpack);
