//! Turns samples of a container into rates, totals and peaks. No I/O or clock.

use std::time::Duration;

use creel_model::{Consumption, Time, Utilisation};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub now: Utilisation,
    pub total: Consumption,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sample {
    pub memory_bytes: u64,
    /// Since the launch.
    pub cpu_time: Duration,
}

#[derive(Clone)]
pub(super) struct Meter {
    pub reading: Reading,
    read_at: Time,
    /// A rate is never taken over less than this, since a short burst would pass for a peak.
    shortest_window: Duration,
}

impl Meter {
    pub fn new(now: Time, interval: Duration) -> Self {
        Self { reading: Reading::default(), read_at: now, shortest_window: interval }
    }

    pub fn record(&mut self, sample: Sample, now: Time) {
        let window = now - std::mem::replace(&mut self.read_at, now);
        let total = &mut self.reading.total;
        // A process that ends between two of a poll's reads is missed once.
        let cpu_millis = (sample.cpu_time.as_millis() as u64).saturating_sub(total.cpu_millis);
        let rate_millis = window.max(self.shortest_window).as_millis().max(1) as u64;
        let used = Utilisation {
            memory_mb: mebibytes(sample.memory_bytes),
            millicores: cpu_millis * 1000 / rate_millis,
        };
        total.cpu_millis += cpu_millis;
        total.memory_mb_millis += used.memory_mb * window.as_millis() as u64;
        total.peak = total.peak.max_each(used);
        self.reading.now = used;
    }

    /// `last` has the peak of the container's largest process, which no sample may have seen.
    pub fn close(mut self, last: Sample, now: Time) -> Reading {
        let memory_bytes = match self.reading.now.memory_mb {
            0 => last.memory_bytes,
            sampled => sampled << 20,
        };
        self.record(Sample { memory_bytes, ..last }, now);
        let mut total = self.reading.total;
        total.peak.memory_mb = total.peak.memory_mb.max(mebibytes(last.memory_bytes));
        Reading { now: Utilisation::default(), total }
    }
}

pub(super) fn mebibytes(bytes: u64) -> u64 {
    bytes.div_ceil(1 << 20)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(memory_mb: u64, cpu_millis: u64) -> Sample {
        Sample { memory_bytes: memory_mb << 20, cpu_time: Duration::from_millis(cpu_millis) }
    }

    #[test]
    fn totals_never_fall_and_a_short_window_makes_no_peak() {
        let mut meter = Meter::new(Time(0), Duration::from_secs(1));
        meter.record(sample(10, 40), Time(10));
        meter.record(sample(100, 1040), Time(2010));
        assert_eq!(meter.reading.now, Utilisation { memory_mb: 100, millicores: 500 });
        meter.record(sample(50, 900), Time(3010));
        let total = Consumption {
            memory_mb_millis: 10 * 10 + 100 * 2000 + 50 * 1500,
            cpu_millis: 1100,
            peak: Utilisation { memory_mb: 120, millicores: 500 },
        };
        let closed = meter.close(sample(120, 1100), Time(3510));
        assert_eq!(closed, Reading { now: Utilisation::default(), total });
    }
}
