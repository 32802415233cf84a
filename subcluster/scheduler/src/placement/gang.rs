//! A gang's containers are granted in one step, so a waiting gang holds no part of what it needs.

use super::Pass;
use super::node_choice::Search;
use super::serve::Visit;
use crate::Scheduler;
use crate::state::{App, Node, NodeIx, Quantity, Request};

impl Scheduler {
    pub(super) fn place_gang(&mut self, visit: Visit, pass: &mut Pass) -> bool {
        let mut trial = self.visited(visit).1.clone();
        let (size, mut plan) = (trial.size, Vec::new());
        while trial.count > 0 {
            let search = Search { request: &trial, ..self.search(visit) };
            let Some((_, node)) = search.closest(|_| true) else { break };
            trial.count_down(&self.cluster.nodes[node]);
            self.cluster.update(node, |node| node.used += size);
            plan.push(node);
        }
        for node in &plan {
            self.cluster.update(*node, |node| node.used -= size);
        }
        if trial.count == 0 {
            plan.into_iter().for_each(|node| self.grant(visit, node, pass));
        }
        trial.count == 0
    }

    /// The user's share of a queue shrinks as others arrive, and two gangs could each wait for
    /// ever on that. So only the fixed cap applies to a gang as a whole.
    pub(crate) fn exceeds_user_cap(&self, app: &App, request: &Request) -> bool {
        let at = request.partition;
        let before_last =
            self.user_used(app.user, at) + request.size * f64::from(request.count - 1);
        let cap = || self.weigh(self.user_cap(app.queue, at), app.user);
        self.tree.queues[app.queue].limits_users
            && self.cluster.partitions[at].scale.compare(before_last, cap()).is_gt()
    }

    /// Whether the request's next batch would fit if each node held only what is `pinned` to it.
    pub(crate) fn could_fit(
        &self,
        app: &App,
        request: &Request,
        pinned: impl Fn(NodeIx, &Node) -> Quantity,
    ) -> bool {
        let mut missing = f64::from(app.batch(request));
        self.slots(app, request, pinned).any(|slots| {
            missing -= slots;
            missing <= 0.0
        })
    }

    /// For each node that the request accepts, how many of its containers fit beside `pinned`.
    pub(crate) fn slots(
        &self,
        app: &App,
        request: &Request,
        pinned: impl Fn(NodeIx, &Node) -> Quantity,
    ) -> impl Iterator<Item = f64> {
        let size = self.cluster.calculator.counted(request.size);
        let nodes = self.cluster.large_enough(request.partition, request.size);
        nodes.filter(|(_, node)| app.accepts(request, node).is_some()).map(move |(index, node)| {
            let each = node.capacity.less(pinned(index, node)) / size;
            // `min` passes over the NaN of a resource that is neither there nor asked for.
            each.amounts().into_iter().fold(f64::INFINITY, f64::min).floor()
        })
    }
}
