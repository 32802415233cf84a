//! The fair scheduler's queues.

use creel_queues::Order;
use serde_json::{Value, json};

use super::QueueView;
use crate::shapes::{UNLIMITED, joined, resource, wrapped};

impl QueueView<'_> {
    pub fn fair_policy(&self) -> &'static str {
        match self.live.spec.order {
            Order::Fifo => "FIFO",
            Order::Drf => "DRF",
            _ => "fair",
        }
    }
}

pub(super) fn queue(view: &QueueView) -> Value {
    let (report, spec, lane) = (view.report, &view.live.spec, view.lane());
    let mut demand = report.used.clone();
    demand += &report.pending;
    let info = json!({
        "queueName": report.path,
        "schedulingPolicy": view.fair_policy(),
        "preemptable": spec.preemptable,
        "maxApps": spec.max_running_apps.unwrap_or(UNLIMITED),
        "minResources": resource(&report.guaranteed),
        "maxResources": resource(&report.maximum),
        "usedResources": resource(&report.used),
        "reservedResources": resource(&report.reserved),
        "demandResources": resource(&demand),
        "amUsedResources": resource(&lane.masters),
        "amMaxResources": resource(&lane.master_limit),
        "fairResources": resource(&lane.due),
        "steadyFairResources": resource(&view.live.steady_share),
        "clusterResources": resource(&view.picture.overview.status.capacity),
        "maxContainerAllocation": resource(&report.maximum_allocation),
        "allocatedContainers": report.containers,
        "pendingContainers": report.pending_containers,
        "reservedContainers": report.reserved_containers,
    });
    let particular = match report.leaf {
        true => json!({
            "type": "fairSchedulerLeafQueueInfo",
            "numActiveApps": report.running_apps,
            "numPendingApps": report.pending_apps,
        }),
        false => {
            json!({"childQueues": wrapped("queue", view.children().map(|child| queue(&child)))})
        }
    };
    joined(info, particular)
}
