//! The supervisor's loop: take orders, fork keepers, and hold on to how containers ended.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, TryLockError};
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use creel_model::{ContainerId, ContainerStatus, ExitStatus};
use nix::poll::PollFlags;
use nix::sys::prctl;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{ForkResult, Pid, fork, getpid, setsid};

use super::keeper::{KILL_INTERVAL, Keeper};
use super::peer::Peer;
use super::signals::Signals;
use super::tree::{self, Death, Reaped};
use super::wire::{Greeting, Launch, Order, SocketAddress};
use crate::folders::Folders;

/// How long a new supervisor waits for the daemon that started it.
const FIRST_CONTACT: Duration = Duration::from_secs(30);
/// How often a supervisor with no daemon checks that one could still reach it.
const LONELY_INTERVAL: Duration = Duration::from_secs(1);
/// The daemon, and a few callers of `stop_containers`.
const MAX_PEERS: usize = 16;

pub(super) enum Outcome {
    Done,
    /// This process is the new fork, and has closed the supervisor's files.
    Forked(Keeper),
}

struct Running {
    id: ContainerId,
    /// What to report in place of the exit code, once it has been told to stop.
    verdict: Option<ContainerStatus>,
}

pub(super) struct Supervisor {
    _lock: File,
    address: SocketAddress,
    listener: UnixListener,
    signals: Signals,
    peers: Vec<Peer>,
    /// Keyed by keeper.
    running: HashMap<Pid, Running>,
    ended: BTreeMap<ContainerId, ContainerStatus>,
    /// A keeper was killed, and its processes may have passed to the supervisor.
    has_strays: bool,
    exiting: bool,
    expects_daemon_until: Instant,
}

impl Supervisor {
    /// `None` if the folder has a supervisor already.
    pub fn open(data_dir: &Path) -> anyhow::Result<Option<Self>> {
        let threads = fs::read_dir("/proc/self/task").context("cannot read /proc")?.count();
        ensure!(threads == 1, "the supervisor forks, so it must be its process's only thread");
        std::env::set_current_dir(data_dir)
            .with_context(|| format!("cannot enter the data folder {}", data_dir.display()))?;
        let folder = Folders::at(".").supervisor();
        let lock = File::create(folder.join("lock")).with_context(|| {
            format!("{} is not a node's data folder; `creel node` makes one", data_dir.display())
        })?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked.context("cannot lock the supervisor's folder")?,
        }
        setsid().context("cannot start a session; leave it to `creel node` to run this command")?;
        prctl::set_child_subreaper(true)?;
        let address = SocketAddress::inside(&folder)?;
        fs::remove_file(address.path()).ok();
        let listener = UnixListener::bind(address.path()).context("cannot make the socket")?;
        listener.set_nonblocking(true)?;
        Ok(Some(Self {
            _lock: lock,
            address,
            listener,
            signals: Signals::capture()?,
            peers: Vec::new(),
            running: HashMap::new(),
            ended: BTreeMap::new(),
            has_strays: false,
            exiting: false,
            expects_daemon_until: Instant::now() + FIRST_CONTACT,
        }))
    }

    pub fn serve(mut self) -> anyhow::Result<Outcome> {
        while self.is_needed() {
            self.wait()?;
            let abandoned = self.peers.is_empty() && !self.address.path().exists();
            if !self.signals.requests_to_end().is_empty() || abandoned {
                self.exit();
            }
            // Orders are read between accepting and greeting, so that a new daemon's greeting
            // counts the last orders of the one before.
            let newcomer = self.listener.accept().and_then(|(stream, _)| Peer::new(stream));
            let orders: Vec<Order> = self.peers.iter_mut().flat_map(Peer::receive).collect();
            for order in orders {
                if let Some(keeper) = self.obey(order) {
                    return Ok(Outcome::Forked(keeper));
                }
            }
            self.reap();
            newcomer.into_iter().for_each(|peer| self.greet(peer));
            self.peers.iter_mut().for_each(Peer::flush);
            self.peers.retain(|peer| peer.open);
        }
        Ok(Outcome::Done)
    }

    fn is_needed(&self) -> bool {
        let has_audience = !self.peers.is_empty() || Instant::now() < self.expects_daemon_until;
        let has_processes = !self.running.is_empty() || self.has_strays;
        has_processes || !self.exiting && (has_audience || !self.ended.is_empty())
    }

    fn wait(&self) -> nix::Result<()> {
        let limit = match self.has_strays {
            true => Some(KILL_INTERVAL),
            false => self.peers.is_empty().then_some(LONELY_INTERVAL),
        };
        let listener = (self.listener.as_fd(), PollFlags::POLLIN);
        self.signals.wait(self.peers.iter().map(Peer::interest).chain([listener]), limit)
    }

    fn greet(&mut self, mut peer: Peer) {
        let running = self.running.values().map(|held| ContainerStatus::running(held.id));
        peer.send(&Greeting::new(running.chain(self.ended.values().cloned()).collect()));
        if self.peers.len() < MAX_PEERS {
            self.peers.push(peer);
        }
        self.expects_daemon_until = Instant::now();
    }

    fn obey(&mut self, order: Order) -> Option<Keeper> {
        match order {
            Order::Launch(launch) => return self.launch(launch),
            Order::Stop(verdict) => self.stop(|id| (id == verdict.id).then(|| verdict.clone())),
            Order::Forget(id) => drop(self.ended.remove(&id)),
            Order::Exit => self.exit(),
        }
        None
    }

    /// Returns a keeper in the new process alone.
    #[expect(unsafe_code, reason = "a fork costs far less memory and time than a new program")]
    fn launch(&mut self, launch: Launch) -> Option<Keeper> {
        let (id, supervisor) = (launch.id, getpid());
        if self.exiting {
            self.end(shut_down(id));
            return None;
        }
        // SAFETY: `open` checked that this is the only thread, and none is started afterwards.
        match unsafe { fork() } {
            Ok(ForkResult::Child) => return Some(Keeper { launch, supervisor }),
            Ok(ForkResult::Parent { child }) => {
                self.running.insert(child, Running { id, verdict: None });
            }
            Err(error) => self.end(aborted(
                id,
                format!("The node cannot start a process ({error}); check its process limit."),
            )),
        }
        None
    }

    fn stop(&mut self, verdict_on: impl Fn(ContainerId) -> Option<ContainerStatus>) {
        for (keeper, held) in self.running.iter_mut().filter(|(_, held)| held.verdict.is_none()) {
            held.verdict = verdict_on(held.id);
            if held.verdict.is_some() {
                // A keeper that is not yet reaped can always be signalled.
                kill(*keeper, Signal::SIGTERM).ok();
            }
        }
    }

    fn exit(&mut self) {
        self.exiting = true;
        self.stop(|id| Some(shut_down(id)));
    }

    fn reap(&mut self) {
        while let Reaped::Child(pid, death) = tree::reap() {
            let Some(Running { id, verdict }) = self.running.remove(&pid) else { continue };
            let own_status = match death {
                Death::Exited(code) => ContainerStatus::complete(id, ExitStatus(code), ""),
                Death::Signalled(signal) => {
                    self.has_strays = true;
                    aborted(id, format!("Signal {signal} killed the container's keeper process."))
                }
            };
            self.end(verdict.unwrap_or(own_status));
        }
        if self.has_strays {
            let is_keeper = |pid| self.running.contains_key(&pid);
            self.has_strays = tree::signal_descendants(Signal::SIGKILL, is_keeper) > 0;
        }
    }

    fn end(&mut self, status: ContainerStatus) {
        self.peers.iter_mut().for_each(|peer| peer.send(&status));
        self.ended.insert(status.id, status);
    }
}

fn aborted(id: ContainerId, why: String) -> ContainerStatus {
    ContainerStatus::complete(id, ExitStatus::ABORTED, why)
}

fn shut_down(id: ContainerId) -> ContainerStatus {
    aborted(id, "The node was shut down.".into())
}
