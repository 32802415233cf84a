//! An app's life: submitted, started, staged, preempted and ended.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use creel_model::{AppId, AppState, AttemptId, ContainerId, Resource, Time};
use creel_scheduler::Grant;

use super::agenda::Event;
use super::requests::Requests;
use super::{Engine, queue_reports};
use crate::workload::Tasks;

/// Plays one app's ApplicationMaster. Its progress survives the loss of its container.
pub(super) struct Master<'a> {
    /// The scheduler that has it, and since when.
    pub(super) home: usize,
    pub(super) since: Time,
    /// How often it has been moved for want of room.
    pub(super) rebalanced: u32,
    pub(super) queue: String,
    pub(super) attempt: AttemptId,
    /// This attempt's master is running.
    started: bool,
    /// Known once its last stage is over.
    leaves: Option<Time>,
    stages: std::slice::Iter<'a, Vec<Tasks>>,
    /// Tasks of the current stage that have yet to end.
    unfinished: u64,
    requests: Requests<'a>,
    running: BTreeMap<u64, Running<'a>>,
}

struct Running<'a> {
    node: usize,
    size: Resource,
    /// `None` for the master's own container.
    tasks: Option<&'a Tasks>,
}

pub(super) fn id_of(app: usize) -> AppId {
    AppId { cluster_timestamp: 0, sequence: app as u32 + 1 }
}

fn index_of(container: ContainerId) -> usize {
    container.app().sequence as usize - 1
}

impl<'a> Engine<'a> {
    pub(super) fn submit(&mut self, index: usize) {
        let (app, spec) = (&self.scenario.apps[index], self.spec_of(index));
        self.last_change = self.now;
        let (home, admitted) = match self.find_home(index, &spec) {
            Ok(found) => found,
            Err(refusal) => {
                self.ended_apps += 1;
                return self.books.refuse(spec.queue, refusal.message, self.now);
            }
        };
        self.books.admit(admitted.queue.clone(), || queue_reports(&self.schedulers));
        if let Some(router) = &mut self.router {
            router.members[home].traffic.submitted += 1;
        }
        self.unstarted.insert(index);
        if let Some(lifetime) = admitted.lifetime {
            self.agenda.plan(self.now + lifetime, Event::LifetimeEnds(index));
        }
        let master = Master {
            home,
            since: self.now,
            rebalanced: 0,
            queue: admitted.queue,
            attempt: id_of(index).attempt(0),
            started: false,
            leaves: None,
            stages: app.stages.iter(),
            unfinished: 0,
            requests: Requests::default(),
            running: BTreeMap::new(),
        };
        self.masters.insert(index, master);
        self.start_attempt(index);
    }

    fn start_attempt(&mut self, app: usize) {
        let Some(master) = self.masters.get_mut(&app) else { return };
        master.attempt.number += 1;
        master.started = false;
        self.schedulers[master.home].start_attempt(master.attempt, self.now);
        self.books.set_state(app, AppState::Accepted);
        match &self.scenario.apps[app].master {
            Some(size) => {
                self.books.want(app, size, 1, self.now);
                self.newly_waiting.push(app);
            }
            None => self.start_master(app),
        }
    }

    fn start_master(&mut self, app: usize) {
        let Some(master) = self.masters.get_mut(&app) else { return };
        master.started = true;
        self.unstarted.remove(&app);
        master.requests.repeat_all();
        self.asking.insert(app);
        self.books.set_state(app, AppState::Running);
        self.agenda.plan(self.now, Event::Advance(app));
    }

    /// Once a stage is over, begins the next or ends the app.
    pub(super) fn advance(&mut self, app: usize) {
        let Some(master) = self.masters.get_mut(&app).filter(|it| it.started) else { return };
        while master.unfinished == 0 {
            let Some(stage) = master.stages.next() else {
                let leaves = self.now + self.scenario.apps[app].lingers;
                return match *master.leaves.get_or_insert(leaves) {
                    later if later > self.now => self.agenda.plan(later, Event::Advance(app)),
                    _ => self.end_app(app, AppState::Finished, None),
                };
            };
            for tasks in stage.iter().filter(|tasks| tasks.count > 0) {
                master.unfinished += u64::from(tasks.count);
                self.agenda.plan(self.now + tasks.delay, Event::Ask(app, tasks));
            }
        }
    }

    pub(super) fn want(&mut self, app: usize, tasks: &'a Tasks, count: u32) {
        let Some(master) = self.masters.get_mut(&app) else { return };
        master.requests.add(tasks, count);
        self.books.want(app, &tasks.size, count, self.now);
        self.asking.insert(app);
        self.newly_waiting.push(app);
        self.last_change = self.now;
    }

    pub(super) fn send_asks(&mut self) {
        while let Some(app) = self.asking.pop_first() {
            let master = self.masters.get_mut(&app).filter(|master| master.started);
            let Some(Master { home, attempt, requests, .. }) = master else { continue };
            let asks = requests.take_news();
            let scheduler = &mut self.schedulers[*home];
            if let Err(refusal) = scheduler.update_asks(*attempt, &asks, &[], &[], self.now) {
                self.end_app(app, AppState::Failed, Some(refusal.message));
            }
        }
    }

    pub(super) fn start_container(&mut self, grant: Grant) -> Result<()> {
        let (app, node, now) = (index_of(grant.id), self.node_numbers[&grant.node], self.now);
        let unasked = || format!("the scheduler granted {}, which nobody asked for", grant.id);
        let master = self.masters.get_mut(&app).with_context(unasked)?;
        // A master that was preempted earlier in this pass is not there to take it.
        if master.attempt != grant.id.attempt {
            self.schedulers[master.home].release(grant.id, now);
            return Ok(());
        }
        self.last_change = now;
        self.books.occupy(app, node, &grant.size, now);
        if let Some(asked) = self.scenario.apps[app].master.as_ref().filter(|_| grant.is_master) {
            master.running.insert(grant.id.id, Running { node, size: grant.size, tasks: None });
            self.books.stop_wanting(app, asked, now);
            self.start_master(app);
            return Ok(());
        }
        let assigned =
            master.requests.assign(grant.request_id as usize, &self.scenario.nodes[node]);
        let (tasks, nearness) = assigned.with_context(unasked)?;
        master.running.insert(grant.id.id, Running { node, size: grant.size, tasks: Some(tasks) });
        if master.requests.has_news() {
            self.asking.insert(app);
        }
        self.books.stop_wanting(app, &tasks.size, now);
        self.books.start_task(app, nearness, now);
        self.agenda.plan(now + tasks.duration, Event::TaskEnds(grant.id));
        Ok(())
    }

    /// `None` if the container has already gone.
    fn release(&mut self, container: ContainerId) -> Option<Running<'a>> {
        let app = index_of(container);
        let master = self.masters.get_mut(&app)?;
        let running = master.running.remove(&container.id)?;
        self.schedulers[master.home].release(container, self.now);
        self.books.vacate(app, running.node, &running.size, self.now);
        self.last_change = self.now;
        Some(running)
    }

    fn release_all(&mut self, app: usize) -> Vec<Running<'a>> {
        let Some(Master { home, attempt, running, .. }) = self.masters.get(&app) else {
            return Vec::new();
        };
        let (home, attempt) = (*home, *attempt);
        let ids: Vec<_> = running.keys().map(|&id| ContainerId { attempt, id }).collect();
        let released = ids.into_iter().filter_map(|container| self.release(container)).collect();
        self.schedulers[home].end_attempt(attempt, self.now);
        released
    }

    /// Sequence numbers start again with each attempt, so an old id may look like a live one.
    fn is_current(&self, container: ContainerId) -> bool {
        self.masters.get(&index_of(container)).is_some_and(|it| it.attempt == container.attempt)
    }

    pub(super) fn end_task(&mut self, container: ContainerId) {
        let app = index_of(container);
        if self.is_current(container) && self.release(container).is_some() {
            self.masters.entry(app).and_modify(|master| master.unfinished -= 1);
            self.advance(app);
        }
    }

    pub(super) fn preempt(&mut self, container: ContainerId) {
        if self.lose(container) {
            self.books.count_preemption(index_of(container));
        }
    }

    /// A lost task starts again from nothing. A lost master takes its tasks with it. Returns
    /// whether the container was still running.
    pub(super) fn lose(&mut self, container: ContainerId) -> bool {
        let app = index_of(container);
        let Some(lost) = self.is_current(container).then(|| self.release(container)).flatten()
        else {
            return false;
        };
        if let Some(tasks) = lost.tasks {
            self.want(app, tasks, 1);
            return true;
        }
        for tasks in self.release_all(app).into_iter().filter_map(|running| running.tasks) {
            self.want(app, tasks, 1);
        }
        self.start_attempt(app);
        true
    }

    /// `nodes` are in order.
    pub(super) fn containers_on(&self, nodes: &[usize]) -> BTreeSet<ContainerId> {
        let mut found = BTreeSet::new();
        for Master { attempt, running, .. } in self.masters.values() {
            let there = running.iter().filter(|(_, it)| nodes.binary_search(&it.node).is_ok());
            found.extend(there.map(|(&id, _)| ContainerId { attempt: *attempt, id }));
        }
        found
    }

    pub(super) fn expire(&mut self, app: usize) {
        if self.masters.contains_key(&app) {
            self.end_app(app, AppState::Killed, Some("Its lifetime ran out.".into()));
        }
    }

    pub(super) fn end_app(&mut self, app: usize, state: AppState, diagnostics: Option<String>) {
        self.release_all(app);
        self.unstarted.remove(&app);
        if let Some(master) = self.masters.remove(&app) {
            self.schedulers[master.home].remove_app(id_of(app), self.now);
        }
        self.books.end(app, state, diagnostics, self.now);
        self.ended_apps += 1;
        self.last_change = self.now;
    }
}
