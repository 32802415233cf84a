use creel_model::{ContainerId, ErrorKind, NodeId, Time, YarnError, abridge};
use creel_queues::Setting;

use crate::state::{
    AppIx, Change, Container, Node, NodeIx, Partition, PartitionIx, Quantity, Shapes,
};
use crate::{NodeSpec, Scheduler};

/// Labels that a scheduler keeps track of, over its lifetime.
const MAX_LABELS: usize = 1024;
/// The most of one resource on one node, which keeps the cluster's sums exact.
const MAX_NODE_AMOUNT: u64 = 1 << 36;

impl Scheduler {
    /// Adds a usable node. One that is known already takes the new description, and keeps its
    /// containers.
    pub fn add_node(&mut self, spec: NodeSpec, now: Time) -> Result<(), YarnError> {
        self.check_minimum(&spec)?;
        let id = spec.id.clone();
        if self.cluster.find(&id).is_some() {
            self.update_node(spec, now)?;
            self.set_node_usable(&id, true, now);
            return Ok(());
        }
        let (partition, capacity) = self.take_in(&spec)?;
        let node = self.cluster.add(Node::new(id, &spec.rack, partition, capacity));
        self.node_gained_space(node);
        self.note_new_size(now);
        Ok(())
    }

    /// Changes a node's rack, label or capacity. Its containers stay, even if they no longer fit,
    /// and count under the new label.
    pub fn update_node(&mut self, spec: NodeSpec, now: Time) -> Result<(), YarnError> {
        let unknown = || ErrorKind::Refused.because(format!("there is no node {}", spec.id));
        let node = self.cluster.find(&spec.id).ok_or_else(unknown)?;
        let (partition, capacity) = self.take_in(&spec)?;
        self.unreserve(node);
        let old = self.cluster.nodes[node].partition;
        if old != partition {
            for (app, id) in self.containers_on(node) {
                self.relabel(app, id, old, partition);
            }
        }
        self.cluster.alter(node, |node| {
            (node.rack, node.partition) = (spec.rack.into(), partition);
            (node.capacity, node.described_in) = (capacity, 0);
        });
        self.cluster.excuse(node);
        self.node_gained_space(node);
        self.note_new_size(now);
        Ok(())
    }

    /// Learns of a node's label and resources, or of neither.
    fn take_in(&mut self, spec: &NodeSpec) -> Result<(PartitionIx, Quantity), YarnError> {
        check_maximum(spec)?;
        let names = self.names.with(spec.capacity.named.keys())?;
        let partition = self.partition_for(spec.label.as_deref().unwrap_or_default())?;
        self.set_names(names);
        Ok((partition, self.names.quantity(&spec.capacity)))
    }

    fn relabel(&mut self, app: AppIx, id: ContainerId, from: PartitionIx, to: PartitionIx) {
        let Some(old) = self.apps[app].container(id) else { return };
        let borrowed = old.borrowed && to != PartitionIx::UNLABELLED;
        self.apps[app].add_container(id, Container { partition: to, borrowed, ..old });
        self.book(app, from, -Change::container(old.size, old.is_master));
        self.book(app, to, Change::container(old.size, old.is_master));
    }

    fn containers_on(&self, node: NodeIx) -> Vec<(AppIx, ContainerId)> {
        let all = self.apps.iter().flat_map(|(index, app)| {
            app.containers().filter(|(_, it)| it.node == node).map(move |(id, _)| (index, id))
        });
        all.take(self.cluster.nodes[node].containers as usize).collect()
    }

    /// An unusable node keeps its containers, and gets no more.
    pub fn set_node_usable(&mut self, id: &NodeId, usable: bool, now: Time) {
        let Some(node) = self.cluster.find(id) else { return };
        if self.cluster.nodes[node].usable != usable {
            self.unreserve(node);
            self.cluster.set_usable(node, usable);
            self.node_gained_space(node);
            self.note_new_size(now);
        }
    }

    /// Any container that is still on the node is released.
    pub fn remove_node(&mut self, id: &NodeId, now: Time) {
        let Some(node) = self.cluster.find(id) else { return };
        self.unreserve(node);
        for (_, container) in self.containers_on(node) {
            self.release(container, now);
        }
        self.cluster.remove(node);
        self.note_new_size(now);
    }

    pub(crate) fn node_gained_space(&mut self, node: NodeIx) {
        let record = &self.cluster.nodes[node];
        let has_space = record.is_open() || record.reservation.is_some();
        if has_space && !self.cluster.partitions[record.partition].reserved.is_empty() {
            self.freed_nodes.push(node);
        }
    }

    fn check_minimum(&self, spec: &NodeSpec) -> Result<(), YarnError> {
        let (capacity, minimum) =
            (self.names.quantity(&spec.capacity), self.cluster.calculator.minimum);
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
        Ok(())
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
        (partition.label, partition.shapes) = (label.into(), Shapes::new(&self.cluster.calculator));
        self.stale.limits = true;
        Ok(self.cluster.partitions.insert(partition))
    }
}

fn check_maximum(spec: &NodeSpec) -> Result<(), YarnError> {
    match spec.capacity.amounts().find(|(_, amount)| *amount > MAX_NODE_AMOUNT) {
        None => Ok(()),
        Some((resource, amount)) => Err(ErrorKind::Refused.because(format!(
            "Node {} offers {amount} {resource}, and the most is {MAX_NODE_AMOUNT}; \
                 count it in larger units",
            spec.id
        ))),
    }
}
