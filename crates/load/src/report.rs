//! What a run found.

use std::time::Duration;

use serde::Serialize;

/// A phase that was not run is left out.
#[derive(Default, Serialize)]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) saturated: Option<Saturated>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) steady: Option<Steady>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) restart: Option<Restart>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) launch: Option<Waits>,
}

#[derive(Serialize)]
pub(crate) struct Saturated {
    pub containers_per_second: f64,
    pub containers_per_cpu_second: Option<f64>,
    /// What the nodes would have ended, had the server filled them at once.
    pub offered_per_second: f64,
    pub live_containers: usize,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Serialize)]
pub(crate) struct Steady {
    pub containers_per_second: f64,
    pub offered_per_second: f64,
    pub live_containers: usize,
    /// The server kept up: it answered every call, and replaced what ended.
    pub sustained: bool,
    pub grant: Waits,
    #[serde(flatten)]
    pub cost: Cost,
}

/// Each from the start of the command that restarts the server.
#[derive(Serialize)]
pub(crate) struct Restart {
    pub live_containers: usize,
    pub nodes_back_seconds: f64,
    pub accounted_seconds: f64,
    pub first_grant_seconds: f64,
}

#[derive(Serialize)]
pub(crate) struct Cost {
    pub seconds: f64,
    pub server_cores: Option<f64>,
    pub driver_cores: f64,
    pub resident_mb: Option<f64>,
}

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Waits {
    samples: usize,
    median_ms: f64,
    p99_ms: f64,
    slowest_ms: f64,
}

impl Waits {
    pub fn of(mut waits: Vec<Duration>) -> Option<Self> {
        waits.sort();
        let percentile = |percent: usize| {
            let rank = (waits.len() * percent).div_ceil(100).checked_sub(1)?;
            Some(waits[rank].as_micros() as f64 / 1000.0)
        };
        Some(Self {
            samples: waits.len(),
            median_ms: percentile(50)?,
            p99_ms: percentile(99)?,
            slowest_ms: percentile(100)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_go_by_nearest_rank() {
        let waits = Waits::of((1..=200).rev().map(Duration::from_millis).collect());
        let expected = Waits { samples: 200, median_ms: 100.0, p99_ms: 198.0, slowest_ms: 200.0 };
        assert_eq!(waits, Some(expected));
        assert_eq!(Waits::of(Vec::new()), None);
    }
}
