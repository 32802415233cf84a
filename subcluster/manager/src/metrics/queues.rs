//! The metrics that have a `queue` label.

use std::collections::{BTreeMap, BTreeSet};

use creel_daemon::{Count, Page};
use creel_model::{QueueReport, QueueTotals, Resource, Time};
use creel_queues::lineage;

use crate::lifecycle::{Census, STARTING};
use crate::snapshot::Snapshot;

/// Placement rules can make a queue for each user. Past this many, the deepest are left out, and
/// their apps count under the nearest queue above.
const MOST_QUEUES: usize = 1000;

/// The middle of a metric's name, its help, and where its figure is.
type Figure<Of> = (&'static str, &'static str, fn(&Of) -> u64);

type Amount = fn(&QueueReport) -> &Resource;

const AMOUNTS: [(&str, &str, Amount); 4] = [
    ("used", "that a queue's containers hold", |queue| &queue.used),
    ("guaranteed", "that a queue is guaranteed", |queue| &queue.guaranteed),
    ("maximum", "that a queue may use at most", |queue| &queue.maximum),
    ("pending", "that a queue's apps have asked for and not got", |queue| &queue.pending),
];

const CONTAINERS: [Figure<QueueReport>; 3] = [
    ("containers", "Containers that a queue holds.", |queue| queue.containers.into()),
    ("pending_containers", "Containers asked for and not granted.", |it| it.pending_containers),
    ("reserved_containers", "Containers that a node is kept for.", |it| {
        it.reserved_containers.into()
    }),
];

const TOTALS: [Figure<QueueTotals>; 8] = [
    ("apps_submitted", "Apps accepted.", |it| it.apps_submitted),
    ("apps_launched", "Attempts that were granted an ApplicationMaster.", |it| it.apps_launched),
    ("apps_completed", "Apps that ended as FINISHED.", |it| it.apps_completed),
    ("apps_failed", "Apps that ended as FAILED.", |it| it.apps_failed),
    ("apps_killed", "Apps that ended as KILLED.", |it| it.apps_killed),
    ("containers_allocated", "Containers granted.", |it| it.containers_allocated),
    ("containers_released", "Containers that ended, for any reason.", |it| it.containers_released),
    ("containers_preempted", "Containers taken back for others.", |it| it.containers_preempted),
];

pub(crate) fn describe(page: &mut Page, Snapshot { status, census, .. }: &Snapshot, now: Time) {
    let mut queues: Vec<_> = status.queues.iter().collect();
    queues.sort_by_cached_key(|queue| lineage(&queue.path).count());
    queues.truncate(MOST_QUEUES);
    page.gauge(
        "creel_unlisted_queues",
        "Queues that have no metrics of their own, since there are too many.",
        (status.queues.len() - queues.len()) as f64,
    );
    let info = |queue: &QueueReport| {
        ([queue.path.clone(), queue.leaf.to_string(), queue.state.to_string()], 1.0)
    };
    let infos = queues.iter().copied().map(info);
    page.gauges("creel_queue_info", "1 for each queue.", ["queue", "leaf", "state"], infos);

    describe_amounts(page, &queues, &status.resource_names);
    for (name, help, figure) in CONTAINERS {
        let samples = queues.iter().map(|queue| ([&queue.path], figure(queue) as f64));
        page.gauges(&format!("creel_queue_{name}"), help, ["queue"], samples);
    }
    let totals = queues.iter().filter_map(|queue| status.queue_totals.get_key_value(&queue.path));
    let totals: Vec<_> = totals.collect();
    for (name, help, figure) in TOTALS {
        let samples = totals.iter().map(|(path, totals)| ([*path], figure(totals) as f64));
        page.counters(&format!("creel_queue_{name}_total"), help, ["queue"], samples);
    }
    describe_apps(page, &queues, census, now);
}

fn describe_amounts(page: &mut Page, queues: &[&QueueReport], others: &[String]) {
    for (kind, meaning, amount) in AMOUNTS {
        let amounts = queues.iter().map(|queue| (&queue.path, amount(queue)));
        page.gauges(
            &format!("creel_queue_{kind}_memory_bytes"),
            &format!("Memory {meaning}."),
            ["queue"],
            amounts.clone().map(|(path, amount)| ([path], amount.memory_bytes())),
        );
        page.gauges(
            &format!("creel_queue_{kind}_vcores"),
            &format!("Vcores {meaning}."),
            ["queue"],
            amounts.clone().map(|(path, amount)| ([path], amount.vcores as f64)),
        );
        page.gauges(
            &format!("creel_queue_{kind}_resources"),
            &format!("Other resources {meaning}."),
            ["queue", "resource"],
            amounts.flat_map(|(path, amount)| {
                others.iter().map(move |name| ([path, name], amount.get(name) as f64))
            }),
        );
    }
}

fn describe_apps(page: &mut Page, queues: &[&QueueReport], census: &Census, now: Time) {
    let listed: BTreeSet<_> = queues.iter().map(|queue| &*queue.path).collect();
    let shown = |path| lineage(path).find(|path| listed.contains(path)).unwrap_or("root");
    let leaves = || queues.iter().filter(|queue| queue.leaf).map(|queue| &*queue.path);
    let none = Count { members: 0, oldest: now };

    let pending = census.pending.iter().map(|((queue, why), count)| ([shown(queue), why], *count));
    let pending = sum(pending.chain(leaves().map(|leaf| ([leaf, STARTING], none))));
    page.gauges(
        "creel_queue_pending_apps",
        "Apps whose ApplicationMaster has not registered, by what holds them back.",
        ["queue", "reason"],
        sizes(&pending),
    );
    page.gauges(
        "creel_queue_pending_app_age_seconds",
        "How long the oldest of those apps has been pending.",
        ["queue", "reason"],
        ages(&pending, now),
    );
    let waiting = census.waiting.iter().map(|((queue, why), count)| ([shown(queue), why], *count));
    page.gauges(
        "creel_queue_waiting_apps",
        "Running apps that want more containers, by what holds them back.",
        ["queue", "reason"],
        sizes(&sum(waiting)),
    );

    let running = |wanted: fn(bool) -> bool| {
        let counts = census.running.iter().filter(|((_, ends), _)| wanted(*ends));
        let counts = counts.map(|((queue, _), count)| ([shown(queue)], *count));
        sum(counts.chain(leaves().map(|leaf| ([leaf], none))))
    };
    page.gauges(
        "creel_queue_running_apps",
        "Apps whose ApplicationMaster has registered.",
        ["queue"],
        sizes(&running(|_| true)),
    );
    page.gauges(
        "creel_queue_running_app_age_seconds",
        "How long the oldest app that is expected to end has run.",
        ["queue"],
        ages(&running(|is_expected_to_end| is_expected_to_end), now),
    );
}

fn sum<K: Ord>(counts: impl Iterator<Item = (K, Count)>) -> BTreeMap<K, Count> {
    let mut sums = BTreeMap::<K, Count>::new();
    for (labels, count) in counts {
        sums.entry(labels).and_modify(|sum| *sum = sum.merge(count)).or_insert(count);
    }
    sums
}

fn sizes<K: Copy>(counts: &BTreeMap<K, Count>) -> impl Iterator<Item = (K, f64)> {
    counts.iter().map(|(labels, count)| (*labels, count.members as f64))
}

fn ages<K: Copy>(counts: &BTreeMap<K, Count>, now: Time) -> impl Iterator<Item = (K, f64)> {
    counts.iter().map(move |(labels, count)| (*labels, (now - count.oldest).as_secs_f64()))
}
