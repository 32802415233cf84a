//! The bundled scheduling policies against YARN's comparators, written here as comparators.

use std::cmp::Ordering::{self as Rank, Equal};

use creel_policy::scheduling::{Key, Ordering, QueueFacts, Row, SchedulingPolicy, Share};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::HOST;

const CLUSTER_MB: f64 = 20.0 * 1024.0;

fn keys(mut policy: Box<dyn SchedulingPolicy>, ordering: Ordering, rows: &[Row]) -> Vec<Key> {
    let path = "root".into();
    let root =
        QueueFacts { id: 0, parent: None, path, leaf: false, ordering, size_based_weight: false };
    let mut keys = Vec::new();
    policy.describe_queues(&[root]).unwrap();
    policy.keys(0.0, rows, &mut keys).unwrap();
    keys
}

fn agrees(policy: &str, ordering: Ordering, rows: &[Row], yarn: impl Fn(&Row, &Row) -> Rank) {
    let found = keys(HOST.bundled_scheduling(policy).unwrap(), ordering, rows);
    assert_eq!(found, keys(creel_plugin_native::scheduling(policy).unwrap(), ordering, rows));
    for (a, key_a) in rows.iter().zip(&found) {
        for (b, key_b) in rows.iter().zip(&found) {
            assert_eq!(key_a.partial_cmp(key_b), Some(yarn(a, b)), "{a:?}\n{b:?}");
        }
    }
}

/// Compares two fractions exactly. Every number here is a small whole one.
fn fractions((a, of_a): (f64, f64), (b, of_b): (f64, f64)) -> Rank {
    (a * of_b).total_cmp(&(b * of_a))
}

fn utilization(a: &Row, b: &Row, by_priority: bool) -> Rank {
    let used = |row: &Row| {
        (row.used_mb, if row.guaranteed_mb > 0.0 { row.guaranteed_mb } else { CLUSTER_MB })
    };
    let satisfied = |row: &Row| used(row).0 >= used(row).1;
    let priorities_count = by_priority && satisfied(a) == satisfied(b);
    (a.guaranteed_mb == 0.0)
        .cmp(&(b.guaranteed_mb == 0.0))
        .then(if priorities_count { b.priority.cmp(&a.priority) } else { Equal })
        .then(fractions(used(a), used(b)))
        .then(b.guaranteed_mb.total_cmp(&a.guaranteed_mb))
}

fn fair(a: &Row, b: &Row) -> Rank {
    let minimum = |row: &Row| (row.used_mb, row.guaranteed_mb.min(row.demand_mb));
    let needy = |row: &Row| row.used_mb < minimum(row).1;
    let by_need = if needy(a) && needy(b) {
        fractions(minimum(a), minimum(b))
    } else {
        needy(b).cmp(&needy(a))
    };
    by_need.then(fractions((a.used_mb, a.weight), (b.used_mb, b.weight)))
}

fn dominant_resource_fair(a: &Row, b: &Row) -> Rank {
    let needy = |row: &Row| row.dominant.used < row.dominant.guaranteed;
    let standing = |row: &Row, share: Share| {
        let whole = |fraction: f64| (fraction * CLUSTER_MB).round();
        (whole(share.used), if needy(row) { whole(share.guaranteed) } else { row.weight })
    };
    needy(b)
        .cmp(&needy(a))
        .then(fractions(standing(a, a.dominant), standing(b, b.dominant)))
        .then(fractions(standing(a, a.second), standing(b, b.second)))
}

/// Small ranges, so that ties are common.
fn rows(is_app: bool) -> impl Strategy<Value = Vec<Row>> {
    let row = (0..7_u32, 1..4_u32, 0..7_u32, 1..4_u32, -1..2, 0..3_u32).prop_map(
        move |(used, pending, guaranteed, weight, priority, second)| {
            let [used_mb, demand_mb, guaranteed_mb, second_mb] =
                [used, used + pending, guaranteed, second].map(|gib| f64::from(gib) * 1024.0);
            Row {
                is_app,
                priority,
                weight: weight.into(),
                used_mb,
                demand_mb,
                guaranteed_mb,
                guaranteed_share: guaranteed_mb / CLUSTER_MB,
                dominant: Share {
                    used: used_mb / CLUSTER_MB,
                    guaranteed: guaranteed_mb / CLUSTER_MB,
                },
                second: Share { used: second_mb / CLUSTER_MB, guaranteed: 0.15 },
                ..Row::default()
            }
        },
    );
    prop::collection::vec(row, 40)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 16, max_shrink_iters: 0, ..Default::default() })]

    #[test]
    fn capacity_orders_as_the_capacity_scheduler_does(queues in rows(false), apps in rows(true)) {
        agrees("capacity", Ordering::Utilization, &queues, |a, b| utilization(a, b, false));
        agrees("capacity", Ordering::PriorityUtilization, &queues, |a, b| utilization(a, b, true));
        agrees("capacity", Ordering::Fifo, &apps, |a, b| b.priority.cmp(&a.priority));
        agrees("capacity", Ordering::Fair, &apps, fair);
    }

    #[test]
    fn fair_orders_as_the_fair_scheduler_does(queues in rows(false)) {
        agrees("fair", Ordering::Fair, &queues, fair);
        agrees("fair", Ordering::Drf, &queues, dominant_resource_fair);
    }

    #[test]
    fn fifo_and_fair_override_the_order_of_apps(apps in rows(true)) {
        agrees("fifo", Ordering::Fair, &apps, |a, b| b.priority.cmp(&a.priority));
        agrees("fair", Ordering::Fifo, &apps, fair);
    }
}

#[test]
fn a_list_longer_than_any_reply_is_answered_whole() {
    let rows: Vec<Row> = (0..50_000).map(|priority| Row { priority, ..Row::default() }).collect();
    let keys = keys(HOST.bundled_scheduling("capacity").unwrap(), Ordering::Fifo, &rows);
    assert!(keys.iter().map(|key| -key[0]).eq((0..50_000).map(f64::from)));
}

#[test]
fn the_extreme_priorities_reach_a_policy_unchanged() {
    let priorities = [i32::MIN, -1, 0, i32::MAX];
    let rows = priorities.map(|priority| Row { priority, ..Row::default() });
    let keys = keys(HOST.bundled_scheduling("capacity").unwrap(), Ordering::Fifo, &rows);
    assert!(keys.iter().map(|key| -key[0]).eq(priorities.map(f64::from)));
}
