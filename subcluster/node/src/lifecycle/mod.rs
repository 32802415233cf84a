//! The life of each container and app on a node. No I/O or clock: calls in, [`Effect`]s out.

mod orders;
mod phase;
mod resources;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use creel_model::{
    AppId, AttemptId, ContainerId, ContainerState, ContainerStatus, ErrorKind, ExitStatus,
    LaunchContext, Time, YarnError,
};

pub(crate) use self::phase::Phase;
use crate::ledger::Record;
use crate::supervisor::{Launch, Order, Reading, Stop};

/// Running ones, and ended ones that the manager has yet to acknowledge.
pub(crate) const MAX_CONTAINERS: usize = 10_000;
/// Containers that are remembered only so that their tokens cannot be used again.
const MAX_SPENT: usize = 1_000_000;
const UNRECORDED: &str = "The node has no record of the container.";
const LOST: &str = "The container was lost: its node's supervisor died, or the node restarted \
                    before launching it.";

#[derive(Debug, PartialEq)]
pub(crate) enum Effect {
    /// Record the container and localise its files, then call [`Node::prepared`].
    Prepare(Record, Box<LaunchContext>),
    /// Cut a preparation short. It still calls [`Node::prepared`].
    Cancel(ContainerId),
    Tell(Order),
    /// Free the container's files, and report its end at once.
    Release(ContainerStatus),
    Save(Record),
    Expunge(ContainerId),
    RemoveApp(AppId),
    /// Remove the scratch space of every app but these.
    Sweep(BTreeSet<AppId>),
}

struct Spent {
    until: Time,
    /// If not, the manager took it back before its start arrived.
    started: bool,
}

/// An app that has a folder here.
#[derive(Default)]
struct App {
    newest_attempt: u32,
    /// It is over, but for containers that are still being stopped.
    is_ending: bool,
}

#[derive(Default)]
pub(crate) struct Node {
    held: BTreeMap<ContainerId, (Record, Phase)>,
    spent: BTreeMap<ContainerId, Spent>,
    apps: BTreeMap<AppId, App>,
    /// Attempts that may start no more containers, nor may earlier ones, and for how long.
    barred: BTreeMap<AttemptId, Time>,
    /// The latest deadline of the fence, on its own clock.
    lease: Time,
    /// The deadlines of borrowed containers that have yet to be launched.
    early_loans: BTreeMap<ContainerId, Time>,
    /// The indices on offer.
    gpus: BTreeSet<u32>,
    readings: BTreeMap<ContainerId, Reading>,
    effects: Vec<Effect>,
}

impl Node {
    /// The node as the last daemon left it. [`Self::reconcile`] tells which containers still run.
    pub fn restore(apps: Vec<AppId>, records: Vec<Record>) -> Self {
        let apps = apps.into_iter().map(|app| (app, App::default())).collect();
        let mut node = Self { apps, ..Self::default() };
        for record in records {
            if record.forgotten {
                node.spent.insert(record.id, Spent { until: record.expires, started: true });
            } else {
                node.hold(record, Phase::Running);
            }
        }
        node
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn containers(&self) -> impl Iterator<Item = &(Record, Phase)> {
        self.held.values()
    }

    /// The apps that have files here.
    pub fn apps(&self) -> impl Iterator<Item = AppId> {
        self.apps.keys().copied()
    }

    pub fn status(&self, id: ContainerId) -> Option<ContainerStatus> {
        self.held.get(&id).map(|(_, phase)| phase.status(id))
    }

    pub fn record(&self, id: ContainerId) -> Option<&Record> {
        self.held.get(&id).map(|(record, _)| record)
    }

    /// Whether a start of this container has taken effect, however long ago it ended.
    pub fn has_started(&self, id: ContainerId) -> bool {
        self.held.contains_key(&id) || self.spent.get(&id).is_some_and(|spent| spent.started)
    }

    /// A repeated start succeeds, and does nothing.
    pub fn start(&mut self, record: Record, launch: LaunchContext) -> Result<(), YarnError> {
        let id = record.id;
        if self.has_started(id) {
            return Ok(());
        }
        let is_barred = self.barred.range(id.attempt..=id.app().attempt(u32::MAX)).next().is_some();
        if is_barred || self.spent.contains_key(&id) {
            let why = format!("{id} was taken back before it started; ask for another container");
            return Err(ErrorKind::Refused.because(why));
        }
        if self.held.len() >= MAX_CONTAINERS || self.spent.len() >= MAX_SPENT {
            return Err(ErrorKind::Unavailable.because(format!(
                "this node is at its limit of {MAX_CONTAINERS} containers held or {MAX_SPENT} \
                 lately ended; try again shortly"
            )));
        }
        let record = Record { gpus: self.choose_gpus(&record.size)?, ..record };
        self.effects.push(Effect::Prepare(record.clone(), launch.into()));
        self.hold(record, Phase::Preparing);
        Ok(())
    }

    fn live_mut(&mut self, id: ContainerId) -> Result<&mut (Record, Phase), YarnError> {
        let live = self.held.get_mut(&id).filter(|(_, phase)| !matches!(phase, Phase::Ended(_)));
        live.ok_or_else(|| {
            ErrorKind::ContainerNotFound.because(format!("{id} is not running here"))
        })
    }

    fn hold(&mut self, record: Record, phase: Phase) {
        let app = self.apps.entry(record.id.app()).or_default();
        let newest_attempt = app.newest_attempt.max(record.id.attempt.number);
        *app = App { newest_attempt, is_ending: false };
        self.held.insert(record.id, (record, phase));
    }

    pub fn prepared(&mut self, id: ContainerId, outcome: Result<Launch, (ExitStatus, String)>) {
        let loan = self.early_loans.remove(&id).map(|deadline| Order::Loan(id, deadline));
        let Some((record, phase)) = self.held.get_mut(&id) else { return };
        match (phase.clone(), outcome) {
            (Phase::Preparing, Ok(launch)) => {
                *phase = Phase::Running;
                // It may have been resized meanwhile.
                let launch = Launch { size: record.size.clone(), ..launch };
                self.effects.push(Effect::Tell(Order::Launch(launch.into())));
                self.effects.extend(loan.map(Effect::Tell));
            }
            (Phase::Preparing, Err((exit, why))) => {
                self.end(ContainerStatus::complete(id, exit, why));
            }
            (Phase::Cancelling(verdict), _) => self.end(verdict),
            (Phase::Running | Phase::Stopping(_) | Phase::Ended(_), _) => {}
        }
    }

    /// Ends a container, to be reported with `verdict`. The first verdict stands.
    pub fn stop(&mut self, verdict: ContainerStatus) {
        self.halt(Stop { verdict, grace: true });
    }

    fn halt(&mut self, stop: Stop) {
        let Some((_, phase)) = self.held.get_mut(&stop.verdict.id) else { return };
        match phase {
            Phase::Preparing => {
                self.effects.push(Effect::Cancel(stop.verdict.id));
                *phase = Phase::Cancelling(stop.verdict);
            }
            Phase::Running => {
                self.effects.push(Effect::Tell(Order::Stop(stop.clone())));
                *phase = Phase::Stopping(stop);
            }
            Phase::Stopping(earlier) if earlier.grace && !stop.grace => {
                earlier.grace = false;
                self.effects.push(Effect::Tell(Order::Stop(earlier.clone())));
            }
            Phase::Cancelling(_) | Phase::Stopping(_) | Phase::Ended(_) => {}
        }
    }

    /// The supervisor reports that all of a container's processes have gone.
    pub fn exited(&mut self, status: ContainerStatus) {
        match self.held.get(&status.id) {
            Some((_, Phase::Running | Phase::Stopping(_))) => self.end(status),
            Some((_, Phase::Preparing | Phase::Cancelling(_) | Phase::Ended(_))) => {}
            None => self.effects.push(Effect::Tell(Order::Forget(status.id))),
        }
    }

    /// Squares the books with a supervisor that has just been reached. Orders sent before may
    /// have been lost.
    pub fn reconcile(&mut self, supervised: Vec<ContainerStatus>) {
        let mut supervised: BTreeMap<_, _> = supervised.into_iter().map(|s| (s.id, s)).collect();
        let lost = |id, why| ContainerStatus::complete(id, ExitStatus::ABORTED, why);
        let phases = self.held.values().map(|(it, phase)| (it.id, it.size.clone(), phase.clone()));
        for (id, size, phase) in phases.collect::<Vec<_>>() {
            match (phase, supervised.remove(&id)) {
                (_, Some(status)) if status.state == ContainerState::Complete => {
                    self.exited(status)
                }
                (Phase::Running, None) => self.end(lost(id, LOST)),
                (Phase::Running, Some(_)) => {
                    self.effects.push(Effect::Tell(Order::Resize(id, size)))
                }
                (Phase::Stopping(stop), None) => self.end(stop.verdict),
                (Phase::Stopping(stop), Some(_)) => {
                    self.effects.push(Effect::Tell(Order::Stop(stop)));
                }
                _ => {}
            }
        }
        for (id, stranger) in supervised {
            self.effects.push(Effect::Tell(match stranger.state {
                ContainerState::Complete => Order::Forget(id),
                _ => Order::Stop(Stop { verdict: lost(id, UNRECORDED), grace: false }),
            }));
        }
        self.effects.push(Effect::Tell(Order::Lease(self.lease)));
    }

    fn end(&mut self, status: ContainerStatus) {
        let id = status.id;
        if let Some((_, phase)) = self.held.get_mut(&id) {
            *phase = Phase::Ended(status.clone());
            self.readings.entry(id).and_modify(|reading| reading.now = Default::default());
            self.effects.push(Effect::Release(status));
            self.remove_app_if_over(id.app());
        }
    }

    fn remove_app_if_over(&mut self, id: AppId) {
        let is_ending = self.apps.get(&id).is_some_and(|app| app.is_ending);
        if is_ending && self.live_containers(id).next().is_none() {
            self.apps.remove(&id);
            self.effects.push(Effect::RemoveApp(id));
        }
    }

    fn live_containers(&self, app: AppId) -> impl Iterator<Item = ContainerId> {
        let from_first = self.held.range(app.attempt(0).container(0, 0)..);
        let of_app = from_first.take_while(move |(id, _)| id.app() == app);
        of_app.filter(|(_, (_, phase))| !matches!(phase, Phase::Ended(_))).map(|(id, _)| *id)
    }

    /// A disk that was away when an app ended still has its files.
    pub fn sweep(&mut self) {
        self.effects.push(Effect::Sweep(self.apps().collect()));
    }

    /// Drops what was kept only to refuse tokens that have now expired.
    pub fn expire(&mut self, now: Time) {
        let expired = self.spent.extract_if(.., |_, spent| spent.until < now);
        let recorded = expired.filter(|(_, spent)| spent.started);
        self.effects.extend(recorded.map(|(id, _)| Effect::Expunge(id)));
        self.barred.retain(|_, until| now <= *until);
    }
}
