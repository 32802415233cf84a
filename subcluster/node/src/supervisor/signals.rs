//! Signals as things to wait for, with no handlers.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};

pub(super) struct Signals(SignalFd);

impl Signals {
    /// From here on these signals queue up, in this process and in its forks.
    pub fn capture() -> nix::Result<Self> {
        let set =
            SigSet::from_iter([Signal::SIGCHLD, Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP]);
        set.thread_block()?;
        SignalFd::with_flags(&set, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC).map(Self)
    }

    /// Waits until a signal comes, one of `others` is ready, or `limit` has passed.
    pub fn wait<'a>(
        &'a self,
        others: impl IntoIterator<Item = (BorrowedFd<'a>, PollFlags)>,
        limit: Option<Duration>,
    ) -> nix::Result<()> {
        let all = others.into_iter().chain([(self.0.as_fd(), PollFlags::POLLIN)]);
        let mut all: Vec<_> = all.map(|(fd, flags)| PollFd::new(fd, flags)).collect();
        let limit = limit.map(|limit| PollTimeout::try_from(limit).unwrap_or(PollTimeout::MAX));
        match poll(&mut all, limit) {
            Ok(_) | Err(Errno::EINTR) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Takes the queued signals, leaving out those that only say that a child has ended.
    pub fn requests_to_end(&self) -> Vec<Signal> {
        std::iter::from_fn(|| self.0.read_signal().ok()?)
            .filter_map(|info| Signal::try_from(info.ssi_signo as i32).ok())
            .filter(|signal| *signal != Signal::SIGCHLD)
            .collect()
    }
}
