//! `/info` and `/metrics`.

use axum::Json;
use creel_api::overview::Overview;
use creel_model::{QueueReport, Resource, Time};
use serde_json::{Value, json};

use crate::shapes::{less, percent, resource};
use crate::{Cluster, Reply, State};

/// Clients choose what to ask by this, so it names the release whose API is served.
pub const HADOOP_VERSION: &str = "3.5.0";

pub(crate) async fn info<C: Cluster>(rest: State<C>) -> Json<Value> {
    cluster_info(rest.started, "ACTIVE")
}

pub(crate) fn cluster_info(started: Time, ha_state: &str) -> Json<Value> {
    let build = format!("{HADOOP_VERSION} as served by Creel {}", env!("CARGO_PKG_VERSION"));
    Json(json!({"clusterInfo": {
        "id": started,
        "startedOn": started,
        "state": "STARTED",
        "haState": ha_state,
        "haZooKeeperConnectionState": "N/A",
        "rmStateStoreName": "creel",
        "resourceManagerVersion": HADOOP_VERSION,
        "resourceManagerBuildVersion": build,
        "resourceManagerVersionBuiltOn": "N/A",
        "hadoopVersion": HADOOP_VERSION,
        "hadoopBuildVersion": build,
        "hadoopVersionBuiltOn": "N/A",
    }}))
}

pub(crate) async fn metrics<C: Cluster>(rest: State<C>) -> Reply {
    let Overview { status, nodes, utilisation, backlog, .. } =
        Overview::sum(&rest.cluster.overviews().await?);
    let totals = status.queue_totals.get("root").cloned().unwrap_or_default();
    let root = status.queues.first();
    let held = |of: fn(&QueueReport) -> &Resource| root.map(of).cloned().unwrap_or_default();
    let (used, reserved, pending) =
        (held(|it| &it.used), held(|it| &it.reserved), held(|it| &it.pending));
    let (capacity, containers) = (&status.capacity, root.map_or(0, |root| root.containers));
    let available = less(&less(capacity, &used), &reserved);
    let busy_cores = utilisation.millicores / 1000;
    Ok(Json(json!({"clusterMetrics": {
        "appsSubmitted": totals.apps_submitted,
        "appsCompleted": totals.apps_completed,
        "appsFailed": totals.apps_failed,
        "appsKilled": totals.apps_killed,
        "appsPending": status.pending_apps,
        "appsRunning": status.running_apps,
        "totalMB": capacity.memory_mb,
        "allocatedMB": used.memory_mb,
        "reservedMB": reserved.memory_mb,
        "pendingMB": pending.memory_mb,
        "availableMB": available.memory_mb,
        "utilizedMB": utilisation.memory_mb,
        "utilizedMBPercent": percent(utilisation.memory_mb, capacity.memory_mb) as u64,
        "totalVirtualCores": capacity.vcores,
        "allocatedVirtualCores": used.vcores,
        "reservedVirtualCores": reserved.vcores,
        "pendingVirtualCores": pending.vcores,
        "availableVirtualCores": available.vcores,
        "utilizedVirtualCores": busy_cores,
        "utilizedVirtualCoresPercent": percent(utilisation.millicores, capacity.vcores) as u64 / 1000,
        "containersAllocated": containers,
        "containersReserved": root.map_or(0, |root| root.reserved_containers),
        "containersPending": root.map_or(0, |root| root.pending_containers),
        "totalNodes": nodes.active + nodes.unhealthy + nodes.decommissioning + nodes.decommissioned
            + nodes.lost + nodes.rebooted + nodes.shutdown,
        "activeNodes": nodes.active,
        "unhealthyNodes": nodes.unhealthy,
        "decommissioningNodes": nodes.decommissioning,
        "decommissionedNodes": nodes.decommissioned,
        "lostNodes": nodes.lost,
        "rebootedNodes": nodes.rebooted,
        "shutdownNodes": nodes.shutdown,
        "crossPartitionMetricsAvailable": true,
        "totalClusterResourcesAcrossPartition": resource(capacity),
        "totalUsedResourcesAcrossPartition": resource(&used),
        "totalReservedResourcesAcrossPartition": resource(&reserved),
        "totalAllocatedContainersAcrossPartition": containers,
        // One queue feeds the manager and its scheduler.
        "rmEventQueueSize": backlog,
        "schedulerEventQueueSize": backlog,
        // YARN's value for what it has not measured.
        "rmSchedulerBusyPercent": -1,
        "containerAssignedPerSecond": -1,
    }})))
}
