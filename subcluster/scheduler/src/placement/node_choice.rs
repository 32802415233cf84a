//! Chooses a node: the closest that the request has waited for, then the policy's favourite.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use creel_policy::scheduling::{AskRow, NODE_SHORTLIST, NodeRow};
use creel_queues::Locality as Delays;
use smallvec::SmallVec;

use super::serve::{Visit, Wait};
use crate::state::{
    App, End, MEMORY, Node, NodeIx, PartitionIx, Quantity, Request, VCORES, ordered,
};
use crate::{Locality, Scheduler};

/// YARN counts missed offers, of which each node makes one in this time.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// So many named nodes can be ranked in the time that it takes to look up one node's names.
const NAMED_PER_STEP: usize = 8;

type Shortlist = SmallVec<[NodeIx; NODE_SHORTLIST]>;

/// Whether the request's next container waits for a close node all over again.
pub(super) fn restarts_wait(delays: &Delays, granted: Locality) -> bool {
    let full_reset = !matches!(delays, Delays::Capacity { rack_full_reset: false, .. });
    granted == Locality::Host || (granted == Locality::Rack && full_reset)
}

/// A search of one partition's open nodes on behalf of a request.
pub(super) struct Search<'a> {
    pub(super) scheduler: &'a Scheduler,
    pub(super) app: &'a App,
    pub(super) request: &'a Request,
    pub(super) at: PartitionIx,
    /// What a node must have free.
    pub(super) free: Quantity,
}

impl Search<'_> {
    /// The closest locality at which there is a node that `suits`, and the emptiest such node.
    pub(super) fn closest(&self, suits: impl Fn(&Node) -> bool) -> Option<(Locality, NodeIx)> {
        let (cluster, request) = (&self.scheduler.cluster, self.request);
        if request.places.is_none() {
            let accepted = |node: &Node| !self.app.shuns(node) && suits(node);
            let mut roomy = request.anywhere.then(|| self.roomy(End::Emptiest))?;
            return Some((Locality::Unasked, roomy.find(|node| accepted(&cluster.nodes[*node]))?));
        }
        let localities = [Locality::Host, Locality::Rack, Locality::OffSwitch].into_iter();
        let mut reachable = localities.filter(|it| request.anywhere || *it <= Locality::Rack);
        let first = |locality| self.nodes(locality, End::Emptiest, 1, &suits).first().copied();
        reachable.find_map(|locality| Some((locality, first(locality)?)))
    }

    fn roomy(&self, end: End) -> impl Iterator<Item = NodeIx> {
        let cluster = &self.scheduler.cluster;
        cluster.with_room(self.at, self.free, !cluster.calculator.is_plain(&self.request.size), end)
    }

    /// Up to `count` nodes at `locality`, from one end of the index.
    fn nodes(
        &self,
        locality: Locality,
        end: End,
        count: usize,
        suits: impl Fn(&Node) -> bool,
    ) -> Shortlist {
        let cluster = &self.scheduler.cluster;
        let accepted = |node: &NodeIx| {
            let node = &cluster.nodes[*node];
            self.app.accepts(self.request, node) == Some(locality) && suits(node)
        };
        let mut roomy = self.roomy(end);
        let (names, named_nodes) = match (&self.request.places, locality) {
            (Some(it), Locality::Host) => (&it.hosts, it.hosts.len()),
            (Some(it), Locality::Rack) => {
                (&it.racks, it.racks.keys().map(|rack| cluster.in_rack(rack).len()).sum())
            }
            _ => return roomy.filter(accepted).take(count).collect(),
        };
        // Go through the nodes with room or through the named ones, whichever is less work.
        let steps = named_nodes.div_ceil(NAMED_PER_STEP);
        let found: Shortlist = roomy.by_ref().take(steps).filter(accepted).take(count).collect();
        if found.len() == count || roomy.next().is_none() {
            return found;
        }
        let lookup = |name: &String| match locality {
            Locality::Host => cluster.on_host(name),
            _ => cluster.in_rack(name),
        };
        let has_room = |node: &NodeIx| {
            let node = &cluster.nodes[*node];
            node.partition == self.at
                && node.is_open()
                && cluster.calculator.fits(self.free, node.free())
        };
        let sign = if end == End::Emptiest { -1 } else { 1 };
        let ranked = |node: NodeIx| (sign * cluster.nodes[node].free()[MEMORY] as i64, node);
        let named = names.keys().flat_map(lookup).copied().filter(has_room);
        let mut named: BinaryHeap<_> = named.map(ranked).map(Reverse).collect();
        let in_order = std::iter::from_fn(|| named.pop()).map(|Reverse((_, node))| node);
        in_order.filter(accepted).take(count).collect()
    }
}

impl Scheduler {
    pub(super) fn search(&self, visit: Visit) -> Search<'_> {
        let (app, request) = self.visited(visit);
        Search { scheduler: self, app, request, at: visit.at, free: request.size }
    }

    pub(super) fn choose_node(&mut self, visit: Visit, wait: &mut Wait) -> Option<NodeIx> {
        let (locality, emptiest) = self.search(visit).closest(|_| true)?;
        let delay = self.locality_delay(self.visited(visit).1, locality);
        if let Some(places) = &mut self.apps[visit.app].requests[visit.position].places {
            let until = *places.waiting_since.get_or_insert(self.now) + delay;
            if self.now < until && !delay.is_zero() {
                wait.end_by(until);
                return None;
            }
        }
        if !self.tree.queues[self.apps[visit.app].queue].interests.scores_nodes {
            return Some(emptiest);
        }
        let from = |end| self.search(visit).nodes(locality, end, NODE_SHORTLIST / 2, |_| true);
        let (mut shortlist, mut fullest) = (from(End::Emptiest), from(End::Fullest));
        fullest.retain(|node| !shortlist.contains(node));
        shortlist.extend(fullest);
        Some(self.favourite(visit, &shortlist).unwrap_or(emptiest))
    }

    /// How long `request` waits before it takes a node at `locality`.
    pub(crate) fn locality_delay(&self, request: &Request, locality: Locality) -> Duration {
        let Some(places) = &request.places else { return Duration::ZERO };
        let nodes = self.cluster.nodes.len().max(1) as f64;
        let (rack, anywhere) = match self.config.locality {
            Delays::NoWait => (0.0, 0.0),
            Delays::Capacity { node_delay, rack_additional_delay, .. } => {
                let rack = f64::from(node_delay.unwrap_or(0));
                let spread = (request.place_count() as f64 / nodes).min(1.0);
                let derived = f64::from(request.count) * spread;
                let anywhere = rack_additional_delay.map_or(derived, |more| rack + f64::from(more));
                (rack.min(nodes) / nodes, anywhere.min(nodes) / nodes)
            }
            Delays::Fair { node_threshold, rack_threshold } => {
                let rack = node_threshold.unwrap_or(0.0);
                (rack, rack + rack_threshold.unwrap_or(0.0))
            }
        };
        let heartbeats = match locality {
            Locality::Rack if !places.hosts.is_empty() => f64::min(rack, anywhere),
            Locality::OffSwitch => anywhere,
            _ => 0.0,
        };
        Duration::from_millis((HEARTBEAT.as_millis() as f64 * heartbeats).round() as u64)
    }

    fn favourite(&mut self, visit: Visit, shortlist: &[NodeIx]) -> Option<NodeIx> {
        if shortlist.len() < 2 {
            return None;
        }
        self.describe_apps([visit.app]);
        self.describe_nodes(shortlist);
        let (app, request) = self.visited(visit);
        let ask = AskRow {
            app: visit.app.0,
            queue: app.queue.0,
            is_master: request.is_master(),
            memory_mb: request.size[MEMORY],
            vcores: request.size[VCORES],
        };
        let rows = shortlist.iter().map(|index| {
            let node = &self.cluster.nodes[*index];
            NodeRow {
                id: index.0,
                containers: node.containers,
                free_mb: node.free()[MEMORY],
                free_vcores: node.free()[VCORES],
                total_mb: node.capacity[MEMORY],
                total_vcores: node.capacity[VCORES],
            }
        });
        let (rows, now) = (rows.collect::<SmallVec<[_; NODE_SHORTLIST]>>(), self.now);
        let scores = self.advisor.score(now, rows.len(), |policy, scores| {
            policy.score_nodes(now.0 as f64, &ask, &rows, scores)
        })?;
        let best = shortlist.iter().zip(scores).min_by_key(|(_, score)| ordered(**score));
        best.map(|(node, _)| *node)
    }
}
