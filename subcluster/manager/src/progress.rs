//! Tells, from outside the core, whether the manager still gets anything done.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use creel_model::Time;

/// Even an idle core has a round each second.
const STALL: Duration = Duration::from_secs(5);

pub(crate) struct Progress {
    last_round: AtomicU64,
    /// When the store last finished a commit, or had none to do.
    store_current: AtomicU64,
}

impl Progress {
    pub fn new(now: Time) -> Self {
        Self { last_round: now.0.into(), store_current: now.0.into() }
    }

    pub fn round_ended(&self, now: Time, store_is_current: bool) {
        self.last_round.store(now.0, Relaxed);
        if store_is_current {
            self.store_current.store(now.0, Relaxed);
        }
    }

    pub fn stall(&self, now: Time) -> Option<String> {
        let parts = [("scheduler", &self.last_round), ("store", &self.store_current)];
        parts.into_iter().find_map(|(part, last)| {
            let idle = now - Time(last.load(Relaxed));
            (idle > STALL).then(|| {
                format!("the manager's {part} has made no progress for {}s", idle.as_secs())
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_names_the_part_that_has_stopped() {
        let progress = Progress::new(Time(0));
        assert_eq!(progress.stall(Time(5_000)), None);
        assert!(progress.stall(Time(6_000)).unwrap().contains("scheduler"));
        progress.round_ended(Time(6_000), false);
        assert!(progress.stall(Time(6_000)).unwrap().contains("store"));
        progress.round_ended(Time(7_000), true);
        assert_eq!(progress.stall(Time(7_000)), None);
    }
}
