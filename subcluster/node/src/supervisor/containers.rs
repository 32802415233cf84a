//! The supervisor's containers: launching, freezing, stopping and reaping them.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use creel_model::{ContainerId, ContainerStatus, ExitStatus, Time};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{ForkResult, Pid, fork, getpid};

use super::clock::since_boot;
use super::keeper::{KILL_NOW, Keeper};
use super::tree::{self, Census, Death, Reaped};
use super::wire::{Launch, Order, Stop};
use crate::fence::{Action, Fence};

/// Until a sweep finds nothing active that should be frozen or dead, another follows this soon.
const QUICK_SWEEP: Duration = Duration::from_millis(2);
/// Anyone may send a frozen process SIGCONT, so the sweeps go on.
const SLOW_SWEEP: Duration = Duration::from_secs(1);

struct Launched {
    keeper: Pid,
    /// What to report in place of the exit code, once it has been told to stop.
    verdict: Option<ContainerStatus>,
}

#[derive(Default)]
pub(super) struct Containers {
    unlaunched: BTreeMap<ContainerId, Launch>,
    launched: BTreeMap<ContainerId, Launched>,
    ended: BTreeMap<ContainerId, ContainerStatus>,
    by_keeper: HashMap<Pid, ContainerId>,
    news: Vec<ContainerStatus>,
    fence: Fence,
    /// For the next sweep to send to each keeper's tree.
    unsent: HashMap<Pid, Signal>,
    next_sweep: Option<Time>,
    /// A keeper was killed, and its processes may have passed to the supervisor.
    has_strays: bool,
    exiting: bool,
}

impl Containers {
    pub fn statuses(&self) -> Vec<ContainerStatus> {
        self.live().map(ContainerStatus::running).chain(self.ended.values().cloned()).collect()
    }

    fn live(&self) -> impl Iterator<Item = ContainerId> {
        self.unlaunched.keys().chain(self.launched.keys()).copied()
    }

    /// The containers that have ended since the last call.
    pub fn take_news(&mut self) -> Vec<ContainerStatus> {
        std::mem::take(&mut self.news)
    }

    pub fn need_supervising(&self, has_audience: bool) -> bool {
        let has_work = self.live().next().is_some() || self.has_strays;
        has_work || !self.exiting && (has_audience || !self.ended.is_empty())
    }

    pub fn next_wakeup(&self) -> Option<Time> {
        self.fence.next_wakeup().into_iter().chain(self.next_sweep).min()
    }

    /// An order is carried through by the next [`Self::tend`].
    pub fn obey(&mut self, order: Order) {
        match order {
            Order::Launch(launch) if self.exiting => self.end(shut_down(launch.id)),
            Order::Launch(launch) => {
                if launch.fenced {
                    self.fence.admit(launch.id);
                }
                self.unlaunched.insert(launch.id, launch);
            }
            Order::Stop(stop) => self.stop(stop),
            Order::Lease(deadline) => self.fence.extend(deadline),
            Order::Forget(id) => drop(self.ended.remove(&id)),
            Order::Exit => {
                self.exiting = true;
                for id in self.live().collect::<Vec<_>>() {
                    self.stop(Stop { verdict: shut_down(id), grace: true });
                }
            }
        }
    }

    fn stop(&mut self, Stop { verdict, grace }: Stop) {
        let id = verdict.id;
        if self.unlaunched.remove(&id).is_some() {
            self.end(verdict);
        } else if let Some(launched) = self.launched.get_mut(&id) {
            launched.verdict.get_or_insert(verdict);
            let action = self.fence.stop(id, grace, since_boot());
            self.act(id, action);
        }
    }

    /// Does whatever is due. Returns a keeper in each new process, and nothing in this one.
    pub fn tend(&mut self) -> Option<Keeper> {
        self.reap();
        let now = since_boot();
        for (id, action) in self.fence.advance(now) {
            self.act(id, action);
        }
        if !self.unsent.is_empty() || self.next_sweep.is_some_and(|due| due <= now) {
            self.next_sweep = self.sweep().map(|pause| since_boot() + pause);
        }
        let ready = self.unlaunched.extract_if(.., |id, _| !self.fence.holds_still(*id));
        ready.collect::<Vec<_>>().into_iter().find_map(|(_, launch)| self.launch(launch))
    }

    fn act(&mut self, id: ContainerId, action: Action) {
        let Some(&Launched { keeper, .. }) = self.launched.get(&id) else { return };
        let (to_keeper, to_tree) = match action {
            Action::Run => (None, Some(Signal::SIGCONT)),
            Action::Freeze => (None, Some(Signal::SIGSTOP)),
            Action::Terminate => (Some(Signal::SIGTERM), None),
            Action::Kill => (Some(KILL_NOW), Some(Signal::SIGKILL)),
        };
        // A keeper that is not yet reaped can always be signalled.
        kill(keeper, to_keeper).ok();
        self.unsent.extend(to_tree.map(|signal| (keeper, signal)));
    }

    /// Signals trees, all from one census. Returns how soon to do so again.
    fn sweep(&mut self) -> Option<Duration> {
        let (mut census, mut unsent) = (Census::take(), std::mem::take(&mut self.unsent));
        let mut pauses = Vec::new();
        for (id, Launched { keeper, .. }) in &self.launched {
            let tree = census.take_descendants(*keeper);
            if self.fence.holds_still(*id) {
                // An empty tree's keeper is about to launch its command, or to exit.
                let stirs = tree.is_empty() || tree.iter().any(|process| process.is_active);
                pauses.push(if stirs { QUICK_SWEEP } else { SLOW_SWEEP });
                tree::signal_all(tree, Signal::SIGSTOP);
            } else if let Some(signal) = unsent.remove(keeper) {
                tree::signal_all(tree, signal);
            }
        }
        if self.has_strays {
            let mut strays = census.take_descendants(getpid());
            strays.retain(|process| !self.by_keeper.contains_key(&process.pid));
            self.has_strays = !strays.is_empty();
            let stirs = strays.iter().any(|process| process.is_active);
            pauses.extend(self.has_strays.then_some(if stirs { QUICK_SWEEP } else { SLOW_SWEEP }));
            tree::signal_all(strays, Signal::SIGKILL);
        }
        pauses.into_iter().min()
    }

    #[expect(unsafe_code, reason = "a fork costs far less memory and time than a new program")]
    fn launch(&mut self, launch: Launch) -> Option<Keeper> {
        let (id, supervisor) = (launch.id, getpid());
        // SAFETY: the supervisor checks that it has one thread when it starts, and adds none.
        match unsafe { fork() } {
            Ok(ForkResult::Child) => return Some(Keeper { launch, supervisor }),
            Ok(ForkResult::Parent { child: keeper }) => {
                self.launched.insert(id, Launched { keeper, verdict: None });
                self.by_keeper.insert(keeper, id);
            }
            Err(error) => self.end(aborted(
                id,
                format!("The node cannot start a process ({error}); check its process limit."),
            )),
        }
        None
    }

    fn reap(&mut self) {
        while let Reaped::Child(pid, death) = tree::reap() {
            let Some(id) = self.by_keeper.remove(&pid) else { continue };
            let own_status = match death {
                Death::Exited(code) => ContainerStatus::complete(id, ExitStatus(code), ""),
                Death::Signalled(signal) => {
                    (self.has_strays, self.next_sweep) = (true, Some(Time(0)));
                    aborted(id, format!("Signal {signal} killed the container's keeper process."))
                }
            };
            let verdict = self.launched.remove(&id).and_then(|launched| launched.verdict);
            self.end(verdict.unwrap_or(own_status));
        }
    }

    fn end(&mut self, status: ContainerStatus) {
        self.fence.remove(status.id);
        self.news.push(status.clone());
        self.ended.insert(status.id, status);
    }
}

fn aborted(id: ContainerId, why: String) -> ContainerStatus {
    ContainerStatus::complete(id, ExitStatus::ABORTED, why)
}

fn shut_down(id: ContainerId) -> ContainerStatus {
    aborted(id, "The node was shut down.".into())
}
