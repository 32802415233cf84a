//! After a restart: apps come from the store, and containers from their nodes.

use creel_model::{
    AppId, AppState, ContainerState, ContainerStatus, ExitStatus, FinalStatus, NodeId,
    RecoveredContainer, Time,
};
use creel_scheduler::{AppSpec, Grant, Locality};

use super::app::{App, Phase};
use super::attempt::{Attempt, Stage, Step};
use super::container::{self, LiveContainer};
use super::{Manager, door};
use crate::record::{AppRecord, Outcome};

impl Manager {
    pub fn recover_apps(&mut self, mut records: Vec<AppRecord>, now: Time) {
        self.booted = now;
        self.apps.reserve(records.len());
        records.sort_by_key(|record| {
            let ended = record.outcome.as_ref().map(|outcome| outcome.at);
            (ended.is_none(), ended, record.delivery.submitted, record.delivery.submission.id)
        });
        for record in records {
            let (id, ended, moved) =
                (record.delivery.submission.id, record.outcome.is_some(), record.moved);
            let mut app = App::new(record, Phase::Ended, now);
            app.note_saved();
            if app.record.guest_of.is_some() {
                self.expect_guest(id, now);
            }
            self.apps.insert(id, app);
            self.publisher.app_changed_state(id);
            match (moved, ended) {
                (true, _) => self.await_departure(id, now),
                (false, true) => {
                    self.proceed(id, now);
                    self.retire(id);
                }
                (false, false) => self.resume(id, now),
            }
        }
    }

    fn resume(&mut self, id: AppId, now: Time) {
        let Some(app) = self.apps.get_mut(&id) else { return };
        self.active.insert(id);
        let AppRecord { queue, priority, delivery, .. } = &app.record;
        let spec = AppSpec {
            queue: queue.clone(),
            priority: Some(*priority),
            recovered: true,
            ..door::spec(delivery)
        };
        let admitted = self.scheduler.admit(spec, now);
        // Outside a federation, nobody would ever dismiss a guest.
        if !app.is_resident() && (admitted.is_err() || self.settings.subcluster.is_none()) {
            let generation = app.generation();
            self.evict(id, generation, now);
            return;
        }
        if let Err(refusal) = admitted {
            let cause = format!("The manager restarted with queues that cannot hold it: {refusal}");
            return self
                .end_app(id, Outcome::new(AppState::Failed, FinalStatus::Failed, cause, now));
        }
        let stage = match (app.submission().unmanaged, &app.last_attempt().master) {
            (true, _) => Stage::Launched,
            (false, Some(_)) => Stage::Recovering,
            (false, None) => Stage::Scheduling,
        };
        let attempt = id.attempt(app.last_attempt().number);
        app.phase = Phase::Live(Attempt::new(attempt, stage, now));
        if let Some(master) = &app.last_attempt().master {
            self.masters_to_recover.entry(master.node.clone()).or_default().push(master.id);
        } else {
            self.scheduler.start_attempt(attempt, now);
        }
        self.resume_loans(id);
    }

    /// Takes over what a node ran for the manager before this one.
    pub(super) fn recover_containers(
        &mut self,
        node: &NodeId,
        mut held: Vec<RecoveredContainer>,
        now: Time,
    ) {
        // A master has its attempt's lowest id, and goes first.
        held.sort_by_key(|container| container.status.id);
        for container in held {
            if self.wants_back(&container) {
                self.recover_container(node, container, now);
            }
        }
        for id in self.masters_to_recover.remove(node).unwrap_or_default() {
            if !self.containers.contains(id) {
                let cause = format!("Its node {node} no longer holds it.");
                self.report_end(ContainerStatus::complete(id, ExitStatus::ABORTED, cause), now);
            }
        }
    }

    fn wants_back(&self, container: &RecoveredContainer) -> bool {
        let id = container.status.id;
        let Some(app) = self.apps.get(&id.app()) else { return false };
        let Some(attempt) = app.attempt() else { return false };
        let earlier_master = app.record.attempts.iter().any(|earlier| {
            earlier.end.is_some() && earlier.master.as_ref().is_some_and(|master| master.id == id)
        });
        // One from an earlier stay here was frozen when its app moved, and must not thaw.
        let is_of_this_stay = id.attempt.number > app.record.delivery.past.attempts;
        let is_kept = app.submission().keep_containers && is_of_this_stay && !earlier_master;
        let belongs = id.attempt == attempt.id || is_kept;
        // One of this manager's own that it no longer counts has been reported as ended.
        let is_inherited = id.epoch() != self.incarnation.epoch(&self.settings);
        belongs && is_inherited && !self.containers.contains(id)
    }

    fn recover_container(&mut self, node: &NodeId, container: RecoveredContainer, now: Time) {
        let RecoveredContainer { status, size, priority, request_id, created, version } = container;
        let id = status.id;
        self.footprints.link(id.app(), node);
        if status.state == ContainerState::Complete {
            return self.report_end(status, now);
        }
        let is_master = self.apps[&id.app()].is_master(id);
        if is_master
            && self.live_attempt(id.attempt).is_some_and(|attempt| attempt.take(Step::Started, now))
        {
            self.scheduler.start_attempt(id.attempt, now);
        }
        let label = self.nodes[node].spec.label.clone();
        let locality = Locality::default();
        let grant = Grant {
            id,
            node: node.clone(),
            size,
            priority,
            request_id,
            label,
            is_master,
            locality,
        };
        match self.scheduler.recover(grant.clone(), now) {
            Ok(()) => {
                let running = LiveContainer::new(grant, container::Stage::Running, created);
                self.track(LiveContainer { version, ..running }, now);
            }
            Err(refusal) => self.report_end(
                ContainerStatus::complete(id, ExitStatus::ABORTED, refusal.message),
                now,
            ),
        }
    }
}
