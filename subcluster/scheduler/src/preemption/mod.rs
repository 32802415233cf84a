//! Takes containers back for queues and apps that are owed them.
//!
//! Each round chooses its victims afresh, those already warned first. A container is warned when
//! it is first chosen, killed if it is still chosen after the wait, and reprieved if it is not.

mod capacity;
mod deadlock;
mod fair;
mod ideal;
mod victims;

use std::collections::BTreeMap;
use std::time::Duration;

use creel_model::{AppId, ContainerId, Time};
use creel_queues::Preemption;

use self::fair::Starving;
use crate::placement::{Pass, Visit};
use crate::state::{NodeIx, RequestKey};
use crate::{Decision, Scheduler};

/// The time between the fair scheduler's rounds.
const FAIR_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Preemptor {
    warned: BTreeMap<ContainerId, Time>,
    starving: BTreeMap<Starving, Time>,
    promises: Vec<Promise>,
    /// The books have changed since the last round.
    pub(crate) changed: bool,
    /// A gang has changed since the last search for a deadlock.
    pub(crate) gangs_changed: bool,
    last_round: Option<Time>,
    /// When a wait or a timeout next runs out.
    deadline: Option<Time>,
}

impl Preemptor {
    pub(crate) fn forget(&mut self, container: ContainerId) {
        self.warned.remove(&container);
    }

    fn remind(&mut self, time: Time) {
        self.deadline = self.deadline.into_iter().chain([time]).min();
    }
}

/// Containers that are killed together.
struct Seizure {
    containers: Vec<ContainerId>,
    wait: Duration,
    promise: Option<Promise>,
}

/// The request that gets the first offer of the space that a seizure frees.
#[derive(Clone, Copy)]
struct Promise {
    app: AppId,
    request: RequestKey,
    node: NodeIx,
}

impl Scheduler {
    pub(crate) fn next_round(&self) -> Option<Time> {
        let state = &self.preemptor;
        let interval = match self.config.preemption {
            Preemption::Off => return (!state.warned.is_empty()).then_some(self.now),
            Preemption::Capacity(settings) => settings.interval,
            Preemption::Fair(_) => FAIR_INTERVAL,
        };
        let last = state.last_round.filter(|last| *last <= self.now);
        let regular = last.map_or(self.now, |last| last + interval.max(Duration::from_millis(1)));
        state.deadline.into_iter().chain(state.changed.then_some(regular)).min()
    }

    pub(crate) fn preempt(&mut self, pass: &mut Pass) {
        if self.next_round().is_none_or(|time| self.now < time) {
            return;
        }
        let state = &mut self.preemptor;
        (state.changed, state.deadline, state.last_round) = (false, None, Some(self.now));
        let seizures = match self.config.preemption {
            Preemption::Off => Vec::new(),
            Preemption::Capacity(settings) => self.capacity_round(&settings),
            Preemption::Fair(settings) => self.fair_round(&settings),
        };
        let mut warned = std::mem::take(&mut self.preemptor.warned);
        for Seizure { containers, wait, promise } in seizures {
            let warn = |id: &ContainerId| {
                warned.remove(id).unwrap_or_else(|| {
                    pass.out.push(Decision::Warn(*id));
                    self.now
                })
            };
            let times: Vec<Time> = containers.iter().map(warn).collect();
            match times.iter().max().map(|last| *last + wait).filter(|due| self.now < *due) {
                Some(due) => {
                    self.preemptor.remind(due);
                    self.preemptor.warned.extend(containers.into_iter().zip(times));
                }
                None => {
                    pass.out.extend(containers.into_iter().map(Decision::Preempt));
                    self.preemptor.promises.extend(promise);
                }
            }
        }
        pass.out.extend(warned.into_keys().map(Decision::Reprieve));
    }

    pub(crate) fn keep_promises(&mut self, pass: &mut Pass) {
        for promise in std::mem::take(&mut self.preemptor.promises) {
            if let Some(visit) = self.redeem(promise) {
                self.grant(visit, promise.node, pass);
            }
        }
    }

    fn redeem(&mut self, Promise { app, request, node }: Promise) -> Option<Visit> {
        let app = self.find_app(app).ok()?;
        let position = self.apps[app].requests.position(&request).ok()?;
        let place = self.cluster.nodes.get(node).filter(|node| node.usable)?;
        let visit = Visit { app, position, at: place.partition };
        let (record, request) = self.visited(visit);
        record.accepts(request, place).filter(|_| record.asking && record.batch(request) == 1)?;
        let (leaf, size, count) = (record.queue, request.size, request.count as usize);
        let keep = count.checked_sub(1).filter(|_| request.partition == visit.at)?;
        if !self.cluster.calculator.fits(size, place.free()) {
            return None;
        }
        self.unreserve(node);
        self.trim_reservations(app, position, keep);
        self.cramped(leaf, visit.at, size).is_none().then_some(visit)
    }
}
