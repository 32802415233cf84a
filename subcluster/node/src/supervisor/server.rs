//! The supervisor's loop: take orders, and tell the daemon how containers ended.

use std::fs::{self, File, TryLockError};
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use nix::poll::PollFlags;
use nix::sys::prctl;
use nix::unistd::setsid;

use super::clock::{Alarm, since_boot};
use super::containers::Containers;
use super::keeper::Keeper;
use super::peer::Peer;
use super::signals::Signals;
use super::wire::{Greeting, Order, SocketAddress};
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
    Forked(Box<Keeper>),
}

pub(super) struct Supervisor {
    _lock: File,
    address: SocketAddress,
    listener: UnixListener,
    signals: Signals,
    peers: Vec<Peer>,
    alarm: Alarm,
    containers: Containers,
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
        // Started as /proc/self/exe, it would be listed as `exe`.
        prctl::set_name(c"creel")?;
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
            alarm: Alarm::new()?,
            containers: Containers::default(),
            expects_daemon_until: Instant::now() + FIRST_CONTACT,
        }))
    }

    pub fn serve(mut self) -> anyhow::Result<Outcome> {
        while self.is_needed() {
            self.wait()?;
            let abandoned = self.peers.is_empty() && !self.address.path().exists();
            if !self.signals.requests_to_end().is_empty() || abandoned {
                self.containers.obey(Order::Exit);
            }
            // Orders are read between accepting and greeting, so that a new daemon's greeting
            // counts the last orders of the one before.
            let newcomer = self.listener.accept().and_then(|(stream, _)| Peer::new(stream));
            for order in self.peers.iter_mut().flat_map(Peer::receive) {
                self.containers.obey(order);
            }
            if let Some(keeper) = self.containers.tend() {
                return Ok(Outcome::Forked(keeper.into()));
            }
            for report in self.containers.take_news() {
                self.peers.iter_mut().for_each(|peer| peer.send(&report));
            }
            newcomer.into_iter().for_each(|peer| self.greet(peer));
            self.peers.iter_mut().for_each(Peer::flush);
            self.peers.retain(|peer| peer.open);
        }
        Ok(Outcome::Done)
    }

    fn is_needed(&self) -> bool {
        let has_audience = !self.peers.is_empty() || Instant::now() < self.expects_daemon_until;
        self.containers.need_supervising(has_audience)
    }

    fn wait(&self) -> nix::Result<()> {
        let lonely = self.peers.is_empty().then(|| since_boot() + LONELY_INTERVAL);
        self.alarm.set(self.containers.next_wakeup().into_iter().chain(lonely).min())?;
        let own = [self.listener.as_fd(), self.alarm.as_fd()].map(|fd| (fd, PollFlags::POLLIN));
        self.signals.wait(self.peers.iter().map(Peer::interest).chain(own), None)
    }

    fn greet(&mut self, mut peer: Peer) {
        peer.send(&Greeting::new(self.containers.statuses()));
        peer.send(&self.containers.readings());
        if self.peers.len() < MAX_PEERS {
            self.peers.push(peer);
        }
        self.expects_daemon_until = Instant::now();
    }
}
