//! A queue as a stock ResourceManager describes it.

use creel_model::{QueueReport, QueueTotals, Resource};

use super::queue::{QueueInfoProto, StatisticsProto};
use crate::{QueueInfo, Result};

pub(super) const ROOT: &str = "root";

impl QueueInfoProto {
    /// The message has shares and no amounts, so the report's `guaranteed`, `maximum` and
    /// `maximum_allocation` are empty.
    pub(super) fn unpack_stock(self, parent: &str) -> Result<QueueInfo> {
        // The fair scheduler's names are paths. Before Hadoop 3.3, the others give only a name.
        let path = self.path.unwrap_or_else(|| match self.name.split('.').next() {
            Some(ROOT) => self.name,
            _ => format!("{parent}.{}", self.name),
        });
        // Only the capacity scheduler lists partitions, and its plain shares are of the parent.
        let unlabelled = self.partitions.iter().find(|partition| partition.label.is_empty());
        let (guaranteed, maximum) = match unlabelled {
            Some(partition) => (partition.shares.guaranteed, partition.shares.maximum),
            None => (self.capacity, self.maximum_capacity.unwrap_or(1.0)),
        };
        let children = self.children.into_iter().map(|child| child.unpack_stock(&path));
        let children: Vec<_> = children.collect::<Result<_>>()?;
        let figures = &self.statistics;
        let report = QueueReport {
            leaf: children.is_empty(),
            path,
            state: field!(self.state),
            guaranteed_share: share(guaranteed),
            maximum_share: share(maximum),
            weight: (self.weight > 0.0).then_some(self.weight.into()),
            guaranteed: Resource::default(),
            maximum: Resource::default(),
            maximum_allocation: Resource::default(),
            used: Resource::new(count(figures.used_mb), count(figures.used_vcores)),
            reserved: Resource::new(count(figures.reserved_mb), count(figures.reserved_vcores)),
            pending: Resource::new(count(figures.pending_mb), count(figures.pending_vcores)),
            containers: count(figures.containers),
            reserved_containers: count(figures.reserved_containers),
            pending_containers: count(figures.pending_containers),
            running_apps: count(figures.running_apps),
            pending_apps: count(figures.pending_apps),
            active_users: count(figures.active_users),
            labels: field!(self.labels),
            default_label: self.default_label.filter(|label| !label.is_empty()),
            preemptable: !self.preemption_disabled,
        };
        Ok(QueueInfo { report, totals: totals(figures), children, apps: field!(self.apps) })
    }
}

fn totals(figures: &StatisticsProto) -> QueueTotals {
    QueueTotals {
        apps_submitted: count(figures.submitted_apps),
        apps_completed: count(figures.completed_apps),
        apps_failed: count(figures.failed_apps),
        apps_killed: count(figures.killed_apps),
        ..QueueTotals::default()
    }
}

/// Hadoop's counters drift below zero.
fn count<Count: TryFrom<i64> + Default>(figure: i64) -> Count {
    figure.try_into().unwrap_or_default()
}

/// To the millionth, so that a queue of 40% has 0.4 and not the nearest `f32`.
fn share(fraction: f32) -> f64 {
    let rounded = (f64::from(fraction) * 1e6).round() / 1e6;
    if rounded.is_nan() { 0.0 } else { rounded.clamp(0.0, 1.0) }
}
