//! Amounts that change in steps, summed over time.

use creel_model::Time;

/// The most points in a timeline. A longer run gets wider points, not more of them.
const MAX_POINTS: u64 = 512;

#[derive(Clone, Default)]
pub(super) struct Gauge {
    level: u64,
    since: Time,
    area: f64,
}

impl Gauge {
    pub(super) fn level(&self) -> u64 {
        self.level
    }

    pub(super) fn set(&mut self, level: u64, now: Time) {
        *self = Self { level, since: now, area: self.area(now) };
    }

    pub(super) fn add(&mut self, amount: u64, now: Time) {
        self.set(self.level.saturating_add(amount), now);
    }

    pub(super) fn subtract(&mut self, amount: u64, now: Time) {
        self.set(self.level.saturating_sub(amount), now);
    }

    /// The level times the milliseconds for which it held.
    pub(super) fn area(&self, now: Time) -> f64 {
        self.area + self.level as f64 * now.0.saturating_sub(self.since.0) as f64
    }
}

/// A gauge that remembers its course, in bounded space.
#[derive(Clone)]
pub(super) struct Timeline {
    pub(super) gauge: Gauge,
    start: Time,
    step_ms: u64,
    /// The gauge's area at the end of each step that has passed.
    marks: Vec<f64>,
}

impl Timeline {
    pub(super) fn new(start: Time) -> Self {
        Self { gauge: Gauge::default(), start, step_ms: 1, marks: Vec::new() }
    }

    pub(super) fn set(&mut self, level: u64, now: Time) {
        self.mark_until(now);
        self.gauge.set(level, now);
    }

    fn mark_until(&mut self, now: Time) {
        let elapsed = now.0.saturating_sub(self.start.0);
        while elapsed > self.step_ms.saturating_mul(MAX_POINTS) {
            self.marks = self.marks.iter().copied().skip(1).step_by(2).collect();
            self.step_ms *= 2;
        }
        for step in self.marks.len() as u64 + 1..=elapsed / self.step_ms {
            self.marks.push(self.gauge.area(Time(self.start.0 + step * self.step_ms)));
        }
    }

    /// The length of a step in milliseconds, and the mean level in each. The last may be short.
    pub(super) fn means(mut self, end: Time) -> (u64, Vec<f64>) {
        self.mark_until(end);
        let rest = end.0.saturating_sub(self.start.0) % self.step_ms;
        let whole = self.marks.iter().map(|area| (*area, self.step_ms));
        let steps = whole.chain((rest > 0).then(|| (self.gauge.area(end), rest)));
        let means = steps.scan(0.0, |before, (area, width)| {
            Some((area - std::mem::replace(before, area)) / width as f64)
        });
        (self.step_ms, means.collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_point_is_the_mean_of_its_milliseconds(
            spells in prop::collection::vec((0..100_u64, 0..400_usize), 1..30),
        ) {
            let (mut timeline, mut levels) = (Timeline::new(Time(7)), Vec::new());
            for (level, length) in spells {
                timeline.set(level, Time(7 + levels.len() as u64));
                levels.extend(std::iter::repeat_n(level as f64, length));
            }
            let (step, means) = timeline.means(Time(7 + levels.len() as u64));
            let mean = |chunk: &[f64]| chunk.iter().sum::<f64>() / chunk.len() as f64;
            prop_assert!(means.len() as u64 <= MAX_POINTS);
            prop_assert_eq!(means, levels.chunks(step as usize).map(mean).collect::<Vec<_>>());
        }
    }
}
