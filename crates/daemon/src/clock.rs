use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use creel_model::Time;
use nix::time::ClockId;

static BOOTED: LazyLock<Duration> = LazyLock::new(|| {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(since_boot())
});

thread_local! {
    static SIMULATED: Cell<Option<Time>> = const { Cell::new(None) };
}

/// The wall clock at start-up plus the time since, so that setting the clock expires nothing.
/// Time spent suspended counts, as a lease needs.
pub fn now() -> Time {
    SIMULATED.get().unwrap_or_else(|| Time::default() + (*BOOTED + since_boot()))
}

/// From now on, [`now`] on this thread is the time last given here.
#[doc(hidden)]
pub fn simulate_time(time: Time) {
    SIMULATED.set(Some(time));
}

fn since_boot() -> Duration {
    ClockId::CLOCK_BOOTTIME.now().expect("Linux has a boot clock").into()
}
