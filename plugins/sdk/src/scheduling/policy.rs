use super::{AskRow, Cluster, Interests, Key, NodeRow, Row, VictimRow};
use crate::Settings;

/// Each method's default is what YARN does. An answer may be infinite, but not NaN.
pub trait Scheduling: Settings {
    /// Which optional facts and calls the policy wants. Asked once.
    fn interests(&self) -> Interests {
        Interests::default()
    }

    /// Ranks a queue or an app among its siblings. Asked again whenever the row changes.
    fn key(&mut self, cluster: &Cluster, row: &Row) -> Key {
        cluster.configured_key(row)
    }

    /// Scores a node that has room for a container; the smallest score wins.
    /// Needs [`Interests::scores_nodes`].
    fn score_node(&mut self, _cluster: &Cluster, _ask: &AskRow, _node: &NodeRow) -> f64 {
        0.0
    }

    /// Scores a container of a leaf queue that must give some up; the smallest score is taken
    /// first, and equal scores keep YARN's order. Needs [`Interests::scores_victims`].
    fn score_victim(&mut self, _cluster: &Cluster, _queue: u32, _victim: &VictimRow) -> f64 {
        0.0
    }
}
