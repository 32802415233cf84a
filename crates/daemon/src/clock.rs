use std::sync::LazyLock;
use std::time::{Instant, SystemTime};

use creel_model::Time;

static START: LazyLock<(Time, Instant)> = LazyLock::new(|| {
    (Time::default() + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now())
});

/// The wall clock at start-up plus the time since, so that setting the clock expires nothing.
pub fn now() -> Time {
    let (wall, instant) = *START;
    wall + instant.elapsed()
}
