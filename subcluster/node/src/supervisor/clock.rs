//! The clock that leases are counted on. It runs while the machine is suspended, and the daemon
//! and the supervisor read the same time from it.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use creel_model::Time;
use nix::sys::timerfd::{self, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};
use nix::time::ClockId;

pub(crate) fn since_boot() -> Time {
    Time(0) + Duration::from(ClockId::CLOCK_BOOTTIME.now().expect("Linux has a boot-time clock"))
}

/// Becomes readable at a time on that clock.
pub(super) struct Alarm(TimerFd);

impl Alarm {
    pub fn new() -> nix::Result<Self> {
        TimerFd::new(timerfd::ClockId::CLOCK_BOOTTIME, TimerFlags::TFD_CLOEXEC).map(Self)
    }

    pub fn set(&self, at: Option<Time>) -> nix::Result<()> {
        let Some(Time(at)) = at else { return self.0.unset() };
        let at = Expiration::OneShot(Duration::from_millis(at).into());
        self.0.set(at, TimerSetTimeFlags::TFD_TIMER_ABSTIME)
    }
}

impl AsFd for Alarm {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
