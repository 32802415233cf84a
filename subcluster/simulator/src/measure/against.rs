//! A federation's run against the same work on one cluster of all its nodes.

use std::collections::BTreeMap;
use std::ops::Range;

use super::closing::ratio;
use crate::report::{Course, FederationResult, Tenant, Traffic};
use crate::{Report, Scenario};

/// A queue's memory is compared in this many equal slices of time, so that too much in one does
/// not make up for too little in another.
const SLICES: u32 = 10;

/// Shares count while apps arrive. Over a whole run they would be equal, since the work is.
pub(crate) fn compare(
    scenario: &Scenario,
    federated: &Report,
    whole: &Report,
    subclusters: BTreeMap<String, Traffic>,
) -> FederationResult {
    let Range { start, end } = federated.span;
    let last_arrival = scenario.apps.last().map(|app| app.at).filter(|last| *last > start);
    let window = (last_arrival.unwrap_or(end).min(end) - start).as_millis() as f64;
    let mean_wait = |report: &Report, path: &str| Some(report.queues.get(path)?.wait_s?.mean);
    let tenant = |(path, course): (&String, &Course)| {
        let (own, other) = (slices(course, window), slices(whole.courses.get(path)?, window));
        let apart: f64 = own.iter().zip(&other).map(|(own, other)| (own - other).abs()).sum();
        let (own, other) = (own.iter().sum::<f64>(), other.iter().sum::<f64>());
        let share = |area| ratio(area, window * federated.cluster.memory_mb as f64);
        let tenant = Tenant {
            share: share(own),
            one_cluster_share: share(other),
            share_error: ratio(apart, other),
            mean_wait_s: mean_wait(federated, path),
            one_cluster_mean_wait_s: mean_wait(whole, path),
        };
        Some((path.clone(), tenant))
    };
    let tenants: BTreeMap<_, _> = federated.courses.iter().filter_map(tenant).collect();
    let waits = mean_wait(federated, "root").zip(mean_wait(whole, "root"));
    FederationResult {
        one_cluster_mean_wait_s: mean_wait(whole, "root"),
        wait_ratio: waits.and_then(|(own, other)| ratio(own, other)),
        worst_share_error: tenants.values().filter_map(|it| it.share_error).reduce(f64::max),
        tenants,
        subclusters,
    }
}

/// The memory that a queue held in each slice of the first `window` milliseconds, times the time.
fn slices(course: &Course, window: f64) -> Vec<f64> {
    let step = course.step_ms as f64;
    let until = |slice: u32| {
        let time = window * f64::from(slice) / f64::from(SLICES);
        let steps = course.used_mb.iter().enumerate();
        steps.map(|(index, mean)| mean * (time - index as f64 * step).clamp(0.0, step)).sum::<f64>()
    };
    (0..SLICES).map(|slice| until(slice + 1) - until(slice)).collect()
}
