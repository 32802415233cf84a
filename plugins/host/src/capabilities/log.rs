use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use creel_model::abridge;

use crate::bindings::log::{Host, Level};
use crate::limits::MAX_MESSAGE_BYTES;
use crate::sandbox::State;

const MAX_LINES_PER_SECOND: u64 = 100;

pub(super) struct Log {
    plugin: String,
    /// When the current second began, and the lines offered since.
    second: Mutex<(Instant, u64)>,
}

impl Log {
    pub(super) fn new(plugin: &str) -> Self {
        Self { plugin: plugin.into(), second: Mutex::new((Instant::now(), 0)) }
    }

    fn has_room(&self, now: Instant) -> bool {
        let (began, lines) = &mut *self.second.lock().unwrap_or_else(PoisonError::into_inner);
        if now.duration_since(*began) >= Duration::from_secs(1) {
            (*began, *lines) = (now, 0);
        }
        *lines += 1;
        if *lines == MAX_LINES_PER_SECOND + 1 {
            tracing::warn!(
                plugin = self.plugin,
                "dropping a plugin's lines for the rest of a second"
            );
        }
        *lines <= MAX_LINES_PER_SECOND
    }
}

impl Host for State {
    fn write(&mut self, level: Level, message: String) {
        let log = &self.granted.log;
        if !log.has_room(Instant::now()) {
            return;
        }
        // As a field the text is quoted and escaped, so it cannot pass for a line of the daemon's.
        let (plugin, text) = (&log.plugin, abridge(message, MAX_MESSAGE_BYTES));
        match level {
            Level::Debug => tracing::debug!(plugin, text, "a plugin says"),
            Level::Info => tracing::info!(plugin, text, "a plugin says"),
            Level::Warn => tracing::warn!(plugin, text, "a plugin says"),
            Level::Error => tracing::error!(plugin, text, "a plugin says"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_cut_and_the_next_second_starts_afresh() {
        let log = Log::new("chatty");
        let start = Instant::now();
        for second in [1, 2] {
            let now = start + Duration::from_secs(second);
            let written = (0..1000).filter(|_| log.has_room(now)).count();
            assert_eq!(written as u64, MAX_LINES_PER_SECOND);
        }
    }
}
