//! Apps tagged `urgent` go first, get the fast rack, and are preempted last.

use creel_sdk::scheduling::{AskRow, Cluster, Interests, Key, NodeRow, Row, Scheduling, VictimRow};

/// The fields are the `[settings]` of plugin.toml.
#[derive(serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Policy {
    fast_rack: Option<String>,
}

fn is_urgent(cluster: &Cluster, app: u32) -> bool {
    cluster.app(app).tags.iter().any(|tag| tag == "urgent")
}

// In every answer, the smallest goes first.
impl Scheduling for Policy {
    fn interests(&self) -> Interests {
        Interests { reads_apps: true, scores_nodes: true, scores_victims: true, rekey_every: None }
    }

    fn key(&mut self, cluster: &Cluster, row: &Row) -> Key {
        let usual @ [first, second, _] = cluster.configured_key(row);
        if row.is_app { [f64::from(!is_urgent(cluster, row.id)), first, second] } else { usual }
    }

    fn score_node(&mut self, cluster: &Cluster, ask: &AskRow, node: &NodeRow) -> f64 {
        let is_fast = self.fast_rack.as_ref() == Some(&cluster.node(node.id).rack);
        f64::from(is_fast != is_urgent(cluster, ask.app))
    }

    fn score_victim(&mut self, cluster: &Cluster, _queue: u32, victim: &VictimRow) -> f64 {
        f64::from(is_urgent(cluster, victim.app))
    }
}

creel_sdk::export_scheduling!(Policy);
