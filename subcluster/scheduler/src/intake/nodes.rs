use creel_model::{ErrorKind, NodeId, Time, YarnError, abridge};
use creel_queues::Setting;

use crate::state::{Node, NodeIx, Partition, PartitionIx, Quantity};
use crate::{NodeSpec, Scheduler};

/// Labels that a scheduler keeps track of, over its lifetime.
const MAX_LABELS: usize = 1024;
/// The most of one resource on one node, which keeps the cluster's sums exact.
const MAX_NODE_AMOUNT: u64 = 1 << 36;

impl Scheduler {
    /// Adds a usable node. One that is known already takes the new description, and keeps its
    /// containers.
    pub fn add_node(&mut self, spec: NodeSpec, now: Time) -> Result<(), YarnError> {
        let names = self.names.with(spec.capacity.named.keys())?;
        let capacity = names.quantity(&spec.capacity);
        self.check_node_size(&spec, capacity)?;
        let partition = self.partition_for(spec.label.as_deref().unwrap_or_default())?;
        let known = self.cluster.find(&spec.id);
        let node = known.map(|node| &self.cluster.nodes[node]);
        if node.is_some_and(|node| node.partition != partition && node.containers > 0) {
            return Err(ErrorKind::Refused.because(format!(
                "Node {} cannot change its label while it runs containers; let them end first",
                spec.id
            )));
        }
        self.names = names;
        let node = match known {
            None => self.cluster.add(Node::new(spec.id, &spec.rack, partition, capacity)),
            Some(node) => {
                self.unreserve(node);
                self.cluster.alter(node, |node| {
                    (node.rack, node.partition) = (spec.rack.into(), partition);
                    (node.capacity, node.usable, node.described_in) = (capacity, true, 0);
                });
                node
            }
        };
        self.node_gained_space(node);
        self.resize(now);
        Ok(())
    }

    /// An unusable node keeps its containers, and gets no more.
    pub fn set_node_usable(&mut self, id: &NodeId, usable: bool, now: Time) {
        let Some(node) = self.cluster.find(id) else { return };
        if self.cluster.nodes[node].usable != usable {
            self.unreserve(node);
            self.cluster.alter(node, |node| node.usable = usable);
            self.node_gained_space(node);
            self.resize(now);
        }
    }

    /// Any container that is still on the node is released.
    pub fn remove_node(&mut self, id: &NodeId, now: Time) {
        let Some(node) = self.cluster.find(id) else { return };
        self.unreserve(node);
        if self.cluster.nodes[node].containers > 0 {
            let all = self.apps.iter().flat_map(|(_, app)| app.containers());
            let left: Vec<_> = all.filter(|(_, it)| it.node == node).map(|(id, _)| id).collect();
            left.into_iter().for_each(|container| self.release(container, now));
        }
        self.cluster.remove(node);
        self.resize(now);
    }

    fn resize(&mut self, now: Time) {
        self.hear(now);
        self.stale.limits = true;
    }

    pub(crate) fn node_gained_space(&mut self, node: NodeIx) {
        if !self.cluster.partitions[self.cluster.nodes[node].partition].reserved.is_empty() {
            self.freed_nodes.push(node);
        }
    }

    fn check_node_size(&self, spec: &NodeSpec, capacity: Quantity) -> Result<(), YarnError> {
        let minimum = self.cluster.calculator.minimum;
        let short =
            self.names.all().iter().enumerate().take(2).find(|(n, _)| capacity[*n] < minimum[*n]);
        if let Some((_, resource)) = short {
            return Err(ErrorKind::Refused.because(format!(
                "Node {} offers {}, less than the minimum allocation of {}; give the node more \
                 (yarn.nodemanager.resource.*, or [node] in creel.toml), or lower {}",
                spec.id,
                spec.capacity,
                self.names.resource(minimum),
                self.config.setting_name(Setting::MinimumAllocation, None, resource),
            )));
        }
        match spec.capacity.amounts().find(|(_, amount)| *amount > MAX_NODE_AMOUNT) {
            None => Ok(()),
            Some((resource, amount)) => Err(ErrorKind::Refused.because(format!(
                "Node {} offers {amount} {resource}, and the most is {MAX_NODE_AMOUNT}; \
                 count it in larger units",
                spec.id
            ))),
        }
    }

    /// The partition of the nodes with `label`, which is made if need be.
    pub(crate) fn partition_for(&mut self, label: &str) -> Result<PartitionIx, YarnError> {
        if let Some(partition) = self.cluster.partition(label) {
            return Ok(partition);
        }
        if self.cluster.partitions.len() > MAX_LABELS {
            return Err(ErrorKind::Refused.because(format!(
                "A cluster has at most {MAX_LABELS} node labels, so there is no room for {}; \
                 use one that it has",
                abridge(label.into(), 256)
            )));
        }
        let mut partition = Partition::default();
        partition.label = label.into();
        self.stale.limits = true;
        Ok(self.cluster.partitions.insert(partition))
    }
}
