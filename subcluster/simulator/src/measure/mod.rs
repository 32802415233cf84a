//! The books of a run. Each entry costs the same however long the run is.

mod against;
mod closing;
mod gauge;

use std::collections::{BTreeMap, HashMap};

pub(crate) use against::compare;
use creel_model::{AppState, Explanation, QueueReport, Resource, Time};
use gauge::{Gauge, Timeline};

use crate::Scenario;
use crate::engine::Nearness;
use crate::report::Locality;

pub(crate) struct Books<'a> {
    scenario: &'a Scenario,
    /// The first submission, from which averages count.
    start: Time,
    /// Of the apps submitted so far, in the scenario's order.
    apps: Vec<AppBook>,
    queues: Vec<QueueBook>,
    queue_numbers: BTreeMap<String, usize>,
    guarantees_mb: HashMap<String, u64>,
    containers_by_node: Vec<u32>,
    busy_nodes: Gauge,
    vcores: Gauge,
    locality: Locality,
    tasks_started: u64,
}

struct AppBook {
    queue: String,
    /// `None` if it was refused.
    queue_number: Option<usize>,
    state: AppState,
    first_task: Option<Time>,
    ended: Option<Time>,
    running: Gauge,
    pending: Gauge,
    used: Resource,
    pending_mb: u64,
    preempted: u64,
    first_reason: Option<String>,
    why: Option<Explanation>,
    diagnostics: Option<String>,
}

struct QueueBook {
    guarantee_mb: u64,
    used_mb: Timeline,
    pending_mb: Timeline,
    /// The part of its guarantee that it wants, and the part that it has.
    owed_mb: Gauge,
    met_mb: Gauge,
}

impl AppBook {
    fn new(queue: String, queue_number: Option<usize>) -> Self {
        Self {
            queue,
            queue_number,
            state: AppState::Accepted,
            first_task: None,
            ended: None,
            running: Gauge::default(),
            pending: Gauge::default(),
            used: Resource::default(),
            pending_mb: 0,
            preempted: 0,
            first_reason: None,
            why: None,
            diagnostics: None,
        }
    }
}

impl<'a> Books<'a> {
    pub(crate) fn new(scenario: &'a Scenario) -> Self {
        Self {
            scenario,
            start: scenario.apps.first().map_or(Time(0), |app| app.at),
            apps: Vec::new(),
            queues: Vec::new(),
            queue_numbers: BTreeMap::new(),
            guarantees_mb: HashMap::new(),
            containers_by_node: vec![0; scenario.nodes.len()],
            busy_nodes: Gauge::default(),
            vcores: Gauge::default(),
            locality: Locality::default(),
            tasks_started: 0,
        }
    }

    /// Opens the next app's book. `reports` is called only for a queue that is new.
    pub(crate) fn admit(&mut self, queue: String, reports: impl FnOnce() -> Vec<QueueReport>) {
        if !self.guarantees_mb.contains_key(&queue) {
            let guarantee = |report: QueueReport| (report.path, report.guaranteed.memory_mb);
            self.guarantees_mb.extend(reports().into_iter().map(guarantee));
        }
        let number = *self.queue_numbers.entry(queue.clone()).or_insert_with(|| {
            self.queues.push(QueueBook {
                guarantee_mb: self.guarantees_mb.get(&queue).copied().unwrap_or_default(),
                used_mb: Timeline::new(self.start),
                pending_mb: Timeline::new(self.start),
                owed_mb: Gauge::default(),
                met_mb: Gauge::default(),
            });
            self.queues.len() - 1
        });
        self.apps.push(AppBook::new(queue, Some(number)));
    }

    pub(crate) fn refuse(&mut self, queue: String, diagnostics: String, now: Time) {
        self.apps.push(AppBook::new(queue, None));
        self.end(self.apps.len() - 1, AppState::Failed, Some(diagnostics), now);
    }

    pub(crate) fn set_state(&mut self, app: usize, state: AppState) {
        self.apps[app].state = state;
    }

    pub(crate) fn end(&mut self, app: usize, state: AppState, cause: Option<String>, now: Time) {
        self.change(app, now, |book| {
            (book.state, book.diagnostics, book.ended) = (state, cause, Some(now));
            book.pending.set(0, now);
            book.pending_mb = 0;
        });
    }

    pub(crate) fn want(&mut self, app: usize, size: &Resource, count: u32, now: Time) {
        self.change(app, now, |book| {
            book.pending.add(count.into(), now);
            let memory = size.memory_mb.saturating_mul(count.into());
            book.pending_mb = book.pending_mb.saturating_add(memory);
        });
    }

    pub(crate) fn stop_wanting(&mut self, app: usize, size: &Resource, now: Time) {
        self.change(app, now, |book| {
            book.pending.subtract(1, now);
            book.pending_mb = book.pending_mb.saturating_sub(size.memory_mb);
        });
    }

    pub(crate) fn occupy(&mut self, app: usize, node: usize, size: &Resource, now: Time) {
        self.change(app, now, |book| {
            book.running.add(1, now);
            book.used += size;
        });
        self.vcores.add(size.vcores, now);
        self.containers_by_node[node] += 1;
        self.busy_nodes.add((self.containers_by_node[node] == 1).into(), now);
    }

    pub(crate) fn vacate(&mut self, app: usize, node: usize, size: &Resource, now: Time) {
        self.change(app, now, |book| {
            book.running.subtract(1, now);
            book.used -= size;
        });
        self.vcores.subtract(size.vcores, now);
        self.containers_by_node[node] -= 1;
        self.busy_nodes.subtract((self.containers_by_node[node] == 0).into(), now);
    }

    pub(crate) fn start_task(&mut self, app: usize, nearness: Option<Nearness>, now: Time) {
        self.apps[app].first_task.get_or_insert(now);
        self.tasks_started += 1;
        match nearness {
            Some(Nearness::Node) => self.locality.node_local += 1,
            Some(Nearness::Rack) => self.locality.rack_local += 1,
            Some(Nearness::OffRack) => self.locality.off_rack += 1,
            None => {}
        }
    }

    pub(crate) fn count_preemption(&mut self, app: usize) {
        self.apps[app].preempted += 1;
    }

    pub(crate) fn waits_unexplained(&self, app: usize) -> bool {
        self.apps[app].pending.level() > 0 && self.apps[app].first_reason.is_none()
    }

    pub(crate) fn explain_wait(&mut self, app: usize, why: Option<Explanation>) {
        self.apps[app].first_reason = why.map(|why| why.reason);
    }

    pub(crate) fn explain_end(&mut self, app: usize, why: Option<Explanation>) {
        self.apps[app].why = why;
    }

    /// Edits an app's book, and carries the difference to its queue's.
    fn change(&mut self, app: usize, now: Time, edit: impl FnOnce(&mut AppBook)) {
        let book = &mut self.apps[app];
        let (used_before, pending_before) = (book.used.memory_mb, book.pending_mb);
        edit(book);
        let Some(queue) = book.queue_number.map(|number| &mut self.queues[number]) else { return };
        let moved = |total: &Timeline, before, after| {
            total.gauge.level().saturating_sub(before).saturating_add(after)
        };
        let used = moved(&queue.used_mb, used_before, book.used.memory_mb);
        let pending = moved(&queue.pending_mb, pending_before, book.pending_mb);
        queue.used_mb.set(used, now);
        queue.pending_mb.set(pending, now);
        queue.owed_mb.set(used.saturating_add(pending).min(queue.guarantee_mb), now);
        queue.met_mb.set(used.min(queue.guarantee_mb), now);
    }
}
