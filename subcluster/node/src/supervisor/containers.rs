//! The supervisor's containers: launching, freezing, measuring, stopping and reaping them.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use creel_model::{ContainerId, ContainerStatus, ExitStatus, Resource, SignalCommand, Time};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{ForkResult, Pid, fork, getpid};

use super::clock::since_boot;
use super::enclosure::Enclosure;
use super::keeper::{KILL_NOW, Keeper};
use super::meter::Reading;
use super::tree::{self, Census, Death, Reaped};
use super::wire::{Launch, Order, Report, Stop};
use crate::cgroup::Cgroup;
use crate::fence::{Action, Fence};

/// Until a sweep finds nothing active that should be frozen or dead, another follows this soon.
const QUICK_SWEEP: Duration = Duration::from_millis(2);
/// Anyone may send a frozen process SIGCONT, so the sweeps go on.
const SLOW_SWEEP: Duration = Duration::from_secs(1);
/// Between tries at removing a cgroup whose processes are slow to die.
const RUIN_SWEEP: Duration = Duration::from_millis(50);

struct Launched {
    keeper: Pid,
    enclosure: Enclosure,
    /// Its cgroup holds it still, so it needs no SIGSTOP.
    in_freezer: bool,
    /// What to report in place of the exit code, once it has been told to stop.
    verdict: Option<ContainerStatus>,
}

#[derive(Default)]
pub(super) struct Containers {
    unlaunched: BTreeMap<ContainerId, Launch>,
    launched: BTreeMap<ContainerId, Launched>,
    ended: BTreeMap<ContainerId, (ContainerStatus, Reading)>,
    by_keeper: HashMap<Pid, ContainerId>,
    news: Vec<Report>,
    fence: Fence,
    /// For the next sweep to send to each keeper's tree.
    unsent: HashMap<Pid, Signal>,
    next_sweep: Option<Time>,
    measure_interval: Duration,
    measured: Time,
    /// Of ended containers, and not yet dismantled.
    ruins: Vec<Enclosure>,
    /// A keeper was killed, and its processes may have passed to the supervisor.
    has_strays: bool,
    exiting: bool,
}

impl Containers {
    pub fn statuses(&self) -> Vec<ContainerStatus> {
        let ended = self.ended.values().map(|(status, _)| status.clone());
        self.live().map(ContainerStatus::running).chain(ended).collect()
    }

    pub fn readings(&self) -> Report {
        let live = self.launched.iter().map(|(id, launched)| (*id, launched.enclosure.reading()));
        let ended = self.ended.iter().map(|(id, (_, reading))| (*id, *reading));
        Report::Measured(live.chain(ended).collect())
    }

    fn live(&self) -> impl Iterator<Item = ContainerId> {
        self.unlaunched.keys().chain(self.launched.keys()).copied()
    }

    /// What has happened since the last call.
    pub fn take_news(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.news)
    }

    pub fn need_supervising(&self, has_audience: bool) -> bool {
        let has_work = self.live().next().is_some() || self.has_strays || !self.ruins.is_empty();
        has_work || !self.exiting && (has_audience || !self.ended.is_empty())
    }

    pub fn next_wakeup(&self) -> Option<Time> {
        self.fence
            .next_wakeup()
            .into_iter()
            .chain(self.next_sweep)
            .chain(self.next_measuring())
            .min()
    }

    fn next_measuring(&self) -> Option<Time> {
        (!self.launched.is_empty()).then(|| self.measured + self.measure_interval)
    }

    /// An order is carried through by the next [`Self::tend`].
    pub fn obey(&mut self, order: Order) {
        match order {
            Order::Launch(launch) if self.exiting => self.end(shut_down(launch.id)),
            Order::Launch(launch) => {
                if launch.fenced {
                    self.fence.admit(launch.id, launch.borrowed);
                }
                self.unlaunched.insert(launch.id, *launch);
            }
            Order::Stop(stop) => self.stop(stop),
            Order::Signal(id, command) => self.signal(id, command),
            Order::Resize(id, size) => self.resize(id, size),
            Order::Lease(deadline) => self.fence.extend(deadline),
            Order::Loan(id, deadline) => self.fence.extend_loan(id, deadline),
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

    fn signal(&self, id: ContainerId, command: SignalCommand) {
        let Some(launched) = self.launched.get(&id) else { return };
        let tree = Census::take().take_descendants(launched.keeper);
        match command {
            SignalCommand::ThreadDump => tree::signal_handlers(tree, Signal::SIGQUIT),
            SignalCommand::Graceful => tree::signal_all(tree, Signal::SIGTERM),
            SignalCommand::Forceful => tree::signal_all(tree, Signal::SIGKILL),
        }
    }

    fn resize(&mut self, id: ContainerId, size: Resource) {
        if let Some(launch) = self.unlaunched.get_mut(&id) {
            launch.size = size;
        } else if let Some(launched) = self.launched.get_mut(&id) {
            launched.enclosure.resize(size);
        }
    }

    /// Does whatever is due. Returns a keeper in each new process, and nothing in this one.
    pub fn tend(&mut self) -> Option<Keeper> {
        self.reap();
        let now = since_boot();
        for (id, action) in self.fence.advance(now) {
            self.act(id, action);
        }
        if self.next_measuring().is_some_and(|due| due <= now) {
            self.measure();
        }
        if !self.unsent.is_empty() || self.next_sweep.is_some_and(|due| due <= now) {
            self.next_sweep = self.sweep().map(|pause| since_boot() + pause);
        }
        let ready = self.unlaunched.extract_if(.., |id, _| !self.fence.holds_still(*id));
        ready.collect::<Vec<_>>().into_iter().find_map(|(_, launch)| self.launch(launch))
    }

    fn act(&mut self, id: ContainerId, action: Action) {
        let Some(launched) = self.launched.get_mut(&id) else { return };
        let (keeper, cgroup) = (launched.keeper, launched.enclosure.cgroup.as_ref());
        let set_frozen = |frozen| cgroup.is_some_and(|cgroup| cgroup.set_frozen(frozen).is_ok());
        let was_in_freezer = std::mem::take(&mut launched.in_freezer);
        let (to_keeper, to_tree) = match action {
            Action::Run if was_in_freezer && set_frozen(false) => return,
            Action::Run => (None, Some(Signal::SIGCONT)),
            Action::Freeze if set_frozen(true) => return launched.in_freezer = true,
            Action::Freeze => (None, Some(Signal::SIGSTOP)),
            Action::Terminate => (Some(Signal::SIGTERM), None),
            Action::Kill => {
                cgroup.into_iter().for_each(Cgroup::kill);
                (Some(KILL_NOW), Some(Signal::SIGKILL))
            }
        };
        // A keeper that is not yet reaped can always be signalled.
        kill(keeper, to_keeper).ok();
        self.unsent.extend(to_tree.map(|signal| (keeper, signal)));
    }

    /// Samples every container, and kills those that are over their memory.
    fn measure(&mut self) {
        let mut census = None;
        let verdicts =
            self.launched.values_mut().filter_map(|Launched { keeper, enclosure, .. }| {
                enclosure.measure(|| {
                    let tree = census.get_or_insert_with(Census::take).take_descendants(*keeper);
                    tree::poll(*keeper, &tree)
                })
            });
        for verdict in verdicts.collect::<Vec<_>>() {
            self.stop(Stop { verdict, grace: false });
        }
        self.measured = since_boot();
        self.news.push(self.readings());
    }

    /// Signals trees, all from one census. Returns how soon to do so again.
    fn sweep(&mut self) -> Option<Duration> {
        let (mut census, mut unsent) = (Census::take(), std::mem::take(&mut self.unsent));
        let mut pauses = Vec::new();
        for (id, Launched { keeper, in_freezer, .. }) in &self.launched {
            let tree = census.take_descendants(*keeper);
            if self.fence.holds_still(*id) && !in_freezer {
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
        self.ruins.retain(|enclosure| !enclosure.dismantle());
        pauses.extend(self.ruins.first().map(|_| RUIN_SWEEP));
        pauses.into_iter().min()
    }

    #[expect(unsafe_code, reason = "a fork costs far less memory and time than a new program")]
    fn launch(&mut self, launch: Launch) -> Option<Keeper> {
        let (id, supervisor) = (launch.id, getpid());
        let enclosure = Enclosure::new(id, launch.size.clone(), launch.limits.clone());
        self.measure_interval = launch.limits.measure_interval;
        let built = enclosure.build().map_err(|error| format!("make a cgroup ({error})"));
        // SAFETY: the supervisor checks that it has one thread when it starts, and adds none.
        let forked = built
            .and_then(|()| unsafe { fork() }.map_err(|error| format!("start a process ({error})")));
        match forked {
            Ok(ForkResult::Child) => {
                return Some(Keeper { launch, cgroup: enclosure.cgroup, supervisor });
            }
            Ok(ForkResult::Parent { child: keeper }) => {
                if self.launched.is_empty() {
                    self.measured = since_boot();
                }
                self.launched
                    .insert(id, Launched { keeper, enclosure, in_freezer: false, verdict: None });
                self.by_keeper.insert(keeper, id);
            }
            Err(step) => {
                self.dismantle(enclosure);
                self.end(aborted(
                    id,
                    format!("The node cannot {step}; check the machine's limits."),
                ));
            }
        }
        None
    }

    fn reap(&mut self) {
        while let Reaped::Child(pid, death, used) = tree::reap() {
            let Some(id) = self.by_keeper.remove(&pid) else { continue };
            let Some(Launched { enclosure, verdict, .. }) = self.launched.remove(&id) else {
                continue;
            };
            let own_status = match death {
                Death::Exited(code) => ContainerStatus::complete(id, ExitStatus(code), ""),
                Death::Signalled(signal) => {
                    (self.has_strays, self.next_sweep) = (true, Some(Time(0)));
                    aborted(id, format!("Signal {signal} killed the container's keeper process."))
                }
            };
            let status = verdict.or_else(|| enclosure.kernel_verdict()).unwrap_or(own_status);
            self.end_with(status, enclosure.last_reading(used));
            self.dismantle(enclosure);
        }
    }

    fn dismantle(&mut self, enclosure: Enclosure) {
        if !enclosure.dismantle() {
            self.ruins.push(enclosure);
            self.next_sweep = Some(Time(0));
        }
    }

    /// For a container that never ran.
    fn end(&mut self, status: ContainerStatus) {
        self.end_with(status, Reading::default());
    }

    fn end_with(&mut self, status: ContainerStatus, reading: Reading) {
        self.fence.remove(status.id);
        self.news
            .extend([Report::Measured(vec![(status.id, reading)]), Report::Ended(status.clone())]);
        self.ended.insert(status.id, (status, reading));
    }
}

fn aborted(id: ContainerId, why: String) -> ContainerStatus {
    ContainerStatus::complete(id, ExitStatus::ABORTED, why)
}

fn shut_down(id: ContainerId) -> ContainerStatus {
    aborted(id, "The node was shut down.".into())
}
