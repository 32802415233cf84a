//! Nodes, indexed by name, rack, label and free space.

use std::collections::BTreeMap;
use std::sync::Arc;

use creel_model::NodeId;
use rustc_hash::FxHashMap;

use super::free_space::{FreeSpace, Space};
use super::prefetch::Record;
use super::reserved::Reserved;
use super::shapes::Shapes;
use super::{
    AppIx, Arena, Calculator, End, NodeIx, PartitionIx, Quantity, RESOURCES, RequestKey, Scale,
    Wants,
};

pub(crate) struct Node {
    pub(crate) id: NodeId,
    pub(crate) rack: Arc<str>,
    pub(crate) partition: PartitionIx,
    pub(crate) capacity: Quantity,
    pub(crate) used: Quantity,
    /// The part of `used` that ApplicationMasters hold.
    pub(crate) masters: Quantity,
    pub(crate) containers: u32,
    pub(crate) usable: bool,
    /// It has held more than its capacity, through no grant: it shrank, or came back that way.
    pub(crate) excused: bool,
    pub(crate) reservation: Option<Reservation>,
    /// The policy's session in which it was last described.
    pub(crate) described_in: u64,
    space: Option<Space>,
}

/// A node set aside for a container that does not fit on it yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reservation {
    pub(crate) app: AppIx,
    pub(crate) request: RequestKey,
    pub(crate) size: Quantity,
    /// Older reservations have smaller numbers.
    pub(crate) number: u64,
}

impl Record for Node {}

impl Node {
    pub(crate) fn new(id: NodeId, rack: &str, partition: PartitionIx, capacity: Quantity) -> Self {
        Self {
            id,
            rack: rack.into(),
            partition,
            capacity,
            used: Quantity::ZERO,
            masters: Quantity::ZERO,
            containers: 0,
            usable: true,
            excused: false,
            reservation: None,
            described_in: 0,
            space: None,
        }
    }

    pub(crate) fn free(&self) -> Quantity {
        self.capacity - self.used
    }

    /// Usable, not reserved, and with room for the smallest container.
    pub(crate) fn is_open(&self) -> bool {
        self.space.is_some()
    }

    /// An unusable node adds only what still runs on it to its partition's total.
    pub(crate) fn contribution(&self) -> Quantity {
        if self.usable { self.capacity } else { self.used }
    }
}

/// The nodes that carry one label, or none.
#[derive(Default)]
pub(crate) struct Partition {
    pub(crate) label: String,
    /// Its idle nodes also serve unlabelled asks.
    pub(crate) shared: bool,
    pub(crate) total: Quantity,
    /// The total that queues' limits were last worked out from.
    pub(crate) settled_total: Quantity,
    pub(crate) scale: Scale,
    pub(crate) usable_nodes: usize,
    pub(crate) shapes: Shapes,
    pub(crate) reserved: Reserved,
    /// Nodes by capacity.
    models: BTreeMap<[u64; RESOURCES], Vec<NodeIx>>,
    free_space: FreeSpace,
}

impl Partition {
    fn count_in(&mut self, node: &Node) {
        self.total += node.contribution();
        self.usable_nodes += usize::from(node.usable);
    }

    fn count_out(&mut self, node: &Node) {
        self.total -= node.contribution();
        self.usable_nodes -= usize::from(node.usable);
    }

    pub(crate) fn has_open_node(&self) -> bool {
        !self.free_space.is_empty()
    }

    pub(crate) fn on_offer(&mut self) -> Wants {
        self.shapes.on_offer(self.free_space.may_hold())
    }

    pub(crate) fn has_nodes(&self) -> bool {
        !self.models.is_empty()
    }

    /// Each capacity that nodes have, with those nodes.
    pub(crate) fn models(&self) -> impl Iterator<Item = (Quantity, &[NodeIx])> {
        let capacity = |whole: &[u64; RESOURCES]| Quantity::new(whole.map(|it| it as f64));
        self.models.iter().map(move |(whole, nodes)| (capacity(whole), &nodes[..]))
    }
}

pub(crate) struct Cluster {
    pub(crate) calculator: Calculator,
    pub(crate) nodes: Arena<NodeIx, Node>,
    pub(crate) partitions: Arena<PartitionIx, Partition>,
    /// The most of each resource that any node has.
    pub(crate) largest: Quantity,
    by_host: FxHashMap<Arc<str>, Vec<NodeIx>>,
    by_rack: FxHashMap<Arc<str>, Vec<NodeIx>>,
    by_id: FxHashMap<NodeId, NodeIx>,
}

impl Cluster {
    pub(crate) fn new(calculator: Calculator) -> Self {
        let mut partitions = Arena::default();
        partitions.insert(Partition::default());
        Self {
            calculator,
            nodes: Arena::default(),
            partitions,
            largest: Quantity::ZERO,
            by_host: FxHashMap::default(),
            by_rack: FxHashMap::default(),
            by_id: FxHashMap::default(),
        }
    }

    pub(crate) fn find(&self, id: &NodeId) -> Option<NodeIx> {
        self.by_id.get(id).copied()
    }

    pub(crate) fn partition(&self, label: &str) -> Option<PartitionIx> {
        self.partitions.iter().find(|(_, it)| it.label == label).map(|(partition, _)| partition)
    }

    pub(crate) fn partition_indexes(&self) -> impl Iterator<Item = PartitionIx> + use<> {
        (0..self.partitions.len()).map(PartitionIx::from)
    }

    pub(crate) fn on_host(&self, host: &str) -> &[NodeIx] {
        self.by_host.get(host).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn in_rack(&self, rack: &str) -> &[NodeIx] {
        self.by_rack.get(rack).map_or(&[], Vec::as_slice)
    }

    /// The open nodes that have room for `free`; with `named`, only those with named resources.
    #[inline(always)]
    pub(crate) fn with_room(
        &self,
        partition: PartitionIx,
        free: Quantity,
        named: bool,
        end: End,
    ) -> impl Iterator<Item = NodeIx> {
        let index = &self.partitions[partition].free_space;
        let nodes = index.at_least(self.calculator.counted(free), named, end);
        nodes.filter(move |node| !named || self.fits_on(*node, free))
    }

    #[inline(never)]
    fn fits_on(&self, node: NodeIx, size: Quantity) -> bool {
        self.calculator.fits(size, self.nodes[node].free())
    }

    pub(crate) fn has_room(&self, partition: PartitionIx, size: Quantity) -> bool {
        if !self.calculator.is_plain(&size) {
            return self.with_room(partition, size, true, End::Emptiest).next().is_some();
        }
        let index = &self.partitions[partition].free_space;
        index.at_least(self.calculator.counted(size), false, End::Emptiest).next().is_some()
    }

    /// The usable nodes that would have room for `size` if they were empty.
    pub(crate) fn large_enough(
        &self,
        partition: PartitionIx,
        size: Quantity,
    ) -> impl Iterator<Item = (NodeIx, &Node)> {
        let models = self.partitions[partition].models();
        let large = models.filter(move |(capacity, _)| self.calculator.fits(size, *capacity));
        let nodes = large.flat_map(|(_, nodes)| nodes).map(|node| (*node, &self.nodes[*node]));
        nodes.filter(|(_, node)| node.usable)
    }

    pub(crate) fn add(&mut self, node: Node) -> NodeIx {
        let index = self.nodes.insert(node);
        self.enlist(index);
        index
    }

    pub(crate) fn remove(&mut self, index: NodeIx) {
        self.delist(index);
        self.nodes.remove(index);
    }

    /// Changes what a node is, as opposed to what it holds.
    pub(crate) fn alter(&mut self, index: NodeIx, change: impl FnOnce(&mut Node)) {
        self.delist(index);
        change(&mut self.nodes[index]);
        self.enlist(index);
    }

    pub(crate) fn set_usable(&mut self, index: NodeIx, usable: bool) {
        let node = &mut self.nodes[index];
        let partition = &mut self.partitions[node.partition];
        partition.count_out(node);
        node.usable = usable;
        partition.count_in(node);
        self.update(index, |_| ());
    }

    pub(crate) fn excuse(&mut self, index: NodeIx) {
        let node = &mut self.nodes[index];
        node.excused = !self.calculator.fits(node.used, node.capacity);
    }

    /// Changes what a node holds.
    #[inline(always)]
    pub(crate) fn update(&mut self, index: NodeIx, change: impl FnOnce(&mut Node)) {
        let node = &mut self.nodes[index];
        let partition = &mut self.partitions[node.partition];
        if node.usable {
            change(node);
        } else {
            partition.count_out(node);
            change(node);
            partition.count_in(node);
        }

        let (free, calculator) = (node.free(), &self.calculator);
        let open =
            node.usable && node.reservation.is_none() && calculator.fits(calculator.minimum, free);
        let space = open.then(|| Space::new(index, calculator.is_plain(&node.capacity), free));
        partition.free_space.update(&mut node.space, space);
        if open {
            partition.shapes.offer(free, calculator);
        }
    }

    fn enlist(&mut self, index: NodeIx) {
        let node = &mut self.nodes[index];
        // One name for a rack leaves the hosts' names, which each grant touches, closer together.
        if let Some((shared, _)) = self.by_rack.get_key_value(&node.rack) {
            node.rack = shared.clone();
        }
        self.by_id.insert(node.id.clone(), index);
        self.by_host.entry(node.id.host.clone()).or_default().push(index);
        self.by_rack.entry(node.rack.clone()).or_default().push(index);
        self.largest = self.largest.max_each(node.capacity);
        let partition = &mut self.partitions[node.partition];
        partition.models.entry(node.capacity.whole()).or_default().push(index);
        partition.count_in(node);
        self.update(index, |_| ());
    }

    fn delist(&mut self, index: NodeIx) {
        let node = &mut self.nodes[index];
        let emptied = |list: Option<&mut Vec<NodeIx>>| {
            list.is_some_and(|list| {
                list.retain(|other| *other != index);
                list.is_empty()
            })
        };
        self.by_id.remove(&node.id);
        for (lists, name) in [(&mut self.by_host, &node.id.host), (&mut self.by_rack, &node.rack)] {
            if emptied(lists.get_mut(name)) {
                lists.remove(name);
            }
        }
        let partition = &mut self.partitions[node.partition];
        partition.count_out(node);
        partition.free_space.update(&mut node.space, None);
        if emptied(partition.models.get_mut(&node.capacity.whole())) {
            partition.models.remove(&node.capacity.whole());
            let models = self.partitions.iter().flat_map(|(_, partition)| partition.models());
            self.largest = models.fold(Quantity::ZERO, |largest, (size, _)| largest.max_each(size));
        }
    }
}
