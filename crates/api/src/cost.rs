//! What an app reserved, what it used, and the size that would have done.

use std::ops::AddAssign;

use creel_model::{AppReport, AppUsage, Mebibytes, Resource, Time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const HEADROOM_PERCENT: u64 = 25;
const MEMORY_STEP_MB: u64 = 128;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cost {
    /// From submission to the end, or to now.
    pub duration_ms: u64,
    /// All that it has been granted, ended ones included.
    pub containers: u64,
    pub reserved: Spend,
    /// As its nodes measured it. Null if they have not.
    pub used: Option<Spend>,
    pub suggestion: Option<Suggestion>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spend {
    pub memory_mb_seconds: u64,
    pub vcore_seconds: u64,
}

/// A size for an app's largest containers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Suggestion {
    pub current: Resource,
    pub suggested: Resource,
    /// How it was worked out, with the figures.
    pub rule: String,
}

impl Cost {
    pub fn new(app: &AppReport, now: Time) -> Self {
        Self {
            duration_ms: duration_ms(app, now),
            containers: app.usage.granted_containers,
            reserved: Spend::reserved(&app.usage),
            used: Spend::used(&app.usage),
            suggestion: Suggestion::new(&app.usage),
        }
    }
}

pub(crate) fn duration_ms(app: &AppReport, now: Time) -> u64 {
    app.finished.unwrap_or(now).0.saturating_sub(app.submitted.0)
}

impl Spend {
    pub(crate) fn reserved(usage: &AppUsage) -> Self {
        Self { memory_mb_seconds: usage.memory_mb_seconds, vcore_seconds: usage.vcore_seconds }
    }

    pub(crate) fn used(usage: &AppUsage) -> Option<Self> {
        is_measured(usage).then_some(Self {
            memory_mb_seconds: usage.measured_memory_mb_seconds,
            vcore_seconds: usage.measured_cpu_millis / 1000,
        })
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.memory_mb_seconds = self.memory_mb_seconds.saturating_add(other.memory_mb_seconds);
        self.vcore_seconds = self.vcore_seconds.saturating_add(other.vcore_seconds);
    }
}

fn is_measured(usage: &AppUsage) -> bool {
    usage.peak_memory_mb > 0
}

impl Suggestion {
    /// The rule without figures.
    pub fn rule() -> String {
        format!(
            "the most memory that one container used, plus {HEADROOM_PERCENT}%, rounded up to {}; \
             and the most CPU, rounded up to a vcore",
            Mebibytes(MEMORY_STEP_MB)
        )
    }

    fn new(usage: &AppUsage) -> Option<Self> {
        let current = &usage.largest_container;
        if !is_measured(usage) || current.memory_mb == 0 {
            return None;
        }
        let steps = usage
            .peak_memory_mb
            .saturating_mul(100 + HEADROOM_PERCENT)
            .div_ceil(100 * MEMORY_STEP_MB);
        let suggested = Resource {
            memory_mb: steps * MEMORY_STEP_MB,
            vcores: usage.peak_millicores.div_ceil(1000).max(1),
            ..current.clone()
        };
        let (memory, cores) = (Mebibytes(usage.peak_memory_mb), usage.peak_millicores as f64 / 1e3);
        let rule =
            format!("The peaks were {memory} and {cores:.2} cores. The size is {}.", Self::rule());
        Some(Self { current: current.clone(), suggested, rule })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suggested(peak_memory_mb: u64, peak_millicores: u64) -> Option<Resource> {
        let largest_container = Resource::new(8192, 4);
        let usage =
            AppUsage { peak_memory_mb, peak_millicores, largest_container, ..AppUsage::default() };
        Suggestion::new(&usage).map(|it| it.suggested)
    }

    #[test]
    fn a_suggestion_follows_its_rule() {
        assert_eq!(suggested(0, 0), None);
        assert_eq!(suggested(3, 0), Some(Resource::new(128, 1)));
        assert_eq!(suggested(1024, 1000), Some(Resource::new(1280, 1)));
        assert_eq!(suggested(1025, 1001), Some(Resource::new(1408, 2)));
        assert_eq!(suggested(8192, 3900), Some(Resource::new(10_240, 4)));
    }
}
