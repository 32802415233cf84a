//! A reserved node takes nothing else until the container that it is reserved for fits.

use super::Pass;
use super::node_choice::Search;
use super::serve::Visit;
use crate::Scheduler;
use crate::state::{
    App, AppIx, Change, MEMORY, NodeIx, Parties, PartitionIx, Quantity, QueueIx, Request,
    Reservation, Scale,
};

/// The fraction of the nodes that one app may reserve under the fair scheduler.
const FAIR_RESERVABLE_NODES: f64 = 0.05;

/// All that [`Scheduler::may_reserve`] depends on, besides the app and the configuration.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ReservingTerms {
    /// Of each app in the leaf.
    share: Quantity,
    scale: Scale,
    usable_nodes: usize,
}

impl Scheduler {
    #[inline(always)]
    pub(super) fn reserving_terms(&self, leaf: QueueIx, at: PartitionIx) -> ReservingTerms {
        let (queue, partition) = (&self.tree.queues[leaf], &self.cluster.partitions[at]);
        let share = queue.lanes[at].fair_share * f64::from(queue.runnable).recip();
        ReservingTerms { share, scale: partition.scale, usable_nodes: partition.usable_nodes }
    }

    /// Under the fair scheduler only an app below its share reserves, and only for a large ask.
    pub(super) fn may_reserve(&self, app: &App, request: &Request) -> bool {
        let at = request.partition;
        let (usage, terms) = (&app.lanes[at].usage, self.reserving_terms(app.queue, at));
        (usage.reservations as f64) < terms.usable_nodes as f64 * FAIR_RESERVABLE_NODES
            && self.is_below(app.queue, at, usage.used, terms.share)
            && !self.is_below(app.queue, at, request.size, self.cluster.calculator.step * 2.0)
    }

    pub(super) fn reserve_some_node(&mut self, visit: Visit) -> bool {
        let search = Search { free: Quantity::ZERO, ..self.search(visit) };
        let (size, calculator) = (search.request.size, &self.cluster.calculator);
        let found = search.closest(|node| calculator.fits(size, node.capacity - node.masters));
        let Some((_, node)) = found else { return false };

        self.reservations_made += 1;
        let request = &mut self.apps[visit.app].requests[visit.position];
        request.reserved.push(node);
        let number = self.reservations_made;
        let reservation = Reservation { app: visit.app, request: request.key, size, number };
        self.cluster.update(node, |node| node.reservation = Some(reservation));
        let App { queue: leaf, user, .. } = self.apps[visit.app];
        let parties = Parties { node, app: visit.app, leaf, user };
        self.cluster.partitions[visit.at].reserved.push(&reservation, parties);
        self.book_inline(visit.app, visit.at, Change::reservation(size));
        true
    }

    /// Ends the node's reservation, if it has one.
    pub(crate) fn unreserve(&mut self, node: NodeIx) {
        if let Some(Reservation { app, size, .. }) = self.vacate(node) {
            self.book(app, self.cluster.nodes[node].partition, -Change::reservation(size));
        }
    }

    /// Takes a reservation off its node and its request, and leaves the books to the caller.
    #[inline(always)]
    fn vacate(&mut self, node: NodeIx) -> Option<Reservation> {
        let reservation = self.cluster.nodes[node].reservation?;
        self.cluster.update(node, |node| node.reservation = None);
        let reserved = &mut self.cluster.partitions[self.cluster.nodes[node].partition].reserved;
        if let Some(next) = reserved.remove(&reservation) {
            self.cluster.nodes.prefetch(next.node);
            self.apps.prefetch(next.app);
            self.tree.prefetch(next.leaf, next.user);
        }
        self.node_gained_space(node);
        self.alarms.note_relief();
        let app = &mut self.apps[reservation.app];
        if let Ok(position) = app.requests.position(&reservation.request) {
            app.requests[position].reserved.retain(|other| *other != node);
        }
        Some(reservation)
    }

    pub(crate) fn unreserve_app(&mut self, app: AppIx) {
        (0..self.apps[app].requests.len()).for_each(|it| self.trim_reservations(app, it, 0));
    }

    /// Ends a request's reservations, but for the oldest `keep` on nodes that it still accepts.
    pub(crate) fn trim_reservations(&mut self, app: AppIx, position: usize, keep: usize) {
        let (app, mut kept) = (&self.apps[app], 0);
        let request = &app.requests[position];
        let surplus = request.reserved.iter().filter(|node| {
            let stays = kept < keep && app.accepts(request, &self.cluster.nodes[**node]).is_some();
            kept += usize::from(stays);
            !stays
        });
        for node in surplus.copied().collect::<Vec<_>>() {
            self.unreserve(node);
        }
    }

    /// Offers freed space to reservations, which won their turn when they were made.
    pub(crate) fn serve_reservations(&mut self, pass: &mut Pass) {
        while !self.freed_nodes.is_empty() && pass.spend(1) {
            let Some(node) = self.freed_nodes.pop() else { break };
            let Some(claimant) = self.claimant(node) else { continue };
            match self.redeemable(claimant) {
                Some((visit, room)) => {
                    self.vacate(claimant);
                    self.grant_reserved(visit, node, room, pass);
                }
                None => self.unreserve(claimant),
            }
            self.node_gained_space(node);
        }
    }

    /// The request that `node` is reserved for, unless a maximum has shrunk or a gang has grown.
    /// Also tells its leaf's [room](Self::room).
    fn redeemable(&self, node: NodeIx) -> Option<(Visit, Quantity)> {
        let (node, calculator) = (&self.cluster.nodes[node], &self.cluster.calculator);
        let &Reservation { app, ref request, size, .. } = node.reservation.as_ref()?;
        let position = self.apps[app].requests.position(request).ok()?;
        let visit = Visit { app, position, at: node.partition };
        let (app, request) = self.visited(visit);
        let room = self.room(app.queue, visit.at);
        (calculator.fits(size, room + size) && app.batch(request) == 1).then_some((visit, room))
    }

    /// The reserved node whose container can now run on `freed`: that node itself, or else the
    /// one with the oldest reservation.
    fn claimant(&self, freed: NodeIx) -> Option<NodeIx> {
        let node = self.cluster.nodes.get(freed)?;
        let free = node.free();
        let fits = |size| self.cluster.calculator.fits(size, free);
        if let Some(own) = &node.reservation {
            return fits(own.size).then_some(freed).inspect(|_| self.apps.prefetch(own.app));
        } else if !node.is_open() {
            return None;
        }
        let accepts = |(_, reserved): &(u64, NodeIx)| {
            self.cluster.nodes[*reserved].reservation.as_ref().is_some_and(|it| {
                let app = &self.apps[it.app];
                let request = app.requests.find(&it.request);
                request.is_some_and(|request| app.accepts(request, node).is_some())
            })
        };
        let reserved = &self.cluster.partitions[node.partition].reserved;
        // The oldest of all nearly always accepts, which spares a look at the others' apps.
        let oldest = Some(reserved.oldest(free[MEMORY], fits)?).filter(accepts);
        let found = oldest.or_else(|| {
            let lines = reserved.by_size().filter(|(size, _)| fits(*size));
            lines.filter_map(|(_, mut line)| line.find(accepts)).min()
        });
        found.map(|(_, node)| node)
    }
}
