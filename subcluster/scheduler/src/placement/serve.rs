//! Serves the first app in line until nobody can use the free space.
//!
//! Each turn grants a container, or changes something that takes the app out of the way, so
//! the search starts from the root every time and still ends.

use std::time::Duration;

use creel_model::Time;
use creel_queues::SchedulerKind;

use super::Pass;
use super::line::First;
use crate::Scheduler;
use crate::state::{App, AppIx, PartitionIx, QueueIx, Request, Wants};

/// How long a gang, or a request under the FIFO scheduler, is passed over before space is kept
/// for it.
const PATIENCE: Duration = Duration::from_secs(20);
/// So many new keys cost about as much as a placement.
const KEYS_PER_STEP: usize = 2;

/// One request's turn at the nodes of one partition.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub(crate) app: AppIx,
    /// Of the request among its app's.
    pub(crate) position: usize,
    pub(crate) at: PartitionIx,
}

/// How a request's turn ended.
enum Outcome {
    /// It was granted, or space was set aside for it.
    Served,
    /// It waits for its shape, and may not reserve a node meanwhile.
    Barred,
    /// Shapes do not tell of its every chance, such as one to reserve a node.
    Refused,
}

/// What an app that got nothing waits for.
#[derive(Default)]
pub(super) struct Wait {
    shapes: Wants,
    pub(super) until: Option<Time>,
}

impl Wait {
    pub(super) fn end_by(&mut self, time: Time) {
        self.until = Some(self.until.map_or(time, |until| until.min(time)));
    }
}

impl Scheduler {
    /// Tells whether nothing is left to do.
    pub(crate) fn serve_line(&mut self, pass: &mut Pass) -> bool {
        if self.outdated.is_long() {
            self.reorder();
        }
        if !self.cluster.partition_indexes().all(|at| self.serve_partition(at, false, pass)) {
            return false;
        }
        let decided = pass.out.len();
        let lent = self
            .cluster
            .partition_indexes()
            .all(|at| !self.cluster.partitions[at].shared || self.serve_partition(at, true, pass));
        // An app that borrowed no longer holds up those behind it on the unlabelled nodes.
        lent && pass.out.len() == decided
    }

    fn serve_partition(&mut self, at: PartitionIx, borrowing: bool, pass: &mut Pass) -> bool {
        while self.cluster.partitions[at].has_open_node() {
            if !pass.spend(1) {
                return false;
            }
            if self.outdated.has_backlog() {
                let keys = self.draw_backlog();
                pass.spend(keys / KEYS_PER_STEP);
                self.reorder();
                continue;
            }
            self.reorder();
            let own = self.cluster.partitions[at].on_offer();
            match self.first_in_line(at, if borrowing { Wants::TO_BORROW } else { own }) {
                First::Nobody => break,
                First::Unranked(queue) => self.rerank(queue, at),
                First::App(app) => self.serve_app(app, at, borrowing, pass),
            }
        }
        true
    }

    fn serve_app(&mut self, app: AppIx, at: PartitionIx, borrowing: bool, pass: &mut Pass) {
        let (leaf, user) = (self.apps[app].queue, self.apps[app].user);
        if !borrowing && self.is_over_limit(leaf, user, at) {
            return self.impose_user_limit(leaf, user, at);
        }
        let asked = if borrowing { PartitionIx::UNLABELLED } else { at };
        let (mut wait, mut served) = (Wait::default(), false);
        for position in 0..self.apps[app].servable() {
            let request = &self.apps[app].requests[position];
            if request.partition == asked && request.is_asking() {
                match self.serve_request(Visit { app, position, at }, borrowing, &mut wait, pass) {
                    Outcome::Served => {
                        served = true;
                        break;
                    }
                    Outcome::Barred => self.bar(app, at),
                    Outcome::Refused => self.alarms.sleep(app),
                }
            }
        }
        if let Some(time) = wait.until {
            self.alarms.wake_by(app, time);
        }
        if !served {
            let old = self.apps[app].lanes[at].waits_for;
            let to_borrow = old & Wants::TO_BORROW;
            self.park(app, at, if borrowing { old & !to_borrow } else { wait.shapes | to_borrow });
        }
    }

    fn serve_request(
        &mut self,
        visit: Visit,
        borrowing: bool,
        wait: &mut Wait,
        pass: &mut Pass,
    ) -> Outcome {
        if borrowing {
            return if self.place(visit, wait, pass) { Outcome::Served } else { Outcome::Refused };
        }
        let (app, request) = self.visited(visit);
        let (size, batch) = (request.size, app.batch(request));
        if batch > 1 && self.exceeds_user_cap(app, request) {
            return Outcome::Refused;
        }
        let cramped = self.cramped(app.queue, visit.at, size * f64::from(batch));
        let fits_a_node = cramped.is_none() && self.cluster.has_room(visit.at, size);
        if fits_a_node && self.place(visit, wait, pass) {
            return Outcome::Served;
        }
        // A request that passed up free nodes for the sake of locality keeps no space meanwhile.
        let is_choosy = fits_a_node && wait.until.is_some();
        if !is_choosy && self.keep_space(visit, cramped, wait) {
            return Outcome::Served;
        }
        let shapes = &mut self.cluster.partitions[visit.at].shapes;
        if batch == 1
            && !fits_a_node
            && let Some(shape) = shapes.bit(size)
        {
            wait.shapes = wait.shapes | shape;
            if cramped.is_none() {
                shapes.rule_out(shape);
            }
            let (app, request) = self.visited(visit);
            if self.is_fair() && !self.may_reserve(app, request) {
                return Outcome::Barred;
            }
            self.cluster.partitions[visit.at].shapes.note_reservable(shape);
        }
        Outcome::Refused
    }

    pub(crate) fn visited(&self, visit: Visit) -> (&App, &Request) {
        let app = &self.apps[visit.app];
        (app, &app.requests[visit.position])
    }

    fn place(&mut self, visit: Visit, wait: &mut Wait, pass: &mut Pass) -> bool {
        let (app, request) = self.visited(visit);
        if app.batch(request) > 1 {
            return self.place_gang(visit, pass);
        }
        let node = self.choose_node(visit, wait);
        node.map(|node| self.grant(visit, node, pass)).is_some()
    }

    /// Keeps smaller containers from taking the space that a request is waiting for: by
    /// reserving a node, or by holding back the room left in the `cramped` queue.
    fn keep_space(&mut self, visit: Visit, cramped: Option<QueueIx>, wait: &mut Wait) -> bool {
        let (app, request) = self.visited(visit);
        let is_gang = app.batch(request) > 1;
        let patient_until = request.unserved_since + PATIENCE;
        if (is_gang || self.config.scheduler == SchedulerKind::Fifo) && self.now < patient_until {
            wait.end_by(patient_until);
            return false;
        }
        let allowed = match is_gang {
            // Holding the whole cluster's room would not free the few nodes that it insists on.
            true => request.anywhere,
            false => !self.is_fair() || (cramped.is_none() && self.may_reserve(app, request)),
        };
        // What fits its queues as they are needs no look at what might end.
        if !allowed || (cramped.is_some() && !self.is_worth_waiting(app, request)) {
            return false;
        }
        let Some(queue) = cramped.or(is_gang.then_some(QueueIx::ROOT)) else {
            return self.reserve_some_node(visit);
        };
        if !self.could_fit(app, request, |_, node| node.masters) {
            return false;
        }
        self.tree.queues[queue].lanes[visit.at].held_for = Some(visit.app);
        self.outdate_queue(queue, visit.at);
        true
    }

    /// Whether the request would fit its queues once other apps' tasks had ended. ApplicationMasters and the
    /// app's own containers may be waiting for this very request, so they are taken to stay.
    fn is_worth_waiting(&self, app: &App, request: &Request) -> bool {
        let (at, own) = (request.partition, app.usage(request.partition));
        let need = request.size * f64::from(app.batch(request)) + own.used - own.masters;
        let mut lanes = self.tree.lineage(app.queue).map(|(_, queue)| &queue.lanes[at]);
        lanes.all(|lane| self.cluster.calculator.fits(need, lane.ceiling - lane.usage.masters))
    }
}
