//! YARN's comparators, as keys.

use super::{Key, Ordering, QueueFacts, Row};

/// The key that puts `row` where one of YARN's orders would, among the children of `parent`.
pub fn key_by(ordering: Ordering, parent: &QueueFacts, row: &Row) -> Key {
    key_in(Order { ordering, ..Order::of(parent) }, row)
}

/// All that a key depends on in a queue's facts.
#[derive(Clone, Copy)]
pub(super) struct Order {
    ordering: Ordering,
    size_based_weight: bool,
}

impl Order {
    pub(super) fn of(queue: &QueueFacts) -> Self {
        Self { ordering: queue.ordering, size_based_weight: queue.size_based_weight }
    }
}

pub(super) fn key_in(Order { ordering, size_based_weight }: Order, row: &Row) -> Key {
    let weight = || match row.is_app && size_based_weight {
        true => row.weight * (1.0 + row.demand_mb).log2(),
        false => row.weight,
    };
    match ordering {
        Ordering::Fifo => [-f64::from(row.priority), 0.0, 0.0],
        Ordering::Fair => fair(row, weight()),
        Ordering::Drf => dominant_resource_fair(row, weight()),
        Ordering::Utilization => utilization(row, 0),
        Ordering::PriorityUtilization => utilization(row, row.priority),
    }
}

fn fair(row: &Row, weight: f64) -> Key {
    let minimum = row.guaranteed_mb.min(row.demand_mb);
    if row.demand_mb == 0.0 {
        [3.0, 0.0, 0.0]
    } else if row.used_mb < minimum {
        [0.0, row.used_mb / minimum, ratio(row.used_mb, weight)]
    } else if weight > 0.0 {
        [1.0, row.used_mb / weight, 0.0]
    } else {
        [2.0, row.used_mb, 0.0]
    }
}

fn dominant_resource_fair(row: &Row, weight: f64) -> Key {
    let Row { dominant, second, .. } = row;
    if dominant.used < dominant.guaranteed {
        [0.0, ratio(dominant.used, dominant.guaranteed), ratio(second.used, second.guaranteed)]
    } else {
        [1.0, ratio(dominant.used, weight), ratio(second.used, weight)]
    }
}

fn utilization(row: &Row, priority: i32) -> Key {
    /// Wider than the range of priorities, so that one number can hold a class and a priority.
    const CLASS: f64 = (1_u64 << 33) as f64;

    let (class, used) = match row.guaranteed_share > 0.0 {
        true => (0.0, ratio(row.dominant.used, row.guaranteed_share)),
        false => (2.0, row.dominant.used),
    };
    let class = class + f64::from(used >= 1.0);
    [class * CLASS - f64::from(priority), used, -row.guaranteed_share]
}

/// Rounded to single precision, so that equal fractions tie however they were computed.
fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { f64::from((part / whole) as f32) } else { f64::INFINITY }
}
