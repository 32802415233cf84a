use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use creel_model::Time;
use nix::time::ClockId;

static BOOTED: LazyLock<Duration> = LazyLock::new(|| {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(since_boot())
});

/// The wall clock at start-up plus the time since, so that setting the clock expires nothing.
/// Time spent suspended counts, as a lease needs.
pub fn now() -> Time {
    Time::default() + (*BOOTED + since_boot())
}

fn since_boot() -> Duration {
    ClockId::CLOCK_BOOTTIME.now().expect("Linux has a boot clock").into()
}
