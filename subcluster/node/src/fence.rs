//! The fence: containers of an app that may be restarted elsewhere run only while their node holds
//! a lease. No I/O or clock. Times are on the node's clock, which must count suspension too.
//! One that is borrowed from this subcluster needs its home's lease as well, which comes as a loan.
//!
//! The daemon works out a [`deadline`] from each reply to a heartbeat. The supervisor holds the
//! [`Fence`], which hears of that reply's stops first and of its deadline last.

use std::collections::BTreeMap;
use std::time::Duration;

use creel_model::{ContainerId, Time};

/// A node's clock is taken to lose at most one part in this many.
const DRIFT_PARTS: u32 = 100;
const HEARTBEATS_PER_LEASE: u32 = 4;

/// When a lease runs out. `asked` is when the heartbeat was first sent: the reply to a retry may
/// be the one saved from then.
pub fn deadline(asked: Time, lease: Duration) -> Time {
    asked + (lease - lease / DRIFT_PARTS)
}

/// The interval that the manager `wants`, or less if the lease would not stand a few lost calls.
pub fn heartbeat_interval(wants: Duration, lease: Option<Duration>) -> Duration {
    lease.map_or(wants, |lease| wants.min(lease / HEARTBEATS_PER_LEASE))
}

/// What to do to all of a container's processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Launch it, or thaw it if it has been launched.
    Run,
    Freeze,
    /// SIGTERM, and SIGKILL after the grace.
    Terminate,
    /// SIGKILL, with no chance to run first.
    Kill,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// Frozen, or not yet launched.
    Still,
    Running,
    Terminating,
    Killed,
}

/// A node's fenced containers. After any call, carry out what [`Self::advance`] returns.
#[derive(Clone, Debug, Default)]
pub struct Fence {
    deadline: Time,
    containers: BTreeMap<ContainerId, Fenced>,
}

#[derive(Clone, Copy, Debug)]
struct Fenced {
    state: State,
    /// When its home's lease runs out, if it is borrowed.
    loan: Option<Time>,
}

impl Fenced {
    fn deadline(&self, lease: Time) -> Time {
        self.loan.map_or(lease, |loan| loan.min(lease))
    }

    fn runs(&self) -> bool {
        matches!(self.state, State::Running | State::Terminating)
    }
}

impl Fence {
    /// Takes in a container, which must wait for its [`Action::Run`].
    pub fn admit(&mut self, id: ContainerId, borrowed: bool) {
        let loan = borrowed.then(Time::default);
        self.containers.entry(id).or_insert(Fenced { state: State::Still, loan });
    }

    /// A deadline is never brought forward.
    pub fn extend(&mut self, deadline: Time) {
        self.deadline = self.deadline.max(deadline);
    }

    /// The same for the loan of a borrowed container.
    pub fn extend_loan(&mut self, id: ContainerId, deadline: Time) {
        if let Some(loan) = self.containers.get_mut(&id).and_then(|it| it.loan.as_mut()) {
            *loan = deadline.max(*loan);
        }
    }

    /// How to stop a container, fenced or not. A Spark master that exits in good order may delete
    /// what its successor needs, so one without a lease gets no grace.
    pub fn stop(&mut self, id: ContainerId, wants_grace: bool, now: Time) -> Action {
        let fenced = self.containers.get_mut(&id);
        let may_run =
            fenced.as_deref().is_none_or(|it| it.runs() && now < it.deadline(self.deadline));
        let (next, action) = match wants_grace && may_run {
            true => (State::Terminating, Action::Terminate),
            false => (State::Killed, Action::Kill),
        };
        fenced.into_iter().for_each(|fenced| fenced.state = next);
        action
    }

    /// All of a container's processes have gone.
    pub fn remove(&mut self, id: ContainerId) {
        self.containers.remove(&id);
    }

    pub fn advance(&mut self, now: Time) -> Vec<(ContainerId, Action)> {
        let changes = self.containers.iter_mut().filter_map(|(id, fenced)| {
            let action;
            (fenced.state, action) = match (fenced.state, now < fenced.deadline(self.deadline)) {
                (State::Still, true) => (State::Running, Action::Run),
                (State::Running, false) => (State::Still, Action::Freeze),
                (State::Terminating, false) => (State::Killed, Action::Kill),
                _ => return None,
            };
            Some((*id, action))
        });
        changes.collect()
    }

    /// When [`Self::advance`] is next due, if nothing else happens.
    pub fn next_wakeup(&self) -> Option<Time> {
        self.containers.values().filter(|it| it.runs()).map(|it| it.deadline(self.deadline)).min()
    }

    /// Whether a container is frozen, or waiting to be launched.
    pub fn holds_still(&self, id: ContainerId) -> bool {
        self.containers.get(&id).is_some_and(|fenced| fenced.state == State::Still)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use creel_model::AppId;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn id(sequence: u64) -> ContainerId {
        AppId { cluster_timestamp: 1, sequence: 1 }.attempt(1).container(0, sequence)
    }

    #[test]
    fn a_lease_counts_from_the_request_less_drift() {
        let seconds = Duration::from_secs;
        assert_eq!(deadline(Time(1000), seconds(30)), Time(30_700));
        assert_eq!(heartbeat_interval(seconds(5), Some(seconds(8))), seconds(2));
        assert_eq!(heartbeat_interval(seconds(1), Some(seconds(8))), seconds(1));
    }

    #[test]
    fn a_container_outside_the_fence_keeps_its_grace() {
        assert_eq!(Fence::default().stop(id(1), true, Time(5)), Action::Terminate);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_container_runs_exactly_while_it_has_every_lease_and_never_after_a_kill(
            steps in prop::collection::vec((0..7u8, 0..4u64, 0..10u64, 0..4u64), 0..60),
        ) {
            let (mut fence, mut now, mut latest) = (Fence::default(), Time(0), Time(0));
            let [mut admitted, mut running, mut killed] = [(); 3].map(|()| BTreeSet::new());
            let mut loans = BTreeMap::new();
            for (step, sequence, lease, elapsed) in steps {
                let (id, mut actions) = (id(sequence), Vec::new());
                now.0 += elapsed;
                match step {
                    0 if admitted.insert(id) => {
                        let borrowed = sequence % 2 == 1;
                        loans.insert(id, if borrowed { Time(0) } else { Time(u64::MAX) });
                        fence.admit(id, borrowed);
                    }
                    1 | 2 => {
                        fence.extend(Time(now.0 + lease));
                        latest = latest.max(Time(now.0 + lease));
                    }
                    3 if admitted.contains(&id) => actions.push((id, fence.stop(id, lease > 2, now))),
                    4 | 5 => {
                        fence.extend_loan(id, Time(now.0 + lease));
                        loans.entry(id).and_modify(|loan| *loan = Time(now.0 + lease).max(*loan));
                    }
                    _ => {}
                }
                let deadline = |id: &ContainerId| latest.min(loans[id]);
                for (id, action) in actions.into_iter().chain(fence.advance(now)) {
                    match action {
                        Action::Run => prop_assert!(!killed.contains(&id) && running.insert(id)),
                        Action::Freeze => prop_assert!(running.remove(&id)),
                        Action::Terminate => prop_assert!(running.contains(&id) && now < deadline(&id)),
                        Action::Kill => drop((running.remove(&id), killed.insert(id))),
                    }
                }
                let allowed = admitted.difference(&killed).filter(|id| now < deadline(id));
                prop_assert_eq!(&running, &allowed.copied().collect());
                prop_assert_eq!(fence.next_wakeup(), running.iter().map(deadline).min());
            }
        }
    }
}
