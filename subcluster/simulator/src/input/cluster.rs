//! The nodes of a run: the input's own, reshaped by the command line.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use creel_model::{Mebibytes, Resource};

use super::Scenario;
use crate::workload::{App, DEFAULT_RACK, MAX_NODES, Node};

/// The node that Hadoop's Scheduler Load Simulator assumes.
const DEFAULT_NODE: Resource = Resource::new(10 * 1024, 10);

/// A trace that names no cluster gets one that its work fills this much on average.
const DEFAULT_LOAD: f64 = 0.5;

/// Changes to the cluster that the input describes.
#[derive(Clone, Debug, Default)]
pub struct ClusterShape {
    pub nodes: Option<usize>,
    pub memory: Option<Mebibytes>,
    pub vcores: Option<u64>,
}

pub(super) fn default_node(host: String, rack: String) -> Node {
    Node { host, rack, label: None, capacity: DEFAULT_NODE }
}

impl ClusterShape {
    pub(super) fn apply(&self, scenario: &mut Scenario) -> Result<()> {
        ensure!(
            self.nodes.is_none() || scenario.layout.is_none(),
            "--nodes cannot tell which subclusters to change; edit each `count` in the scenario"
        );
        let Scenario { nodes, apps, notes, .. } = scenario;
        let described = nodes.len();
        if described == 0 {
            nodes.push(default_node("node1".into(), DEFAULT_RACK.into()));
        }
        for Node { capacity, .. } in nodes.iter_mut() {
            capacity.memory_mb = self.memory.map_or(capacity.memory_mb, |memory| memory.0);
            capacity.vcores = self.vcores.unwrap_or(capacity.vcores);
        }
        let count = match (self.nodes, described) {
            (Some(count), _) => count,
            (None, 0) => {
                let (count, size) = (nodes_needed(apps, &nodes[0].capacity), &nodes[0].capacity);
                notes.push(format!(
                    "The input names no cluster, so this one is sized to be about half full: \
                     {count} × ({size}). --nodes changes that."
                ));
                count
            }
            (None, described) => described,
        };
        ensure!((1..=MAX_NODES).contains(&count), "a cluster has from 1 to {MAX_NODES} nodes");
        resize(nodes, count);
        Ok(())
    }
}

/// Drops the last nodes, or adds copies of those that there are, in turn.
fn resize(nodes: &mut Vec<Node>, count: usize) {
    let taken: HashSet<String> = nodes.iter().map(|node| node.host.clone()).collect();
    let hosts = (1..).map(|number| format!("node{number}")).filter(|host| !taken.contains(host));
    let copies = nodes.clone().into_iter().cycle().zip(hosts);
    let missing = count.saturating_sub(nodes.len());
    nodes.extend(copies.take(missing).map(|(node, host)| Node { host, ..node }));
    nodes.truncate(count);
}

fn nodes_needed(apps: &[App], node: &Resource) -> usize {
    let (mut node_seconds, mut last_end) = (0.0, 1.0_f64);
    for app in apps {
        for tasks in app.tasks() {
            let memory = tasks.size.memory_mb as f64 / node.memory_mb.max(1) as f64;
            let vcores = tasks.size.vcores as f64 / node.vcores.max(1) as f64;
            node_seconds +=
                memory.max(vcores) * f64::from(tasks.count) * tasks.duration.as_secs_f64();
            last_end = last_end.max((app.at + tasks.duration - apps[0].at).as_secs_f64());
        }
    }
    ((node_seconds / last_end / DEFAULT_LOAD).ceil() as usize).clamp(1, MAX_NODES)
}
