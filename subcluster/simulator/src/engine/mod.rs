//! The virtual clock, and the manager's side of the scheduler.

mod agenda;
mod apps;
mod homes;
mod outages;
mod requests;
mod router;

use std::collections::BTreeSet;
use std::panic::resume_unwind;
use std::time::Duration;

use agenda::{Agenda, Event};
use anyhow::{Context, Result, anyhow};
use apps::Master;
use creel_api::member::Status;
use creel_api::merge_queues;
use creel_model::{Explanation, NodeId, QueueReport, Time};
use creel_queues::QueueConfig;
use creel_scheduler::{Decision, NodeSpec, Scheduler};
pub(crate) use requests::Nearness;
use router::Router;
use rustc_hash::FxHashMap;

use crate::measure::{Books, compare};
use crate::workload::Node;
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
/// A federation is also run as one cluster, and the report compares the two.
pub fn simulate(
    scenario: &Scenario,
    setup: &Setup,
    until: Option<Duration>,
    mut observe: impl FnMut(Progress),
) -> Result<Report> {
    let Some((layout, routing)) = scenario.layout.as_ref().zip(setup.routing.as_ref()) else {
        return Ok(Engine::new(scenario, setup, None)?.run(setup, until, &mut observe)?.0);
    };
    let (federated, whole) = std::thread::scope(|scope| {
        let whole = scope.spawn(|| {
            anyhow::Ok(Engine::new(scenario, setup, None)?.run(setup, until, &mut |_| ())?.0)
        });
        let engine = Engine::new(scenario, setup, Some(Router::new(layout, routing.routing()?)))?;
        let federated = engine.run(setup, until, &mut observe)?;
        anyhow::Ok((federated, whole.join().unwrap_or_else(|panic| resume_unwind(panic))?))
    })?;
    let (mut report, router) = federated;
    let names = layout.subclusters.iter().map(|subcluster| subcluster.name.clone());
    let traffic = router.iter().flat_map(|router| &router.members).map(|member| member.traffic);
    report.federation = Some(compare(scenario, &report, &whole, names.zip(traffic).collect()));
    Ok(report)
}

struct Engine<'a> {
    scenario: &'a Scenario,
    queues: &'a QueueConfig,
    /// One for each subcluster if there is a router, and otherwise one for all the nodes.
    schedulers: Vec<Scheduler>,
    router: Option<Router<'a>>,
    leaf_queues: Vec<String>,
    node_numbers: FxHashMap<NodeId, usize>,
    now: Time,
    last_change: Time,
    agenda: Agenda<'a>,
    /// Of the apps that have been admitted and have not ended.
    masters: FxHashMap<usize, Master<'a>>,
    /// Apps whose first master has yet to be placed.
    unstarted: BTreeSet<usize>,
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
    fn new(scenario: &'a Scenario, setup: &'a Setup, router: Option<Router<'a>>) -> Result<Self> {
        let groups: Vec<Vec<usize>> = match &router {
            Some(router) => router.layout.subclusters.iter().map(|it| it.nodes.clone()).collect(),
            None => vec![(0..scenario.nodes.len()).collect()],
        };
        let scheduler = |_| Ok(Scheduler::new(setup.queues.clone(), setup.policy.scheduling()?, 0));
        let leaves = setup.queues.queues().filter(|queue| queue.leaf);
        let mut engine = Self {
            books: Books::new(scenario),
            leaf_queues: leaves.map(|queue| queue.path.clone()).collect(),
            scenario,
            queues: &setup.queues,
            schedulers: groups.iter().map(scheduler).collect::<Result<_>>()?,
            router,
            node_numbers: scenario.nodes.iter().map(node_id).zip(0..).collect(),
            now: Time(0),
            last_change: Time(0),
            agenda: Agenda::of(scenario),
            masters: FxHashMap::default(),
            unstarted: BTreeSet::new(),
            asking: BTreeSet::new(),
            newly_waiting: Vec::new(),
            ended_apps: 0,
            notices: BTreeSet::new(),
        };
        for (home, nodes) in groups.into_iter().enumerate() {
            engine.add_nodes(home, nodes)?;
        }
        engine.hold_round();
        Ok(engine)
    }

    fn add_nodes(&mut self, home: usize, numbers: impl IntoIterator<Item = usize>) -> Result<()> {
        for node in numbers.into_iter().map(|number| &self.scenario.nodes[number]) {
            let Node { host, rack, label, capacity } = node.clone();
            let spec = NodeSpec { id: node_id(node), rack, label, capacity };
            let added = self.schedulers[home].add_node(spec, self.now);
            added.with_context(|| format!("{host} cannot join the cluster"))?;
        }
        Ok(())
    }

    fn run(
        mut self,
        setup: &Setup,
        until: Option<Duration>,
        observe: &mut impl FnMut(Progress),
    ) -> Result<(Report, Option<Router<'a>>)> {
        let start = self.scenario.apps.first().map_or(Time(0), |app| app.at);
        let limit = until.map_or(start + HORIZON, |until| Time(0) + until);
        let mut notes = [&self.scenario.notes[..], &setup.notes[..]].concat();
        while let Some(next) = self.next_instant() {
            if next > limit {
                let cut_short =
                    "The run stopped after a year, with apps left. --until changes that.";
                notes.extend(until.is_none().then(|| cut_short.into()));
                self.last_change = limit;
                break;
            }
            self.step(next).with_context(|| format!("under {}", setup.name))?;
            let (simulated, apps) = (self.now - Time(0), self.scenario.apps.len());
            observe(Progress { simulated, ended_apps: self.ended_apps, apps });
        }
        notes.extend(self.notices.iter().cloned());
        let (end, router) = (until.map_or(self.last_change, |_| limit), self.router.take());
        Ok((self.finish(end, setup.name.clone(), notes)?, router))
    }

    fn next_instant(&self) -> Option<Time> {
        if self.ended_apps == self.scenario.apps.len() {
            return None;
        }
        let event = self.agenda.next_time();
        let timers = self.schedulers.iter().filter_map(Scheduler::next_wakeup);
        let timer = timers.chain(self.next_round()).min().filter(|_| !self.masters.is_empty());
        let timer = timer.map(|time| time.max(self.now + Duration::from_millis(1)));
        match event {
            Some(event) => Some(timer.map_or(event, |timer| timer.min(event))),
            None => timer.filter(|time| *time <= self.last_change + PATIENCE),
        }
    }

    /// Applies all that is due, and only then schedules, until the instant holds nothing more.
    fn step(&mut self, now: Time) -> Result<()> {
        self.now = now;
        if self.next_round().is_some_and(|round| round <= now) {
            self.hold_round();
        }
        loop {
            while let Some(events) = self.agenda.take_due(now) {
                events.into_iter().try_for_each(|event| self.apply(event))?;
            }
            self.send_asks();
            let mut more_to_place = false;
            for home in 0..self.schedulers.len() {
                more_to_place |= self.schedule(home)?;
            }
            if !more_to_place && self.asking.is_empty() && self.agenda.next_time() != Some(now) {
                break;
            }
        }
        self.note_first_reasons();
        Ok(())
    }

    /// Returns whether it has more to place.
    fn schedule(&mut self, home: usize) -> Result<bool> {
        let (now, mut decisions) = (self.now, Vec::new());
        let is_due = |scheduler: &Scheduler| scheduler.next_wakeup().is_some_and(|it| it <= now);
        if !is_due(&self.schedulers[home]) {
            return Ok(false);
        }
        self.schedulers[home].schedule(now, DECISIONS_PER_PASS, &mut decisions);
        let room = MAX_NOTICES - self.notices.len();
        self.notices.extend(self.schedulers[home].take_notices().into_iter().take(room));
        let idle = decisions.is_empty();
        decisions.into_iter().try_for_each(|decision| self.obey(decision))?;
        Ok(!idle && is_due(&self.schedulers[home]))
    }

    fn apply(&mut self, event: Event<'a>) -> Result<()> {
        match event {
            Event::Submit(app) => self.submit(app),
            Event::Ask(app, tasks) => self.want(app, tasks, tasks.count),
            Event::TaskEnds(container) => self.end_task(container),
            Event::Advance(app) => self.advance(app),
            Event::LifetimeEnds(app) => self.expire(app),
            Event::OutageBegins(subcluster) => self.go_down(subcluster),
            Event::OutageEnds(subcluster) => self.come_up(subcluster)?,
        }
        Ok(())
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
                self.books.explain_wait(app, self.why(app, self.now));
            }
        }
    }

    fn why(&self, app: usize, now: Time) -> Option<Explanation> {
        self.schedulers[self.masters.get(&app)?.home].why(apps::id_of(app), now)
    }

    fn finish(mut self, end: Time, name: String, notes: Vec<String>) -> Result<Report> {
        for scheduler in &self.schedulers {
            scheduler
                .audit()
                .map_err(|fault| anyhow!("the scheduler's books are wrong: {fault}"))?;
        }
        let waiting: BTreeSet<usize> = self.masters.keys().copied().collect();
        for app in waiting {
            self.books.explain_end(app, self.why(app, end.max(self.now)));
        }
        Ok(self.books.close(end, queue_reports(&self.schedulers), name, notes))
    }
}

fn node_id(node: &Node) -> NodeId {
    NodeId { host: node.host.as_str().into(), port: 8041 }
}

/// Over all subclusters.
fn queue_reports(schedulers: &[Scheduler]) -> Vec<QueueReport> {
    let status = |scheduler: &Scheduler| {
        let queues = scheduler.queue_reports();
        Status { capacity: queues[0].maximum.clone(), queues, ..Status::default() }
    };
    merge_queues(schedulers.iter().map(status).collect::<Vec<_>>().iter())
}
