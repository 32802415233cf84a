use std::thread::sleep;
use std::time::{Duration, Instant};

/// Enough for a Spark job on a busy machine. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_mins(6);

/// Polls until `probe` has a value.
#[track_caller]
pub fn eventually<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    let patience = std::env::var("CREEL_TEST_PATIENCE").map_or(PATIENCE, |text| {
        humantime::parse_duration(&text).expect("CREEL_TEST_PATIENCE is a time such as 30s")
    });
    match within(patience, probe) {
        Some(value) => value,
        None => panic!("gave up waiting for {what}"),
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

pub(super) fn within<T>(patience: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let value = probe();
        if value.is_some() || start.elapsed() > patience {
            return value;
        }
        sleep((start.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(500)));
    }
}
