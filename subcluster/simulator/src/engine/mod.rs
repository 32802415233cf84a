//! The virtual clock, and the manager's side of the scheduler.

mod agenda;
mod apps;
mod requests;

use std::collections::BTreeSet;
use std::time::Duration;

use agenda::{Agenda, Event};
use anyhow::{Context, Result, anyhow};
use apps::Master;
use creel_model::{NodeId, Time};
use creel_scheduler::{Decision, NodeSpec, Scheduler};
pub(crate) use requests::Nearness;
use rustc_hash::FxHashMap;

use crate::measure::Books;
use crate::{Report, Scenario, Setup};

/// Where a run without `until` stops, if its apps have not.
const HORIZON: Duration = Duration::from_secs(366 * 24 * 60 * 60);

/// With nothing left to end or arrive, only the scheduler's timers can start a waiting app.
/// It counts as stuck once they have done nothing for this long.
const PATIENCE: Duration = Duration::from_secs(2 * 60 * 60);

/// Masters hear of their grants after at most this many decisions.
const DECISIONS_PER_PASS: usize = 4096;

const MAX_NOTICES: usize = 20;

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub simulated: Duration,
    pub ended_apps: usize,
    pub apps: usize,
}

/// Runs to `until`, or else until every app has ended or is stuck. `observe` is called often.
pub fn simulate(
    scenario: &Scenario,
    setup: &Setup,
    until: Option<Duration>,
    mut observe: impl FnMut(Progress),
) -> Result<Report> {
    let mut engine = Engine::new(scenario, setup)?;
    let start = scenario.apps.first().map_or(Time(0), |app| app.at);
    let limit = until.map_or(start + HORIZON, |until| Time(0) + until);
    let mut notes = [&scenario.notes[..], &setup.notes[..]].concat();
    while let Some(next) = engine.next_instant() {
        if next > limit {
            let cut_short = "The run stopped after a year, with apps left. --until changes that.";
            notes.extend(until.is_none().then(|| cut_short.into()));
            engine.last_change = limit;
            break;
        }
        engine.step(next).with_context(|| format!("under {}", setup.name))?;
        let (simulated, apps) = (engine.now - Time(0), scenario.apps.len());
        observe(Progress { simulated, ended_apps: engine.ended_apps, apps });
    }
    notes.extend(engine.notices.iter().cloned());
    let end = until.map_or(engine.last_change, |_| limit);
    engine.finish(end, setup.name.clone(), notes)
}

struct Engine<'a> {
    scenario: &'a Scenario,
    scheduler: Scheduler,
    leaf_queues: Vec<String>,
    node_numbers: FxHashMap<NodeId, usize>,
    now: Time,
    last_change: Time,
    agenda: Agenda<'a>,
    /// Of the apps that have been admitted and have not ended.
    masters: FxHashMap<usize, Master<'a>>,
    /// Apps whose asks have changed since the scheduler last heard.
    asking: BTreeSet<usize>,
    /// Apps that began to want something at this instant.
    newly_waiting: Vec<usize>,
    ended_apps: usize,
    /// The scheduler's first warnings, such as a policy's faults.
    notices: BTreeSet<String>,
    books: Books<'a>,
}

impl<'a> Engine<'a> {
    fn new(scenario: &'a Scenario, setup: &Setup) -> Result<Self> {
        let mut scheduler = Scheduler::new(setup.queues.clone(), setup.policy.scheduling()?, 0);
        let mut node_numbers = FxHashMap::default();
        for (number, node) in scenario.nodes.iter().cloned().enumerate() {
            let id = NodeId { host: node.host.as_str().into(), port: 8041 };
            node_numbers.insert(id.clone(), number);
            let spec = NodeSpec { id, rack: node.rack, label: node.label, capacity: node.capacity };
            let added = scheduler.add_node(spec, Time(0));
            added.with_context(|| format!("{} cannot join the cluster", node.host))?;
        }
        let mut agenda = Agenda::default();
        for (index, app) in scenario.apps.iter().enumerate() {
            agenda.plan(app.at, Event::Submit(index));
        }
        let leaves = setup.queues.queues().filter(|queue| queue.leaf);
        Ok(Self {
            books: Books::new(scenario),
            leaf_queues: leaves.map(|queue| queue.path.clone()).collect(),
            scenario,
            scheduler,
            node_numbers,
            now: Time(0),
            last_change: Time(0),
            agenda,
            masters: FxHashMap::default(),
            asking: BTreeSet::new(),
            newly_waiting: Vec::new(),
            ended_apps: 0,
            notices: BTreeSet::new(),
        })
    }

    fn next_instant(&self) -> Option<Time> {
        if self.ended_apps == self.scenario.apps.len() {
            return None;
        }
        let event = self.agenda.next_time();
        let timer = self.scheduler.next_wakeup().filter(|_| !self.masters.is_empty());
        let timer = timer.map(|time| time.max(self.now + Duration::from_millis(1)));
        match event {
            Some(event) => Some(timer.map_or(event, |timer| timer.min(event))),
            None => timer.filter(|time| *time <= self.last_change + PATIENCE),
        }
    }

    /// Applies all that is due, and only then schedules, until the instant holds nothing more.
    fn step(&mut self, now: Time) -> Result<()> {
        self.now = now;
        let mut decisions = Vec::new();
        loop {
            while let Some(events) = self.agenda.take_due(now) {
                events.into_iter().for_each(|event| self.apply(event));
            }
            self.send_asks();
            self.scheduler.schedule(now, DECISIONS_PER_PASS, &mut decisions);
            let idle = decisions.is_empty();
            decisions.drain(..).try_for_each(|decision| self.obey(decision))?;
            let more_to_place = !idle && self.scheduler.next_wakeup().is_some_and(|it| it <= now);
            if !more_to_place && self.asking.is_empty() && self.agenda.next_time() != Some(now) {
                break;
            }
        }
        self.note_first_reasons();
        let room = MAX_NOTICES - self.notices.len();
        self.notices.extend(self.scheduler.take_notices().into_iter().take(room));
        Ok(())
    }

    fn apply(&mut self, event: Event<'a>) {
        match event {
            Event::Submit(app) => self.submit(app),
            Event::Ask(app, tasks) => self.want(app, tasks, tasks.count),
            Event::TaskEnds(container) => self.end_task(container),
            Event::Advance(app) => self.advance(app),
            Event::LifetimeEnds(app) => self.expire(app),
        }
    }

    fn obey(&mut self, decision: Decision) -> Result<()> {
        match decision {
            Decision::Grant(grant) => self.start_container(grant)?,
            Decision::Preempt(container) => self.preempt(container),
            // Like most real masters, these keep a container until it is taken.
            Decision::Warn(_) | Decision::Reprieve(_) => {}
        }
        Ok(())
    }

    fn note_first_reasons(&mut self) {
        for app in std::mem::take(&mut self.newly_waiting) {
            if self.books.waits_unexplained(app) {
                self.books.explain_wait(app, self.scheduler.why(apps::id_of(app), self.now));
            }
        }
    }

    fn finish(mut self, end: Time, name: String, notes: Vec<String>) -> Result<Report> {
        self.scheduler
            .audit()
            .map_err(|fault| anyhow!("the scheduler's books are wrong: {fault}"))?;
        let waiting: BTreeSet<usize> = self.masters.keys().copied().collect();
        for app in waiting {
            self.books.explain_end(app, self.scheduler.why(apps::id_of(app), end.max(self.now)));
        }
        Ok(self.books.close(end, self.scheduler.queue_reports(), name, notes))
    }
}
