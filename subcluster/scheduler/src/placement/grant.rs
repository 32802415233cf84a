//! Turns a request's turn into a container.

use super::Pass;
use super::serve::Visit;
use crate::state::{Change, Container, NodeIx, Quantity, RequestKey};
use crate::{Decision, Grant, Locality, Scheduler};

impl Scheduler {
    /// Gives the request one container on `node`, which has room for it.
    pub(crate) fn grant(&mut self, visit: Visit, node: NodeIx, pass: &mut Pass) {
        if !self.is_fair() {
            let leaf = self.apps[visit.app].queue;
            self.note_reach(leaf, visit.at, self.room(leaf, visit.at));
        }
        self.grant_replacing(0, visit, node, pass);
    }

    /// The same, in place of a reservation that is still in the books.
    pub(super) fn grant_reserved(
        &mut self,
        visit: Visit,
        node: NodeIx,
        room: Quantity,
        pass: &mut Pass,
    ) {
        self.note_reach(self.apps[visit.app].queue, visit.at, room);
        self.grant_replacing(1, visit, node, pass);
    }

    /// Hands each app the containers that it was granted in this pass. By now their places in
    /// its table have arrived from memory.
    pub(crate) fn file_grants(&mut self) {
        for (app, id, container) in self.unfiled.drain(..) {
            self.apps[app].add_container(id, container);
        }
    }

    #[inline(always)]
    fn grant_replacing(&mut self, reservations: i64, visit: Visit, node: NodeIx, pass: &mut Pass) {
        let (app, place) = (&mut self.apps[visit.app], &self.cluster.nodes[node]);
        let attempt = app.attempt.as_mut().expect("only an attempt has requests");
        attempt.last_sequence += 1;
        let id = attempt.id.container(self.epoch, attempt.last_sequence);
        app.table().prefetch(id);
        let request = &mut app.requests[visit.position];
        let (size, asked, is_master) = (request.size, request.partition, request.is_master());
        let (priority, request_id) = match request.key {
            RequestKey::Master => (0, -1),
            RequestKey::Task { priority, id } => (priority, id),
        };
        let locality = request.locality_of(place).unwrap_or(Locality::OffSwitch);
        request.count_down(place);
        request.unserved_since = self.now;
        if let Some(places) = &mut request.places
            && super::node_choice::restarts_wait(&self.config.locality, locality)
        {
            places.waiting_since = None;
        }
        if request.is_spent() || is_master {
            app.requests.remove(visit.position);
        }
        // Nobody reserves a node to borrow it.
        let (borrowed, started) = (reservations == 0 && asked != visit.at, self.now);
        let container =
            Container { node, partition: visit.at, priority, is_master, borrowed, started, size };
        self.unfiled.push((visit.app, id, container));
        let label = &self.cluster.partitions[asked].label;
        pass.out.push(Decision::Grant(Grant {
            id,
            node: place.id.clone(),
            size: self.names.resource(size),
            priority,
            request_id,
            label: (!label.is_empty()).then(|| label.clone()),
            is_master,
            locality,
        }));

        let mut change =
            Change { reservations: -reservations, ..Change::container(size, is_master) };
        if borrowed {
            self.book(visit.app, asked, Change::ask(size, -1));
        } else {
            change.wanted = -1;
        }
        self.occupy(visit.app, &container, change);
        if is_master {
            self.wake_everywhere(visit.app);
        }
    }
}
