//! Queue trees, from flat reports.

use std::collections::BTreeMap;

use creel_model::{AppReport, QueueReport, QueueTotals};
use creel_protocol::{QueueInfo, QueueQuery};

use crate::member::Status;

/// By path, with or without `root.`, or by a short name that only one queue has.
pub fn find_queue<'a>(queues: &'a [QueueReport], name: &str) -> Option<&'a QueueReport> {
    let by_path =
        |queue: &&QueueReport| queue.path == name || queue.path.strip_prefix("root.") == Some(name);
    let mut namesakes = queues.iter().filter(|queue| queue.path.rsplit('.').next() == Some(name));
    queues.iter().find(by_path).or_else(|| namesakes.next().filter(|_| namesakes.next().is_none()))
}

/// `apps` are listed under the queue that was asked for, if it holds them.
pub fn queue_info(
    status: &Status,
    mut apps: Vec<AppReport>,
    query: &QueueQuery,
) -> Option<QueueInfo> {
    let queue = find_queue(&status.queues, &query.name)?;
    let depth = match (query.children, query.recursive) {
        (false, _) => 0,
        (true, false) => 1,
        (true, true) => usize::MAX,
    };
    let below = format!("{}.", queue.path);
    apps.retain(|app| {
        query.apps
            && !app.state.is_final()
            && (app.queue == queue.path || app.queue.starts_with(&below))
    });
    Some(QueueInfo { apps, ..subtree(status, queue, depth) })
}

fn subtree(status: &Status, queue: &QueueReport, depth: usize) -> QueueInfo {
    let is_child = |other: &&QueueReport| {
        other.path.rsplit_once('.').is_some_and(|(parent, _)| parent == queue.path)
    };
    let children = match depth {
        0 => Vec::new(),
        _ if queue.leaf => Vec::new(),
        _ => status
            .queues
            .iter()
            .filter(is_child)
            .map(|child| subtree(status, child, depth - 1))
            .collect(),
    };
    let totals = status.queue_totals.get(&queue.path).copied().unwrap_or_default();
    QueueInfo { report: queue.clone(), totals, children, apps: Vec::new() }
}

/// Queues of one path count as one, and each subcluster's shares weigh as much as its memory.
pub fn merge_queues<'a>(statuses: impl Iterator<Item = &'a Status> + Clone) -> Vec<QueueReport> {
    let statuses = statuses.filter(|status| !status.queues.is_empty());
    let total: u64 = statuses.clone().map(|status| status.capacity.memory_mb.max(1)).sum();
    let mut merged = BTreeMap::<String, QueueReport>::new();
    for status in statuses {
        let weight = status.capacity.memory_mb.max(1) as f64 / total as f64;
        for mut queue in status.queues.iter().cloned() {
            queue.guaranteed_share *= weight;
            queue.maximum_share *= weight;
            merged
                .entry(queue.path.clone())
                .and_modify(|sum| add_queue(sum, &queue))
                .or_insert(queue);
        }
    }
    merged.into_values().collect()
}

pub fn merge_totals<'a>(
    statuses: impl Iterator<Item = &'a Status>,
) -> BTreeMap<String, QueueTotals> {
    let mut merged = BTreeMap::<_, QueueTotals>::new();
    for (path, totals) in statuses.flat_map(|status| &status.queue_totals) {
        *merged.entry(path.clone()).or_default() += *totals;
    }
    merged
}

fn add_queue(sum: &mut QueueReport, queue: &QueueReport) {
    sum.leaf &= queue.leaf;
    sum.state = sum.state.min(queue.state);
    sum.guaranteed_share += queue.guaranteed_share;
    sum.maximum_share += queue.maximum_share;
    sum.guaranteed += &queue.guaranteed;
    sum.maximum += &queue.maximum;
    sum.maximum_allocation = sum.maximum_allocation.clone().max_each(&queue.maximum_allocation);
    sum.used += &queue.used;
    sum.reserved += &queue.reserved;
    sum.pending += &queue.pending;
    sum.containers += queue.containers;
    sum.reserved_containers += queue.reserved_containers;
    sum.pending_containers += queue.pending_containers;
    sum.running_apps += queue.running_apps;
    sum.pending_apps += queue.pending_apps;
    sum.active_users += queue.active_users;
    sum.labels.extend(queue.labels.iter().cloned());
    sum.preemptable |= queue.preemptable;
}
