//! The numbers that a policy is shown of an app or a queue.

use creel_policy::scheduling::Row;

use crate::state::{
    App, AppIx, AppLane, MEMORY, Quantity, Queue, QueueIx, QueueLane, Scale, Usage, VCORES,
};

#[inline(always)]
pub(super) fn app_row(index: AppIx, app: &App, lane: &AppLane, scale: &Scale) -> Row {
    Row {
        is_app: true,
        id: index.0,
        parent: app.queue.0,
        priority: app.priority,
        weight: 1.0,
        submitted: app.submitted.0 as f64,
        ..amounts(&lane.usage, &Quantity::ZERO, scale)
    }
}

#[inline(always)]
pub(super) fn queue_row(
    index: QueueIx,
    parent: QueueIx,
    queue: &Queue,
    lane: &QueueLane,
    scale: &Scale,
) -> Row {
    Row {
        id: index.0,
        parent: parent.0,
        priority: queue.priority,
        weight: lane.weight,
        ..amounts(&lane.usage, &lane.guaranteed, scale)
    }
}

#[inline(always)]
fn amounts(usage: &Usage, guaranteed: &Quantity, scale: &Scale) -> Row {
    let demand = usage.demand();
    let [dominant, second] = scale.two_dominant(&usage.used, guaranteed);
    Row {
        used_mb: usage.used[MEMORY],
        used_vcores: usage.used[VCORES],
        demand_mb: demand[MEMORY],
        demand_vcores: demand[VCORES],
        guaranteed_mb: guaranteed[MEMORY],
        guaranteed_share: scale.dominant(*guaranteed),
        dominant,
        second,
        ..Row::default()
    }
}
