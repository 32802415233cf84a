//! Giving up an app that has another home. It has not ended, so it gets no outcome, and its
//! containers get no chance to clean up.

use std::collections::{BTreeMap, BTreeSet};

use creel_model::{AppId, AttemptId, AttemptState, ContainerState, ContainerStatus, NodeId, Time};

use super::Manager;
use super::attempt::Stage;

#[derive(Default)]
pub(super) struct Evictions {
    apps: BTreeMap<AppId, Departure>,
    /// By a node's HTTP address, as records name nodes: each app that it may still run, and
    /// whether it has been told.
    orders: BTreeMap<String, BTreeMap<AppId, bool>>,
}

struct Departure {
    since: Time,
    awaited_nodes: BTreeSet<String>,
    awaited_lenders: BTreeSet<String>,
}

impl Evictions {
    /// A node that registers may have missed the last reply.
    pub fn node_restarted(&mut self, node: &str) {
        self.orders.get_mut(node).into_iter().flatten().for_each(|(_, told)| *told = false);
    }

    fn expect(&mut self, node: &str, app: AppId) {
        if let Some(departure) = self.apps.get_mut(&app) {
            departure.awaited_nodes.insert(node.into());
            self.orders.entry(node.into()).or_default().entry(app).or_default();
        }
    }
}

impl Manager {
    /// Whether the app may start elsewhere. Just after a restart it may not, since a node that has
    /// yet to register can run containers of it for up to a lease.
    pub fn give_up(&mut self, id: AppId, generation: u32, now: Time) -> bool {
        let nodes_have_reported = self.incarnation.restarts == 0
            || self.tenure.duration.is_some_and(|lease| now - self.booted > lease * 2);
        let is_gone = self.evict(id, generation, now) && nodes_have_reported;
        if is_gone {
            self.prove_leadership();
        }
        is_gone
    }

    pub fn holds(&mut self, id: AppId) -> bool {
        let holds = self.resident(id).is_ok();
        if !holds {
            self.prove_leadership();
        }
        holds
    }

    /// A deposed manager knows nothing of newer apps, and the routers act on "I do not have it".
    /// So such an answer waits for a write, which only the leader can make. Deleting a record that
    /// does not exist is the cheapest, and one serves the whole round.
    pub fn prove_leadership(&mut self) {
        self.save_unseen(AppId { cluster_timestamp: 0, sequence: 0 });
    }

    /// Whether none of this generation's containers is known to be running.
    pub(super) fn evict(&mut self, id: AppId, generation: u32, now: Time) -> bool {
        let Some(app) = self.apps.get_mut(&id).filter(|app| app.generation() <= generation) else {
            return true;
        };
        if !std::mem::replace(&mut app.record.moved, true) {
            match &app.record.guest_of {
                Some(home) => tracing::info!(app = %id, ?home, "no longer a guest"),
                None => tracing::info!(app = %id, "moved away"),
            }
            // The federation may give this attempt's number to the next home.
            if app.attempt().is_some_and(|attempt| attempt.stage == Stage::Recording) {
                app.last_attempt().master = None;
            }
            if self.active.remove(&id) {
                self.end_attempt(
                    id,
                    AttemptState::Failed,
                    "Moved to another subcluster.".into(),
                    now,
                );
                self.scheduler.remove_app(id, now);
            } else {
                self.ended.retain(|ended| *ended != id);
            }
            self.save(id);
            self.await_departure(id, now);
        }
        !self.apps.contains_key(&id)
    }

    pub(super) fn await_departure(&mut self, id: AppId, now: Time) {
        let app = &self.apps[&id];
        let awaited_lenders = app.record.loans.keys().cloned().collect();
        let departure = Departure { since: now, awaited_nodes: BTreeSet::new(), awaited_lenders };
        self.evictions.apps.insert(id, departure);
        let known = self.footprints.nodes_of(id).filter_map(|node| self.nodes.get(node));
        for node in app.record.log_nodes.iter().chain(known.map(|node| &node.http)) {
            self.evictions.expect(node, id);
        }
        self.resume_loans(id);
        self.forget_if_clear(id);
    }

    /// None of the containers that the app borrowed there can still run.
    pub(super) fn lender_is_clear(&mut self, id: AppId, lender: &str) {
        self.evictions.apps.entry(id).and_modify(|it| _ = it.awaited_lenders.remove(lender));
        self.forget_if_clear(id);
    }

    fn forget_if_clear(&mut self, id: AppId) {
        let is_clear =
            |it: &Departure| it.awaited_nodes.is_empty() && it.awaited_lenders.is_empty();
        if self.evictions.apps.get(&id).is_some_and(is_clear) {
            self.forget_departed(id);
        }
    }

    /// The attempts that a node must kill. It is free of one when, once told, it reports none
    /// of the app's containers running.
    pub(super) fn press_evictions(
        &mut self,
        node: &NodeId,
        held: &[ContainerStatus],
    ) -> Vec<AttemptId> {
        if self.evictions.apps.is_empty() {
            return Vec::new();
        }
        let http = self.nodes[node].http.clone();
        let running = held.iter().filter(|status| status.state != ContainerState::Complete);
        let running: BTreeSet<_> = running.map(|status| status.id.app()).collect();
        running.iter().for_each(|app| self.evictions.expect(&http, *app));

        let orders = self.evictions.orders.remove(&http).unwrap_or_default();
        let (done, open): (Vec<_>, Vec<_>) =
            orders.into_iter().partition(|(app, told)| *told && !running.contains(app));
        for (app, _) in done {
            let Some(departure) = self.evictions.apps.get_mut(&app) else { continue };
            departure.awaited_nodes.remove(&http);
            self.forget_if_clear(app);
        }
        if !open.is_empty() {
            self.evictions.orders.insert(http, open.iter().map(|(app, _)| (*app, true)).collect());
        }
        open.iter().filter_map(|(app, _)| self.last_launched(*app)).collect()
    }

    /// An attempt that was never launched is left out, since its number may come back here.
    fn last_launched(&self, id: AppId) -> Option<AttemptId> {
        let app = self.apps.get(&id).filter(|_| !self.leaves_in_peace(id))?;
        let launched = app.record.attempts.iter().rfind(|attempt| attempt.master.is_some());
        let unmanaged = app.last_attempt_id().filter(|_| app.submission().unmanaged);
        launched.map(|attempt| id.attempt(attempt.number)).or(unmanaged)
    }

    /// A node that stays silent has frozen a fenced app after one lease, and is lost after its expiry.
    pub(super) fn expire_evictions(&mut self, now: Time) {
        let overdue = self.evictions.apps.iter().filter(|(id, departure)| {
            let is_fenced = self.apps[id].record.fenced && !self.settings.stock_nodes;
            let lease = self.tenure.duration.filter(|_| is_fenced);
            now - departure.since > lease.map_or(self.settings.node_expiry, |lease| lease * 2)
        });
        for id in overdue.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.forget_departed(id);
        }
    }

    fn forget_departed(&mut self, id: AppId) {
        for node in
            self.evictions.apps.remove(&id).iter().flat_map(|departure| &departure.awaited_nodes)
        {
            self.evictions.orders.get_mut(node).map(|orders| orders.remove(&id));
        }
        self.evictions.orders.retain(|_, orders| !orders.is_empty());
        self.spans.forget(id);
        self.save(id);
        self.clean_up_after(id);
        self.apps.remove(&id);
    }
}
